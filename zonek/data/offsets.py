"""Offsets as a tool counted them, to code points with an exclusive end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import NamedTuple

from zonek.data.example import Example, Span, make_example
from zonek.data.options import OFFSET_UNITS, SPAN_ENDS
from zonek.data.report import Report, show
from zonek.errors import InputError

CODE_POINTS = OFFSET_UNITS[:1]
EXCLUSIVE = SPAN_ENDS[:1]
_UNITS_DIFFER = re.compile("[\U00010000-\U0010ffff]|\r\n")


class Mark(NamedTuple):
    """A span as the file has it."""

    start: int
    end: int | None  # None where the stored text gives the length
    label: str
    surface: str | None


@dataclass
class Draft:
    """A record whose offsets are not yet understood, and the ways in which its format may count them."""

    where: str
    text: str
    marks: list[Mark]
    units: tuple[str, ...] = OFFSET_UNITS
    ends: tuple[str, ...] = SPAN_ENDS


class Outcome(NamedTuple):
    spans: list[Span]
    faults: list[str]
    inexact: int


def unit_offsets(text: str, unit: str) -> Sequence[int]:
    """For each code point of the text, and for its end, the offset in `unit`."""
    if unit == "graphemes":
        import regex

        widths = [int(i == len(cluster)) for cluster in regex.findall(r"\X", text) for i, _ in enumerate(cluster, 1)]
    elif unit == "code_points" or not _UNITS_DIFFER.search(text):
        return range(len(text) + 1)
    else:
        widths = [2 if unit.startswith("utf16") and char > "\uffff" else 1 for char in text]
        if unit.endswith("_lf"):
            for match in re.finditer("\r\n", text):
                widths[match.start()] = 0
    return list(accumulate(widths, initial=0))


def resolve(drafts: Sequence[Draft], report: Report) -> list[Example | None]:
    """An example for each draft, or None for one that was skipped. What one record proves holds for the file."""
    groups: dict[tuple[tuple[str, ...], ...], list[int]] = {}
    for index, draft in enumerate(drafts):
        groups.setdefault((draft.units, draft.ends), []).append(index)
    examples: list[Example | None] = [None] * len(drafts)
    for indices in groups.values():
        for index, example in zip(indices, _resolve_alike([drafts[i] for i in indices], report), strict=True):
            examples[index] = example
    return examples


def fewest_faults(draft: Draft) -> int:
    return min(len(_apply(draft, unit, end).faults) for unit, end in product(draft.units, draft.ends))


def _resolve_alike(drafts: list[Draft], report: Report) -> list[Example | None]:
    options = report.options
    units = drafts[0].units if any(_UNITS_DIFFER.search(draft.text) for draft in drafts) else drafts[0].units[:1]
    units = (options.offset_unit,) if options.offset_unit else units
    readings = list(product(units, (options.span_end,) if options.span_end else drafts[0].ends))

    def cost(reading: tuple[str, str]) -> tuple[int, int]:
        faults = inexact = 0
        for draft in drafts:
            outcome = _apply(draft, *reading)
            faults, inexact = faults + len(outcome.faults), inexact + outcome.inexact
        return faults, inexact

    costs = [cost(reading) for reading in readings] if len(readings) > 1 else [(0, 0)]
    best, *rivals = [reading for reading, found in zip(readings, costs, strict=True) if found == min(costs)]
    examples: list[Example | None] = []
    for draft in drafts:
        outcome = _apply(draft, *best)
        if outcome.faults:
            report.bad(draft.where, outcome.faults[0])
            examples.append(None)
            continue
        if any(mark.surface is None for mark in draft.marks):
            for rival in rivals:
                _refuse_if_different(draft, outcome, best, rival)
        report.note("entities whose stored text differs in case or spacing only", draft.where, outcome.inexact)
        report.note("repeated entities read once", draft.where, len(outcome.spans) - len(set(outcome.spans)))
        examples.append(make_example(draft.text, outcome.spans))
    return examples


def _refuse_if_different(draft: Draft, outcome: Outcome, best: tuple[str, str], rival: tuple[str, str]) -> None:
    other = _apply(draft, *rival)
    for ours, theirs in zip(outcome.spans, [] if other.faults else other.spans, strict=False):
        # Graphemes are a rare setting, so an accent or a variation selector alone is no reason to refuse.
        if ours != theirs and (best[0] == rival[0] or _UNITS_DIFFER.search(draft.text, 0, max(ours[1], theirs[1]) + 1)):
            flag, part = ("--offset_unit", 0) if best[0] != rival[0] else ("--span_end", 1)
            hint = " doccano counts utf16, and Python code_points." if part == 0 else ""
            raise InputError(
                f"{draft.where}: nothing in the file shows how offsets are counted. An entity is "
                f"{show(draft.text[ours[0] : ours[1]])} with {flag} {best[part]}, and "
                f"{show(draft.text[theirs[0] : theirs[1]])} with {flag} {rival[part]}. Pass the right one.{hint}"
            )


def _apply(draft: Draft, unit: str, span_end: str) -> Outcome:
    if not draft.marks:
        return Outcome([], [], 0)
    text = draft.text
    offsets = unit_offsets(text, unit)
    index = None if isinstance(offsets, range) else {offsets[i]: i for i in reversed(range(len(offsets)))}

    def locate(offset: int) -> int | None:
        return index.get(offset) if index else offset if offset in offsets else None

    spans, faults, inexact = [], [], 0
    for mark in draft.marks:
        start = locate(mark.start)
        if mark.end is not None:
            end = locate(mark.end + (span_end == "inclusive"))
        else:
            end = None if start is None else start + len(mark.surface or "")
        found = None if start is None or end is None else text[start:end]
        if start is None or end is None or not found:
            faults.append(_misplaced(mark, offsets[-1]))
        elif mark.surface is not None and loosely(found) != loosely(mark.surface):
            faults.append(
                f"the entity is stated as {show(mark.surface)}, but the text at {_range(mark)} is {show(found)}"
            )
        else:
            inexact += mark.surface not in (None, found)
            if found.strip() == mark.surface:  # the selection took in white space, and the stored text did not
                start, end = end - len(found.lstrip()), start + len(found.rstrip())
            spans.append((start, end, mark.label))
    return Outcome(spans, faults, inexact)


def loosely(surface: str) -> str:
    # Label Studio stores a line break as a backslash and an n.
    return "".join(surface.replace("\\n", "").lower().split())


def _range(mark: Mark) -> str:
    return f"offset {mark.start}" if mark.end is None else f"offsets {mark.start} to {mark.end}"


def _misplaced(mark: Mark, length: int) -> str:
    entity = f"the entity {show(mark.surface or mark.label)} at {_range(mark)}"
    if mark.start == mark.end and 0 <= mark.start < length:
        return f"{entity} is empty (if ends are inclusive, pass --span_end inclusive)"
    if mark.end is not None and mark.end < mark.start:
        return f"{entity} ends before it starts"
    return f"{entity} does not fit the characters of the text, whose length is {length}"
