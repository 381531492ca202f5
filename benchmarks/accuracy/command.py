"""Makes the planned runs that the record lacks, and rewrites the page's tables after each."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.runs import make, read_plan, read_record
from benchmarks.accuracy.tables import render
from benchmarks.circumstances import ROOT
from benchmarks.pages import fill_page
from zonek.training.creation import DEFAULT_ENCODER


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data_dir", help="Holds a folder for each corpus. Default: download them.")
    parser.add_argument("--only", default="", metavar="REGEX", help="The runs whose NAME/CORPUS/SEED it is found in.")
    parser.add_argument("--again", action="store_true", help="Repeat runs that are done, as when a default changes.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Keep each model, in DIR/NAME/CORPUS/SEED.")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--plan", type=Path, default=Path(__file__).with_name("plan.yaml"))
    parser.add_argument("--record", type=Path, default=Path(__file__).with_name("runs.jsonl"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    args = parser.parse_args(argv)
    if {entry["encoder"] for entry in read_record(args.record)} - {Path(args.encoder).name}:
        parser.error("the record is of another encoder. Name a --record and a --page for this one.")
    for run in list(read_plan(args.plan)):
        title = f"{run.name}/{run.corpus}/{run.seed}"
        if not re.search(args.only, title) or (any(map(run.is_done_by, read_record(args.record))) and not args.again):
            continue
        print(title, file=sys.stderr)
        with TemporaryDirectory() as work:
            entry = make(run, args.encoder, args.data_dir, (args.keep or Path(work)) / title)
        with args.record.open("a", encoding="utf-8") as record:
            record.write(json.dumps(entry, ensure_ascii=False) + "\n")
        fill_page(args.page, render(read_record(args.record)))
    tables = render(read_record(args.record))
    fill_page(args.page, tables)
    print(tables)
