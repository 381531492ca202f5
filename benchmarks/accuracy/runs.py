"""The runs that the plan asks for, and how one is made and recorded."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from benchmarks.accuracy.baseline import train_baseline
from benchmarks.circumstances import ROOT, circumstances
from datasets_scripts import load_corpus
from zonek.cli.runtime import prepare_process
from zonek.model.model_card import MEASURES

Entry = dict[str, Any]  # a line of the record


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    seed: int
    flags: dict[str, Any] = field(default_factory=dict)
    baseline: bool = False
    test: bool = False

    def is_done_by(self, entry: Entry) -> bool:
        same = all(entry[key] == getattr(self, key) for key in ("name", "corpus", "seed", "flags"))
        return same and ("test" in entry or not self.test)


def read_plan(path: Path) -> Iterator[Run]:
    for name, options in yaml.safe_load(path.read_text("utf-8")).items():
        for corpus, seeds in options.pop("corpora").items():
            yield from (Run(name, corpus, seed, **options) for seed in seeds)


def read_record(path: Path) -> list[Entry]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def make(run: Run, encoder: str, data_dir: str | None, folder: Path) -> Entry:
    before, started = circumstances(), time.perf_counter()
    (_train_baseline if run.baseline else _train_zonek)(run, encoder, data_dir, folder)
    return describe(run, folder, time.perf_counter() - started) | {"encoder": Path(encoder).name} | before


def describe(run: Run, folder: Path, seconds: float) -> Entry:
    results, state = (json.loads((folder / f"{name}.json").read_text()) for name in ("all_results", "trainer_state"))
    entry: Entry = {"name": run.name, "corpus": run.corpus, "seed": run.seed, "flags": run.flags}
    for split, prefix in (("dev", "eval"), ("test", "predict")):
        if f"{prefix}_f1" in results:
            entry[split] = {measure: round(100 * results[f"{prefix}_{measure}"], 2) for measure in MEASURES}
    by_step = {log["step"]: log["eval_f1"] for log in reversed(state["log_history"]) if "eval_f1" in log}
    entry |= {"dev_f1_by_epoch": [round(100 * by_step[step], 2) for step in sorted(by_step)], "seconds": round(seconds)}
    if not run.baseline:  # with the defaults of that commit
        entry["settings"] = json.loads((folder / "config.json").read_text("utf-8"))["training_record"]["settings"]
    return entry


def _train_zonek(run: Run, encoder: str, data_dir: str | None, folder: Path) -> None:
    flags: dict[str, Any] = {"dataset_name": run.corpus, "data_dir": data_dir, "model_name_or_path": encoder}
    flags |= {"output_dir": folder, "overwrite_output_dir": True}
    flags |= {"seed": run.seed, "do_train": True, "do_predict": run.test} | run.flags
    arguments = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    subprocess.run([sys.executable, ROOT / "run_ner.py", *arguments], stdout=sys.stderr, check=True)


def _train_baseline(run: Run, encoder: str, data_dir: str | None, folder: Path) -> None:
    prepare_process()
    splits = {name: rows for name, rows in load_corpus(run.corpus, data_dir).items() if run.test or name != "test"}
    results = train_baseline(splits, encoder, folder, seed=run.seed, **run.flags)
    (folder / "all_results.json").write_text(json.dumps(results))
