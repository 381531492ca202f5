"""Moves between a padded batch and its real tokens alone, and lets those attend within their sentence."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .layers import dropout


def mark_characters(attention_mask: Tensor) -> Tensor:
    """The real tokens but [CLS] and [SEP]."""
    places = torch.arange(attention_mask.shape[1], device=attention_mask.device)
    return (places > 0) & (places < attention_mask.sum(1, keepdim=True) - 1)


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
        if len(self.runs) == 1:
            return _attend_alike(self.runs[0], (query, key, value), heads, dropout_rate)
        sizes = [sentences * length for sentences, length in self.runs]
        by_run = zip(self.runs, query.split(sizes), key.split(sizes), value.split(sizes), strict=True)
        return torch.cat([_attend_alike(run, parts, heads, dropout_rate) for run, *parts in by_run])


def _attend_alike(run: tuple[int, int], parts: Sequence[Tensor], heads: int, dropout_rate: float) -> Tensor:
    """Attention within equally long sentences, from their queries, keys and values."""
    width = parts[0].shape[1]
    queries, keys, values = (part.view(*run, heads, width // heads).transpose(1, 2) for part in parts)
    if queries.requires_grad or dropout_rate:  # the fused kernel's bf16 backward pass is four times slower on a CPU
        weights = (queries * (width // heads) ** -0.5 @ keys.mT).softmax(-1)
        mixed = dropout(weights, dropout_rate, training=True) @ values
    else:
        mixed = scaled_dot_product_attention(queries, keys, values)
    return mixed.transpose(1, 2).reshape(-1, width)


def _split_heads(states: Tensor, heads: int) -> Tensor:
    """[batch, length, width] to [batch, heads, length, width / heads]"""
    return states.view(states.shape[0], states.shape[1], heads, -1).transpose(1, 2)
