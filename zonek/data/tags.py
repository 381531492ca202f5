"""Tag sequences to spans, in any scheme, read as conlleval does."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from zonek.data.example import Example, Span, make_example
from zonek.data.report import BadRecord, Report, show

Tag = tuple[str, str]  # one of B, I, E, S and O, and the label, which is empty for a bare B or I

ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
BARE_LABEL = "ENTITY"
REPAIRED = "tag sequences repaired"
_PREFIXED = re.compile(r"(?P<role>[BIMELSU])(?:[-_](?P<label>\S.*))?", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>\S+)[-_](?P<role>[BIMELSU])")
_FULL_WIDTH = re.compile("[Ａ-Ｚａ-ｚ－＿]")
_NOT_ONE_TAG = re.compile(r"[\x00-\x1f,;，|]|\s(O|[BIMELSU][-_]\S+)(\s|$)")


@lru_cache(maxsize=4096)
def parse_tag(cell: str) -> Tag | None:
    cell = cell.strip()
    if _FULL_WIDTH.search(cell):
        cell = unicodedata.normalize("NFKC", cell)
    if cell in ("O", "o"):
        return "O", ""
    match = _PREFIXED.fullmatch(cell) or _SUFFIXED.fullmatch(cell)
    if not match or _NOT_ONE_TAG.search(cell) or (len(cell) == 1 and cell.islower()):
        return None
    return ROLES[match["role"].upper()], match["label"] or ""


def read_tag(value: object, report: Report) -> Tag:
    cell = str(value).strip()
    if cell.isdecimal():
        name = report.options.name_of(int(cell))
        if name is None:
            raise BadRecord(
                f"the tag {cell} is a number with no name in --tag_names (outside an entity is the letter O)"
            )
        cell = name
    tag = parse_tag(cell)
    if tag is None:
        raise BadRecord(f"{show(cell)} is not a tag such as O, B-PER or I-PER")
    return tag


def marks_ends(tags: Iterable[Tag]) -> bool:
    """Whether the scheme closes its entities, so that an unclosed one is a fault."""
    return any(role == "E" for role, _ in tags)


def tagged_example(tokens: Sequence[str], tags: Sequence[Tag], closed: bool, where: str, report: Report) -> Example:
    """A stray inside tag opens an entity, and an unclosed entity counts. Both are reported."""
    spans: list[Span] = []
    repaired = False
    position = start = 0
    current: str | None = None
    for token, (role, label) in zip([*tokens, ""], [*tags, ("O", "")], strict=True):
        if current is not None and not (role in "IE" and label in (current, "")):
            spans.append((start, position, current))
            current = None
            repaired |= closed
        if current is None and role != "O":
            start, current = position, label or BARE_LABEL
            repaired |= role in "IE"
        position += len(token)
        if current is not None and role in "ES":
            spans.append((start, position, current))
            current = None
    if repaired:
        report.note(REPAIRED, where)
    if any(start == end for start, end, _ in spans):
        raise BadRecord("an entity is made of empty tokens")
    return make_example("".join(tokens), spans)
