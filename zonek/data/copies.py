"""A labelling tool exports a text once for each person who could label it."""

from collections.abc import Iterable

from zonek.data.containers import Record
from zonek.data.example import Example, spans_of
from zonek.data.report import Report, show


def merge_copies(pairs: Iterable[tuple[Record, Example]], report: Report) -> list[Example]:
    """Use the labelled copy of each text. One person's equal texts under different ids are not copies."""
    ids: dict[tuple[str, str, str], dict[str, int]] = {}
    groups: dict[tuple[str, int], list[tuple[str, Example]]] = {}
    for (source, where, values), example in pairs:
        seen = ids.setdefault((source, str(values.get("annotator", values.get("username"))), example["text"]), {})
        occurrence = seen.setdefault(str(values.get("id", values.get("doc_id", where))), len(seen))
        groups.setdefault((example["text"], occurrence), []).append((where, example))

    examples = []
    for (text, _), copies in groups.items():
        (where, example), *others = [copy for copy in copies if copy[1]["entities"]] or copies
        if rival := next((copy for copy in others if copy[1] != example), None):
            start, end, label = min(set(spans_of(example)) ^ set(spans_of(rival[1])))
            report.bad(
                f"{where} and {rival[0]}",
                f"two copies of {show(text)} disagree: only one has {show(text[start:end])} as {label}",
            )
            continue
        if len(copies) > 1:
            report.note("texts with several copies, read once from the labelled one", where)
        examples.append(example)
    return examples
