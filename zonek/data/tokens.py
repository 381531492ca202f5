"""Records that hold tokens and as many tags."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from zonek.data.containers import Record
from zonek.data.example import Example
from zonek.data.positions import have_positions, without_position
from zonek.data.report import BadRecord, Report, Unlabelled, show
from zonek.data.tags import marks_ends, parse_tag, read_tag, tagged_example
from zonek.errors import InputError


def as_tags(value: Any) -> list[Any]:
    """A list as it is, or a string of tags cut at spaces, commas or PaddleNLP's \\x02."""
    return re.findall(r"[^\s,\x02]+", value) if isinstance(value, str) else value if isinstance(value, list) else []


def holds_tags(value: Any) -> bool:
    return any(
        type(tag) is int or (isinstance(tag, str) and (tag.isdecimal() or parse_tag(tag))) for tag in as_tags(value)
    )


def holds_named_tags(value: Any) -> bool:
    tags = [parse_tag(str(tag)) for tag in as_tags(value)]
    return all(tags) and any(tag and tag[1] for tag in tags)


def read_tokens(records: Sequence[Record], text_key: str, label_key: str, report: Report) -> list[Example]:
    seen = {str(tag) for record in records for tag in as_tags(record.values.get(label_key))}
    if seen <= {"-1", "-100", ""}:  # how hidden labels are written
        raise Unlabelled(report.source)
    if all(tag.lstrip("-").isdecimal() for tag in seen) and not report.options.tag_names:
        raise InputError(
            f"{report.source}: {label_key} are integers, and the file does not hold their names. Give the names in "
            "order, as in --tag_names O B-PER I-PER, or save the dataset as Parquet, which keeps them."
        )
    closed = marks_ends(filter(None, map(parse_tag, [*seen, *report.options.names])))
    read = cache(lambda name: read_tag(name, report))
    lists = (tokens for record in records if isinstance(tokens := record.values.get(text_key), list))
    positioned = have_positions({str(token) for tokens in lists for token in tokens})
    examples = []
    for _, where, values in records:
        with report.record(where):
            for key in (text_key, label_key):
                if values.get(key) is None:
                    raise BadRecord(f"it has no {key!r}")
            tags = [read(str(tag)) for tag in as_tags(values[label_key])]
            tokens = _as_tokens(values[text_key], len(tags))
            if len(tokens) != len(tags):
                raise BadRecord(f"{len(tokens)} tokens have {len(tags)} tags")
            check_text("".join(tokens))
            if positioned:
                tokens = list(map(without_position, tokens))
            examples.append(tagged_example(tokens, tags, closed, where, report))
    return examples


def _as_tokens(value: Any, count: int) -> list[str]:
    if isinstance(value, str):
        cuts = (list(value), value.split("\x02"), value.split(" "), value.split())
        return next((tokens for tokens in cuts if len(tokens) == count), cuts[0])
    if not isinstance(value, list) or not all(isinstance(token, str) for token in value):
        raise BadRecord(f"the tokens {show(value)} are not a list of strings")
    return value


def check_text(text: Any) -> str:
    if not isinstance(text, str):
        raise BadRecord("it has no text" if text is None else f"the text {show(text)} is not a string")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadRecord(f"the text holds half of a character, {text[error.start]!r}, at offset {error.start}") from None
    return text
