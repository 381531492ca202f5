"""One `datasets` builder for each public corpus."""

from pathlib import Path

from datasets import DownloadManager

from datasets_scripts.builder import Corpus
from datasets_scripts.cmedqaner import CMedQANER
from datasets_scripts.ecommerce import Ecommerce
from datasets_scripts.msra import MSRA
from datasets_scripts.ontonotes import OntoNotes4, OntoNotes5
from datasets_scripts.resume import Resume
from datasets_scripts.weibo import Weibo
from datasets_scripts.youku import Youku
from zonek.data import Example
from zonek.errors import InputError

CORPORA: dict[str, type[Corpus]] = {
    builder.__name__.lower(): builder
    for builder in (Weibo, Resume, Ecommerce, Youku, MSRA, CMedQANER, OntoNotes4, OntoNotes5)
}


def load_corpus(name: str, data_dir: str | Path | None = None) -> dict[str, list[Example]]:
    """A corpus's examples by split. Only downloads are cached, so every call reports what was repaired."""
    if name not in CORPORA:
        raise InputError(f"There is no corpus {name!r}. Choose one of: {', '.join(CORPORA)}.")
    corpus = CORPORA[name]
    return {
        split: [example for path in paths for example in corpus.read(path, split)]
        for split, paths in corpus.locate(data_dir, DownloadManager(record_checksums=False)).items()
    }
