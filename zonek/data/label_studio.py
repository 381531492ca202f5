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
    """Beside a text, `data` is doccano's metadata."""
    return isinstance(values.get("data"), dict) and not isinstance(values.get("text"), str)


def is_region_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(span, dict) and "labels" in span for span in value)


def flatten_tasks(records: Iterable[Record], report: Report) -> Iterator[Record]:
    for record in records:
        with report.record(record.where):
            yield from _annotations(record, report) if is_task(record.values) else [record]


def join_controls(records: list[Record], report: Report) -> list[Record]:
    """JSON-MIN has a key for each `<Labels>` of the project, and all of them label the text."""
    controls = list(dict.fromkeys(k for record in records for k, v in record.values.items() if is_region_list(v)))
    if len(controls) < 2 or SPANS_KEY in controls or report.options.label_column_name:
        return records
    joined = []
    for source, where, values in records:
        with report.record(where):
            spans = [span for key in controls for span in _objects(values.get(key))]
            rest = {key: value for key, value in values.items() if key not in controls}
            joined.append(Record(source, where, {**rest, SPANS_KEY: spans}))
    return joined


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
        spans = _spans(_objects(annotation.get("result")), record.where, report)
        values = {**task["data"], "id": task.get("id", record.where), "annotation_id": number}
        values["annotator"] = annotation.get("completed_by")
        where = f"{record.where}, annotation {annotation.get('id', number)}" if len(kept) > 1 else record.where
        flat.append(Record(record.source, where, {**values, report.options.label_column_name or SPANS_KEY: spans}))
    return flat


def _spans(results: list[dict[str, Any]], where: str, report: Report) -> list[dict[str, Any]]:
    spans, others = [], []
    for result in results:
        value = result.get("value")
        if isinstance(value, dict) and report.options.label_column_name in (None, result.get("from_name")):
            kind = str(result.get("type", "labels")).lower()
            if kind in ("labels", "hypertextlabels"):
                spans.append(value)
            elif "start" in value:
                others.append(value)
    # A choice or a comment on a labelled region repeats its offsets, and loses no entity.
    places = [(span.get("start"), span.get("end")) for span in spans]
    lost = sum((value["start"], value.get("end")) not in places for value in others)
    report.note("regions left out because no <Labels> tag marks them", where, lost)
    return spans


def _objects(value: Any) -> list[dict[str, Any]]:
    if value and not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise BadRecord(f"{show(value)} is not a list of Label Studio objects")
    return value or []
