"""The one form that every reader produces: spans in code points, with an exclusive end."""

from collections.abc import Iterable
from typing import Any, TypedDict

Span = tuple[int, int, str]


class Entity(TypedDict):
    start: int
    end: int
    label: str


class Example(TypedDict):
    text: str
    entities: list[Entity]


def make_example(text: str, spans: Iterable[Span]) -> Example:
    return {"text": text, "entities": [{"start": s, "end": e, "label": label} for s, e, label in sorted(set(spans))]}


def spans_of(example: Example) -> tuple[Span, ...]:
    return tuple((entity["start"], entity["end"], entity["label"]) for entity in example["entities"])


def example_features() -> Any:
    """The `datasets.Features` of an example."""
    from datasets import Features, List, Value

    entity = {"start": Value("int32"), "end": Value("int32"), "label": Value("string")}
    return Features({"text": Value("string"), "entities": List(entity)})


def count_nested(examples: Iterable[Example]) -> int:
    """The number of entities that overlap another."""
    count = 0
    for example in examples:
        spans = sorted(spans_of(example))
        reach = 0
        for index, (start, end, _) in enumerate(spans):
            count += start < reach or (index + 1 < len(spans) and spans[index + 1][0] < end)
            reach = max(reach, end)
    return count
