"""Writes an exported folder: whole and checked, or not at all."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import save_file

from zonek.errors import InputError
from zonek.export.comparison import FP32, INT8, Comparison, compare, sample_texts
from zonek.export.extra import import_extra
from zonek.export.runtime import TRANSITIONS_FILE, WEIGHTS_FILE, OnnxModel, open_session
from zonek.export.tracing import trace
from zonek.model.checkpoint import GRAPH_FILE, is_export, match_permissions
from zonek.model.modeling_zonek import load_model

_SCRATCH = ".exporting-"  # all that a killed export leaves


def export_onnx(
    source: str | PathLike, folder: str | PathLike, *, int8: bool = False, overwrite: bool = False
) -> Comparison:
    """Export the model in the folder or Hub repo `source`."""
    onnx, _ = import_extra("onnx"), import_extra("onnxruntime")
    _check_target(Path(folder), overwrite)
    model = load_model(source, dtype=torch.float32)
    with _staged(Path(folder).resolve()) as (stage, scratch):
        trace(model, scratch / GRAPH_FILE)
        exported = onnx.load(scratch / GRAPH_FILE)
        if int8:
            from zonek.export.int8 import quantise

            # A smaller product takes too little time to be worth its rounding.
            quantise(exported, model.config.hidden_size**2 // 2, partial(_observe, model, scratch / GRAPH_FILE))
        with chdir(stage):  # onnx refuses to save if the current folder has a file of that name
            onnx.save(exported, stage / GRAPH_FILE, save_as_external_data=True, location=WEIGHTS_FILE)
        del exported
        model.processor.save_pretrained(stage)
        model.config.auto_map, model.config.custom_pipelines = {}, {}  # they name code that is not here
        model.config.save_pretrained(stage)
        if (transitions := model.tag_transitions()) is not None:
            save_file({"transitions": transitions.detach()}, stage / TRANSITIONS_FILE)
        match_permissions(stage / "config.json", WEIGHTS_FILE, TRANSITIONS_FILE)
        return compare(model, OnnxModel(stage), INT8 if int8 else FP32)


def _observe(model: Any, path: Path, names: list[str]) -> list:
    """The values of a graph's inner tensors on sample text."""
    onnx = import_extra("onnx")
    probe = onnx.load(path, load_external_data=False)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(probe, path)
    session = open_session(path)
    texts = [text[: model.processor.windowing.size] for text in sample_texts(24, skip=1)]
    inputs = model.processor(texts, return_tensors="pt")
    return session.run(names, {given.name: inputs[given.name].numpy() for given in session.get_inputs()})


def _check_target(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and all(path.name.startswith(_SCRATCH) for path in folder.iterdir())):
        return
    if not (is_export(folder) and (folder / "processor_config.json").exists()):
        raise InputError(f"{folder} exists, and is not an export. Name a new or empty folder.")
    if not overwrite:
        raise InputError(f"{folder} already holds an export. Name another folder, or add --overwrite.")


@contextmanager
def _staged(folder: Path) -> Iterator[tuple[Path, Path]]:
    """A folder to write in, whose files move to `folder` on success, and one for scratch."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch:
            stage = Path(scratch, "stage")
            stage.mkdir()
            yield stage, Path(scratch)
            # The graph marks a folder as an export, so it goes first and comes last.
            for name in (GRAPH_FILE, TRANSITIONS_FILE):
                (folder / name).unlink(missing_ok=True)
            for path in sorted(stage.iterdir(), key=lambda path: path.name == GRAPH_FILE):
                path.replace(folder / path.name)
    finally:
        for path in made:
            if not any(path.iterdir()):
                path.rmdir()
