"""Records that hold a text and its spans. The formats differ in key names and conventions, given here as data."""

import re
from dataclasses import dataclass
from typing import Any

from zonek.data.offsets import CODE_POINTS, EXCLUSIVE, Draft, Mark
from zonek.data.options import OFFSET_UNITS, SPAN_ENDS
from zonek.data.report import BadRecord, Report, show
from zonek.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The keys of a span. `units` and `ends` hold where no stored text can show them."""

    start: str
    end: str | None
    units: tuple[str, ...] = CODE_POINTS
    ends: tuple[str, ...] = EXCLUSIVE


LAYOUTS = (
    Layout("start", "end"),  # zonek, Label Studio
    Layout("start_offset", "end_offset", units=OFFSET_UNITS),  # doccano
    Layout("start_idx", "end_idx", ends=SPAN_ENDS),  # CMeEE: v1 is inclusive, V2 exclusive
    Layout("start_pos", "end_pos", ends=SPAN_ENDS),  # CCKS
    Layout("first", "last", ends=("inclusive",)),  # CLUENER, once flattened
    Layout("offset", None),  # cMedQANER
)
LABEL_KEYS = ("label", "labels", "type", "entity_group", "entity_type", "label_type")
SURFACE_KEYS = ("word", "text", "entity", "mention", "entity_text", "entity_name", "name", "value", "surface")
_ADDRESS = re.compile(r"(\w+://|/data/)\S+")  # from Label Studio's valueType="url"
UNIT_KEY = "offset_unit"  # written by `zonek convert --to doccano`, and kept by doccano as metadata


def read_spans(text: str, value: Any, stated_unit: object, where: str, report: Report) -> Draft:
    spans = _as_objects(value)
    if _ADDRESS.fullmatch(text) and (text.endswith(".txt") or any("labels" in s and "text" not in s for s in spans)):
        raise BadRecord(f"it holds the address {text!r} in place of the text")
    if not spans:
        return Draft(where, text, [])
    layout = _layout_of(spans[0])
    marks = _agreed_marks(text, spans, where, report)
    if all(mark.surface is not None for mark in marks):
        units, ends = OFFSET_UNITS, tuple(dict.fromkeys(layout.ends + SPAN_ENDS))
    else:
        units, ends = OFFSET_UNITS if "labels" in spans[0] else layout.units, layout.ends
    if stated_unit in OFFSET_UNITS and len(units) > 1:
        return Draft(where, text, marks, (str(stated_unit),), ends)
    return Draft(where, text, marks, units, ends)


def _agreed_marks(text: str, spans: list[dict[str, Any]], where: str, report: Report) -> list[Mark]:
    """doccano once wrote every person's spans into the one record."""
    by_user: dict[str, list[Mark]] = {}
    for span in spans:
        by_user.setdefault(str(span.get("user")), []).extend(_marks(span, where, report))
    (user, marks), *others = by_user.items()
    for other, theirs in others:
        if set(theirs) != set(marks):
            raise BadRecord(f"users {user} and {other} disagree on the entities of {show(text)}")
    return marks


def stored_texts(value: Any) -> list[str]:
    return [text for span in _as_objects(value) if (text := _surface(span))] if holds_spans(value) else []


def holds_spans(value: Any) -> bool:
    try:
        spans = _as_objects(value)
        return bool(spans and _layout_of(spans[0]))
    except BadRecord:
        return False


def from_labelling_tool(value: Any) -> bool:
    return holds_spans(value) and not {"start_offset", "labels"}.isdisjoint(_as_objects(value)[0])


def _as_objects(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [_as_object(item) for item in value]
    try:
        if all(isinstance(surfaces, dict) for surfaces in value.values()):  # CLUENER
            return [
                {"first": first, "last": last, "label": label, "text": surface}
                for label, surfaces in value.items()
                for surface, places in surfaces.items()
                for first, last in places
            ]
        if all(isinstance(column, list) for column in value.values()):  # a `datasets.Sequence` of objects
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    except (AttributeError, TypeError, ValueError):
        pass
    raise BadRecord(f"{show(value)} is not a list of entities")


def _as_object(item: Any) -> dict[str, Any]:
    if isinstance(item, list | tuple) and len(item) in (3, 4):
        return dict(zip(("start_offset", "end_offset", "label", "text"), item, strict=False))
    if not isinstance(item, dict):
        raise BadRecord(f"{show(item)} is neither [start, end, label] nor an object with these keys")
    if isinstance(item.get("indices"), list) and item["indices"]:
        return {**item, "first": item["indices"][0], "last": item["indices"][-1]}
    return item


def _layout_of(span: dict[str, Any]) -> Layout:
    for layout in LAYOUTS:
        if layout.start in span and (layout.end in span if layout.end else "mention" in span):
            return layout
    raise BadRecord(f"the entity {show(span)} has no start and end")


def _marks(span: dict[str, Any], where: str, report: Report) -> list[Mark]:
    layout = _layout_of(span)
    start, end = _integer(span[layout.start]), _integer(span[layout.end]) if layout.end else None
    labels = next((span[key] for key in LABEL_KEYS if span.get(key) is not None), None)
    labels = labels if isinstance(labels, list) and labels else [labels]
    return [Mark(start, end, _label(label, span, where, report), _surface(span)) for label in labels]


def _surface(span: dict[str, Any]) -> str | None:
    return next((span[key] for key in SURFACE_KEYS if isinstance(span.get(key), str)), None)


def _integer(value: Any) -> int:
    if not re.fullmatch(r"\s*-?\d{1,12}(\.0*)?\s*", str(value)):
        raise BadRecord(f"the offset {show(value)} is not a whole number")
    return int(float(value))


def _label(label: Any, span: dict[str, Any], where: str, report: Report) -> str:
    if type(label) is int:
        if name := report.options.name_of(label):
            return name
        raise InputError(
            f"{where}: the label {label} is an integer whose name the file does not hold. Give the names in order from "
            "0 with --tag_names or, from an old doccano, export as JSONL (Text-Labels)."
        )
    if not isinstance(label, str) or not label.strip():
        raise BadRecord(f"the entity {show(span)} has no label")
    return label.strip()
