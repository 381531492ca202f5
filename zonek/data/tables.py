"""CSV and TSV files with one labelled text in each row, its lists written into cells."""

import ast
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from zonek.data import fields
from zonek.data.column_layout import split
from zonek.data.containers import Record, find_header, table_records
from zonek.data.report import BadRecord, Report, show
from zonek.data.tags import parse_tag
from zonek.data.text import lines_of
from zonek.data.tokens import as_tags

_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LIST_START = re.compile(r"""\[\s*[\[{('"\d]|\{['"]""")


def labelled_rows(text: str, source: str, report: Report) -> Iterator[Record] | None:
    """The rows, or None if the file is not such a table."""
    lines = list(islice(lines_of(text), 200))
    given = report.options.label_column_name
    header = find_header(text, [given] if given else fields.LABELS) or find_header(text, [*fields.TEXT, "tokens"])
    if header and any(_labels_a_text(line, header[1]) for line in lines[header[0] :]):
        return _with_lists(table_records(text, *header, source, report), report)
    if sum(line.count("\t") == 1 and _is_tag_sequence(line.partition("\t")[2]) for line in lines) > len(lines) / 3:
        return _pairs(text, source, report)
    return None


def _labels_a_text(line: str, separator: str) -> bool:
    """A row with a single tag labels a token, even one such as `[1]` or `1,000`."""
    cells = [cell.strip('" ') for cell in split(line, separator)]
    return not any(map(parse_tag, cells)) and any(_LIST_START.match(cell) or _is_tag_sequence(cell) for cell in cells)


def _is_tag_sequence(cell: str) -> bool:
    tags = as_tags(cell.strip('" '))
    return len(tags) > 1 and all(parse_tag(tag) or tag.isdecimal() for tag in tags)


def _pairs(text: str, source: str, report: Report) -> Iterator[Record]:
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            tokens, _, tags = line.rpartition("\t")
            yield Record(source, f"{source}, line {number}", {"tokens": tokens, "tags": tags})


def _with_lists(records: Iterator[Record], report: Report) -> Iterator[Record]:
    """Only the cells of labels and tokens are parsed, since a text may look like a list."""
    options = report.options
    for source, where, values in records:
        with report.record(where):
            lists = fields.matching(values, [*fields.LABELS, *fields.TOKENS, options.label_column_name or ""])
            lists += [name for name, cell in values.items() if cell.startswith("[{") and "start" in cell]
            yield Record(source, where, values | {name: _parse(values[name]) for name in lists})


def _parse(cell: str) -> Any:
    """A list as JSON, Python or NumPy prints it. NumPy writes no commas, and Python would join its strings."""
    literal = cell.strip().replace(",\xa0", ", ")
    if not (_LIST_START.match(literal) and literal.endswith(("]", "}"))) and literal not in ("[]", "{}"):
        return cell
    try:
        return json.loads(literal)
    except ValueError:
        pass
    try:
        if re.fullmatch(r"\[[\d\s,]*\]", literal):
            return [int(number) for number in re.findall(r"\d+", literal)]
        if re.fullmatch(r"\[[\s,]*\]", _STRING.sub("", literal)):
            return [ast.literal_eval(string) for string in _STRING.findall(literal)]
        return ast.literal_eval(literal)
    except (ValueError, SyntaxError, TypeError):
        raise BadRecord(f"the cell {show(cell)} is not a valid list") from None
