"""One config class per model: with a shared one, the Auto classes would load the wrong model."""

from typing import Any

from transformers import BertConfig

FORMAT_VERSION = 1


class ZonekConfig(BertConfig):
    """The encoder's settings, and what both models add. `id2label` holds entity labels, not tags."""

    format_version: int = FORMAT_VERSION
    chinesebert: bool = False
    use_pinyin: bool = True
    pinyin_size: int = 0  # of the adapter that gives a plain BERT pinyin; 0 for none
    use_soft_lexicon: bool = True
    word_size: int = 50
    word_dropout: float = 0.3
    num_word_tags: int = 1
    num_word_vectors: int = 0
    character_dropout: float = 0.1
    nested: bool = False
    score_temperature: float = 1.0  # fitted on the dev split
    training_record: dict[str, Any] | None = None  # what the model card is written from

    @property
    def labels(self) -> list[str]:
        names: dict[Any, str] = self.id2label or {}
        return [names[index] for index in range(len(names))]

    @property
    def reads_pinyin(self) -> bool:
        return self.use_pinyin and (self.chinesebert or self.pinyin_size > 0)


class BertLexiconGatConfig(ZonekConfig):
    model_type = "zonek_lexicon_gat"

    use_gat: bool = True
    use_sscnn: bool = True
    use_bilstm: bool = True
    lstm_size: int = 200
    lstm_dropout: float = 0.5
    sscnn_dropout: float = 0.1
    gat_size: int = 32
    gat_heads: int = 3
    gat_dropout: float = 0.5


class ChineseBertGlobalPointerConfig(ZonekConfig):
    model_type = "zonek_global_pointer"

    pinyin_size: int = 128
    use_rope: bool = True
    efficient_pointer: bool = False
    pointer_size: int = 64
    boundary_smoothing: float = 0.0
    smoothing_distance: int = 1
