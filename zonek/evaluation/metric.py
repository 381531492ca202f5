"""The span scores as a metric of the `evaluate` library."""

from typing import Any

import evaluate
from datasets import Features, List, Value

from zonek.evaluation.scores import Entities, score_spans

ENTITY = {"start": Value("int64"), "end": Value("int64"), "label": Value("string")}


class SpanF1(evaluate.Metric):
    """Exact-match precision, recall and F1 of entity spans, which may nest. `compute` returns `score_spans`' dict."""

    def __init__(self, *, num_process: int = 1, **kwargs: Any) -> None:
        # Unrelated runs would compete for one cache file, but the processes of a distributed run meet in theirs.
        kwargs.setdefault("keep_in_memory", num_process == 1)
        super().__init__(num_process=num_process, **kwargs)

    def add(self, *, prediction: Entities, reference: Entities) -> None:
        """Add the entities of one text."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: list[Entities], references: list[Entities]) -> None:
        """Add the entities of several texts."""
        super().add_batch(predictions=_bare(predictions), references=_bare(references))

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Micro-averaged precision, recall and F1 of entity spans, by exact match.",
            citation="",
            inputs_description="\npredictions, references: per text, a list of dicts with start, end and label.",
            features=Features({"predictions": List(ENTITY), "references": List(ENTITY)}),
        )

    def _compute(self, *, predictions: list[Entities], references: list[Entities]) -> dict[str, Any]:
        return score_spans(predictions, references)


def _bare(texts: list[Entities]) -> list[Entities]:
    # evaluate refuses keys that the features lack, such as score and word.
    return [[{key: entity[key] for key in ENTITY} for entity in entities] for entities in texts]
