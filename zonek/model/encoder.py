"""BERT and ChineseBERT under their published weight names, run on real tokens only."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.bert.modeling_bert import BertLayer

from .configuration_zonek import ZonekConfig
from .layers import ZeroLinear, dropout, project
from .packing import Packing
from .pinyin import PINYIN_LENGTH, PINYIN_VOCAB_SIZE

GLYPH_SIZE = 1728  # 3 fonts of 24 x 24
PINYIN_SYMBOL_SIZE = 128


class PinyinEmbedding(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(PINYIN_VOCAB_SIZE, PINYIN_SYMBOL_SIZE)
        self.conv = nn.Conv1d(PINYIN_SYMBOL_SIZE, size, kernel_size=2)

    def forward(self, pinyin_ids: Tensor) -> Tensor:
        """[tokens, 8] to [tokens, size]"""
        # With so few symbols, the convolution is a look-up in a table of all their pairs.
        left, right = (self.embedding.weight @ tap.T for tap in self.conv.weight.unbind(2))
        assert self.conv.bias is not None
        pairs = (left[:, None] + right[None] + self.conv.bias).flatten(0, 1)  # [symbols * symbols, size]
        pair_ids = pinyin_ids[:, :-1] * PINYIN_VOCAB_SIZE + pinyin_ids[:, 1:]
        return nn.functional.embedding(pair_ids, pairs).amax(1)


class Embeddings(nn.Module):
    def __init__(self, config: ZonekConfig) -> None:
        super().__init__()
        self.config = config
        width = config.hidden_size
        self.word_embeddings = nn.Embedding(config.vocab_size, width, padding_idx=config.pad_token_id)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, width)
        self.token_type_embeddings = nn.Embedding(config.type_vocab_size, width)
        self.LayerNorm = nn.LayerNorm(width, eps=config.layer_norm_eps)
        if config.chinesebert:
            self.pinyin_embeddings = PinyinEmbedding(width)
            self.glyph_embeddings = nn.ModuleDict({"embedding": nn.Embedding(config.vocab_size, GLYPH_SIZE)})
            self.glyph_map = nn.Linear(GLYPH_SIZE, width)
            self.map_fc = nn.Linear(3 * width, width)
        elif config.reads_pinyin:
            size = config.pinyin_size
            self.pinyin_adapter = nn.Sequential(PinyinEmbedding(size), ZeroLinear(size, width))
        self.fused = nn.Identity()  # FGM hooks this module's output, [batch, length, hidden]

    def forward(self, input_ids: Tensor, pinyin_ids: Tensor | None, packing: Packing) -> Tensor:
        ids = packing.unpad(input_ids)
        readings = ids.new_zeros(ids.shape[0], PINYIN_LENGTH) if pinyin_ids is None else packing.unpad(pinyin_ids)
        fused = self.word_embeddings(ids)  # [tokens, hidden]
        if self.config.chinesebert:
            glyphs = self.glyph_map(self.glyph_embeddings["embedding"](ids))
            fused = self.map_fc(torch.cat([fused, self.pinyin_embeddings(readings), glyphs], dim=1)).to(fused.dtype)
        elif self.config.reads_pinyin:
            fused = fused + self.pinyin_adapter(readings)
        positions = self.position_embeddings.weight[: input_ids.shape[1]] + self.token_type_embeddings.weight[0]
        states = self.LayerNorm(packing.unpad(self.fused(packing.pad(fused)) + positions))
        return dropout(states, self.config.hidden_dropout_prob, self.training)


class UnpaddedLayer(BertLayer):
    def forward(self, states: Tensor, packing: Packing) -> Tensor:  # type: ignore[override]
        """[tokens, hidden] to the same"""
        attention = self.attention.self
        query, key, value = project(states, attention.query, attention.key, attention.value)
        rate = attention.dropout.p if self.training else 0.0
        mixed = packing.attend(query, key, value, attention.num_attention_heads, rate)
        states = self._add_and_norm(self.attention.output, mixed, states)
        widened = self.intermediate.intermediate_act_fn(*project(states, self.intermediate.dense))
        return self._add_and_norm(self.output, widened, states)

    def _add_and_norm(self, block: Any, update: Tensor, states: Tensor) -> Tensor:
        (update,) = project(update, block.dense)
        return block.LayerNorm(states + dropout(update, block.dropout.p, self.training))


class Encoder(nn.Module):
    def __init__(self, config: ZonekConfig) -> None:
        super().__init__()
        self.embeddings = Embeddings(config)
        layers = nn.ModuleList(UnpaddedLayer(config, layer_idx=index) for index in range(config.num_hidden_layers))
        self.encoder = nn.ModuleDict({"layer": layers})

    def forward(
        self, input_ids: Tensor, pinyin_ids: Tensor | None, packing: Packing, after_first_layer: Tensor | None = None
    ) -> Tensor:
        """Hidden states, [tokens, hidden]. `after_first_layer` has that shape, and is added there."""
        states = self.embeddings(input_ids, pinyin_ids, packing)
        for index, layer in enumerate(self.encoder["layer"].children()):
            states = layer(states, packing)
            if index == 0 and after_first_layer is not None:
                states = states + after_first_layer
        return states
