"""Moves between a padded batch and its real tokens alone, and lets those attend within their sentence."""

from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .layers import dropout


class Packing:
    def __init__(self, attention_mask: Tensor) -> None:
        self.mask = attention_mask.bool()  # [batch, length]
        self.places = self.mask.flatten().nonzero().squeeze(1)
        self.runs = None  # (sentences, length) for each run of neighbours that are equally long
        if self.mask.is_cpu and not torch.jit.is_tracing():  # a trace would keep one batch's runs for all
            self.runs = [(len(list(run)), length) for length, run in groupby(self.mask.sum(1).tolist())]

    def unpad(self, padded: Tensor) -> Tensor:
        """[batch, length, ...] to [tokens, ...]"""
        return padded.flatten(0, 1).index_select(0, self.places)

    def pad(self, packed: Tensor) -> Tensor:
        """[tokens, width] to [batch, length, width]"""
        slots = self.mask.shape[0] * self.mask.shape[1]
        if torch.jit.is_tracing() or len(self.places) < slots:
            packed = packed.new_zeros(slots, packed.shape[1]).index_put_((self.places,), packed)
        return packed.view(self.mask.shape[0], self.mask.shape[1], packed.shape[1])

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, dropout_rate: float) -> Tensor:
        """Self-attention over [tokens, width]: one fused call on a GPU, and no padding at all on a CPU."""
        if self.runs is None:
            queries, keys, values = (_split_heads(self.pad(part), heads) for part in (query, key, value))
            mixed = scaled_dot_product_attention(
                queries, keys, values, self.mask[:, None, None], dropout_p=dropout_rate
            )
            return self.unpad(mixed.transpose(1, 2).flatten(2))
        width = query.shape[1]
        query = query * (width // heads) ** -0.5
        sizes = [sentences * length for sentences, length in self.runs]
        outputs = []
        for run, *parts in zip(self.runs, query.split(sizes), key.split(sizes), value.split(sizes), strict=True):
            queries, keys, values = (_split_heads(part.view(*run, width), heads) for part in parts)
            # Plain products: the fused kernel's bf16 backward pass is four times slower on a CPU.
            weights = dropout((queries @ keys.mT).softmax(-1), dropout_rate, dropout_rate > 0)
            outputs.append((weights @ values).transpose(1, 2).reshape(-1, width))
        return torch.cat(outputs)


def _split_heads(states: Tensor, heads: int) -> Tensor:
    """[batch, length, width] to [batch, heads, length, width / heads]"""
    return states.view(states.shape[0], states.shape[1], heads, -1).transpose(1, 2)
