"""The runs that the plan asks for, and how one is made and recorded."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import yaml

from benchmarks.accuracy.baseline import train_baseline
from benchmarks.circumstances import ROOT, circumstances
from datasets_scripts import load_corpus
from zonek.cli.runtime import prepare_process
from zonek.errors import InputError
from zonek.model.model_card import MEASURES
from zonek.training.checkpoints import CONFIG, last_whole_checkpoint, list_checkpoints

Entry = dict[str, Any]  # a line of the record
RESULTS = "all_results.json"
_DECIDE_A_MODEL = ("name", "corpus", "seed", "flags", "teacher", "gazetteers")


@dataclass(frozen=True)
class Run:
    name: str
    corpus: str
    seed: int
    flags: dict[str, Any] = field(default_factory=dict)
    baseline: bool = False
    teacher: str | None = None  # the name of the run, on this corpus and seed, whose model teaches
    gazetteers: str | None = None  # a pattern of files under the data folder
    test: bool = False

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(**{key: entry.get(key) for key in _DECIDE_A_MODEL})  # type: ignore[arg-type]

    @property
    def title(self) -> str:
        return f"{self.name}/{self.corpus}/{self.seed}"

    def is_trained_by(self, entry: Entry) -> bool:
        return all(entry.get(key) == getattr(self, key) for key in _DECIDE_A_MODEL)

    def is_done_by(self, entry: Entry) -> bool:
        return self.is_trained_by(entry) and ("test" in entry or not self.test)


@dataclass(frozen=True)
class Workshop:
    encoder: str
    data_dir: str | None
    models: Path  # each is kept under its run's title

    def holds(self, run: Run, entry: Entry) -> bool:
        """Whether the model of this entry is still there."""
        folder = self.models / run.title
        return (
            run.is_trained_by(entry) and (folder / CONFIG).exists() and read_scores(folder).get("dev") == entry["dev"]
        )

    def make(self, run: Run) -> Entry:
        before, started = circumstances(), time.perf_counter()
        folder = self.models / run.title
        left = _history(checkpoint) if (checkpoint := last_whole_checkpoint(folder)) else []
        if run.baseline:
            self._train_baseline(run, folder)
        else:
            start = {"model_name_or_path": self.encoder}
            if run.teacher:
                start = {"teacher": str(self.models / replace(run, name=run.teacher).title)}
            self._run_ner(run, start | {"do_train": True, "do_predict": run.test, "overwrite_output_dir": True})
        # Logs hold timings, so only a run that went on from the checkpoint repeats them.
        is_resumed = bool(left) and _history(folder)[: len(left)] == left
        seconds = None if is_resumed else round(time.perf_counter() - started)
        for checkpoint in list_checkpoints(folder):
            shutil.rmtree(checkpoint)
        return _describe(run, folder, seconds) | {"encoder": Path(self.encoder).name} | before

    def add_test(self, run: Run, entry: Entry) -> Entry:
        """Scores a kept model, whose flags have since been chosen on dev."""
        self._run_ner(replace(run, flags={}, gazetteers=None), {"do_predict": True})
        return entry | {"test": read_scores(self.models / run.title)["test"]}

    def _run_ner(self, run: Run, flags: dict[str, Any]) -> None:
        usual = {"dataset_name": run.corpus, "data_dir": self.data_dir, "output_dir": self.models / run.title}
        flags = usual | {"seed": run.seed} | flags | run.flags
        arguments = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        if run.gazetteers:
            arguments += [f"--lexicon={path}" for path in self._find(run.gazetteers)]
        subprocess.run([sys.executable, ROOT / "run_ner.py", *arguments], stdout=sys.stderr, check=True)

    def _find(self, pattern: str) -> list[Path]:
        if self.data_dir and (paths := sorted(Path(self.data_dir).expanduser().glob(pattern))):
            return paths
        raise InputError(f"Gazetteers are not downloaded. Give a --data_dir that holds {pattern}.")

    def _train_baseline(self, run: Run, folder: Path) -> None:
        prepare_process()
        splits = {
            name: rows for name, rows in load_corpus(run.corpus, self.data_dir).items() if run.test or name != "test"
        }
        results = train_baseline(splits, self.encoder, folder, seed=run.seed, **run.flags)
        (folder / RESULTS).write_text(json.dumps(results))


def read_plan(path: Path) -> Iterator[Run]:
    for name, options in yaml.safe_load(path.read_text("utf-8")).items():
        for corpus, seeds in options.pop("corpora").items():
            yield from (Run(name, corpus, seed, **options) for seed in seeds)


def read_record(path: Path) -> list[Entry]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def read_scores(folder: Path) -> Entry:
    results = json.loads((folder / RESULTS).read_text())
    return {
        split: {
            measure: round(100 * results[key], 2)
            for measure in (*MEASURES, "nested_recall", "NAM_f1", "NOM_f1")
            if (key := f"{prefix}_{measure}") in results
        }
        for split, prefix in (("dev", "eval"), ("test", "predict"))
        if f"{prefix}_f1" in results
    }


def _history(folder: Path) -> list[dict[str, Any]]:
    return json.loads((folder / "trainer_state.json").read_text())["log_history"]


def _describe(run: Run, folder: Path, seconds: int | None) -> Entry:
    entry = {key: getattr(run, key) for key in _DECIDE_A_MODEL if getattr(run, key) is not None} | read_scores(folder)
    by_step = {log["step"]: log["eval_f1"] for log in reversed(_history(folder)) if "eval_f1" in log}
    entry |= {"dev_f1_by_epoch": [round(100 * by_step[step], 2) for step in sorted(by_step)], "seconds": seconds}
    if not run.baseline:  # with the defaults of that commit
        entry["settings"] = json.loads((folder / CONFIG).read_text("utf-8"))["training_record"]["settings"]
    return entry
