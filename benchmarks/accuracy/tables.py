"""The record as Markdown. A run that was repeated counts once, as its latest, and a cell has one recipe."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev

from benchmarks.accuracy.runs import Entry, Run
from benchmarks.pages import table

BASELINE = "plain BERT"
UNTIMED = "resumed"  # the time before the run was stopped is unknown
MODELS = ("global_pointer", "lexicon_gat")  # at their defaults
GOALS = {"weibo": "72.7", "ecommerce": "83.5", "youku": "88.0", "resume": "96.7"}
PUBLISHED = {
    "Li et al., the paper of global_pointer": {"weibo": "71.19", "resume": "LEBERT's + 0.42"},
    "Zhang and Lu, the paper of lexicon_gat": {
        "weibo": "71.81",
        "ecommerce": "81.8",
        "youku": "86.1",
        "resume": "96.40",
    },
    "The goal for the default model": GOALS,
}

Cell = tuple[str, str]  # a run's name and corpus
Cells = Mapping[Cell, Sequence[Entry]]


def render(record: Sequence[Entry]) -> str:
    test, dev = latest_runs(record, "test"), latest_runs(record, "dev")
    scores = _scores(test, "test")
    main = {cell: score for cell, score in scores.items() if cell[0] in (*MODELS, BASELINE)}
    published = {(name, corpus): f1 for name, row in PUBLISHED.items() for corpus, f1 in row.items()}
    tables = {
        "Test F1": main and main | published,
        "Test F1 of other models": {cell: score for cell, score in scores.items() if cell not in main},
        "Test F1 on names (NAM), on nominals (NOM)": _parts(test, "NAM_f1", "NOM_f1"),
        "Test recall on nested entities": _parts(test, "nested_recall"),
        "Dev F1": _scores(dev, "dev"),
        f"Minutes to {BASELINE}'s best dev F1 (share of its own)": _times(dev),
    }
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


def _scores(cells: Cells, split: str) -> dict[Cell, str]:
    return {cell: _score(runs, split) for cell, runs in cells.items()}


def _score(runs: Sequence[Entry], split: str) -> str:
    scores = [run[split]["f1"] for run in runs]
    spread = f" ± {stdev(scores):.2f}, {len(runs)} seeds" if len(runs) > 1 else ""
    time = f"{runs[0]['seconds'] / 60:.0f}{_mark(runs[0])} min" if runs[0]["seconds"] is not None else UNTIMED
    return f"{mean(scores):.2f}{spread} ({time})"


def _parts(cells: Cells, *measures: str) -> dict[Cell, str]:
    """Test scores that only some corpora and some runs have."""
    found = {}
    for cell, runs in cells.items():
        if scored := [run["test"] for run in runs if measures[0] in run["test"]]:
            means = ", ".join(f"{mean(scores[measure] for scores in scored):.2f}" for measure in measures)
            found[cell] = means + f" ({len(scored)} of {len(runs)} seeds)" * (len(scored) < len(runs))
    return found


def _mark(run: Entry) -> str:
    """Marks a time on a processor with bf16 instructions, which cannot be set beside one without."""
    return "†" * any(name.endswith("bf16") for name in run["hardware"]["instructions"])


def _times(cells: Cells) -> dict[Cell, str]:
    """Of each seed of the two models, against the baseline's first on the same hardware."""
    times: dict[Cell, list[str]] = {}
    for (name, corpus), runs in cells.items():
        for run in runs:
            baselines = [each for each in cells.get((BASELINE, corpus), []) if each["hardware"] == run["hardware"]]
            if baselines and name in MODELS:
                times.setdefault((name, corpus), []).append(_time(run, baselines[0]))
    return {cell: "; ".join(seeds) for cell, seeds in times.items()}


def _time(run: Entry, baseline: Entry) -> str:
    if run["seconds"] is None:
        return UNTIMED
    goal = max(baseline["dev_f1_by_epoch"])
    ours, theirs = (_minutes_to(goal, each) for each in (run, baseline))
    return f"{ours:.0f}{_mark(run)} ({ours / theirs:.2f}) to {goal:.2f}" if ours and theirs else "never"


def _minutes_to(f1: float, run: Entry) -> float | None:
    scores = run["dev_f1_by_epoch"]
    return next((run["seconds"] / 60 * epoch / len(scores) for epoch, s in enumerate(scores, 1) if s >= f1), None)


def _grid(heading: str, cells: Mapping[Cell, str]) -> str:
    names = _in_order({name for name, _ in cells}, first=[*MODELS, BASELINE, *PUBLISHED])
    corpora = _in_order({corpus for _, corpus in cells}, first=list(GOALS))
    return table([heading, *corpora], [(name, *(cells.get((name, c), "") for c in corpora)) for name in names])


def _in_order(names: set[str], first: Sequence[str]) -> list[str]:
    return [name for name in first if name in names] + sorted(names.difference(first))
