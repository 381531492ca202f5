"""The two models. Each reads what `ZonekProcessor` gives, and `decode` turns its logits into spans."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import torch
from torch import Tensor, nn
from torchcrf import CRF
from transformers.utils import ModelOutput

from .checkpoint import CheckpointError, read_config
from .configuration_zonek import BertLexiconGatConfig, ChineseBertGlobalPointerConfig, ZonekConfig
from .context import BiLstm, ShortSequenceCnn
from .crf import count_tags, crf_loss, decode_tags, legal_transitions
from .encoder import Encoder
from .gat import LexiconGat
from .global_pointer import GlobalPointer, decode_spans, span_loss, span_targets
from .layers import ZeroLinear, dropout
from .packing import Packing, mark_characters
from .pretrained import ZonekPreTrainedModel
from .soft_lexicon import SETS, SoftLexicon, WordVectors
from .spans import Span, drop_overlaps, in_text_order, temper


@dataclass
class ZonekOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None
    last_hidden_state: Tensor | None = None  # the encoder's, [batch, tokens, hidden]


@dataclass
class Inputs:
    """The processor's tensors."""

    input_ids: Tensor
    attention_mask: Tensor
    word_spans: Tensor
    word_features: Tensor
    word_weights: Tensor
    pinyin_ids: Tensor | None = None

    def __post_init__(self) -> None:
        self.packing = Packing(self.attention_mask)
        self.lengths = self.attention_mask.sum(1) - 2  # in characters
        self.is_character = mark_characters(self.attention_mask)


class ZonekModel(ZonekPreTrainedModel):
    def __init__(self, config: ZonekConfig, *, reads_words: bool) -> None:
        super().__init__(config)
        self.bert = Encoder(config)
        self.word_vectors = WordVectors(config) if reads_words else None
        self.soft_lexicon = SoftLexicon(config.word_size) if config.use_soft_lexicon else None

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_spans: Tensor | None = None,
        word_features: Tensor | None = None,
        word_weights: Tensor | None = None,
        pinyin_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **unused: Any,
    ) -> ZonekOutput:
        lacks_pinyin = pinyin_ids is None and self.config.reads_pinyin
        if word_spans is None or word_features is None or word_weights is None or lacks_pinyin:
            raise ValueError(
                "This model reads what its processor gives, and a tokenizer's output is not enough. Call "
                'pipeline(model=..., trust_remote_code=True) with no task or with "token-classification", not "ner"; '
                "or make the inputs with AutoProcessor."
            )
        inputs = Inputs(input_ids, attention_mask, word_spans, word_features, word_weights, pinyin_ids)
        logits, states = self.score(inputs)
        loss = None if labels is None else self.measure_loss(logits, inputs.lengths, labels)
        return ZonekOutput(loss=loss, logits=logits, last_hidden_state=states)

    def decode(self, logits: Tensor, attention_mask: Tensor, threshold: float | None = None) -> list[list[Span]]:
        """Per text, its entities.

        A CRF gives those on its best path, less any whose probability is below `threshold`. GlobalPointer gives the
        spans whose probability is above `threshold`, by default 0.5.
        """
        return decode_logits(self.config, self.tag_transitions(), logits, attention_mask, threshold)

    def tag_transitions(self) -> Tensor | None:
        """The scores of the steps between tags, where the logits are of tags."""
        return None

    def read_words(self, inputs: Inputs) -> tuple[Tensor | None, Tensor | None]:
        """The matched words' vectors, and each token's SoftLexicon feature."""
        if self.word_vectors is None:
            return None, None
        characters = self.get_input_embeddings()(inputs.input_ids).detach()
        words = self.word_vectors(characters, inputs.word_spans, inputs.word_features)
        if self.soft_lexicon is None:
            return words, None
        return words, self.soft_lexicon(words, inputs.word_spans, inputs.word_weights, inputs.input_ids.shape[1])

    def score(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The logits and the encoder's states."""
        raise NotImplementedError

    def measure_loss(self, logits: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        raise NotImplementedError


class BertLexiconGatForNER(ZonekModel):
    """Zhang and Lu (2023): BERT, SoftLexicon, SSCNN, BiLSTM, GAT and CRF. Logits are [batch, tokens, BIOES tags]."""

    config: BertLexiconGatConfig
    config_class = BertLexiconGatConfig

    def __init__(self, config: BertLexiconGatConfig) -> None:
        super().__init__(config, reads_words=config.use_soft_lexicon or config.use_gat)
        width = config.hidden_size + config.use_soft_lexicon * SETS * config.word_size
        self.sscnn = ShortSequenceCnn(width, 2 * config.lstm_size) if config.use_sscnn else None
        width += config.use_sscnn * 2 * config.lstm_size
        self.bilstm = BiLstm(width, config.lstm_size) if config.use_bilstm else None
        width = 2 * config.lstm_size if config.use_bilstm else width
        self.gat = LexiconGat(config, width) if config.use_gat else None
        self.classifier = nn.Linear(width, count_tags(len(config.labels)))
        self.crf = CRF(count_tags(len(config.labels)), batch_first=True)
        self.post_init()

    def score(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        config, packing = self.config, inputs.packing
        states = self.bert(inputs.input_ids, inputs.pinyin_ids, packing)
        features = characters = packing.pad(dropout(states, config.character_dropout, self.training))
        words, lexicon_features = self.read_words(inputs)
        if lexicon_features is not None:
            features = torch.cat([features, lexicon_features], dim=2)
        if self.sscnn is not None:
            local = dropout(self.sscnn(features, inputs.is_character), config.sscnn_dropout, self.training)
            features = torch.cat([features, local], dim=2)
        if self.bilstm is not None:
            features = dropout(self.bilstm(features, inputs.attention_mask), config.lstm_dropout, self.training)
        if self.gat is not None:
            features = features + self.gat(characters, words, inputs.lengths, inputs.word_spans)
        return self.classifier(features).float(), packing.pad(states)

    def measure_loss(self, logits: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        return crf_loss(self.crf, logits[:, 1:], lengths, labels)

    def tag_transitions(self) -> Tensor:
        return legal_transitions(self.crf)


class ChineseBertGlobalPointerForNER(ZonekModel):
    """Li et al. (2023), with SoftLexicon added. Logits are [batch, labels, first token, last token]."""

    config: ChineseBertGlobalPointerConfig
    config_class = ChineseBertGlobalPointerConfig

    def __init__(self, config: ChineseBertGlobalPointerConfig) -> None:
        super().__init__(config, reads_words=config.use_soft_lexicon)
        if config.use_soft_lexicon:
            self.lexicon_adapter = ZeroLinear(SETS * config.word_size, config.hidden_size)
        self.pointer = GlobalPointer(config)
        self.post_init()

    def score(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        packing = inputs.packing
        _, lexicon_features = self.read_words(inputs)
        evidence = None if lexicon_features is None else self.lexicon_adapter(packing.unpad(lexicon_features))
        states = self.bert(inputs.input_ids, inputs.pinyin_ids, packing, after_first_layer=evidence)
        characters = packing.pad(dropout(states, self.config.character_dropout, self.training))
        return self.pointer(characters, inputs.is_character), packing.pad(states)

    def measure_loss(self, logits: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
        smoothing = self.config.boundary_smoothing, self.config.smoothing_distance
        return span_loss(logits, span_targets(labels, lengths, logits.shape, *smoothing))


def decode_logits(
    config: ZonekConfig, transitions: Tensor | None, logits: Tensor, attention_mask: Tensor, threshold: float | None
) -> list[list[Span]]:
    """Apart from the models, so that an exported one decodes as they do."""
    temperature = config.score_temperature
    if transitions is not None:
        least = temper(threshold or 0.0, 1 / temperature)
        found = decode_tags(logits[:, 1:], attention_mask.sum(1) - 2, transitions, config.labels, least)
        return [[{**span, "score": temper(span["score"], temperature)} for span in spans] for spans in found]
    found = decode_spans(logits, config.labels, 0.5 if threshold is None else threshold, temperature)
    return [in_text_order(spans) if config.nested else drop_overlaps(spans) for spans in found]


ARCHITECTURES: dict[str, Any] = {"lexicon_gat": BertLexiconGatForNER, "global_pointer": ChineseBertGlobalPointerForNER}


def find_architecture(source: str | PathLike, **options: Any) -> str | None:
    """The architecture of a zonek checkpoint, or None for any other model."""
    model_type = read_config(source, options).get("model_type")
    return next((name for name, model in ARCHITECTURES.items() if model.config_class.model_type == model_type), None)


def load_model(source: str | PathLike, **options: Any) -> Any:
    """Load either model with these classes, running none of the checkpoint's own code."""
    architecture = find_architecture(source, **options)
    if architecture is None:
        raise CheckpointError(f"{source} is not a trained zonek model. Train one with `zonek train`.")
    return ARCHITECTURES[architecture].from_pretrained(source, **options)
