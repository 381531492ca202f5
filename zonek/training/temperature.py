"""Fits the number that softens a model's scores. A fine-tuned encoder is far surer of itself than it is right."""

from collections.abc import Sequence

import numpy as np

from zonek.evaluation.scores import Entities, spans_by_text

CANDIDATES = np.arange(10, 301) / 10  # none below 1: a small dev split without errors proves little
FEWEST_PREDICTIONS = 30  # among fewer, a single mistake would decide
SUREST = 1e-12  # a score closer to 0 or 1 is rounding


def fit_temperature(predictions: Sequence[Entities], references: Sequence[Entities]) -> float:
    """The temperature under which the scores best tell the right predictions from the wrong, by likelihood."""
    by_text = spans_by_text(predictions, references)
    truths = [score if span in gold else 1 - score for found, gold in by_text for span, score in found.items()]
    if len(truths) < FEWEST_PREDICTIONS:
        return 1.0
    chances = np.clip(truths, SUREST, 1 - SUREST)
    log_odds = np.log(chances / (1 - chances))
    return float(min(CANDIDATES, key=lambda temperature: np.logaddexp(0, -log_odds / temperature).sum()))
