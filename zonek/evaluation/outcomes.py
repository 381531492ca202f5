"""Pairs the gold and predicted spans of a text, and names what went wrong with each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from zonek.evaluation.scores import Span

ERROR_KINDS = {
    "boundary": "right label, wrong start or end",
    "type": "right start and end, wrong label",
    "missed": "gold entity without a prediction",
    "spurious": "prediction without a gold entity",
}


class Outcome(NamedTuple):
    kind: str  # "correct" or one of ERROR_KINDS
    gold: Span | None
    predicted: Span | None
    score: float | None

    @property
    def spans(self) -> list[Span]:
        return [span for span in (self.gold, self.predicted) if span]

    @property
    def extent(self) -> tuple[int, int]:
        spans = self.spans
        return min(spans[0].start, spans[-1].start), max(spans[0].end, spans[-1].end)


def pair_spans(found: Mapping[Span, float], gold: Set[Span]) -> list[Outcome]:
    """Put every span in exactly one outcome, in the order of the text.

    Exact matches go first, so that a right inner entity is never blamed for a missed outer one. Then the pairs that
    overlap most go, which puts type errors before boundary errors. Spans that differ in label and in position stay
    apart: where entities nest, they are usually different entities.
    """
    outcomes = [Outcome("correct", span, span, score) for span, score in found.items() if span in gold]
    missed = {span for span in gold if span not in found}
    spurious = {span for span in found if span not in gold}
    pairs = [*_relabelled(missed, spurious), *_shifted(missed, spurious)]
    for wanted, got in sorted(pairs, key=lambda pair: (-_overlap(*pair), -found[pair[1]], pair)):
        if wanted in missed and got in spurious:
            outcomes.append(Outcome("boundary" if wanted.label == got.label else "type", wanted, got, found[got]))
            missed.remove(wanted)
            spurious.remove(got)
    outcomes += [Outcome("missed", span, None, None) for span in missed]
    outcomes += [Outcome("spurious", None, span, found[span]) for span in spurious]
    return sorted(outcomes, key=lambda outcome: (outcome.extent, outcome.spans))


def _relabelled(missed: Set[Span], spurious: Set[Span]) -> Iterator[tuple[Span, Span]]:
    by_position = defaultdict(list)
    for got in spurious:
        by_position[got.start, got.end].append(got)
    return ((wanted, got) for wanted in missed for got in by_position[wanted.start, wanted.end])


def _shifted(missed: Set[Span], spurious: Set[Span]) -> Iterator[tuple[Span, Span]]:
    # Of two spans that overlap, one starts inside the other, so bisection finds the pairs without trying them all.
    yield from _starting_inside(missed, spurious)
    yield from ((wanted, got) for got, wanted in _starting_inside(spurious, missed))


def _starting_inside(outers: Set[Span], inners: Set[Span]) -> Iterator[tuple[Span, Span]]:
    ordered = sorted((span.label, span.start, span) for span in inners)
    for outer in outers:
        first, last = (bisect_left(ordered, (outer.label, position)) for position in (outer.start, outer.end))
        yield from ((outer, inner) for _, _, inner in ordered[first:last])


def _overlap(a: Span, b: Span) -> float:
    """Intersection over union."""
    return (min(a.end, b.end) - max(a.start, b.start)) / (max(a.end, b.end) - min(a.start, b.start))
