"""Weibo glues to each character its position in its word. Only the whole file shows it: `30` is also a word."""

import re
from collections.abc import Iterable

from zonek.data.report import BadRecord, show

_POSITIONED = re.compile(r"(.)\ufffd?[0-9]{1,3}")  # Weibo has a lost character as two U+FFFD


def have_positions(tokens: Iterable[str]) -> bool:
    chinese = [token for token in tokens if not token.isascii()]
    return sum(bool(_POSITIONED.fullmatch(token)) for token in chinese) > len(chinese) / 2


def without_position(token: str) -> str:
    if match := _POSITIONED.fullmatch(token):
        return match[1]
    raise BadRecord(f"{show(token)} lacks the position that the other characters have")
