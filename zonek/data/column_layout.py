"""Tells a column file's separator, header and columns from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, islice

from zonek.data import fields
from zonek.data.report import Report, show
from zonek.data.tags import parse_tag
from zonek.data.text import lines_of
from zonek.errors import InputError

SEPARATORS = ("\t", ",", ";", "，", "|", " ")  # " " stands for any run of white space
BREAK = re.compile(r'[\s,;]*|\ufeff?"?-DOCSTART-.*|""([,;\t]"")*')
_NEARLY_A_TAG = re.compile(r"0|[BIMES]\W.*")
Column = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    token: int
    tag: int
    sentence: int | None  # a column whose value changes with the sentence
    first_line: int


def split(line: str, separator: str, *, quotes: bool = True) -> list[str]:
    """Not the csv module: a lone quote is a token, unless a spreadsheet wrote the file."""
    if not quotes or '"' not in line:
        return line.split(None if separator == " " else separator)
    mark = re.escape(separator)
    if separator == " ":
        cells = re.findall(r'"((?:[^"]|"")+)"\s|(\S+)', line + " ")
    else:
        cells = re.findall(rf' *"((?:[^"]|"")*)" *{mark}|([^{mark}]*){mark}', line + separator)
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def find_layout(text: str, source: str, report: Report) -> Layout:
    options = report.options
    head = list(islice(lines_of(text), 2000))
    sample = [line for line in head if not BREAK.fullmatch(line)]
    separator = max(SEPARATORS, key=lambda mark: sum(_is_row(split(line, mark), report) for line in sample))
    table = [cells for line in sample if _is_row(cells := split(line, separator), report)]
    if len(table) < max(1, len(sample) / 4):
        raise InputError(_not_columns(sample or head, source))
    width = Counter(map(len, table)).most_common(1)[0][0]
    columns = list(zip(*(cells for cells in table if len(cells) == width), strict=True))
    labels = {tag[1] for column in columns for tag in map(parse_tag, set(column)) if tag and tag[1]}
    header, first_line = _find_header(head, separator, width, labels, source, report)

    def named(given: str | None, usual: tuple[str, ...], flag: str) -> int | None:
        if given and given not in header and given.isdecimal() and 1 <= int(given) <= width:
            return int(given) - 1
        if given or fields.matching(header, usual):
            return header.index(fields.pick(header or map(str, range(1, width + 1)), given, usual, flag, source))
        return None

    tag = named(options.label_column_name, fields.LABELS, "label_column_name")
    if tag is None:
        tag = _tag_column(columns, report)
    others = [i for i in range(width) if i != tag]
    token = named(options.text_column_name, fields.TOKENS + fields.TEXT, "text_column_name")
    if token is None:
        token = max(others, key=lambda i: _likeness_to_tokens(columns[i]))
    sentence = named(None, fields.SENTENCE_IDS, "")
    if sentence is None and not any(map(BREAK.fullmatch, head[first_line:-1])):
        named_ids = [i for i, name in enumerate(header) if re.search(r"id$|sent|句|号", name.lower())]
        numbered = [i for i in range(token) if re.search(r"\d", "".join(columns[i]))]
        places = (i for i in named_ids + numbered if i not in (token, tag))
        sentence = next((i for i in places if _comes_in_runs(columns[i]) and len(set(columns[i])) > 1), None)
    return Layout(separator, width, token, tag, sentence, first_line)


def _is_tag(cell: str, report: Report) -> bool:
    return parse_tag(cell) is not None or (bool(report.options.tag_names) and cell.strip().isdecimal())


def _is_row(cells: list[str], report: Report) -> bool:
    return len(cells) > 1 and any(_is_tag(cell, report) for cell in cells)


def _not_columns(lines: list[str], source: str) -> str:
    found = f"{source}: it begins with {', '.join(map(show, lines[:2]))}"
    if all(re.search(r"[\s,;]\d+$", line) for line in lines[1:] or lines):
        return f"{found}. If these tags are integers, give their names in order, as in --tag_names O B-PER I-PER."
    return (
        f"{found}, and has no column of tags such as O and B-PER, nor labels in another known format. "
        "Texts without labels are usable for prediction only."
    )


def _find_header(
    head: list[str], separator: str, width: int, labels: set[str], source: str, report: Report
) -> tuple[list[str], int]:
    """The column names, if any, and the number of the first line of data."""
    names = [*fields.TOKENS, *fields.LABELS, report.options.label_column_name or "tag"]
    header: list[str] = []
    number = 1
    for number, line in enumerate(head, 1):
        if BREAK.fullmatch(line):
            continue
        cells = [cell.strip() for cell in split(line, separator)]
        known = fields.matching(cells, names) or cells == list(map(str, range(width)))  # pandas numbers its columns
        has_token = (line[0].isspace() or len(cells[0]) == 1) and not line.startswith("# ")
        has_tag = len(cells) == width and (cells[-1] in labels or _NEARLY_A_TAG.fullmatch(cells[-1]))
        if _is_row(cells, report) or (not known and (has_token or has_tag)):
            break
        if len(cells) == width:
            header = cells
        if not known or len(cells) != width:
            report.note("title lines skipped", f"{source}, line {number}: {show(line)}")
    return header, number


def _tag_column(columns: list[Column], report: Report) -> int:
    """The last column of tags, as in CoNLL-2003. Bare B and I beside labelled tags are word boundaries."""
    counts = [sum(_is_tag(cell, report) for cell in column) for column in columns]
    tagged = [i for i, count in enumerate(counts) if count >= 0.9 * max(counts)]
    labelled = [i for i in tagged if any(tag and tag[1] for tag in map(parse_tag, columns[i]))]
    for other in labelled[:-1]:
        report.note("other columns of tags ignored", f"column {other + 1}; --label_column_name {other + 1} reads it")
    return (labelled or tagged)[-1]


def _likeness_to_tokens(column: Column) -> tuple[bool, ...]:
    """Ids, offsets and parts of speech may stand before the tokens."""
    cells = "".join(column)
    return not cells.isascii(), not re.fullmatch(r"[\d\s-]*", cells), not _comes_in_runs(column)


def _comes_in_runs(column: Column) -> bool:
    """As sentence ids do: they repeat, or stand on a first row only, and never come back."""
    runs = [value for value, _ in groupby(filter(None, map(str.strip, column)))]
    return 0 < len(runs) == len(set(runs)) < len(column)
