"""The record as Markdown. A run that was repeated counts once, as its latest, and a cell has one recipe."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev

from benchmarks.accuracy.runs import Entry, Run
from benchmarks.pages import table

BASELINE = "plain BERT"

Cell = tuple[str, str]  # a run's name and corpus


def render(record: Sequence[Entry]) -> str:
    tables = {
        f"{split.capitalize()} F1": {cell: _score(runs, split) for cell, runs in latest_runs(record, split).items()}
        for split in ("test", "dev")
    }
    tables["Test recall on nested entities"] = {
        cell: f"{mean(run['test']['nested_recall'] for run in runs):.2f}"
        for cell, runs in latest_runs(record, "test").items()
        if "nested_recall" in runs[0]["test"]
    }
    tables[f"Minutes to {BASELINE}'s best dev F1 (share of its own)"] = _times(latest_runs(record, "dev"))
    return "\n\n".join(_grid(heading, cells) for heading, cells in tables.items() if cells)


def latest_runs(record: Sequence[Entry], split: str) -> dict[Cell, list[Entry]]:
    by_seed: dict[Cell, dict[int, Entry]] = {}
    for entry in record:
        if split in entry:
            cell = entry["name"], entry["corpus"]
            earlier = by_seed.get(cell, {})
            alike = {seed: run for seed, run in earlier.items() if Run.of(entry | {"seed": seed}).is_trained_by(run)}
            by_seed[cell] = alike | {entry["seed"]: entry}
    return {cell: list(runs.values()) for cell, runs in by_seed.items()}


def _score(runs: Sequence[Entry], split: str) -> str:
    scores = [run[split]["f1"] for run in runs]
    spread = f" ± {stdev(scores):.2f}, {len(runs)} seeds" if len(runs) > 1 else ""
    return f"{mean(scores):.2f}{spread} ({runs[0]['seconds'] / 60:.0f}{_mark(runs[0])} min)"


def _mark(run: Entry) -> str:
    """Marks a time on a processor with bf16 instructions, which cannot be set beside one without."""
    return "†" * any(name.endswith("bf16") for name in run["hardware"]["instructions"])


def _times(runs: Mapping[Cell, Sequence[Entry]]) -> dict[Cell, str]:
    """Of each cell's first seed, against the baseline on its hardware. A student's time would lack its teacher's."""
    cells = {}
    for (name, corpus), (run, *_) in runs.items():
        baseline = next(
            (each for each in runs.get((BASELINE, corpus), []) if each["hardware"] == run["hardware"]), None
        )
        if baseline and name != BASELINE and "teacher" not in run:
            goal = max(baseline["dev_f1_by_epoch"])
            ours, theirs = (_minutes_to(goal, each) for each in (run, baseline))
            cells[name, corpus] = (
                f"{ours:.0f}{_mark(run)} ({ours / theirs:.2f}) to {goal:.2f}" if ours and theirs else "never"
            )
    return cells


def _minutes_to(f1: float, run: Entry) -> float | None:
    scores = run["dev_f1_by_epoch"]
    return next((run["seconds"] / 60 * epoch / len(scores) for epoch, s in enumerate(scores, 1) if s >= f1), None)


def _grid(heading: str, cells: Mapping[Cell, str]) -> str:
    names, corpora = (list(dict.fromkeys(cell[part] for cell in cells)) for part in (0, 1))
    return table([heading, *corpora], [(name, *(cells.get((name, c), "") for c in corpora)) for name in names])
