"""The one form in which both models give their entities."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict


class Span(TypedDict):
    """Characters `start` to `end` of a text, counted in code points, with `end` exclusive."""

    start: int
    end: int
    label: str
    score: float


def in_text_order(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span["start"], span["end"], span["label"]))


def drop_overlaps(spans: list[Span]) -> list[Span]:
    """Keep the best of any that overlap."""
    taken = bytearray(max((span["end"] for span in spans), default=0))
    kept = []
    for span in sorted(spans, key=lambda span: -span["score"]):
        start, end = span["start"], span["end"]
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            kept.append(span)
    return in_text_order(kept)


def temper(score: float, temperature: float) -> float:
    """Divides a probability's log-odds by `temperature`. Scores keep their order, and their side of 0.5."""
    right, wrong = score ** (1 / temperature), (1 - score) ** (1 / temperature)
    return right / (right + wrong)


def with_predictions(record: Mapping[str, Any], spans: Iterable[Span]) -> dict[str, Any]:
    """The record as an example whose entities are these spans, each with its `word`."""
    return {**record, "entities": [{**span, "word": record["text"][span["start"] : span["end"]]} for span in spans]}
