"""Vectors for the matched words, and their SoftLexicon pooling (Zhang and Lu, equations 3 to 9)."""

import torch
from torch import Tensor, nn

from .configuration_zonek import ZonekConfig
from .layers import dropout
from .lexicon import FREQUENCY_BANDS

SETS = 4  # Begin, Middle, End, Single
LONGEST_LENGTH = 8  # longer words share this length's vector
HIDDEN_FEATURE_RATE = 0.1


def at_places(values: Tensor, places: Tensor) -> Tensor:
    """[batch, length, width] at [batch, words], giving [batch, words, width]"""
    return values.gather(1, places[..., None].expand(-1, -1, values.shape[2]))


def sum_into(places: Tensor, values: Tensor, length: int) -> Tensor:
    """Adds [batch, words, width] into [batch, length, width] at [batch, words]."""
    zeros = values.new_zeros(values.shape[0], length, values.shape[2])
    return zeros.scatter_add(1, places[..., None].expand_as(values), values)


class WordVectors(nn.Module):
    """A word's pretrained vector if it has one; else one composed of its tag, frequency, length and characters."""

    def __init__(self, config: ZonekConfig) -> None:
        super().__init__()
        self.rate = config.word_dropout
        self.tags = nn.Embedding(config.num_word_tags, config.word_size)
        self.bands = nn.Embedding(FREQUENCY_BANDS, config.word_size)
        self.lengths = nn.Embedding(LONGEST_LENGTH + 1, config.word_size)
        self.characters = nn.Linear(config.hidden_size, config.word_size)
        # A buffer, so that it stays frozen through saving and loading. Row 0 stands for no vector.
        self.pretrained = nn.Buffer(torch.zeros(config.num_word_vectors + 1, config.word_size))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.pretrained)

    def forward(self, character_embeddings: Tensor, word_spans: Tensor, word_features: Tensor) -> Tensor:
        """[batch, words, word_size]"""
        starts, ends = word_spans.unbind(2)
        tags, bands, rows = word_features.unbind(2)
        if self.training:  # teaches id 0, "not stated", which the words that a user adds later rely on
            tags, bands = (
                ids * (torch.rand_like(ids, dtype=torch.float) > HIDDEN_FEATURE_RATE) for ids in (tags, bands)
            )
        lengths = (ends - starts).clamp(min=1)
        normal = nn.functional.layer_norm(character_embeddings, (self.characters.in_features,))
        # Token i + 1 is character i, so the running total at a span's end less that at its start sums the span.
        totals = self.characters(normal).float().cumsum(1)
        spelling = (at_places(totals, ends) - at_places(totals, starts)) / lengths[..., None]
        composed = (
            spelling + self.tags(tags) + self.bands(bands) + self.lengths(lengths.clamp(max=LONGEST_LENGTH))
        ) / 4
        vectors = torch.where(rows[..., None] > 0, nn.functional.embedding(rows, self.pretrained).float(), composed)
        return dropout(vectors, self.rate, self.training).to(character_embeddings.dtype)


class SoftLexicon(nn.Module):
    def __init__(self, word_size: int) -> None:
        super().__init__()
        self.none_word = nn.Parameter(torch.empty(word_size))

    def reset_parameters(self) -> None:
        nn.init.normal_(self.none_word, std=0.1)

    def forward(self, words: Tensor, word_spans: Tensor, word_weights: Tensor, length: int) -> Tensor:
        """[batch, length, 4 * word_size]: each token's Begin, Middle, End and Single sets, pooled."""
        first, last = word_spans[..., 0] + 1, word_spans[..., 1]  # as token positions
        weights = word_weights[..., None].float()
        # Each word's weighted vector, its weight, and a 1 that counts it: [batch, words, word_size + 2]
        terms = torch.cat([words.float() * weights, weights, torch.ones_like(weights)], dim=2)
        several = terms * (last > first)[..., None]
        begin, end = sum_into(first, several, length), sum_into(last, several, length)
        middle = (begin - end).cumsum(1) - begin  # words that began earlier and have not ended
        single = sum_into(first, terms * (last == first)[..., None], length)
        sets = torch.stack([begin, middle, end, single], dim=2)  # [batch, length, 4, word_size + 2]
        empty = sets[..., -1:] < 0.5
        vectors = torch.where(empty, self.none_word.float(), sets[..., :-2])
        total_weight = sets[..., -2:-1].masked_fill(empty, 1.0).sum(2, keepdim=True)
        return (SETS * vectors / total_weight).flatten(2).to(words.dtype)
