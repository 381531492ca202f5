"""Column files: a token and its tag on each line, and a blank line between sentences."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from zonek.data.column_layout import BREAK, Layout, find_layout, split
from zonek.data.example import Example
from zonek.data.positions import have_positions, without_position
from zonek.data.report import BadRecord, Report, show
from zonek.data.tags import Tag, marks_ends, read_tag, tagged_example
from zonek.data.text import lines_of
from zonek.errors import InputError

_HANZI = re.compile(r"[\u3400-\u9fff]")
_CLAUSE = re.compile(r"[\u3400-\u9fff]{2}[，。！？；]")


class Row(NamedTuple):
    sentence_id: str
    token: str = ""
    tag: Tag = ("O", "")
    fault: str = ""


def read_columns(text: str, source: str, report: Report) -> list[Example]:
    layout = find_layout(text, source, report)
    # Lines repeat heavily, so each distinct one is parsed once.
    distinct = set(islice(lines_of(text), layout.first_line - 1, None))
    distinct -= set(islice(lines_of(text), layout.first_line - 1))  # joined files repeat their header
    rows = _without_positions({line: row for line in distinct if (row := _parse(line, layout, report))})
    closed = marks_ends(row.tag for row in rows.values())

    examples, unsplit = [], []
    for sentence in _sentences(text, rows, layout, source, report):
        numbers = list(sentence)
        _, tokens, tags, faults = zip(*sentence.values(), strict=True)
        if fault := next(filter(None, faults), None):
            report.bad(f"{source}, line {numbers[faults.index(fault)]}", fault)
            continue
        examples.append(tagged_example(tokens, tags, closed, f"{source}, line {numbers[0]}", report))
        if len(tokens) < len(examples[-1]["text"]) and (token := _whole_sentence(tokens)):
            unsplit.append((numbers[tokens.index(token)], token))
    if unsplit and (" -X- _ " in text or len(unsplit) > len(examples) / 2):
        raise InputError(
            f"{source}, line {unsplit[0][0]}: a whole sentence is one token ({show(unsplit[0][1])}), so the entities' "
            "boundaries are lost. Label Studio's CoNLL export does this to Chinese: export JSON from it instead."
        )
    if len(examples) == 1 and len(examples[0]["text"]) > 500:
        report.note("characters read as one text, as no blank line parts them", source, len(examples[0]["text"]))
    return examples


def _sentences(
    text: str, rows: dict[str, Row], layout: Layout, source: str, report: Report
) -> Iterator[dict[int, Row]]:
    """The rows of each sentence, by line number."""
    sentence: dict[int, Row] = {}
    current = ""
    for number, line in islice(enumerate(lines_of(text), 1), layout.first_line - 1, None):
        row = rows.get(line)
        if sentence and (row.sentence_id not in ("", current) if row else layout.sentence is None):
            yield sentence
            sentence = {}
        if row and row.fault and not sentence and line[0] == "#" and ("=" in line or len(line.split()) > layout.width):
            report.note("comment lines skipped", f"{source}, line {number}")
        elif row:
            sentence[number] = row
            current = row.sentence_id or current
    if sentence:
        yield sentence


def _parse(line: str, layout: Layout, report: Report) -> Row | None:
    """None for a line between sentences."""
    if BREAK.fullmatch(line):
        return None
    cells = _cells(line, layout)
    sentence_id = "" if layout.sentence is None else "".join(cells[layout.sentence : layout.sentence + 1]).strip()
    if len(cells) <= max(layout.token, layout.tag) or any(cell.strip() for cell in cells[layout.width :]):
        return Row(sentence_id, fault=f"{show(line)} does not have the {layout.width} columns of the other lines")
    cell = cells[layout.token]
    if not cell and not cells[layout.tag]:  # pandas numbers the empty rows too
        return None
    token = cell.strip() or cell[-1:] or " "  # an editor strips a space token, and leaves its tag
    try:
        return Row(sentence_id, token.removeprefix("\ufeff") or token, read_tag(cells[layout.tag], report))
    except BadRecord as error:
        return Row(sentence_id, fault=str(error))


def _cells(line: str, layout: Layout) -> list[str]:
    """The cells of a line whose token may itself be a quote, white space or the separator."""
    cells = split(line, layout.separator)
    if len(cells) < layout.width:
        cells = split(line, layout.separator, quotes=False)
    if len(cells) == layout.width - 1 and layout.separator == " " and layout.token == 0 and line[0].isspace():
        return [line[0], *cells]
    if len(cells) == layout.width - 1 and layout.separator == " " and line.count(" ") == layout.width:
        cells = line.split(" ")
    if len(cells) > layout.width and cells[layout.token : layout.token + 2] == ["", ""]:
        cells[layout.token : layout.token + 2] = [layout.separator]
    return cells


def _without_positions(rows: dict[str, Row]) -> dict[str, Row]:
    if not have_positions(row.token for row in rows.values()):
        return rows

    def bare(line: str, row: Row) -> Row:
        try:
            return row._replace(token=without_position(line[0] + row.token if line[0].isspace() else row.token))
        except BadRecord as error:
            return row._replace(fault=row.fault or str(error))

    return {line: bare(line, row) for line, row in rows.items()}


def _whole_sentence(tokens: tuple[str, ...]) -> str | None:
    too_long = 5 if len(tokens) == 1 else 20
    return next((token for token in tokens if _CLAUSE.search(token) or len(_HANZI.findall(token)) >= too_long), None)
