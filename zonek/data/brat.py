"""brat's standoff format: entities in X.ann, the text in X.txt."""

import codecs
import re
from pathlib import Path

from zonek.data.containers import Record
from zonek.data.copies import merge_copies
from zonek.data.example import Example
from zonek.data.offsets import EXCLUSIVE, Draft, Mark, fewest_faults, loosely, resolve
from zonek.data.report import BadRecord, Report, show
from zonek.data.text import decode, lines_of, read_bytes

_ENTITY = re.compile(r"T\S*\s+(\S+)\s+(\d+\s+\d+(?:;\d+ +\d+)*)(?:\s(.*))?")
_OTHER = re.compile(r"([REAMN#]\S*|\*)\s")


def is_brat(text: str) -> bool:
    return bool(re.match(r"\s*T\d+\t\S+ \d+ \d+", text))


def read_brat(files: dict[str, bytes], report: Report) -> list[Example]:
    """One example for each .ann file. A text that is not among `files` is looked for on disk."""
    documents = []
    unused = dict(files)
    for name in [name for name in files if name.lower().endswith(".ann")]:
        places = (name[:-4] + suffix for suffix in (".txt", ".TXT"))
        if beside := next((place for place in places if place in files or Path(place).is_file()), None):
            text_data = unused.pop(beside) if beside in unused else read_bytes(beside)
            record = Record(str(Path(name).parent), name, {})  # each person labels in a folder of their own
            documents += [(record, example) for example in _document(name, files[name], beside, text_data, report)]
        else:
            report.bad(name, f"its text, {name[:-4]}.txt, is missing")
        del unused[name]
    for name in unused:
        report.note("files left out because they have no .ann", name)
    labelled = {example["text"] for _, example in documents if example["entities"]}
    for record, example in documents:
        if example["text"] not in labelled:
            report.note("documents with no entities, read as negative examples", record.where)
    return merge_copies(documents, report)


def _document(name: str, data: bytes, text_name: str, text_data: bytes, report: Report) -> list[Example]:
    text = decode(text_data, text_name)
    marks = []
    for number, line in enumerate(lines_of(decode(data, name)), 1):
        if line.strip() and not _OTHER.match(line.lstrip()):
            try:
                marks.append(_mark(line.strip(" "), text))
            except BadRecord as error:
                report.bad(f"{name}, line {number}", str(error))
                return []
    draft = Draft(name, text, marks, ends=EXCLUSIVE)
    if text_data.startswith(codecs.BOM_UTF8):  # counted as a character, if it was there during labelling
        moved = [mark._replace(start=mark.start - 1, end=(mark.end or 0) - 1) for mark in marks]
        draft = min(draft, Draft(name, text, moved, ends=EXCLUSIVE), key=fewest_faults)
    return [example for example in resolve([draft], report) if example]


def _mark(line: str, text: str) -> Mark:
    match = _ENTITY.fullmatch(line)
    if not match:
        raise BadRecord(f"{show(line)} is not an entity such as 'T1\\tPER 0 2\\t林禾'")
    start, *inner, end = map(int, re.findall(r"\d+", match[2]))
    surface = match[3] or None
    # brat also cuts a selection at line breaks, and such an entity is whole.
    if inner and not (surface and loosely(surface) in loosely(text[start // 2 : 2 * end])):
        raise BadRecord(f"the entity {show(surface)} is discontinuous ({match[2]}), and an entity must be one span")
    return Mark(start, end, match[1], surface)
