"""`zonek train` with the named corpora: accelerate launch run_ner.py --dataset_name weibo --output_dir OUT"""

import sys
from functools import partial

from datasets_scripts import CORPORA, load_corpus
from zonek.cli import plain_errors, train
from zonek.training.corpus import NamedCorpus

if __name__ == "__main__":
    corpora = {name: NamedCorpus(partial(load_corpus, name), corpus.CITATION) for name, corpus in CORPORA.items()}
    with plain_errors():
        train.main(sys.argv[1:], corpora)
