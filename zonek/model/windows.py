"""Cuts long texts into pieces like those that the model was trained on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from statistics import median_high
from typing import Any, NamedTuple, Self

SENTENCE_ENDS = "。！？!?\n"
MIN_SIZE = 64
SEAM_CONTEXT = 16  # overlap beyond the longest entity, so that one at a seam still has neighbours
_LINE = re.compile(r"[^\r\n]+")


class Window(NamedTuple):
    """A piece of a text. It owns the spans whose middle lies in [owns_from, owns_to)."""

    start: int
    end: int
    owns_from: float = -inf
    owns_to: float = inf

    def owns(self, start: int, end: int) -> bool:
        return self.owns_from <= (start + end) / 2 < self.owns_to


@dataclass(frozen=True, kw_only=True)
class Windowing:
    size: int = 510  # characters in a window, at most
    usual_size: int = 510  # sentences share a window while they fit in this
    overlap: int = 64  # where a sentence has to be cut
    sentence_ends: str = SENTENCE_ENDS  # only marks that no training entity holds
    split_lines: bool = False  # no training text has a line break

    @classmethod
    def fit(cls, examples: Sequence[Mapping[str, Any]], limit: int) -> Self:
        lengths = [len(example["text"]) for example in examples]
        words = {
            example["text"][entity["start"] : entity["end"]] for example in examples for entity in example["entities"]
        }
        longest = max(words, key=len, default="")
        if len(longest) >= limit:
            raise ValueError(
                f"The entity {longest[:20]!r}... has {len(longest)} characters, but a window holds {limit}, and an "
                "entity must be shorter. Raise max_seq_length if the encoder allows it, or shorten the entity."
            )
        overlap = len(longest) + SEAM_CONTEXT
        size = min(limit, max(*lengths, MIN_SIZE, 2 * overlap))
        inside_entities = set().union(*words)
        return cls(
            size=size,
            usual_size=min(size, 2 * median_high(lengths)),  # a limit, so most pieces are well below it
            overlap=max(len(longest), min(overlap, size // 2)),
            sentence_ends="".join(mark for mark in SENTENCE_ENDS if mark not in inside_entities),
            split_lines=all(_LINE.fullmatch(example["text"]) for example in examples if example["text"]),
        )

    def union(self, other: Self, limit: int) -> Self:
        """Windows for a model that was trained on the texts of both."""
        return type(self)(
            size=min(limit, max(self.size, other.size)),
            usual_size=min(limit, max(self.usual_size, other.usual_size)),
            overlap=min(limit - 1, max(self.overlap, other.overlap)),
            sentence_ends="".join(mark for mark in self.sentence_ends if mark in other.sentence_ends),
            split_lines=self.split_lines and other.split_lines,
        )

    def split(self, text: str) -> Iterator[Window]:
        """Windows for prediction. Exactly one owns each span, and holds it whole if it is no longer than `overlap`."""
        for start, end in self._passages(text):
            owns_from = -inf
            while end - start > self.size:
                following = min(start + self.size - self.overlap, end - self.size)
                seam = (following + start + self.size) / 2
                yield Window(start, start + self.size, owns_from, seam)
                start, owns_from = following, seam
            yield Window(start, end, owns_from)

    def split_labelled(self, text: str, entities: Sequence[Mapping[str, Any]]) -> Iterator[Window]:
        """Windows for training: they do not overlap, and cut no entity."""
        uncut = {place for entity in entities for place in range(entity["start"] + 1, entity["end"])}
        # Splitting by line drops the line breaks, so it cannot serve a text in which an entity holds one.
        by_line = self.split_lines and all(_LINE.fullmatch(text, entity["start"], entity["end"]) for entity in entities)
        passages: list[list[int]] = []
        for start, end in replace(self, split_lines=by_line)._passages(text):
            if start in uncut:
                passages[-1][1] = end
            else:
                passages.append([start, end])
        for start, end in passages:
            while end - start > self.size:
                cut = next((place for place in range(start + self.size, start, -1) if place not in uncut), None)
                if cut is None:
                    raise ValueError(
                        f"The entities from {text[start : start + 20]!r} on do not fit in a window of {self.size} "
                        "characters. Raise max_seq_length if the encoder allows it, or shorten them."
                    )
                yield Window(start, cut)
                start = cut
            yield Window(start, end)

    def _passages(self, text: str) -> Iterator[tuple[int, int]]:
        """Stretches that no entity crosses. One is longer than a window only if it is a single sentence."""
        by_line = self.split_lines and len(text) > self.size
        for start, end in [line.span() for line in _LINE.finditer(text)] if by_line else [(0, len(text))]:
            if end - start > self.size:
                for cut, following in pairwise([*self._sentence_starts(text, start, end), end]):
                    if following - start > self.usual_size:
                        yield start, cut
                        start = cut
            yield start, end

    def _sentence_starts(self, text: str, start: int, end: int) -> list[int]:
        if not self.sentence_ends:
            return []
        # A mark inside a title, as in 《你好！明天》, ends nothing.
        pattern = re.compile(rf"《[^《》]{{0,64}}》|([{re.escape(self.sentence_ends)}]+[”’」』）)]*)")
        return [match.end() for match in pattern.finditer(text, start, end) if match[1] and match.end() < end]
