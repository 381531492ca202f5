"""Chooses the windows that a teacher labels, and keeps dev and test text out of them."""

import logging
import re
from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

from zonek.model.windows import SENTENCE_ENDS, Windowing

logger = logging.getLogger(__name__)

SHARED_RUN = 12  # so many letters and digits in a row are a quotation, and so is all of a shorter text
SHORTEST_QUOTE = 5  # below this, a text turns up inside others by chance, so it counts only as a whole sentence


class HeldOut:
    """Finds where dev and test texts are quoted. They are often cut from the documents that are left unlabelled."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.runs = {
            letters[start : start + SHARED_RUN]
            for letters in filter(None, map(_letters, texts))
            for start in range(max(1, len(letters) - SHARED_RUN + 1))
        }
        self.sizes = {len(run) for run in self.runs if len(run) >= SHORTEST_QUOTE}

    def quoted_places(self, text: str) -> set[int]:
        letters, places = _letters(text), [place for place, character in enumerate(text) for _ in _fold(character)]
        quoted = {
            place
            for size in self.sizes
            for start in range(len(letters) - size + 1)
            if letters[start : start + size] in self.runs
            for place in places[start : start + size]
        }
        for sentence in re.finditer(f"[^{SENTENCE_ENDS}]+", text):
            if _letters(sentence[0]) in self.runs:
                quoted.update(range(*sentence.span()))
        return set(places) if letters in self.runs else quoted


def fresh_windows(
    texts: Iterable[str], windowing: Windowing, held_out: Iterable[str], labelled: Iterable[str]
) -> list[str]:
    """The texts' distinct windows, less those that quote a `held_out` text or are of a `labelled` one."""
    known = {text[start:end] for text in labelled for start, end, *_ in windowing.split_labelled(text, [])}
    finder, quoting = HeldOut(held_out), set()
    windows: dict[str, None] = {}
    for text in texts:
        quoted = finder.quoted_places(text)
        for start, end, *_ in windowing.split_labelled(text, []):
            if (window := text[start:end]).strip() and window not in known:
                windows[window] = None
                if not quoted.isdisjoint(range(start, end)):
                    quoting.add(window)
    if quoting:
        logger.warning(
            "%d of %d unlabelled passages quote dev or test text, and are left out.", len(quoting), len(windows)
        )
    return [window for window in windows if window not in quoting]


def _letters(text: str) -> str:
    return "".join(map(_fold, text))


@cache
def _fold(character: str) -> str:
    return re.sub(r"\W", "", normalize("NFKC", character).lower())
