"""F1 against speed for the models that the accuracy benchmark has scored on test, in int8, beside plain BERT."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.accuracy.runs import Entry, Run, Workshop, read_record
from benchmarks.accuracy.tables import BASELINE, latest_runs
from benchmarks.circumstances import ROOT, circumstances
from benchmarks.pages import fill_page, table
from benchmarks.speed.building import export_folder, peer_folder, stand_in
from benchmarks.speed.peers import runtime_peer, stock_pipeline, tuned_pipeline
from benchmarks.speed.prediction import CHARACTERS, STOCK_STEP, open_export, time_calls
from benchmarks.speed.setting import Setting, thinned
from benchmarks.speed.tables import Record, machine
from benchmarks.speed.turns import Contender, Result, alone, take_turns
from zonek.cli import plain_errors
from zonek.data import Example
from zonek.errors import InputError
from zonek.evaluation import score_spans
from zonek.training.creation import DEFAULT_ENCODER, model_settings

PEER = f"{BASELINE}, int8"


def measure(setting: Setting, corpus: str, runs: dict[str, Entry], baseline: list[Entry]) -> Result:
    """Of each run. Speed depends on a model's sizes, so one that is no longer kept is timed by a stand-in."""
    peer, sample = peer_folder(setting, corpus, with_graphs=True), setting.sample(corpus, "validation", CHARACTERS)
    whole, for_stock = ({corpus: [[x["text"] for x in thinned(sample, step)]]} for step in (1, STOCK_STEP))
    contenders: dict[str, Contender] = {
        f"{BASELINE}, stock pipeline": partial(time_calls, partial(stock_pipeline, peer), for_stock),
        f"{BASELINE}, tuned pipeline": partial(time_calls, partial(tuned_pipeline, peer), whole),
        PEER: partial(time_calls, partial(runtime_peer, peer, "int8"), whole),
    }
    results = {name: _recorded(*baseline) for name in contenders}
    for name, run in runs.items():
        is_kept = name in setting.trained
        if not is_kept:
            setting.trained[name] = stand_in(setting, name, corpus, _shape(run["settings"]))
        folder = export_folder(setting, name, "int8")
        contenders[name] = partial(time_calls, partial(open_export, folder), whole)
        results[name] = _recorded(run) | {"stand_in": not is_kept}
        if is_kept:
            results[name]["int8"] = alone(_f1, folder, setting.examples(corpus, "validation"))
    speeds = take_turns(contenders, [corpus], setting.rounds)[corpus]
    return {name: result | speeds[name] for name, result in results.items()}


def with_earlier_f1(results: Result, earlier: Result) -> Result:
    """A deleted model's F1 in int8 still holds, unless it has been trained again."""
    return {
        name: earlier[name] | result if earlier.get(name, {}).get("dev") == result["dev"] else result
        for name, result in results.items()
    }


def _shape(settings: Entry) -> Entry:
    known = ("architecture", *model_settings(settings["architecture"]))
    return {name: value for name, value in settings.items() if name in known}


def _recorded(*seeds: Entry) -> Result:
    return {split: round(mean(run[split]["f1"] for run in seeds), 2) for split in ("dev", "test")}


def _f1(folder: Path, examples: list[Example]) -> float:
    ner = open_export(folder)
    found = ner.find_spans([example["text"] for example in examples])
    return round(100 * score_spans(found, [example["entities"] for example in examples])["f1"], 2)


def render(record: Record) -> str:
    by_machine: dict[str, list[str]] = {}
    for corpus, section in record.items():
        by_machine.setdefault(machine(section), []).append(_table(corpus, section["results"]))
    return "\n\n".join(part for name, tables in by_machine.items() for part in (f"On {name}", *tables))


def _table(corpus: str, results: Result) -> str:
    peer = results[PEER]["median"]
    rows = [
        (
            name,
            f"{result['median']:,.0f} ({result['median'] / peer:.2f}x){'*' * result.get('stand_in', False)}",
            *(f"{result[score]:.2f}" if score in result else "" for score in ("int8", "dev", "test")),
        )
        for name, result in results.items()
    ]
    return table([corpus, "Characters/s", "Dev F1 in int8", "Dev F1 as trained", "Test F1 as trained"], rows)


def plot(record: Record, path: Path) -> None:
    """Of the corpus with the most models."""
    corpus = max(record, key=lambda corpus: len(record[corpus]["results"]))
    results = record[corpus]["results"]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, result in sorted(results.items(), key=lambda item: item[1]["median"]):
        is_ours = not name.startswith(BASELINE)
        axes.plot(
            result["median"], result["dev"], "o" if is_ours else "x", markersize=8, label=name + ", int8" * is_ours
        )
    axes.axhline(results[PEER]["dev"], color="grey", linestyle=":", zorder=0)
    axes.set(xlabel="Characters a second", ylabel=f"Dev F1 on {corpus}, as trained", xlim=(0, None))
    figure.legend(loc="outside right upper", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "zonek"}):  # the same figures give the same small file
        figure.savefig(path, metadata={"Date": None})


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.students", description=__doc__)
    parser.add_argument("--data_dir", help="Holds the corpus's folder. Default: download it.")
    parser.add_argument("--corpus", default="ecommerce", help="The other corpora keep their recorded figures.")
    parser.add_argument("--keep", type=Path, default=ROOT / "outputs", metavar="DIR", help="Where the models are kept.")
    parser.add_argument("--runs", type=Path, default=ROOT / "benchmarks/accuracy/runs.jsonl")
    parser.add_argument("--record", type=Path, default=Path(__file__).with_suffix(".json"))
    parser.add_argument("--page", type=Path, default=ROOT / "docs/distillation.md", help="The plot goes beside it.")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--rounds", type=int, default=9, help="A small model's turn is short, and so noisy.")
    args = parser.parse_args(argv)
    cells = latest_runs(read_record(args.runs), "test")
    if not (baseline := cells.pop((BASELINE, args.corpus), None)):
        raise InputError(f"Train the models first: python -m benchmarks.accuracy --only /{args.corpus}/")
    runs = {name: seeds[0] for (name, corpus), seeds in cells.items() if corpus == args.corpus}
    workshop = Workshop(args.encoder, args.data_dir, args.keep)
    kept = {
        name: args.keep / Run.of(entry).title for name, entry in runs.items() if workshop.holds(Run.of(entry), entry)
    }
    with TemporaryDirectory() as work:
        setting = Setting(args.encoder, args.data_dir, Path(work), args.rounds, 1, kept)
        results = measure(setting, args.corpus, runs, baseline)
    record = json.loads(args.record.read_text()) if args.record.exists() else {}
    results = with_earlier_f1(results, record.get(args.corpus, {}).get("results", {}))
    record[args.corpus] = circumstances() | {"results": results}
    args.record.write_text(json.dumps(record, indent=1) + "\n")
    fill_page(args.page, render(record))
    plot(record, args.page.with_suffix(".svg"))
    print(render(record))


if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:])
