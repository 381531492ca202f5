"""Label Studio's tasks, flattened to one record per annotation as in its JSON-MIN export."""

from collections.abc import Iterable, Iterator
from typing import Any

from zonek.data.containers import Record
from zonek.data.report import BadRecord, Report, show

MODEL_VERSION = "zonek"
SPANS_KEY = "ner_tags"  # the first name looked for, so that no key of the user's `data` is taken for it
NOBODY_LABELLED = "tasks left out because nobody labelled them"
BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


def is_task(values: dict[str, Any]) -> bool:
    return isinstance(values.get("data"), dict)


def flatten_tasks(records: Iterable[Record], report: Report) -> Iterator[Record]:
    for record in records:
        with report.record(record.where):
            yield from _annotations(record, report) if is_task(record.values) else [record]


def _annotations(record: Record, report: Report) -> list[Record]:
    task = record.values
    if "annotations" in task or "completions" in task:
        annotations = _objects(task.get("annotations") or task.get("completions"))
    else:  # not an export, but perhaps the import file that `zonek convert` writes
        annotations = [item for item in _objects(task.get("predictions")) if item.get("model_version") == MODEL_VERSION]
    kept = [item for item in annotations if not item.get("was_cancelled") and not item.get("skipped")]
    if not kept:
        report.note(NOBODY_LABELLED, record.where)
    flat = []
    for number, annotation in enumerate(kept, 1):
        wanted = report.options.label_column_name
        spans = [
            result["value"]
            for result in _objects(annotation.get("result"))
            if isinstance(result.get("value"), dict)
            and str(result.get("type", "labels")).lower() in ("labels", "hypertextlabels")
            and wanted in (None, result.get("from_name"))
        ]
        values = {**task["data"], "id": task.get("id", record.where), "annotation_id": number}
        where = f"{record.where}, annotation {annotation.get('id', number)}" if len(kept) > 1 else record.where
        flat.append(Record(record.source, where, {**values, wanted or SPANS_KEY: spans}))
    return flat


def _objects(value: Any) -> list[dict[str, Any]]:
    if value and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise BadRecord(f"{show(value)} is not a list of Label Studio objects")
    return value or []
