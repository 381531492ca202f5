"""Makes the planned runs that the record lacks, and rewrites the page's tables after each."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy.runs import Entry, Run, Workshop, read_plan, read_record
from benchmarks.accuracy.tables import render
from benchmarks.circumstances import ROOT
from benchmarks.pages import fill_page
from zonek.training.creation import DEFAULT_ENCODER


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--data_dir", help="Holds a folder for each corpus. Default: download them.")
    parser.add_argument("--only", default="", metavar="REGEX", help="The runs whose NAME/CORPUS/SEED it is found in.")
    parser.add_argument("--again", action="store_true", help="Repeat runs that are done, as when a default changes.")
    parser.add_argument("--keep", type=Path, default=ROOT / "outputs", metavar="DIR", help="Where the models are kept.")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--plan", type=Path, default=Path(__file__).with_name("plan.yaml"))
    parser.add_argument("--record", type=Path, default=Path(__file__).with_name("runs.jsonl"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    args = parser.parse_args(argv)
    if args.record != parser.get_default("record") and args.page == parser.get_default("page"):
        parser.error("a --record of your own needs a --page, or its tables would replace those in the docs.")
    if {entry["encoder"] for entry in read_record(args.record)} - {Path(args.encoder).name}:
        parser.error("the record is of another encoder. Name a --record and a --page for this one.")
    fill_page(args.page, render(read_record(args.record)))  # before the runs, so that a wrong page fails at once
    plan = {run.title: run for run in read_plan(args.plan)}
    workshop = Workshop(args.encoder, args.data_dir, args.keep)

    def kept(run: Run) -> Entry | None:
        return next((entry for entry in reversed(read_record(args.record)) if workshop.holds(run, entry)), None)

    def make(run: Run) -> None:
        if run.teacher and not kept(teacher := plan[replace(run, name=run.teacher).title]):
            make(teacher)
        print(run.title, file=sys.stderr)
        trained = None if args.again else kept(run)
        entry = workshop.add_test(run, trained) if trained else workshop.make(run)
        with args.record.open("a", encoding="utf-8") as record:
            record.write(json.dumps(entry, ensure_ascii=False) + "\n")
        fill_page(args.page, render(read_record(args.record)))

    for title, run in plan.items():
        if re.search(args.only, title) and (args.again or not any(map(run.is_done_by, read_record(args.record)))):
            if run.gazetteers and not args.data_dir:
                print(f"{title} is left out: its gazetteers need --data_dir.", file=sys.stderr)
            else:
                make(run)
    print(render(read_record(args.record)))
