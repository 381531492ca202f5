"""Cuts a long text into passages that the report can rank, filter and draw one at a time."""

from collections import deque
from collections.abc import Iterator, Sequence

from zonek.evaluation.outcomes import Outcome

LENGTH = 240
MAX_LENGTH = 4 * LENGTH  # a passage grows up to this to keep an entity whole
SENTENCE_ENDS = "。！？!?\n"


def split_passages(text: str, outcomes: Sequence[Outcome]) -> Iterator[tuple[int, int, list[Outcome]]]:
    """Each passage's start and end, and the outcomes that start in it. `outcomes` are in the order of the text."""
    inside = _inside_entities(len(text), outcomes)
    waiting = deque(outcomes)
    start = 0
    while start < len(text):
        end = _cut(text, inside, start)
        own = []
        while waiting and waiting[0].extent[0] < end:
            own.append(waiting.popleft())
        yield start, end, own
        start = end


def _inside_entities(length: int, outcomes: Sequence[Outcome]) -> bytearray:
    """1 at each offset where a cut would split an outcome."""
    inside = bytearray(length + 1)
    reach = 0
    for outcome in outcomes:
        start, end = outcome.extent
        start = max(start + 1, reach)
        inside[start:end] = b"\1" * (end - start)
        reach = max(reach, end)
    return inside


def _cut(text: str, inside: bytearray, start: int) -> int:
    target = start + LENGTH
    if len(text) <= target:
        return len(text)
    for end in range(target, start + LENGTH // 4, -1):
        if text[end - 1] in SENTENCE_ENDS and not inside[end]:
            return end
    free = inside.find(0, target, start + MAX_LENGTH + 1)
    return free if free >= 0 else start + MAX_LENGTH
