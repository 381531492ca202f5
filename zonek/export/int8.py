"""Rewrites a graph's large products to run in int8, with one weight scale for each output channel.

ONNX Runtime's own quantiser gives all of a batch's activations one scale, which BERT's outliers then set: a few
channels after each LayerNorm, and a few tokens after each GELU. So the first kind are shrunk before the product and
made up for in its weights (SmoothQuant, Xiao et al., 2023), and the second get a scale for each token.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators
USUAL_CHANNELS = 0.9  # the share of channels that are left as they are
SHRINKING = 0.7  # at 1, an outlier would be levelled, and its weights become the outliers
_AFTER_ACTIVATION = re.compile(r"layer\.\d+\.output\.dense\.weight")


def quantise(model: onnx.ModelProto, min_weights: int, observe: Callable[[list[str]], list[np.ndarray]]) -> None:
    """`observe` gives the values that the named tensors take on sample text."""
    graph = model.graph
    model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
    weights = {tensor.name: tensor for tensor in graph.initializer}
    chosen = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type in ("Gemm", "MatMul", "LSTM")
        and node.input[1] in weights
        and np.prod(weights[node.input[1]].dims) >= min_weights
    }
    names = sorted(set(chosen.values()))
    rewriter = _Rewriter(weights, dict(zip(names, observe(names), strict=True)))
    for node in graph.node:
        if node.output[0] not in chosen:
            rewriter.nodes.append(node)
        elif node.op_type == "LSTM":
            rewriter.add_lstm(node)
        else:
            rewriter.add_product(node)
    used = {name for node in rewriter.nodes for name in node.input}
    kept = [tensor for tensor in [*graph.initializer, *rewriter.constants] if tensor.name in used]
    graph.CopyFrom(helper.make_graph(rewriter.nodes, graph.name, graph.input, graph.output, kept))


class _Rewriter:
    def __init__(self, weights: Mapping[str, onnx.TensorProto], samples: Mapping[str, np.ndarray]) -> None:
        self.weights, self.samples = weights, samples
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.smoothed: dict[str, tuple[str, np.ndarray]] = {}  # query, key and value share their input

    def add_product(self, node: onnx.NodeProto) -> None:
        source, weight_name, *bias = node.input
        weight = numpy_helper.to_array(self.weights[weight_name])
        if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
            weight = weight.T  # [in, out]
        zero = np.array(0, np.int8)  # one for all channels, which is the faster kernel
        values = self.samples[source].reshape(-1, len(weight))
        # Rounding errs in one direction on average, as small activations become 0. The bias takes that back.
        offset = values.mean(0) @ weight + (numpy_helper.to_array(self.weights[bias[0]]) if bias else 0)
        if _AFTER_ACTIVATION.search(weight_name):
            levels, steps, origin, rounded = self._quantise_tokens(source)
            integers, scales = _round(weight)
            one = np.array(1, np.float32)
            product = self._add("MatMulIntegerToFloat", levels, integers, one, scales, origin, zero, fused=True)
            self._add("Add", self._add("Mul", product, steps), offset - rounded.mean(0) @ integers * scales)
        else:
            source, factors = self._smooth(source)
            integers, scales = _round(weight * factors[:, None])
            offset -= values.mean(0) / factors @ integers * scales
            self._add("DynamicQuantizeMatMul", source, integers, scales, zero, offset, fused=True)
        self.nodes[-1].output[:] = node.output

    def add_lstm(self, node: onnx.NodeProto) -> None:
        source, factors = self._smooth(node.input[0])
        inward, recurrent = (numpy_helper.to_array(self.weights[name]).mT for name in node.input[1:3])
        (inward, inward_scales), (recurrent, recurrent_scales) = _round(inward * factors[:, None]), _round(recurrent)
        optional = [*node.input, *[""] * 5][3:8]
        zeros = np.zeros(inward_scales.shape, np.int8)
        inputs = source, inward, recurrent, *optional, inward_scales, zeros, recurrent_scales, zeros
        self._add("DynamicQuantizeLSTM", *inputs, fused=True)
        self.nodes[-1].output[:] = node.output
        self.nodes[-1].attribute.extend(node.attribute)

    def _smooth(self, source: str) -> tuple[str, np.ndarray]:
        """The tensor with its outlying channels shrunk, and the factor by which each was."""
        if source not in self.smoothed:
            values = self.samples[source]
            peaks = np.abs(values).reshape(-1, values.shape[-1]).max(0)
            usual = max(float(np.quantile(peaks, USUAL_CHANNELS)), 1e-6)
            factors = np.maximum(peaks / usual, 1) ** SHRINKING
            is_worth_a_pass = factors.max() > 2
            self.smoothed[source] = (
                (self._add("Mul", source, 1 / factors), factors) if is_worth_a_pass else (source, np.ones_like(factors))
            )
        return self.smoothed[source]

    def _quantise_tokens(self, source: str) -> tuple[str, str, np.ndarray, np.ndarray]:
        """[tokens, width] in uint8, each token's step, the level that stands for 0, and the sample so rounded.

        An activation function has a floor, so a token's maximum alone decides its step.
        """
        values = self.samples[source]
        depth, height = max(-float(values.min()), 1e-6), max(float(np.median(values.max(1))), 1e-6)
        origin = np.array(np.clip(round(255 * depth / (depth + height)), 1, 254), np.uint8)
        columns = np.array([1])
        highest = self._add("ReduceMax", source, columns, keepdims=0)
        steps = self._add("Div", highest, np.array(255 - origin, np.float32))
        steps = self._add("Max", steps, np.array(depth / origin, np.float32))
        origins = self._add("Expand", origin, self._add("Shape", steps))
        levels = self._add("QuantizeLinear", source, steps, origins, axis=0)
        sample_steps = np.maximum(values.max(1, keepdims=True) / (255 - origin), depth / int(origin))
        return levels, self._add("Unsqueeze", steps, columns), origin, np.rint(values / sample_steps) * sample_steps

    def _add(self, operator: str, *inputs: str | np.ndarray, fused: bool = False, **attributes: Any) -> str:
        """Append a node, and give its output's name."""
        name = f"int8/{len(self.nodes)}/{operator}"
        names = [given if isinstance(given, str) else f"{name}/{index}" for index, given in enumerate(inputs)]
        self.constants += [
            numpy_helper.from_array(given, given_name)
            for given, given_name in zip(inputs, names, strict=True)
            if not isinstance(given, str)
        ]
        domain = RUNTIME_DOMAIN if fused else None
        self.nodes.append(helper.make_node(operator, names, [name], name, domain=domain, **attributes))
        return name


def _round(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[..., in, out] in int8, and the scale of each output channel."""
    scales = np.maximum(np.abs(weight).max(-2), 1e-12) / 127
    return np.rint(weight / scales[..., None, :]).astype(np.int8), scales
