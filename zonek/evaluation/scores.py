"""Exact-match precision, recall and F1 of entity spans, and the calibration of their scores."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from zonek.errors import InputError

Entities = Sequence[Mapping[str, Any]]  # of one text

GROUPS = ("NAM", "NOM")  # Weibo's named and nominal mentions, which papers report apart
BINS = 10


class Span(NamedTuple):
    start: int
    end: int
    label: str


def score_spans(predictions: Sequence[Entities], references: Sequence[Entities]) -> dict[str, Any]:
    """Micro-averaged scores: overall, by label, by group and for nested entities.

    Each argument holds one list of entities per text. A prediction is right if start, end and label all match.
    """
    right: Counter[str] = Counter()
    predicted: Counter[str] = Counter()
    support: Counter[str] = Counter()
    nested_right = nested_support = 0
    for found, gold in spans_by_text(predictions, references):
        right.update(span.label for span in gold if span in found)
        predicted.update(span.label for span in found)
        support.update(span.label for span in gold)
        for span in nested_spans(gold):
            nested_right += span in found
            nested_support += 1

    def micro(labels: Collection[str]) -> dict[str, Any]:
        hits, n_predicted, n_gold = (sum(counts[label] for label in labels) for counts in (right, predicted, support))
        return {
            "precision": ratio(hits, n_predicted),
            "recall": ratio(hits, n_gold),
            "f1": ratio(2 * hits, n_predicted + n_gold),
            "support": n_gold,
        }

    labels = sorted(predicted.keys() | support.keys())
    groups = {group: [label for label in labels if label.endswith(f".{group}")] for group in GROUPS}
    all_grouped = 0 < len(labels) == sum(map(len, groups.values()))
    return {
        **micro(labels),
        "labels": {label: micro([label]) for label in labels},
        "groups": {group: micro(members) for group, members in groups.items()} if all_grouped else {},
        "nested_recall": nested_right / nested_support if nested_support else None,
        "nested_support": nested_support,
    }


def calibration(predictions: Sequence[Entities], references: Sequence[Entities]) -> dict[str, Any]:
    """How well a prediction's score tells its chance of being right.

    `bins` holds ten bins of equal width, lowest first, each with its mean `score`, `precision` and `count`.
    `ece`, the expected calibration error, is the gap between score and precision, averaged over the predictions.
    """
    counts, hits, totals = [0] * BINS, [0] * BINS, [0.0] * BINS
    for found, gold in spans_by_text(predictions, references):
        for span, score in found.items():
            if not 0 <= score <= 1 + 1e-3:  # rounding can lift a probability just above 1
                raise InputError(f"Scores must lie between 0 and 1, but {span} has {score}.")
            index = min(int(score * BINS), BINS - 1)
            counts[index] += 1
            hits[index] += span in gold
            totals[index] += score
    return {
        "ece": ratio(sum(abs(total - hit) for total, hit in zip(totals, hits, strict=True)), sum(counts)),
        "bins": [
            {"score": ratio(total, count), "precision": ratio(hit, count), "count": count}
            for total, hit, count in zip(totals, hits, counts, strict=True)
        ],
    }


def spans_by_text(
    predictions: Sequence[Entities], references: Sequence[Entities]
) -> Iterator[tuple[dict[Span, float], set[Span]]]:
    """Per text, the predicted spans with their scores (1 if none is given) and the gold spans, each span once."""
    if len(predictions) != len(references):
        raise InputError(
            f"Got predictions for {len(predictions)} texts and references for {len(references)}. "
            "Give one list of entities per text in each, empty where there are none."
        )
    for predicted, gold in zip(predictions, references, strict=True):
        found: dict[Span, float] = {}
        for entity in predicted:
            span, score = _span(entity), float(entity.get("score", 1.0))
            found[span] = max(score, found.get(span, score))
        yield found, set(map(_span, gold))


def nested_spans(spans: Iterable[Span]) -> Iterator[Span]:
    """The spans that lie inside a longer one."""
    outer = (0, 0)  # of the spans so far, the first that reaches furthest
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.end > outer[1]:
            outer = (span.start, span.end)
        elif (span.start, span.end) != outer:
            yield span


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _span(entity: Mapping[str, Any]) -> Span:
    return Span(int(entity["start"]), int(entity["end"]), entity["label"])
