"""Stock layers, changed in how they start or how fast they run on a CPU."""

from collections.abc import Sequence
from functools import cache
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

FEW_TOKENS = 64  # with more, the stock fp32 product is as fast as a packed one, and needs no copy of the weights

_packed_weights: WeakKeyDictionary[nn.Linear, tuple[list, Tensor, Tensor]] = WeakKeyDictionary()


def has_native_bf16(device: torch.device) -> bool:
    """Emulated bf16, which `is_bf16_supported()` also counts, is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    features = torch.cpu.get_capabilities()
    has_instructions = features.get("avx512_bf16") or features.get("amx_bf16")
    return bool(has_instructions and torch.ops.mkldnn._is_mkldnn_bf16_supported())


class ZeroLinear(nn.Linear):
    """Starts at zero, so that what it adds leaves the pretrained function as it was."""

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    if not training or not rate:
        return values
    if rate >= 1 or not values.is_cpu:
        return nn.functional.dropout(values, rate)
    # torch draws CPU random numbers one at a time. Using each for four values is over three times as fast.
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    keep = draws[: values.numel()].view(values.shape) >= int(rate * 2**16) - 2**15
    return values * keep / (1 - rate)


def project(values: Tensor, *linears: nn.Linear) -> Sequence[Tensor]:
    """Each of `linears`, of one size, applied to `values`. A CPU predicts in one product, with weights laid out once.

    Any change to a weight is noticed, except one in place through `.data`, which torch does not count.
    """
    first = linears[0]
    if torch.is_grad_enabled() or torch.jit.is_tracing() or not values.is_cpu or not all(map(_is_plain, linears)):
        _packed_weights.pop(first, None)
        return [linear(values) for linear in linears]
    weights: list[Tensor] = [linear.weight for linear in linears]
    biases: list[Tensor] = [linear.bias for linear in linears]
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weights[0].dtype
    if not _packs(dtype) or (dtype == torch.float32 and values.shape[0] > FEW_TOKENS):
        return [linear(values) for linear in linears]
    version = [dtype, *[(tensor.data_ptr(), tensor._version) for tensor in weights + biases]]
    if (packed := _packed_weights.get(first)) is None or packed[0] != version:
        weight = torch.ops.mkldnn._reorder_linear_weight(torch.cat(weights).to(dtype), 64)
        packed = _packed_weights[first] = version, weight, torch.cat(biases).to(dtype)
    outputs = torch.ops.mkldnn._linear_pointwise.default(values.to(dtype), *packed[1:], "none", [], "")
    return outputs.chunk(len(linears), dim=-1) if len(linears) > 1 else [outputs]


def _is_plain(linear: nn.Linear) -> bool:
    """Else it does more than its product, or a change to its weight cannot be noticed."""
    is_hooked = linear._forward_hooks or linear._forward_pre_hooks
    return type(linear) is nn.Linear and not (is_hooked or linear.training or linear.weight.is_inference())


@cache
def _packs(dtype: torch.dtype) -> bool:
    if dtype == torch.float32:
        return bool(torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"))
    return dtype == torch.bfloat16 and has_native_bf16(torch.device("cpu"))
