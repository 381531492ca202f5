"""Counts outcomes by label, by entity length and by whether training saw the entity."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from zonek.evaluation.outcomes import Outcome
from zonek.evaluation.scores import ratio

LENGTHS = {"1": 1, "2": 2, "3": 3, "4": 4, "5–6": 6, "7–10": 10, "11+": float("inf")}  # name: the longest in it


class Recall(NamedTuple):
    recall: float
    support: int


def kinds_by_label(outcomes: Iterable[Outcome]) -> Counter[tuple[str, str]]:
    """Counts by (label, kind). A type error counts under both of its labels."""
    return Counter((label, outcome.kind) for outcome in outcomes for label in {span.label for span in outcome.spans})


def confusion(outcomes: Iterable[Outcome]) -> Counter[tuple[str | None, str | None]]:
    """Counts by (gold label, predicted label), with None for no entity."""
    return Counter(
        (gold.label if gold else None, predicted.label if predicted else None) for _, gold, predicted, _ in outcomes
    )


def recall_by_length(outcomes: Iterable[Outcome]) -> dict[str, Recall]:
    tally = Counter(
        (next(name for name, longest in LENGTHS.items() if gold.end - gold.start <= longest), kind == "correct")
        for kind, gold, _, _ in outcomes
        if gold
    )
    return _recalls(LENGTHS, tally)


def recall_by_seen(
    texts: Sequence[str], outcomes: Sequence[Sequence[Outcome]], train_examples: Iterable[Mapping[str, Any]]
) -> dict[str, Recall]:
    """An entity is seen if the same characters are an entity, of any label, in training."""
    seen = {
        example["text"][entity["start"] : entity["end"]] for example in train_examples for entity in example["entities"]
    }
    tally = Counter(
        ("seen" if text[gold.start : gold.end] in seen else "unseen", kind == "correct")
        for text, of_text in zip(texts, outcomes, strict=True)
        for kind, gold, _, _ in of_text
        if gold
    )
    return _recalls(["seen", "unseen"], tally)


def _recalls(names: Iterable[str], tally: Counter[tuple[str, bool]]) -> dict[str, Recall]:
    supports = {name: tally[name, True] + tally[name, False] for name in names}
    return {name: Recall(ratio(tally[name, True], support), support) for name, support in supports.items()}
