"""JSON, JSON Lines, Parquet and tables, as records that know their place."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from zonek.data import fields
from zonek.data.report import BadRecord, Report, show
from zonek.data.text import lines_of
from zonek.errors import InputError

_JSON_START = re.compile(r"""((//|```|# ).*+\s++)*\s*(\{\s*["'}]|\[\s*([{\[]|\]\s*$))""")
_SPACE = re.compile(r"\s*")


class Record(NamedTuple):
    source: str
    where: str
    values: dict[str, Any]


def _one_value_a_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The json module would keep the last value alone, and lose the entities in the others."""
    values = dict(pairs)
    for key, value in pairs if len(values) < len(pairs) else ():
        if value != values[key]:
            raise BadRecord(f"the key {key!r} stands twice in one object, with {show(value)} and {show(values[key])}")
    return values


_decoder = partial(json.JSONDecoder, strict=False)  # a raw tab inside a string is clear enough
_LENIENT, _DECODER = _decoder(), _decoder(object_pairs_hook=_one_value_a_key)


def is_json(text: str) -> bool:
    """A bracket alone is not enough: a column file can begin with one. A comment above JSON is a fault in it."""
    return bool(_JSON_START.match(text))


def json_object(line: str, decoder: json.JSONDecoder = _LENIENT) -> dict[str, Any] | None:
    try:
        value = decoder.decode(line.strip().lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def json_records(text: str, source: str, report: Report) -> Iterator[Record]:
    lines = list(islice((line for line in lines_of(text) if line.strip()), 5))
    by_line = len(lines) > 1 and lines[0].strip() != "{" and not lines[0].lstrip().startswith("[")
    if by_line and any(json_object(line) is not None for line in lines):
        yield from json_lines(lines_of(text), source, report)
    else:
        yield from numbered(_json_values(text, source), source, report)


def json_lines(lines: Iterable[str], source: str, report: Report) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            where = f"{source}, line {number}"
            with report.record(where):
                if (values := json_object(line, _DECODER)) is None:
                    raise BadRecord(f"{show(line)} is not a valid JSON object")
                yield Record(source, where, values)


def _json_values(text: str, source: str) -> Iterator[Any]:
    """The items of an array, or objects one after another."""
    position = 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            found = show(text[error.pos : error.pos + 20]) if error.pos < len(text) else "the end of the file"
            raise InputError(
                f"{source}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}; found {found}). "
                "Correct it, or export the file again."
            ) from None
        except BadRecord as error:
            raise InputError(f"{source}: {error}. Correct it.") from None
        except RecursionError:
            raise InputError(f"{source}: the JSON is nested too deeply to hold records.") from None
        yield from _rows(value) if isinstance(value, dict) else value if isinstance(value, list) else [value]


def _rows(value: dict[str, Any]) -> list[Any]:
    """The object as one record, unless it is a table as pandas or `Dataset.to_dict` writes one."""
    if isinstance(rows := value.get("data"), list) and not fields.matching(value, fields.LABELS):
        names = value.get("columns")
        if isinstance(names, list) and all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        return rows
    key = next(iter(fields.matching(value, ("tokens", *fields.TEXT))), "")
    texts = value.get(key)
    if isinstance(texts, dict) and all(isinstance(c, dict) and c.keys() == texts.keys() for c in value.values()):
        return [{name: column[index] for name, column in value.items()} for index in texts]
    of_lists = isinstance(texts, list) and texts and isinstance(texts[0], list)
    if of_lists and all(isinstance(column, list) and len(column) == len(value[key]) for column in value.values()):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]


def numbered(rows: Iterable[Any], source: str, report: Report) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        where = f"{source}, record {number}"
        if isinstance(row, dict):
            yield Record(source, where, row)
        elif isinstance(row, list) and [*map(type, row)] == [str, dict]:  # spaCy's (text, annotations)
            yield Record(source, where, {**row[1], "text": row[0]})
        else:
            report.bad(where, f"{show(row)} is not an object with a text")


def parquet_records(data: bytes, source: str, report: Report) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{source}: not a whole Parquet file ({error}). Write it again.") from None
    metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    return arrow_records(table, metadata.get("info", {}).get("features", {}), source, report)


def arrow_records(table: Any, features: dict[str, Any], source: str, report: Report) -> Iterator[Record]:
    rows = (row for batch in table.to_batches(1000) for row in batch.to_pylist())
    return numbered((_with_names(row, features) for row in rows), source, report)


def _with_names(value: Any, feature: Any) -> Any:
    """Replace `ClassLabel` integers by their names. `feature` is a `datasets` feature in its JSON form."""
    if isinstance(feature, list):
        feature = {"feature": feature[0]}
    if not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [_with_names(item, feature.get("feature", feature)) for item in value]
    if isinstance(value, dict):
        return {key: _with_names(item, feature.get("feature", feature).get(key)) for key, item in value.items()}
    if feature.get("_type") == "ClassLabel" and isinstance(value, int) and 0 <= value < len(feature["names"]):
        return feature["names"][value]
    return value


def find_header(text: str, wanted: Iterable[str]) -> tuple[int, str] | None:
    """The line number and separator of a header that names a wanted column. Title rows may stand above it."""
    wanted = list(wanted)
    for number, line in enumerate(islice(lines_of(text), 10), 1):
        for separator in sorted("\t,;|", key=line.count, reverse=True):
            if fields.matching((cell.strip('" ') for cell in line.split(separator)), wanted):
                return number, separator
    return None


def table_records(text: str, header_line: int, separator: str, source: str, report: Report) -> Iterator[Record]:
    """The rows of a CSV or TSV file."""
    csv.field_size_limit(2**31 - 1)
    lines = list(io.StringIO(text, newline=""))
    for number, line in enumerate(lines[: header_line - 1], 1):
        if line.strip(f"{separator}\r\n "):
            report.note("title lines skipped", f"{source}, line {number}: {show(line.strip())}")
    lines = lines[header_line - 1 :]
    quote = '"' if separator != "\t" or _quotes_cells(lines) else None
    spaced = f"{separator} " in lines[0]
    reader = csv.reader(lines, delimiter=separator, strict=True, quotechar=quote, skipinitialspace=spaced)
    names: list[str] = []
    where = f"{source}, line {header_line}"
    try:
        for cells in reader:
            if not names:
                names = [cell.strip() for cell in cells]
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"{where}: two columns are named {twice[0]!r}. Rename one.")
            elif len(names) == 1 or any(cell.strip() for cell in cells):
                report.note("short rows filled with empty cells", where, 0 < len(cells) < len(names))
                with report.record(where):
                    yield Record(source, where, _row(names, cells, separator))
            where = f"{source}, line {header_line + reader.line_num}"
    except csv.Error as error:
        raise InputError(
            f'{where}: a quote is out of place ({error}). Quote the cell, with each " in it doubled.'
        ) from None


def _quotes_cells(lines: list[str]) -> bool:
    """A spreadsheet quotes the cells of a TSV file that need it; a script writes quotes as they come."""
    try:
        return all(True for _ in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False


def _row(names: list[str], cells: list[str], separator: str) -> dict[str, Any]:
    if len(names) == 1:
        cells = [separator.join(cells)]
    if any(cell.strip() for cell in cells[len(names) :]):
        raise BadRecord(
            f"{len(cells)} cells stand under {len(names)} column names; a cell with {separator!r} needs quotes"
        )
    cells += [""] * (len(names) - len(cells))
    return {name or f"column_{i + 1}": cells[i] for i, name in enumerate(names) if name or cells[i]}
