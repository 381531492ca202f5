"""The two layers that read a character's neighbours before the CRF."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from .layers import has_native_bf16
from .soft_lexicon import at_places

GROUP_SIZE = 4  # sentences that the LSTM reads together while it trains on a CPU


class ShortSequenceCnn(nn.Module):
    def __init__(self, in_size: int, size: int) -> None:
        super().__init__()
        self.conv = nn.Linear(in_size, size)  # a convolution of width 1

    def forward(self, states: Tensor, is_character: Tensor) -> Tensor:
        """[batch, tokens, size]: the maximum over each character and its two neighbours."""
        # Nothing that tanh gives is below -1, so padding never wins.
        local = self.conv(states).tanh().masked_fill(~is_character[..., None], -1.0)
        edged = nn.functional.pad(local, (0, 0, 1, 1), value=-1.0)
        return torch.maximum(torch.maximum(edged[:, :-2], edged[:, 2:]), local)


class BiLstm(nn.Module):
    """Each direction reads its sentence first and the padding last, so padding reaches no real token.

    On a CPU this is over twice as fast as a packed sequence, and it exports to ONNX.
    """

    def __init__(self, in_size: int, size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(in_size, size, batch_first=True)
        self.leftward = nn.LSTM(in_size, size, batch_first=True)

    def forward(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        """[batch, tokens, 2 * size]"""
        if not (self.training and states.is_cpu):
            return self._read(states, attention_mask)
        # Most of a random batch is padding. The trainer sorts it by length, so a few neighbours have little.
        groups = []
        for group, mask in zip(states.split(GROUP_SIZE), attention_mask.split(GROUP_SIZE), strict=True):
            length = int(mask.sum(1).max())
            read = self._read(group[:, :length], mask[:, :length])
            groups.append(nn.functional.pad(read, (0, 0, 0, states.shape[1] - length)))
        return torch.cat(groups)

    def _read(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        positions = torch.arange(states.shape[1], device=states.device)
        mirrored = torch.where(attention_mask > 0, attention_mask.sum(1, keepdim=True) - 1 - positions, positions)
        # Few CPUs have an fp16 LSTM, and CUDA's autocast gives an LSTM fp16 even when asked for bf16.
        wants_bf16 = states.is_cpu and torch.get_autocast_dtype("cpu") == torch.bfloat16
        may_cast = wants_bf16 and not torch.jit.is_tracing() and has_native_bf16(states.device)
        with nullcontext() if may_cast else torch.autocast(states.device.type, enabled=False):
            states = states.to(next(self.parameters()).dtype)
            leftward = at_places(self.leftward(at_places(states, mirrored))[0], mirrored)
            return torch.cat([self.rightward(states)[0], leftward], dim=2)
