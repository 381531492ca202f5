import re
from pathlib import Path

from datasets_scripts.builder import Corpus
from zonek.data import Example, read_text
from zonek.data.example import Span, make_example
from zonek.data.text import lines_of
from zonek.errors import InputError

LDC = "It is licensed by the Linguistic Data Consortium."
_BRACKETS = re.compile(r"(?:\((?P<label>[^()*]+)\*?|\*)(?P<close>\))?")


class OntoNotes4(Corpus):
    """The Chinese part of OntoNotes 4.0, with PER, ORG, LOC and GPE."""

    CITATION = "Ralph Weischedel et al. 2011. OntoNotes Release 4.0. LDC2011T03."
    TERMS = LDC
    FILES = {"train": "train.char.bmes", "validation": "dev.char.bmes", "test": "test.char.bmes"}


class OntoNotes5(Corpus):
    """The Chinese part of OntoNotes 5.0 as CoNLL-2012 splits it, with 18 labels."""

    CITATION = "Sameer Pradhan et al. 2013. Towards Robust Linguistic Analysis using OntoNotes. CoNLL. LDC2013T19."
    TERMS = LDC
    FILES = {
        "train": "train/**/*.v4_gold_conll",
        "validation": "development/**/*.v4_gold_conll",
        "test": "test/**/*.v4_gold_conll",
    }

    @classmethod
    def find(cls, data_dir: Path, split: str) -> list[Path]:
        """The release keeps English and Arabic in the same tree."""
        files = sorted(data_dir.glob(f"**/{cls.FILES[split]}"))
        return [file for file in files if {"english", "arabic"}.isdisjoint(file.relative_to(data_dir).parts)]

    @classmethod
    def read(cls, path: Path, split: str) -> list[Example]:
        examples: list[Example] = []
        spans: list[Span] = []
        text, start, label = "", 0, None
        for number, line in enumerate([*lines_of(read_text(path)), ""], 1):
            cells = re.findall(r"[^ \t]+", line)
            if not cells or line.startswith(("#begin", "#end")):
                if label:
                    raise InputError(f"{path}, line {number}: the sentence ends inside a {label}. Close it with '*)'.")
                if text:
                    examples.append(make_example(text, spans))
                text, spans = "", []
                continue
            match = _BRACKETS.fullmatch(cells[10]) if len(cells) > 10 else None
            if not match or (match["label"] and label) or (match["close"] and not (match["label"] or label)):
                raise InputError(
                    f"{path}, line {number}: column 11 of {line!r} is not a fitting (TYPE*, *, *) or (TYPE)."
                )
            if match["label"]:
                start, label = len(text), match["label"]
            text += cells[3]
            if match["close"] and label:
                spans.append((start, len(text), label))
                label = None
        return examples
