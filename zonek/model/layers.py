"""Stock layers, changed in how they start or how fast they run on a CPU."""

from functools import cache
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

FEW_TOKENS = 64  # with more, the stock fp32 product is as fast as a packed one, and needs no copy of the weights

_packed_weights: WeakKeyDictionary[nn.Linear, tuple[tuple, Tensor, Tensor]] = WeakKeyDictionary()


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
    if not training or not 0 < rate < 1 or not values.is_cpu:
        return nn.functional.dropout(values, rate, training)
    # torch draws CPU random numbers one at a time. Using each for four values is over three times as fast.
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    keep = draws[: values.numel()].view(values.shape) >= int(rate * 2**16) - 2**15
    return values * keep / (1 - rate)


def project(linear: nn.Linear, values: Tensor) -> Tensor:
    """`linear(values)`. For prediction on a CPU, the weight is cast and laid out once, not on every call.

    Any change to a weight is noticed, except one in place through `.data`, which torch does not count.
    """
    is_plain = type(linear) is nn.Linear and not linear.weight.is_inference()  # else a change cannot be noticed
    is_plain = is_plain and not (linear._forward_hooks or linear._forward_pre_hooks)
    if torch.is_grad_enabled() or torch.jit.is_tracing() or linear.training or not values.is_cpu or not is_plain:
        _packed_weights.pop(linear, None)
        return linear(values)
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else linear.weight.dtype
    if not _packs(dtype) or (dtype == torch.float32 and len(values) > FEW_TOKENS):
        return linear(values)
    version = dtype, *((tensor.data_ptr(), tensor._version) for tensor in (linear.weight, linear.bias))
    if linear not in _packed_weights or _packed_weights[linear][0] != version:
        weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.to(dtype), 64)
        _packed_weights[linear] = version, weight, linear.bias.to(dtype)
    _, weight, bias = _packed_weights[linear]
    return torch.ops.mkldnn._linear_pointwise(values.to(dtype), weight, bias, "none", [], "")


@cache
def _packs(dtype: torch.dtype) -> bool:
    if dtype == torch.float32:
        return bool(torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"))
    return dtype == torch.bfloat16 and has_native_bf16(torch.device("cpu"))
