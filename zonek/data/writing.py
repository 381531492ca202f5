"""Examples as lines of output: zonek's own form, or a labelling tool's import file."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from zonek.data.example import Example, spans_of
from zonek.data.label_studio import MODEL_VERSION
from zonek.data.offsets import unit_offsets
from zonek.data.spans import UNIT_KEY


def to_jsonl(examples: Sequence[Example]) -> Iterator[str]:
    return map(_dump, examples)


def to_doccano(examples: Sequence[Example]) -> Iterator[str]:
    """doccano keeps the extra key as metadata, so that its export says how offsets are counted."""
    for example in examples:
        offsets = unit_offsets(example["text"], "utf16")
        spans = [[offsets[start], offsets[end], label] for start, end, label in spans_of(example)]
        yield _dump({"text": example["text"], "label": spans, UNIT_KEY: "utf16"})


def to_label_studio(examples: Sequence[Example]) -> Iterator[str]:
    """A JSON array for the stock named-entity template. The spans are predictions, for a person to accept."""
    yield "["
    for number, example in enumerate(examples, 1):
        text = example["text"]
        values = [{"start": s, "end": e, "text": text[s:e], "labels": [label]} for s, e, label in spans_of(example)]
        result = [{"from_name": "label", "to_name": "text", "type": "labels", "value": value} for value in values]
        task = {"data": {"text": text}, "predictions": [{"model_version": MODEL_VERSION, "result": result}]}
        yield _dump(task) + ("," if number < len(examples) else "")
    yield "]"


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


WRITERS: dict[str, Callable[[Sequence[Example]], Iterator[str]]] = {
    "jsonl": to_jsonl,
    "doccano": to_doccano,
    "label-studio": to_label_studio,
}
