"""zonek check FILE..."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from zonek.cli.reading import add_read_arguments, read_options, use_utf8_output
from zonek.data import ReadOptions
from zonek.data.checks import Summary, compare, summarise
from zonek.data.reading import read_source
from zonek.data.report import Report, show
from zonek.data.tags import REPAIRED


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="zonek check", description="Count what labelled files hold, and list what would hurt training."
    )
    parser.add_argument("files", metavar="FILE", nargs="+", help="labelled files, the training set first")
    add_read_arguments(parser)
    args = parser.parse_args(argv)

    reports = {name: Report(name, ReadOptions(**read_options(args))) for name in args.files}
    files = {name: read_source(Path(name), report) for name, report in reports.items()}
    sections = {name: _describe(summarise(examples), reports[name]) for name, examples in files.items()}
    if len(files) > 1:
        sections["Between the files"] = compare(files)
    use_utf8_output()
    print("\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items()), flush=True)


def _describe(summary: Summary, report: Report) -> Iterator[str]:
    yield f"{summary.texts} texts, {summary.characters} characters, {summary.labels.total()} entities"
    for label, count in summary.labels.most_common():
        yield f"{count:8}  {label}"
    for name, lengths in (("text", summary.text_lengths), ("entity", summary.entity_lengths)):
        if lengths:
            yield f"{name} length: " + ", ".join(f"{share} {length}" for share, length in lengths.items())
    yield f"texts without entities: {summary.without_entities}"
    yield f"nested or overlapping entities: {summary.nested}" + (
        " (only --architecture global_pointer can learn them all)" if summary.nested else ""
    )
    yield f"entities with white space at an end: {_counted(summary.padded)}"
    yield f"duplicate texts: {summary.duplicates}"
    yield f"duplicates with conflicting labels: {_counted(summary.conflicts)}"
    if REPAIRED not in report.counts:
        yield f"{REPAIRED}: 0"
    yield from report.warnings()


def _counted(found: list[str]) -> str:
    return f"{len(found)}, such as {', '.join(map(show, found[:3]))}" if found else "0"
