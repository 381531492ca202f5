"""Shows a text with its entities marked."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

_COLOURS = (31, 32, 34, 35, 36, 33)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def as_plain_text(text: str) -> str:
    """Escapes control characters, so that a user's text cannot drive the terminal."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def highlight(text: str, entities: Sequence[Mapping[str, Any]], labels: Sequence[str], *, colour: bool) -> str:
    """As in [[南京 LOC]大学 ORG]."""
    starting: dict[int, list[Mapping[str, Any]]] = defaultdict(list)
    ending: dict[int, list[Mapping[str, Any]]] = defaultdict(list)
    for entity in sorted(entities, key=lambda entity: (entity["start"], -entity["end"])):
        starting[entity["start"]].append(entity)
        ending[entity["end"]].insert(0, entity)
    parts, done = [], 0
    inside: list[Mapping[str, Any]] = []

    def add(part: str) -> None:
        part = as_plain_text(part)
        if colour and inside and part:
            part = f"\x1b[1;{_COLOURS[labels.index(inside[-1]['label']) % len(_COLOURS)]}m{part}\x1b[0m"
        parts.append(part)

    for place in sorted({*starting, *ending, len(text)}):
        add(text[done:place])
        for entity in ending[place]:
            add(f" {entity['label']}]")
            inside.remove(entity)
        for entity in starting[place]:
            inside.append(entity)
            add("[")
        done = place
    return "".join(parts)
