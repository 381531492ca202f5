"""Texts to predict on, each with the other fields of its record."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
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


def read_records(path: str | Path | None, text_column_name: str | None = None) -> Iterator[dict[str, Any]]:
    """The records of a file of text lines, JSON Lines, JSON, CSV, TSV or Parquet, each with its text under "text".

    With no path, standard input is read line by line as it arrives.
    """
    report = _Strict(STDIN if path is None else str(path), ReadOptions(text_column_name=text_column_name))
    key = None
    for _, where, values in _from_lines(_stdin(), report) if path is None else _from_file(Path(path), report):
        with report.record(where):
            inner = values["data"] if is_task(values) else values
            if key not in inner:
                key = fields.pick(inner, text_column_name, TEXT_KEYS, "text_column_name", where)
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
    for number, data in enumerate(sys.stdin.buffer, 1):
        yield decode(data, f"{STDIN}, line {number}").rstrip("\r\n")


def _from_file(path: Path, report: Report) -> Iterable[Record]:
    files = files_in(path)
    if len(files) != 1:
        raise several_files(str(path), files)
    ((source, data),) = files.items()
    if data.startswith(b"PAR1"):
        records = parquet_records(data, source, report)
        return (record._replace(values=json.loads(json.dumps(record.values, default=str))) for record in records)
    text = decode(data, source)
    suffix = Path(source.removesuffix(".gz")).suffix.lower()
    if (strings := _json_array(text)) and all(isinstance(item, str) for item in strings):
        if suffix == ".json" or len(strings) > 1:
            return (Record(source, f"{source}, record {n}", _as_record(s, report)) for n, s in enumerate(strings, 1))
    elif (strings and isinstance(strings[0], dict)) or suffix in (".json", ".jsonl", ".ndjson"):
        return json_records(text, source, report)
    given = report.options.text_column_name
    header = find_header(text, [given] if given else fields.TEXT)
    first = next(islice(lines_of(text), 1), "")
    if suffix in (".csv", ".tsv") and text.strip():  # with no such header, the first row is listed in the refusal
        return table_records(text, *(header or (1, max("\t,;", key=first.count))), source, report)
    if header and json_object(first) is None and (given or (header[0] == 1 and header[1] in first)):
        return table_records(text, *header, source, report)
    if given and json_object(first) is None and any(separator in first for separator in "\t,"):
        return table_records(text, 1, max("\t,", key=first.count), source, report)
    return _from_lines(lines_of(text), report)


def _json_array(text: str) -> list[Any] | None:
    try:
        value = json.loads(text) if text.lstrip().startswith("[") else None
    except (ValueError, RecursionError):
        return None
    return value


def _from_lines(lines: Iterator[str], report: Report) -> Iterator[Record]:
    """The first line that is not blank decides between text and JSON Lines."""
    source = report.source
    for number, line in enumerate(lines, 1):
        if json_object(line):
            yield from json_lines(chain([""] * (number - 1), [line], lines), source, report)
            return
        if line.strip() and report.options.text_column_name not in (None, "text"):
            raise InputError(f"{source}: plain text has no column {report.options.text_column_name!r}.")
        yield Record(source, f"{source}, line {number}", _as_record(line, report))
        if line.strip():
            for later, text in enumerate(lines, number + 1):
                yield Record(source, f"{source}, line {later}", {"text": text})


def _as_record(text: str, report: Report) -> dict[str, Any]:
    return {report.options.text_column_name or "text": text}
