"""The folders that the sections time. Each is built once in a run, when it is first needed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.speed.peers import write_peer, write_peer_graphs
from benchmarks.speed.setting import Setting
from benchmarks.speed.turns import alone
from zonek.cli.runtime import prepare_process
from zonek.data import Example
from zonek.export.writing import export_onnx
from zonek.training.arguments import ZonekTrainingArguments
from zonek.training.batches import encode_rows
from zonek.training.creation import create_model
from zonek.training.trainer import ZonekTrainer


def peer_folder(setting: Setting, corpus: str = "weibo", *, with_graphs: bool = False) -> Path:
    labels = sorted({span["label"] for example in setting.examples(corpus, "train") for span in example["entities"]})
    folder = setting.work / "peer"
    _once(folder, write_peer, setting.encoder, labels, folder)
    if with_graphs:
        _once(folder / "int8.onnx", write_peer_graphs, folder)
    return folder


def model_folder(setting: Setting, architecture: str) -> Path:
    return setting.trained.get(architecture) or stand_in(setting, architecture, "weibo", {"architecture": architecture})


def stand_in(setting: Setting, name: str, corpus: str, shape: dict[str, Any]) -> Path:
    """A model that does the work of a trained one. `shape` is for `create_model`."""
    folder = setting.work / name
    _once(folder, _write_stand_in, setting.encoder, shape, setting.examples(corpus, "train"), folder)
    return folder


def export_folder(setting: Setting, name: str, precision: str) -> Path:
    """`name` is an architecture, or another key of `setting.trained`."""
    folder = setting.work / f"{name}_{precision}"
    _once(folder, _write_export, model_folder(setting, name), folder, precision == "int8")
    return folder


def _once(path: Path, write: Callable[..., None], *arguments: Any) -> None:
    if not path.exists():
        alone(write, *arguments)


def _write_stand_in(encoder: str, shape: dict[str, Any], examples: list[Example], folder: Path) -> None:
    """A few steps on the head. A new one takes half of all spans for entities, and decoding those is not typical."""
    prepare_process()
    model, processor = create_model(examples, encoder, **shape)
    rows = encode_rows(examples[:64], processor)
    quiet: dict[str, Any] = {
        "eval_strategy": "no",
        "save_strategy": "no",
        "logging_strategy": "no",
        "disable_tqdm": True,
    }
    args = ZonekTrainingArguments(
        str(folder), freeze_encoder=True, max_steps=16, per_device_train_batch_size=4, **quiet
    )
    ZonekTrainer(model, args, train_dataset=rows).train()
    model.save_pretrained(folder)


def _write_export(model: Path, folder: Path, int8: bool) -> None:
    prepare_process()
    export_onnx(model, folder, int8=int8)
