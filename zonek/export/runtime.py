"""Runs an exported folder on ONNX Runtime, in the model's place in the pipeline."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

from zonek.export.extra import import_extra
from zonek.model.checkpoint import GRAPH_FILE, CheckpointError, find_file, is_export, reading
from zonek.model.modeling_zonek import ARCHITECTURES, ZonekOutput, decode_logits, find_architecture
from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.model.processing_zonek import ZonekProcessor
from zonek.model.spans import Span

WEIGHTS_FILE = "model.onnx.data"  # apart from the graph, which cannot exceed 2 GB
TRANSITIONS_FILE = "transitions.safetensors"
SLOW_FUSIONS = ("SkipLayerNormFusion", "BiasGeluFusion")  # slower on a CPU than the operators that they replace


def load_onnx(folder: str | PathLike, **options: Any) -> ZonekPipeline:
    """The pipeline of a folder that `zonek export` wrote. `options` are the pipeline's, such as `threshold`."""
    options.setdefault("device", "cpu")
    return ZonekPipeline(OnnxModel(folder), **options)


class OnnxModel:
    """As much of a model as `ZonekPipeline` uses."""

    device = torch.device("cpu")
    dtype = torch.float32  # of what goes in and comes out
    training = False
    input_modalities = "text"

    def __init__(self, folder: str | PathLike) -> None:
        architecture = find_architecture(folder) if is_export(folder) else None
        if architecture is None:
            raise CheckpointError(f"{folder} is not an exported zonek model. Write one with `zonek export`.")
        self.session = _open(Path(folder, GRAPH_FILE))
        self.input_names = [given.name for given in self.session.get_inputs()]  # without those that no part reads
        self.config = ARCHITECTURES[architecture].config_class.from_pretrained(folder)
        self.processor = ZonekProcessor.from_pretrained(folder)
        self.transitions = None
        if architecture == "lexicon_gat":
            with reading(folder, TRANSITIONS_FILE):
                self.transitions = load_file(find_file(folder, TRANSITIONS_FILE, {}))["transitions"]

    def __call__(self, **inputs: Tensor) -> ZonekOutput:
        (logits,) = self.session.run(None, {name: inputs[name].numpy() for name in self.input_names})
        return ZonekOutput(logits=torch.from_numpy(logits))

    def decode(self, logits: Tensor, attention_mask: Tensor, threshold: float | None = None) -> list[list[Span]]:
        return decode_logits(self.config, self.transitions, logits, attention_mask, threshold)

    def to(self, device: torch.device | str) -> Self:
        if torch.device(device).type != "cpu":
            raise ValueError(f"An export runs on the CPU, not on {device}. Use the original model there.")
        return self

    def can_generate(self) -> bool:
        return False


def open_session(graph: Path) -> Any:
    onnxruntime = import_extra("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # which heeds OMP_NUM_THREADS and the affinity mask
    # Threads spin between operators, but stop when a batch is done: the processor and decoding need the cores then.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    features = torch.cpu.get_capabilities()
    if features.get("avx2") and not (features.get("avx512_vnni") or features.get("avx_vnni")):
        # These processors sum signed int8 products in 16 bits, which overflow. Unsigned weights are exact, but slower.
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=SLOW_FUSIONS)


def _open(graph: Path) -> Any:
    import_extra("onnxruntime")
    try:
        return open_session(graph)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise CheckpointError(
            f"{graph} or its {WEIGHTS_FILE} is missing, cut off or damaged ({str(error).strip()}). Export it again."
        ) from error
