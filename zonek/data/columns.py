"""Column files: a token and its tag on each line, and a blank line between sentences."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from zonek.data.column_layout import BREAK, Layout, find_layout, split
from zonek.data.example import Example
from zonek.data.report import BadRecord, Report, show
from zonek.data.tags import Tag, marks_ends, read_tag, tagged_example
from zonek.data.text import lines_of
from zonek.errors import InputError

_POSITIONED = re.compile(r"(.)\ufffd?[0-9]{1,3}")  # Weibo has a lost character as two U+FFFD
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
    rows = _without_positions({line: _parse(line, layout, report) for line in distinct if not BREAK.fullmatch(line)})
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


def _parse(line: str, layout: Layout, report: Report) -> Row:
    cells = _cells(line, layout)
    sentence_id = "" if layout.sentence is None else "".join(cells[layout.sentence : layout.sentence + 1]).strip()
    if len(cells) <= max(layout.token, layout.tag) or any(cell.strip() for cell in cells[layout.width :]):
        return Row(sentence_id, fault=f"{show(line)} does not have the {layout.width} columns of the other lines")
    cell = cells[layout.token]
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
    if len(cells) > layout.width and cells[layout.token : layout.token + 2] == ["", ""]:
        cells[layout.token : layout.token + 2] = [layout.separator]
    return cells


def _without_positions(rows: dict[str, Row]) -> dict[str, Row]:
    """Weibo glues to each character its position in its word. Only the whole file shows it: `30` is also a word."""
    chinese = [row.token for row in rows.values() if not row.token.isascii()]
    if sum(bool(_POSITIONED.fullmatch(token)) for token in chinese) <= len(chinese) / 2:
        return rows

    def bare(line: str, row: Row) -> Row:
        if match := _POSITIONED.fullmatch(line[0] + row.token if line[0].isspace() else row.token):
            return row._replace(token=match[1])
        return row._replace(fault=row.fault or f"{show(row.token)} lacks the position that the other characters have")

    return {line: bare(line, row) for line, row in rows.items()}


def _whole_sentence(tokens: tuple[str, ...]) -> str | None:
    too_long = 5 if len(tokens) == 1 else 20
    return next((token for token in tokens if _CLAUSE.search(token) or len(_HANZI.findall(token)) >= too_long), None)
