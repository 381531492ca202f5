"""Puts a benchmark's tables into its page of the docs."""

from collections.abc import Sequence
from pathlib import Path

START, END = "<!-- written by the benchmark -->\n", "\n<!-- end -->"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def fill_page(page: Path, tables: str) -> None:
    before, rest = page.read_text("utf-8").split(START)
    page.write_text(f"{before}{START}\n{tables}\n{END}{rest.split(END)[1]}", "utf-8")
