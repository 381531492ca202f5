"""Builds a lexicon from jieba's word list, the user's dictionaries and pretrained word vectors."""

import csv
import re
from collections.abc import Collection, Iterator
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from unicodedata import normalize

import numpy as np
from opencc import OpenCC

from zonek.data import read_text
from zonek.data.text import lines_of
from zonek.errors import InputError
from zonek.model.lexicon import NO_TAG, Entry, Lexicon

MAX_WORD_LENGTH = 100
_HAN_BLOCKS = (range(0x3400, 0xA000), range(0xF900, 0xFB00), range(0x20000, 0x2FA20))
_SPACED_ENTRY = re.compile(r"(?P<word>.+?)(?:\s+(?P<frequency>[0-9]+))?(?:\s+(?P<tag>[A-Za-z][\w.-]*))?")


@cache
def character_folds() -> dict[int, int]:
    """One code point to one: upper case to lower, full width to half, traditional to simplified."""
    han = [chr(code) for code in chain(*_HAN_BLOCKS)]
    folds = dict(zip(han, OpenCC("t2s").convert("\n".join(han)).split("\n"), strict=True))
    folds |= {chr(code): chr(code).lower() for code in range(0x3000)}
    folds |= {chr(code): normalize("NFKC", chr(code)).lower() for code in (0xA0, 0x3000, *range(0xFF01, 0xFF5F))}
    return {ord(source): ord(target) for source, target in folds.items() if len(target) == 1 and source != target}


@cache
def jieba_lexicon() -> Lexicon:
    spec = find_spec("jieba")  # importing it would be slow, and only its list is needed
    assert spec is not None and spec.origin is not None
    rows = map(str.split, Path(spec.origin).with_name("dict.txt").read_text("utf-8").splitlines())
    # Rarest first, so that of words that fold to one, the commonest stays.
    entries = sorted((Entry(word, int(frequency), tag) for word, frequency, tag in rows), key=lambda e: e.frequency)
    return Lexicon.empty(character_folds()).with_entries(entries)


def read_dictionary(path: str | Path, known_tags: Collection[str], default_tag: str = NO_TAG) -> list[Entry]:
    """Lines of `word [frequency] [tag]`, split by tabs, by commas in a .csv file, or else by spaces."""
    lines = [(number, line) for number, line in enumerate(lines_of(read_text(path)), 1) if line.strip()]
    if Path(path).suffix.lower() == ".csv":
        rows = [next(csv.reader([line])) for _, line in lines]
    elif any("\t" in line.strip() for _, line in lines):
        rows = [line.split("\t") for _, line in lines]
    else:
        rows = _split_at_spaces([line.strip() for _, line in lines], known_tags)
    entries = []
    for (number, line), row in zip(lines, rows, strict=True):
        word, *rest = [cell.strip() for cell in row if cell and cell.strip()] or [""]
        frequency = int(rest.pop(0)) if rest and rest[0].isdecimal() else 0
        if len(rest) > 1 or len(word) > MAX_WORD_LENGTH:
            raise InputError(
                f"{path}, line {number}: found {line[:40]!r}. A dictionary line is a word of up to {MAX_WORD_LENGTH} "
                "characters, then if you like its frequency, then its tag."
            )
        entries.append(Entry(word, frequency, rest[0] if rest else default_tag))
    if not entries:
        raise InputError(f"{path}: the dictionary is empty. Give one word a line.")
    return entries


def _split_at_spaces(lines: list[str], known_tags: Collection[str]) -> list[list[str]]:
    """Spaces part columns only if all of the file reads so: a gazetteer's names hold spaces too."""
    matches = [match for match in map(_SPACED_ENTRY.fullmatch, lines) if match]
    tagged = [match for match in matches if match["tag"]]
    tags_all = len(tagged) == len(lines) and all(match["tag"].isupper() for match in tagged)
    plausible = tags_all or all(match["frequency"] or match["tag"] in known_tags for match in tagged)
    if plausible and not any(" " in match["word"] for match in matches):
        return [list(match.groups()) for match in matches]
    return [[line] for line in lines]


def read_word_vectors(path: str | Path) -> tuple[list[Entry], np.ndarray]:
    """word2vec's text form, with or without a header line. Row 0 of the table is zeros."""
    entries: list[Entry] = []
    vectors: list[np.ndarray] = []
    for number, word, values in _vector_lines(path):
        try:
            vector = np.array(values, np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if not len(vector) or not np.isfinite(vector).all() or (vectors and len(vector) != len(vectors[0])):
            wanted = len(vectors[0]) if vectors else "its"
            raise InputError(f"{path}, line {number}: expected {wanted} numbers after the word {word[:20]!r}.")
        vectors.append(vector)
        entries.append(Entry(word, vector_row=len(vectors)))
    if not vectors:
        raise InputError(
            f"{path}: there are no word vectors. Give word2vec's text form: a word and its numbers a line."
        )
    # Such files list the commonest words first. Reversed, those win among words that fold to one.
    return entries[::-1], np.stack([np.zeros_like(vectors[0]), *vectors])


def _vector_lines(path: str | Path) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(lines_of(read_text(path)), 1):
        word, _, rest = line.replace("\t", " ").partition(" ")  # the word itself may be U+3000
        values = rest.split()
        is_header = number == 1 and word.isdecimal() and len(values) == 1 and values[0].isdecimal()
        if line.strip() and not is_header:
            yield number, word, values
