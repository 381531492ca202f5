"""A word list that finds every occurrence of its words in a text."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save_file

NO_TAG = ""
FREQUENCY_BANDS = 16
ASSUMED_FREQUENCY = 10  # weighs a word whose dictionary gives none
_PREFIX_ONLY = -1
# The columns of the table. A count is a number of matches in the training split; vector row 0 means none.
_TAG, _FREQUENCY, _COUNT, _VECTOR_ROW = range(4)


class Entry(NamedTuple):
    word: str
    frequency: int = 0
    tag: str = NO_TAG
    vector_row: int = 0


class Lexicon:
    """Immutable: adding words gives a new lexicon, in which the old words keep their ids."""

    def __init__(self, words: list[str], table: np.ndarray, tags: list[str], folds: Mapping[int, int]) -> None:
        self.words = words
        self.table = table  # [words, 4]
        self.tags = tags
        self.folds = dict(folds)  # one code point to one, so that offsets hold

    @classmethod
    def empty(cls, folds: Mapping[int, int]) -> Self:
        return cls([], np.zeros((0, 4), np.int32), [NO_TAG], folds)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple:
        # One string hashes and crosses to a `datasets.map` worker far faster than a list of words.
        return self._from_arrays, (self._to_arrays(),)

    def with_entries(self, entries: Iterable[Entry]) -> Self:
        """Add words. For a word already here, what an entry states replaces what was known."""
        ids = {word: index for index, word in enumerate(self.words)}
        tag_ids = {tag: index for index, tag in enumerate(self.tags)}
        stated = []
        for word, frequency, tag, vector_row in entries:
            if word.strip() and "\n" not in word:
                word_id = ids.setdefault(word.translate(self.folds), len(ids))
                tag_id = tag_ids.setdefault(tag, len(tag_ids))
                stated.append((word_id, tag_id, min(frequency, 2**31 - 1), 0, vector_row))
        table = np.pad(self.table, ((0, len(ids) - len(self.words)), (0, 0)))
        updates = np.array(stated, np.int32).reshape(-1, 5)
        for column in (_TAG, _FREQUENCY, _VECTOR_ROW):
            given = updates[updates[:, column + 1] > 0]
            table[given[:, 0], column] = given[:, column + 1]
        return type(self)(list(ids), table, list(tag_ids), self.folds)

    def with_counts(self, texts: Iterable[str]) -> Self:
        table = self.table.copy()
        table[:, _COUNT] = 0
        for text in texts:
            np.add.at(table[:, _COUNT], self.match(text)[:, 2], 1)
        return type(self)(self.words, table, self.tags, self.folds)

    @cached_property
    def _ids(self) -> dict[str, int]:
        """Each word's id. Prefixes are here too, so that a search stops as soon as it cannot succeed."""
        ids = dict(zip(self.words, range(len(self.words)), strict=True))
        for word in self.words:
            while (word := word[:-1]) and word not in ids:
                ids[word] = _PREFIX_ONLY
        return ids

    def match(self, text: str) -> np.ndarray:
        """[matches, 3]: start, exclusive end and word id, in order of start."""
        text = text.translate(self.folds)
        look_up, stop = self._ids.get, len(text) + 1
        found: list[int] = []
        for start in range(len(text)):
            for end in range(start + 1, stop):
                word_id = look_up(text[start:end])
                if word_id is None:
                    break
                if word_id != _PREFIX_ONLY:
                    found += (start, end, word_id)
        return np.array(found, np.int32).reshape(-1, 3)

    def describe(self, word_ids: np.ndarray, *, by_count: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each word's tag, frequency band and vector row, [words, 3], and its SoftLexicon weight z."""
        rows = self.table[word_ids]
        frequency = rows[:, _FREQUENCY].astype(np.float64)
        band = np.log2(frequency + 1).astype(np.int64).clip(max=FREQUENCY_BANDS - 1)
        weight = rows[:, _COUNT] + 1.0 if by_count else np.log1p(np.where(frequency > 0, frequency, ASSUMED_FREQUENCY))
        return np.stack([rows[:, _TAG], band, rows[:, _VECTOR_ROW]], axis=1), weight.astype(np.float32)

    def save(self, path: Path) -> None:
        save_file(self._to_arrays(), path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls._from_arrays(load_file(path))

    def _to_arrays(self) -> dict[str, np.ndarray]:
        folds = np.array(list(self.folds.items()), np.int32).reshape(-1, 2)
        return {"words": _join(self.words), "table": self.table, "tags": _join(self.tags), "folds": folds}

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(_split(arrays["words"]), arrays["table"], _split(arrays["tags"]), dict(arrays["folds"].tolist()))


def _join(lines: list[str]) -> np.ndarray:
    return np.frombuffer("\n".join([*lines, ""]).encode("utf-8", "surrogatepass"), np.uint8)


def _split(data: np.ndarray) -> list[str]:
    return data.tobytes().decode("utf-8", "surrogatepass").split("\n")[:-1]
