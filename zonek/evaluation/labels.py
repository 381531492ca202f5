"""Warns of gold labels that a model cannot predict."""

import logging
from collections import Counter
from collections.abc import Iterable

from zonek.data import Example

logger = logging.getLogger(__name__)


def report_unknown_labels(name: str, examples: Iterable[Example], known: Iterable[str]) -> None:
    counts = Counter(entity["label"] for example in examples for entity in example["entities"])
    if unknown := sorted(counts.keys() - set(known)):
        listed = ", ".join(f"{label} ({counts[label]})" for label in unknown)
        logger.warning("%s has labels that the model is not trained on: %s. They count as missed.", name, listed)
