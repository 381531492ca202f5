"""Plain BERT with a softmax head, as a user of transformers or of ONNX Runtime would predict with it."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, BertForTokenClassification, BertTokenizer, pipeline

from benchmarks.speed.setting import BATCH_SIZE, device
from zonek.cli.runtime import prepare_process
from zonek.export.runtime import open_session
from zonek.export.tracing import OPSET
from zonek.model.layers import has_native_bf16
from zonek.model.pipeline_zonek import CPU_BATCH_TOKENS

OVERLAP = 32  # of a long text's windows; without a stride, the stock pipeline would drop all but the first
SHORT_TEXT = 32
Predict = Callable[[list[str]], Any]


def write_peer(encoder: str, labels: list[str], folder: Path) -> None:
    tags = ["O", *(f"{part}-{label}" for label in labels for part in "BI")]
    model = BertForTokenClassification.from_pretrained(encoder, id2label=dict(enumerate(tags)))
    with torch.no_grad():
        model.classifier.bias[0] = 5  # else a new head finds an entity at every token, and pays for grouping them
    model.save_pretrained(folder)
    limit = model.config.max_position_embeddings
    BertTokenizer.from_pretrained(encoder, model_max_length=limit).save_pretrained(folder)


def stock_pipeline(folder: Path) -> Predict:
    return pipeline("token-classification", str(folder), aggregation_strategy="simple", stride=OVERLAP)


def tuned_pipeline(folder: Path) -> Predict:
    prepare_process()
    on_gpu = device() == "cuda"
    dtype = torch.bfloat16 if has_native_bf16(torch.device(device())) else torch.float16 if on_gpu else torch.float32
    options: dict[str, Any] = {"dtype": dtype, "stride": OVERLAP}
    options["model_kwargs"] = {"attn_implementation": "sdpa" if on_gpu else "eager"}
    ner = pipeline("token-classification", str(folder), aggregation_strategy="simple", **options)

    def predict(texts: list[str]) -> Any:
        """Short texts get larger batches, which still hold whole groups of the sample."""
        groups = (8 if on_gpu else 1) * (2 if sum(map(len, texts)) < SHORT_TEXT * len(texts) else 1)
        return ner(sorted(texts, key=len, reverse=True), batch_size=groups * BATCH_SIZE)

    return predict


class _Traceable(torch.nn.Module):
    """Builds the mask in a form that traces to a few operators."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        mask = (1.0 - attention_mask.unsqueeze(1).unsqueeze(2).float()) * -10_000.0
        return self.model(input_ids, attention_mask=mask, token_type_ids=torch.zeros_like(input_ids)).logits


def write_peer_graphs(folder: Path) -> None:
    """fp32.onnx and int8.onnx, by ONNX Runtime's dynamic quantiser at its defaults, which are its fastest.

    Its transformer optimiser is left out: on a CPU, what that fuses runs slower.
    """
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    model = BertForTokenClassification.from_pretrained(folder, attn_implementation="eager")
    names, ids = ["input_ids", "attention_mask"], torch.ones(2, 5, dtype=torch.long)
    axes = {name: {0: "batch", 1: "tokens"} for name in [*names, "logits"]}
    options: dict[str, Any] = {"input_names": names, "output_names": ["logits"], "dynamic_axes": axes, "dynamo": False}
    torch.onnx.export(
        _Traceable(model).eval(), (ids, ids.clone()), folder / "fp32.onnx", opset_version=OPSET, **options
    )
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx", ["MatMul"])


def runtime_peer(folder: Path, precision: str) -> Predict:
    """The least that gives entities: no pipeline, batches of like length, and spans from the best tags."""
    prepare_process()
    session = open_session(folder / f"{precision}.onnx")  # with the settings that make zonek's exports fast
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def predict(texts: list[str]) -> list[list[list[int]]]:
        encoded = tokenizer(texts, truncation=True, stride=OVERLAP, return_overflowing_tokens=True)
        windows = sorted(zip(encoded.encodings, encoded["overflow_to_sample_mapping"], strict=True), key=_longest_first)
        found: list[list[list[int]]] = [[] for _ in texts]
        while windows:
            length = len(windows[0][0])
            size = max(1, CPU_BATCH_TOKENS // length)
            batch, windows = windows[:size], windows[size:]
            ids = np.array([window.ids + [0] * (length - len(window)) for window, _ in batch])
            (logits,) = session.run(None, {"input_ids": ids, "attention_mask": (ids > 0).astype(np.int64)})
            for (window, index), tags in zip(batch, logits.argmax(2).tolist(), strict=True):
                found[index] += _spans(tags, window.offsets)
        return found

    return predict


def _longest_first(window: tuple[Any, int]) -> int:
    return -len(window[0])


def _spans(tags: list[int], offsets: list[tuple[int, int]]) -> list[list[int]]:
    """Start, end and label. Tag 0 is O, and label k has 2k + 1 for B and 2k + 2 for I."""
    spans: list[list[int]] = []
    for tag, (start, end) in zip(tags, offsets, strict=False):
        if tag and tag % 2 == 0 and spans and spans[-1][1:] == [start, tag // 2 - 1]:
            spans[-1][1] = end
        elif tag:
            spans.append([start, end, (tag - 1) // 2])
    return spans
