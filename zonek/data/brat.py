"""brat's standoff format: entities in X.ann, the text in X.txt."""

import re

from zonek.data.example import Example
from zonek.data.offsets import EXCLUSIVE, Draft, Mark, resolve
from zonek.data.report import BadRecord, Report, show
from zonek.data.text import lines_of

_ENTITY = re.compile(r"T\S*\s+(\S+) +(\d+ +\d+(?:;\d+ +\d+)*)(?:\s(.*))?")
_OTHER = re.compile(r"([REAMN#]\S*|\*)\s")


def is_brat(text: str) -> bool:
    return bool(re.match(r"\s*T\d+\t\S+ \d+ \d+", text))


def read_brat(annotations: str, text: str, source: str, report: Report) -> list[Example]:
    """One document, or none if it is skipped."""
    marks = []
    for number, line in enumerate(lines_of(annotations), 1):
        if line.strip() and not _OTHER.match(line):
            try:
                marks.append(_mark(line.strip(" "), text))
            except BadRecord as error:
                report.bad(f"{source}, line {number}", str(error))
                return []
    if not marks:
        report.note("documents with no entities, read as negative examples", source)
    return [example for example in resolve([Draft(source, text, marks, ends=EXCLUSIVE)], report) if example]


def _mark(line: str, text: str) -> Mark:
    match = _ENTITY.fullmatch(line)
    if not match:
        raise BadRecord(f"{show(line)} is not an entity such as 'T1\\tPER 0 2\\t林禾'")
    offsets = [int(number) for number in re.findall(r"\d+", match[2])]
    # brat cuts a selection at line breaks. Whether only white space lies between is checked with the stored text.
    if any(
        start - end > 4 and text[end:start].strip() for end, start in zip(offsets[1::2], offsets[2::2], strict=False)
    ):
        raise BadRecord(f"the entity {show(match[3])} is discontinuous ({match[2]}), and an entity must be one span")
    return Mark(offsets[0], offsets[-1], match[1], match[3] or None)
