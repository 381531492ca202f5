"""Turns unlabelled texts into examples with a teacher's entities, and keeps dev and test text out of them."""

import logging
import re
from collections.abc import Iterable
from unicodedata import normalize

from zonek.data import Entity, Example
from zonek.evaluation.parallel import find_spans_together
from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.model.windows import SENTENCE_ENDS, Windowing

logger = logging.getLogger(__name__)

SHARED_RUN = 12  # so many letters and digits in a row are a quotation


def fresh_windows(
    texts: Iterable[str], windowing: Windowing, held_out: Iterable[str], labelled: Iterable[str]
) -> list[str]:
    """The texts' distinct windows, less those that quote a `held_out` text or are a `labelled` one.

    Labelled texts are often cut from the documents that are left unlabelled, so to compare whole texts is not enough.
    """
    cut = (text[window.start : window.end] for text in texts for window in windowing.split_labelled(text, []))
    known = set(labelled)
    windows = [window for window in dict.fromkeys(cut) if window.strip() and window not in known]
    barred = {run for text in held_out for run in _runs(text)}
    kept = [
        window
        for window in windows
        if all(barred.isdisjoint(_runs(part)) for part in {window, *re.split(f"[{SENTENCE_ENDS}]", window)})
    ]
    if len(kept) < len(windows):
        logger.warning(
            "%d of %d unlabelled passages quote dev or test text, and are left out.",
            len(windows) - len(kept),
            len(windows),
        )
    return kept


def label_texts(teacher: ZonekPipeline, texts: list[str]) -> list[Example]:
    logger.warning("The teacher is labelling %s characters.", f"{sum(map(len, texts)):,}")
    return [
        Example(text=text, entities=[Entity(start=s["start"], end=s["end"], label=s["label"]) for s in spans])
        for text, spans in zip(texts, find_spans_together(teacher, texts), strict=True)
    ]


def _runs(text: str) -> list[str]:
    """A text with fewer letters and digits is one run."""
    letters = re.sub(r"\W", "", normalize("NFKC", text).lower())
    return [letters[start : start + SHARED_RUN] for start in range(max(1, len(letters) - SHARED_RUN + 1)) if letters]
