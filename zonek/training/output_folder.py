"""Keeps one run from overwriting or continuing another."""

import json
import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

from zonek.errors import InputError
from zonek.training.checkpoints import CONFIG, is_whole, last_whole_checkpoint, list_checkpoints

RESULTS = ("all_results.json", "eval_results.json", "predict_results.json", "predictions.jsonl")


class OutputFolder:
    """While a run is unfinished, a file in its folder holds `facts`: all that decides its result."""

    def __init__(self, path: Path, facts: dict[str, Any], *, overwrite: bool, resume_from: str | None) -> None:
        self.path, self.facts = path, json.loads(json.dumps(facts))
        self.marker = path / "unfinished_run.json"
        if resume_from and not is_whole(Path(resume_from)):
            raise InputError(
                f"{resume_from} is not a whole checkpoint. Without --resume_from_checkpoint, a run goes on from the "
                "last whole one in --output_dir."
            )
        unfinished = json.loads(self.marker.read_text("utf-8")) if self.marker.exists() else None
        is_same_run = unfinished == self.facts
        self.resume_from = resume_from or (last_whole_checkpoint(path) if is_same_run else None)
        self.outdated = [] if is_same_run or resume_from else list_checkpoints(path)
        source = Path(facts["model_name_or_path"]).resolve()
        if any(checkpoint.resolve() == source for checkpoint in self.outdated):
            raise InputError(f"Training into {path} would delete the model that it starts from. Choose another folder.")
        if not is_same_run and not overwrite and (obstacle := self._find_obstacle(unfinished)):
            raise InputError(f"{path} holds {obstacle}. Choose another --output_dir, or add --overwrite_output_dir.")

    def _find_obstacle(self, unfinished: dict[str, Any] | None) -> str | None:
        if (self.path / CONFIG).exists():
            return "a finished model"
        if unfinished is not None and self.outdated:
            changed = sorted(
                name for name in {*unfinished, *self.facts} if unfinished.get(name) != self.facts.get(name)
            )
            return f"an unfinished run with other {', '.join(changed)}, which its own command would finish"
        shipped = [file.name for file in files("zonek.model").iterdir() if file.name.endswith(".py")]
        at_risk = [*self.outdated, *(self.path / name for name in ("README.md", *RESULTS, *shipped))]
        return next((f"{path.name}, which training would replace" for path in at_risk if path.exists()), None)

    def claim(self) -> None:
        for checkpoint in self.outdated:
            shutil.rmtree(checkpoint)
        draft = self.marker.with_suffix(".draft")
        draft.write_text(json.dumps(self.facts), "utf-8")
        draft.replace(self.marker)

    def clear_results(self) -> None:
        for name in RESULTS:
            (self.path / name).unlink(missing_ok=True)

    def finish(self) -> None:
        self.marker.unlink()
