"""The record as Markdown. A run that was repeated counts once, as its latest, and a cell has one set of flags."""

from collections.abc import Sequence
from statistics import mean, stdev

from benchmarks.accuracy.runs import Entry
from benchmarks.pages import table


def render(record: Sequence[Entry]) -> str:
    return "\n\n".join(_scores(record, split) for split in ("test", "dev") if any(split in entry for entry in record))


def _scores(record: Sequence[Entry], split: str) -> str:
    latest = {(entry["name"], entry["corpus"], entry["seed"]): entry for entry in record if split in entry}
    names, corpora = (list(dict.fromkeys(key[part] for key in latest)) for part in (0, 1))

    def cell(name: str, corpus: str) -> str:
        runs = [entry for key, entry in latest.items() if key[:2] == (name, corpus)]
        if not runs:
            return ""
        newest = max(runs, key=record.index)
        runs = [run for run in runs if run["flags"] == newest["flags"]]
        scores, minutes = [run[split]["f1"] for run in runs], mean(run["seconds"] for run in runs) / 60
        spread = f" ± {stdev(scores):.2f}, {len(runs)} seeds" if len(runs) > 1 else ""
        return f"{mean(scores):.2f}{spread} ({minutes:.0f} min)"

    rows = [(name, *(cell(name, corpus) for corpus in corpora)) for name in names]
    return table([f"{split.capitalize()} F1", *corpora], rows)
