"""Keeps a kill at any moment from losing work, and one run from overwriting or continuing another."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError, safe_open

from zonek.errors import InputError

CONFIG = "config.json"
RUN_FILE = "run_fingerprint.txt"


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Write a model aside, then move it in with its config last: a folder that has a config is whole."""
    stage = folder / "_saving"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    yield stage
    (folder / CONFIG).unlink(missing_ok=True)
    for path in sorted(stage.iterdir(), key=lambda path: path.name == CONFIG):
        path.replace(folder / path.name)
    stage.rmdir()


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


def check_output_dir(folder: Path, fingerprint: str, *, overwrite: bool, resume: bool) -> None:
    """Refuse to train into a folder that holds a finished model or another run's work."""
    if overwrite:
        return
    if (folder / CONFIG).exists():
        raise InputError(
            f"{folder} holds a finished model. Choose another --output_dir, or add --overwrite_output_dir."
        )
    if (folder / "README.md").exists() and _fingerprint_in(folder) is None:
        raise InputError(f"The model card would replace {folder / 'README.md'}. Choose an empty --output_dir.")
    if not resume and last_whole_checkpoint(folder) and _fingerprint_in(folder) != fingerprint:
        raise InputError(
            f"{folder} holds an unfinished run with other data or settings. Repeat its command to finish it, choose "
            "another --output_dir, or add --overwrite_output_dir to start again."
        )


def claim_output_dir(folder: Path, fingerprint: str, *, keep_checkpoints: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not keep_checkpoints:
        for checkpoint in list_checkpoints(folder):
            shutil.rmtree(checkpoint)
    if _fingerprint_in(folder) != fingerprint:
        (folder / RUN_FILE).write_text(fingerprint, "utf-8")


def _fingerprint_in(folder: Path) -> str | None:
    return (folder / RUN_FILE).read_text("utf-8") if (folder / RUN_FILE).exists() else None
