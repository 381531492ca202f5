"""What a reader repaired, left out or refused."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from zonek.data.options import ReadOptions
from zonek.errors import InputError

logger = logging.getLogger("zonek.data")
SKIPPED = "bad records skipped"


class BadRecord(Exception):
    """A fault in one record. `Report.record` adds the place, and decides whether reading goes on."""


class Unlabelled(InputError):
    """Texts without labels, where labels are needed."""

    def __init__(self, source: str, detail: str = "") -> None:
        super().__init__(f"{source}: no record has labels, so it is usable for prediction only. {detail}".strip())


class Report:
    """One reading of one source: its options, and its warnings counted by kind."""

    def __init__(self, source: str, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}

    def note(self, kind: str, where: str, count: int = 1) -> None:
        if count:
            self.counts[kind] += count
            self.first.setdefault(kind, where)

    def bad(self, where: str, problem: str) -> None:
        if not self.options.skip_bad_records:
            raise InputError(f"{where}: {problem}. Correct it, or pass --skip_bad_records to leave it out.") from None
        self.note(SKIPPED, f"{where}: {problem}")

    @contextmanager
    def record(self, where: str) -> Iterator[None]:
        try:
            yield
        except BadRecord as error:
            self.bad(where, str(error))

    def warnings(self) -> list[str]:
        return [
            f"{kind}: {count} (first at {self.first[kind].removeprefix(self.source + ', ')})"
            for kind, count in self.counts.items()
        ]

    def skipped(self) -> str:
        return "".join(warning for warning in self.warnings() if warning.startswith(SKIPPED))

    def log(self) -> None:
        for warning in self.warnings():
            logger.warning("%s: %s", self.source, warning)


def show(value: object) -> str:
    """A value, short enough for a message."""
    shown = repr(value)
    return shown if len(shown) <= 80 else shown[:77] + "..."
