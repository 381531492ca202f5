"""Tells the format of a file from its content, and calls its reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zonek.data.brat import is_brat, read_brat
from zonek.data.columns import read_columns
from zonek.data.containers import Record, arrow_records, is_json, json_records, parquet_records
from zonek.data.example import Example
from zonek.data.fields import plain
from zonek.data.options import ReadOptions
from zonek.data.records import examples_from, several_files
from zonek.data.report import Report, Unlabelled
from zonek.data.sources import files_in
from zonek.data.tables import labelled_rows
from zonek.data.text import decode, read_bytes
from zonek.errors import InputError


def read_examples(path: str | Path, **options: Any) -> list[Example]:
    """The examples of a labelled file, zip archive or folder. `options` are the fields of `ReadOptions`.

    Repairs are logged as warnings. A fault, or a file without any entity, raises `InputError`.
    """
    report = Report(str(path), ReadOptions(**options))
    examples = read_source(Path(path), report)
    require_entities(examples, report)
    report.log()
    return examples


def require_entities(examples: list[Example], report: Report) -> None:
    if not any(example["entities"] for example in examples):
        raise Unlabelled(report.source, report.skipped())


def read_source(path: Path, report: Report) -> list[Example]:
    """As `read_examples`, but the warnings stay in `report`, and texts without entities are enough."""
    if (path / "dataset_dict.json").is_file():
        splits = ", ".join(sorted(str(state.parent) for state in path.glob("*/state.json")))
        raise InputError(f"{path}: a dataset with several splits. Give it as --dataset_name, or give one of: {splits}.")
    if (path / "state.json").is_file() and (path / "dataset_info.json").is_file():
        from datasets import load_from_disk

        examples = read_dataset(load_from_disk(str(path)), report)
    else:
        examples = read_files(files_in(path), report)
    if not examples:
        raise InputError(f"{path}: holds no labelled examples. {'; '.join(report.warnings())}".strip())
    _note_labels(examples, report)
    return examples


def _note_labels(examples: list[Example], report: Report) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(entity["label"] for example in examples for entity in example["entities"]):
        if (first := spellings.setdefault(plain(label).rstrip(".。"), label)) != label:
            report.note("labels kept apart from one spelled almost alike", f"{label!r} beside {first!r}")
    if not spellings:
        report.note("texts in a file without any entity, usable for prediction only", "the start", len(examples))


def read_dataset(dataset: Any, report: Report) -> list[Example]:
    table = dataset.with_format("arrow")[:]
    return examples_from(arrow_records(table, dataset.features.to_dict(), report.source, report), report)


def read_files(files: dict[str, bytes], report: Report) -> list[Example]:
    if any(name.lower().endswith(".ann") for name in files):
        return read_brat(files, report)
    records: list[Record] = []
    for name, data in files.items():
        found: Iterator[Record] | None
        if data.startswith(b"PAR1"):
            found = parquet_records(data, name, report)
        elif not (text := decode(data, name)).strip():
            continue
        elif is_json(text):
            found = json_records(text, name, report)
        elif (found := labelled_rows(text, name, report)) is None:
            if len(files) > 1:
                raise several_files(report.source, files)
            if is_brat(text):
                raise InputError(f"{name}: holds brat annotations. Name it X.ann, and put its text beside it in X.txt.")
            if Path(name).suffix.lower() == ".txt" and (beside := Path(name).with_suffix(".ann")).is_file():
                return read_brat({str(beside): read_bytes(beside)}, report)
            return read_columns(text, name, report)
        records += found
    return examples_from(records, report)
