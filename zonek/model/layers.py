"""Stock layers, changed in how they start or how fast they run on a CPU."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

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
    """`linear(values)`. For bf16 prediction on a CPU, the weight is cast and laid out once, not on every call.

    Any change to a weight is noticed, except one in place through `.data`, which torch does not count.
    """
    in_bf16 = values.is_cpu and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    is_plain = type(linear) is nn.Linear and not linear.weight.is_inference()  # else a change cannot be noticed
    if torch.is_grad_enabled() or linear.training or not in_bf16 or not is_plain:
        _packed_weights.pop(linear, None)
        return linear(values)
    version = tuple((tensor.data_ptr(), tensor._version) for tensor in (linear.weight, linear.bias))
    if linear not in _packed_weights or _packed_weights[linear][0] != version:
        if not has_native_bf16(values.device):
            return linear(values)
        weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.bfloat16(), 64)
        _packed_weights[linear] = version, weight, linear.bias.bfloat16()
    _, weight, bias = _packed_weights[linear]
    return torch.ops.mkldnn._linear_pointwise(values.bfloat16(), weight, bias, "none", [], "")
