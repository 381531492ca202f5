"""Records to examples: finds the fields, and hands them to the reader of tags or of spans."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from zonek.data import fields
from zonek.data.containers import Record
from zonek.data.copies import merge_copies
from zonek.data.example import Example
from zonek.data.label_studio import BOOKKEEPING, NOBODY_LABELLED, flatten_tasks, is_region_list, join_controls
from zonek.data.offsets import Draft, resolve
from zonek.data.report import BadRecord, Report, Unlabelled, show
from zonek.data.spans import UNIT_KEY, from_labelling_tool, holds_spans, read_spans, stored_texts
from zonek.data.tokens import check_text, holds_named_tags, holds_tags, read_tokens
from zonek.errors import InputError


def examples_from(found: Iterable[Record], report: Report) -> list[Example]:
    records = join_controls(list(flatten_tasks(found, report)), report)
    if not records:
        return []
    names = list(dict.fromkeys(name for record in records for name in record.values))
    label_key = _label_key(records, names, report)
    labels = [record.values.get(label_key) for record in records]
    tagged = not any(map(holds_spans, labels)) and ("tokens" in names or any(map(holds_tags, labels)))
    from_tool = "annotation_id" in names or any(map(from_labelling_tool, labels))
    if len(sources := dict.fromkeys(record.source for record in records)) > 1:
        if not from_tool:
            raise several_files(report.source, sources)
        report.note("files read together as one export", records[0].source, len(sources))
    text_key = _text_key(records, names, label_key, tagged, report)
    if tagged:
        return read_tokens(records, text_key, label_key, report)

    json_min = "annotation_id" in names or any(map(is_region_list, labels))
    drafts = {}
    for index, (_, where, values) in enumerate(records):
        with report.record(where):
            if not labels[index] and values.get("annotation_id", 0) in (None, ""):
                report.note(NOBODY_LABELLED, where)
            elif label_key in values or json_min:  # JSON-MIN omits the key where nothing was marked
                text = check_text(values.get(text_key))
                if labels[index] in (None, "") and not json_min:
                    report.note("texts whose labels are null or blank, read as having no entities", where)
                drafts[index] = read_spans(text, labels[index] or [], values.get(UNIT_KEY), where, report)
            else:
                raise BadRecord(f"it has no {label_key!r}, which is an empty list for a text without entities")
    _refuse_token_counts([(records[i].values.get("tokens"), draft) for i, draft in drafts.items()], report)
    read = {i: example for i, example in zip(drafts, resolve(list(drafts.values()), report), strict=True) if example}
    if not from_tool:
        return list(read.values())
    # Where the labelled copy of a text was skipped, the unlabelled ones must not stand in for it.
    lost = {str(record.values.get(text_key)) for i, record in enumerate(records) if labels[i] and i not in read}
    return merge_copies(((records[i], e) for i, e in read.items() if e["entities"] or e["text"] not in lost), report)


def _refuse_token_counts(drafts: list[tuple[Any, Draft]], report: Report) -> None:
    """Spans beside a list of words may count those, unless one stores its text or ends after the last word."""
    marks = [(tokens, draft, mark) for tokens, draft in drafts if isinstance(tokens, list) for mark in draft.marks]
    if report.options.offset_unit or any(
        mark.surface is not None or (mark.end or 0) > len(tokens) for tokens, _, mark in marks
    ):
        return
    for tokens, draft, mark in marks:
        words, characters = tokens[mark.start : mark.end], draft.text[mark.start : mark.end]
        if all(isinstance(word, str) for word in words) and "".join(words) != characters:
            raise InputError(
                f"{draft.where}: an entity is {show(characters)} if its offsets count characters, and "
                f"{show(''.join(words))} if they count tokens. For characters, pass --offset_unit code_points. For "
                "tokens, give the file as tokens and ner_tags."
            )


def several_files(source: str, names: Iterable[str]) -> InputError:
    shown = [name.removeprefix(source).lstrip("/\\") for name in names]
    return InputError(
        f"{source}: holds several files that are not one labelling tool's export ({', '.join(shown[:6])}). "
        "Give one of them, unpacked."
    )


def _label_key(records: list[Record], names: list[str], report: Report) -> str:
    if given := report.options.label_column_name:
        return fields.pick(names, given, (), "label_column_name", report.source)

    def holding(test: Callable[[Any], bool], among: list[str]) -> list[str]:
        return [name for name in among if any(test(record.values.get(name)) for record in records)]

    usual = fields.matching(names, fields.LABELS)
    filled = holding(lambda value: holds_spans(value) or holds_tags(value), usual)
    filled = filled or holding(holds_spans, names) or holding(holds_named_tags, [] if usual else names)
    if len(filled) > 1:
        if not usual:
            raise InputError(
                f"{report.source}: {' and '.join(filled)} hold entities. Name one with --label_column_name."
            )
        # A tool's own spans come before those that were imported into it, and named tags before integers.
        of_spans, of_tags = [is_region_list, from_labelling_tool, holds_spans], [holds_named_tags, holds_tags]
        tests = of_tags + of_spans if "tokens" in names else of_spans + of_tags
        filled = list(dict.fromkeys([name for test in tests for name in holding(test, filled)] + filled))
    for name in filled[1:]:
        report.note("other fields of labels ignored", f"{name!r}; --label_column_name {name} reads it")
    present = filled or [name for name in usual if any(record.values.get(name) is not None for record in records)]
    if not present:
        raise Unlabelled(
            report.source, f"Its fields are: {', '.join(names)}. If one holds labels, name it with --label_column_name."
        )
    return present[0]


def _text_key(records: list[Record], names: list[str], label_key: str, tagged: bool, report: Report) -> str:
    usual = fields.TOKENS + fields.TEXT if tagged else fields.TEXT
    given = report.options.text_column_name
    if not given and not fields.matching(names, usual):  # Label Studio's user names it; the entities show which
        fits: Counter[str] = Counter()
        for _, _, values in records:
            stored = stored_texts(values.get(label_key))
            for name, value in values.items():
                if isinstance(value, str) and name not in (*BOOKKEEPING, label_key):
                    fits[name] += sum(text in value for text in stored)
        if len(best := [name for name, count in fits.items() if count == max(fits.values())]) == 1:
            return best[0]
    return fields.pick(names, given, usual, "text_column_name", report.source)
