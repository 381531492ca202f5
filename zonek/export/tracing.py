"""Traces a model's own forward pass into an ONNX graph."""

import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.onnx.symbolic_helper import parse_args

from zonek.model.modeling_zonek import Inputs
from zonek.model.packing import Packing

OPSET = 18  # the first whose ScatterElements takes a maximum, as the GAT's softmax does
AXES = {
    "input_ids": ("batch", "tokens"),
    "attention_mask": ("batch", "tokens"),
    "word_spans": ("batch", "words"),
    "word_features": ("batch", "words"),
    "word_weights": ("batch", "words"),
    "pinyin_ids": ("batch", "tokens"),
}
TRACED_TEXTS = ("我们明天去南京大学", "今天下雨", "好")


class _TracedPacking(Packing):
    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, dropout_rate: float) -> Tensor:
        """One gather both pads a tensor and splits its heads, and is faster than ONNX Runtime's fused attention."""
        batch, length = self.mask.shape
        size, head = int(query.shape[1]) // heads, torch.arange(heads)
        # The padding is masked, so it may repeat the last real token.
        tokens = self.mask.long().flatten().cumsum(0).view(batch, 1, length) - 1
        inward = tokens * heads + head[:, None]  # [batch, heads, length]
        outward = ((self.places // length)[:, None] * heads + head) * length + (self.places % length)[:, None]
        queries, keys, values = (nn.functional.embedding(inward, part.view(-1, size)) for part in (query, key, value))
        barrier = (~self.mask)[:, None, None].float() * -1e9
        weights = (queries @ keys.transpose(2, 3) * size**-0.5 + barrier).softmax(-1)
        return nn.functional.embedding(outward, (weights @ values).view(-1, size)).view(-1, heads * size)


class _Logits(nn.Module):
    def __init__(self, model: Any, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *tensors: Tensor) -> Tensor:
        inputs = Inputs(**dict(zip(self.names, tensors, strict=True)))
        inputs.packing = _TracedPacking(inputs.attention_mask)
        return self.model.score(inputs)[0]


@parse_args("v", "i", "v", "v", "s", "b")
def _scatter_reduce(graph: Any, into: Any, dim: int, index: Any, values: Any, reduce: str, include_self: bool) -> Any:
    """torch's own translation declares a wrong shape, which ONNX Runtime warns of on every batch."""
    assert reduce == "amax" and include_self
    return graph.op("ScatterElements", into, index, values, axis_i=dim, reduction_s="max")


def trace(model: Any, path: Path) -> None:
    """Write the graph from the processor's tensors to the logits, for any batch, length and number of words."""
    texts = [text[: model.processor.windowing.size] for text in TRACED_TEXTS]
    inputs = dict(model.processor(texts, return_tensors="pt"))
    axes = {name: dict(enumerate(AXES[name])) for name in inputs}
    axes["logits"] = {0: "batch", 2: "tokens", 3: "tokens"} if model.tag_transitions() is None else axes["input_ids"]
    torch.onnx.register_custom_op_symbolic("aten::scatter_reduce", _scatter_reduce, OPSET)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they ask whether the trace holds for other shapes, which is then tested
        torch.onnx.export(
            _Logits(model, list(inputs)).eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
