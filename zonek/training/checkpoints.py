"""Keeps a kill at any moment from losing work."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from zonek.errors import InputError
from zonek.model.checkpoint import read_config
from zonek.training.creation import ENCODER_SIZES

CONFIG = "config.json"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Write a model aside, then move it in with its config last: a folder that has a config is whole."""
    stage = folder / "_saving"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    yield stage
    finish_saving(folder)
    stage.rename(folder / "_saved")
    finish_saving(folder)


def finish_saving(folder: Path) -> None:
    """Move in a model that is written in full, also after a kill that came midway."""
    saved = folder / "_saved"
    if (saved / CONFIG).exists():
        (folder / CONFIG).unlink(missing_ok=True)
        for path in sorted(saved.iterdir(), key=lambda path: path.name == CONFIG):
            path.replace(folder / path.name)
    shutil.rmtree(saved, ignore_errors=True)


def list_checkpoints(folder: Path) -> list[Path]:
    """Newest first."""
    steps = {path: path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoint-*") if path.is_dir()}
    return sorted((path for path in steps if steps[path].isdecimal()), key=lambda path: -int(steps[path]))


def is_whole(checkpoint: Path) -> bool:
    try:
        for name in (CONFIG, "trainer_state.json"):  # the state is written last
            json.loads((checkpoint / name).read_text("utf-8"))
        with safe_open(checkpoint / "model.safetensors", "pt"):
            pass
    except (OSError, ValueError, SafetensorError):
        return False
    random_states = list(checkpoint.glob("rng_state*.pth"))
    archives = [checkpoint / "optimizer.pt", checkpoint / "scheduler.pt", *random_states]
    return bool(random_states) and all(map(zipfile.is_zipfile, archives))


def last_whole_checkpoint(folder: Path) -> Path | None:
    return next(filter(is_whole, list_checkpoints(folder)), None)


def starting_point(args: Any, resume_from: str | bool | None, config: Any) -> str | None:
    """The checkpoint that `Trainer.train` may go on from. Left to itself, it takes the highest number, whole or not."""
    folder = Path(args.output_dir)
    if not resume_from:
        if (folder / CONFIG).exists() and not args.overwrite_output_dir:
            raise InputError(
                f"{folder} holds a finished model. Choose another output_dir, or set overwrite_output_dir=True in "
                "ZonekTrainingArguments."
            )
        return None
    checkpoint = last_whole_checkpoint(folder) if resume_from is True else Path(resume_from)
    if checkpoint is None:
        raise InputError(f"{folder} has no whole checkpoint to resume from.")
    saved = read_config(checkpoint, {})
    if any(saved.get(name) != getattr(config, name) for name in ("model_type", "label2id", *ENCODER_SIZES)):
        raise InputError(
            f"{checkpoint} has another architecture, size or set of labels, so it is not this run's. To train on "
            "from it, give it as --model_name_or_path."
        )
    return str(checkpoint)
