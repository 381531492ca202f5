"""Texts to predict on, each with the other fields of its record."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from zonek.data import fields
from zonek.data.containers import (
    Record,
    find_header,
    json_lines,
    json_object,
    json_records,
    parquet_records,
    table_records,
)
from zonek.data.label_studio import is_task
from zonek.data.options import ReadOptions
from zonek.data.records import several_files
from zonek.data.report import Report
from zonek.data.sources import files_in
from zonek.data.text import decode, lines_of
from zonek.data.tokens import check_text
from zonek.errors import InputError

STDIN = "standard input"
TEXT_KEYS = (*fields.TEXT, "tokens")


class _Strict(Report):
    """Output rows must line up with input rows, so none can be skipped."""

    def bad(self, where: str, problem: str) -> None:
        raise InputError(f"{where}: {problem}. Correct it.") from None


def read_records(
    path: str | Path | None, text_column_name: str | None = None, flag: str = "text_column_name"
) -> Iterator[dict[str, Any]]:
    """The records of a file of text lines, JSON Lines, JSON, CSV, TSV or Parquet, each with its text under "text".

    With no path, standard input is read line by line as it arrives. `flag` is how the user names the column.
    """
    report = _Strict(STDIN if path is None else str(path), ReadOptions(text_column_name=text_column_name))
    key = text_column_name or "text"
    for _, where, values in _from_lines(_stdin(), report) if path is None else _from_file(Path(path), report):
        with report.record(where):
            inner = values["data"] if is_task(values) else values
            if key not in inner:
                key = fields.pick(inner, text_column_name, TEXT_KEYS, flag, where)
            if key != "text" and "text" in values:
                values = {**values, "original_text": values["text"]}
            yield {**values, "text": _as_text(inner[key], where, report)}
    report.log()


def _as_text(value: Any, where: str, report: Report) -> str:
    if value is None:
        report.note("null texts read as empty", where)
        return ""
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        value = "".join(value)
    return check_text(str(value) if type(value) is int else value)


def _stdin() -> Iterator[str]:
    """UTF-8 only: one line is too little to tell an encoding from."""
    # Not through sys.stdin's own buffer: Python aborts at exit if a thread is still waiting on that.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
        for number, data in enumerate(stream, 1):
            try:
                yield data.decode("utf-8-sig").rstrip("\r\n")
            except UnicodeDecodeError:
                raise InputError(f"{STDIN}, line {number}: not UTF-8. Give the file by its name instead.") from None


def _from_file(path: Path, report: Report) -> Iterable[Record]:
    files = files_in(path)
    if len(files) != 1:
        raise several_files(str(path), files)
    ((source, data),) = files.items()
    if data.startswith(b"PAR1"):
        return map(_serialisable, parquet_records(data, source, report))
    text = decode(data, source)
    suffix = Path(source.removesuffix(".gz")).suffix.lower()
    array = _json_array(text)
    if array and all(isinstance(item, str) for item in array) and suffix != ".txt":
        return _plain(array, "record", report)
    if (array and isinstance(array[0], dict)) or suffix in (".json", ".jsonl", ".ndjson"):
        return json_records(text, source, report)
    if header := _header(text, suffix, report.options.text_column_name):
        return table_records(text, *header, source, report)
    return _from_lines(lines_of(text), report)


def _serialisable(record: Record) -> Record:
    """Dates and bytes become strings, and NaN null."""
    return record._replace(values=json.loads(json.dumps(record.values, default=str), parse_constant=lambda _: None))


def _json_array(text: str) -> list[Any]:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else []
    except (ValueError, RecursionError):
        return []


def _header(text: str, suffix: str, column: str | None) -> tuple[int, str] | None:
    """Where a table's header is. Commas are common in prose, so a table needs a name or an option that says so."""
    first = next(lines_of(text), "")
    if not text.strip() or json_object(first):
        return None
    header = find_header(text, [column] if column else fields.TEXT)
    separator = max("\t,;", key=first.count)
    if suffix in (".csv", ".tsv") or (column and (header or separator in first)):
        return header or (1, separator)  # if the column is not there, the refusal lists the first row
    return header if header == (1, "\t") and "\t" in first else None  # Excel's "Unicode Text" is a .txt


def _from_lines(lines: Iterator[str], report: Report) -> Iterator[Record]:
    """The first line that is not blank decides between text and JSON Lines."""
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    if head and json_object(head[-1]):
        return json_lines(chain(head, lines), report.source, report)
    return _plain(chain(head, lines), "line", report)


def _plain(texts: Iterable[str], unit: str, report: Report) -> Iterator[Record]:
    for number, text in enumerate(texts, 1):
        yield Record(report.source, f"{report.source}, {unit} {number}", {"text": text})
