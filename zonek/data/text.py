"""Bytes to text, and text to lines."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from zonek.errors import InputError


def read_text(path: str | Path) -> str:
    """The text of a file in UTF-8, UTF-16, GBK or Big5, without its BOM and with its line ends as they are."""
    return decode(read_bytes(path), str(path))


def read_bytes(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def decode(data: bytes, source: str) -> str:
    # cp950 is Windows' Big5. `best()` would garble UTF-8 with a few invisible characters, and settle a close
    # call between GBK and Big5 for the rarer one.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "gb18030", "cp950"], threshold=math.inf)
    match = min(matches, key=lambda m: (m.encoding != "utf_8", m.chaos, m.encoding != "gb18030"), default=None)
    if match is None:
        raise InputError(f"{source}: not text in UTF-8, UTF-16, GBK or Big5. Save it again as UTF-8.")
    return str(match).removeprefix("\ufeff")


def lines_of(text: str) -> Iterator[str]:
    """Lines without their ends. `str.splitlines` would also cut at U+0085 and U+2028, which are data."""
    for line in io.StringIO(text, newline="\n" if "\n" in text else "\r"):
        yield line.rstrip("\r\n")
