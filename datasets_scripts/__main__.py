"""python -m datasets_scripts NAME OUT"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from datasets_scripts import CORPORA, load_corpus
from zonek.cli import plain_errors


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m datasets_scripts", description="Write a corpus as JSON Lines.")
    parser.add_argument("name", choices=CORPORA)
    parser.add_argument("out", type=Path, help="the folder for train.jsonl, validation.jsonl and test.jsonl")
    parser.add_argument("--data_dir", "--data-dir", help="read the corpus's files from this folder, with no download")
    args = parser.parse_args(argv)
    with plain_errors():
        splits = load_corpus(args.name, args.data_dir)
        args.out.mkdir(parents=True, exist_ok=True)
        for split, examples in splits.items():
            path = args.out / f"{split}.jsonl"
            with path.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(json.dumps(example, ensure_ascii=False) + "\n" for example in examples)
            print(f"{path}: {len(examples)} examples")
        print(f"Cite: {CORPORA[args.name].CITATION}\nTerms: {CORPORA[args.name].TERMS}")


if __name__ == "__main__":
    main()
