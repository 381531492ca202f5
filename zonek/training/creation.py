"""One call from a bare encoder, or from a zonek checkpoint, to a model that is ready to train."""

import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import BertConfig, BertTokenizer
from transformers.utils import logging as transformers_logging

from zonek.data import Example, count_nested
from zonek.errors import InputError, checking_input
from zonek.model.checkpoint import hub_options as pick_hub_options
from zonek.model.checkpoint import read_config
from zonek.model.lexicon import Lexicon
from zonek.model.modeling_zonek import ARCHITECTURES, ZonekModel, find_architecture, load_model
from zonek.model.processing_zonek import ZonekProcessor
from zonek.model.windows import Windowing
from zonek.training.dictionaries import character_folds, jieba_lexicon, read_dictionary, read_word_vectors
from zonek.training.narrowing import narrow

logger = logging.getLogger(__name__)

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
DEFAULT_ARCHITECTURE = "global_pointer"
_ENCODER_FIELDS = {item.name for item in fields(BertConfig)}
_DERIVED_FIELDS = {"format_version", "chinesebert", "num_word_tags", "num_word_vectors", "nested"}
_DERIVED_FIELDS |= {"score_temperature", "training_record"}
ENCODER_SIZES = ("num_hidden_layers", "intermediate_size")
_ENCODER_SETTINGS = {*ENCODER_SIZES, "hidden_dropout_prob", "attention_probs_dropout_prob"}


def model_settings(architecture: str) -> dict[str, Any]:
    """The config fields that a user may set, with their defaults."""
    defaults = {item.name: item.default for item in fields(ARCHITECTURES[architecture].config_class)}
    fixed = (_ENCODER_FIELDS | _DERIVED_FIELDS) - _ENCODER_SETTINGS
    if architecture == "lexicon_gat":
        fixed.add("pinyin_size")
    return {name: default for name, default in defaults.items() if name not in fixed}


def create_model(
    examples: Sequence[Example],
    model_name_or_path: str | Path = DEFAULT_ENCODER,
    *,
    architecture: str | None = None,
    lexicon: Sequence[str | Path] = (),
    word_vectors: str | Path | None = None,
    use_jieba: bool = True,
    weigh_by_count: bool = False,
    max_seq_length: int | None = None,
    hub_options: dict[str, Any] | None = None,
    **settings: Any,
) -> tuple[ZonekModel, ZonekProcessor]:
    """A model and its processor for these training examples. `settings` are config fields, such as `use_gat`."""
    source, hub = str(model_name_or_path), pick_hub_options(hub_options or {})
    labels = sorted({entity["label"] for example in examples for entity in example["entities"]})
    if not labels:
        raise InputError("The training data hold no entity, so there is nothing to learn.")
    trained = find_architecture(source, **hub)
    if trained and (architecture not in (None, trained) or word_vectors):
        raise InputError(
            f"{source} is a {trained} model, and one made from it keeps its architecture and word vectors."
        )
    architecture = trained or architecture or DEFAULT_ARCHITECTURE
    _check_settings(architecture, settings)
    model_class = ARCHITECTURES[architecture]
    paths = [lexicon] if isinstance(lexicon, str | Path) else lexicon

    old = load_model(source, dtype=torch.float32, **hub) if trained else None
    config = copy.deepcopy(old.config) if old else _encoder_config(model_class.config_class, source, hub)
    for name in ENCODER_SIZES:
        if settings.get(name, 0) > getattr(config, name):
            raise InputError(f"--{name} can be at most the {getattr(config, name)} that {source} has.")
    width = settings.pop("intermediate_size", config.intermediate_size)  # the weights load whole, and are then cut
    config.update(settings)
    limit = min(max_seq_length or config.max_position_embeddings, config.max_position_embeddings) - 2
    with checking_input():
        windowing = Windowing.fit(examples, limit)
    if old:
        labels = _match_labels(old.config.labels, labels)
        windowing = windowing.union(old.processor.windowing, limit)
        weigh_by_count = weigh_by_count or old.processor.weigh_by_count

    reads_words = config.use_soft_lexicon or getattr(config, "use_gat", False)
    if not reads_words and (paths or word_vectors):
        raise InputError("These settings switch off all that reads words, so a lexicon would do nothing.")
    words, vectors = _build_lexicon(old and old.processor.lexicon, use_jieba and reads_words, paths, word_vectors)
    if weigh_by_count:
        words = words.with_counts(example["text"] for example in examples)
    if vectors is not None:
        config.num_word_vectors, config.word_size = len(vectors) - 1, vectors.shape[1]
    config.num_word_tags = len(words.tags)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in enumerate(labels)}
    config.nested = _allow_nesting(architecture, examples) or config.nested
    inherited = (config.training_record or {}).get("base_model")  # a local folder's name stays private
    config.training_record = {"base_model": inherited if Path(source).exists() else source}

    model = _grow(old, config) if old else _load_encoder(model_class, source, config, hub)
    if vectors is not None:
        model.word_vectors.pretrained.copy_(torch.from_numpy(vectors))
    model.processor = ZonekProcessor(
        old.processor.tokenizer if old else _load_tokenizer(source, config, hub),
        words,
        labels=labels,
        windowing=windowing,
        use_pinyin=model.config.reads_pinyin,
        weigh_by_count=weigh_by_count,
    )
    if width < config.intermediate_size:
        narrow(model, examples, width)
    return model, model.processor


def _check_settings(architecture: str, settings: dict[str, Any]) -> None:
    if architecture not in ARCHITECTURES:
        raise InputError(f"There is no architecture {architecture!r}. Choose {' or '.join(ARCHITECTURES)}.")
    allowed = model_settings(architecture)
    for name, value in settings.items():
        if name not in allowed:
            raise InputError(f"The {architecture} architecture has no setting {name}. It has: {', '.join(allowed)}.")
        if isinstance(allowed[name], float) and not 0 <= value < 1:
            raise InputError(f"{name} is from 0 to below 1, not {value}.")
        if type(allowed[name]) is int and (value < 1 or (name == "pointer_size" and value % 2)):
            raise InputError(f"{name} must be above 0{' and even' * (name == 'pointer_size')}, not {value}.")


def _encoder_config(config_class: Any, source: str, hub: dict[str, Any]) -> Any:
    stated = read_config(source, hub)
    if stated.get("position_embedding_type", "absolute") != "absolute":
        raise InputError(f"{source} has relative positions. zonek needs a BERT with absolute ones.")
    encoder_only = _ENCODER_FIELDS - {"architectures", "id2label", "label2id", "dtype", "transformers_version"}
    return config_class(**{name: value for name, value in stated.items() if name in encoder_only})


def _build_lexicon(
    words: Lexicon | None, use_jieba: bool, paths: Sequence[str | Path], word_vectors: str | Path | None
) -> tuple[Lexicon, np.ndarray | None]:
    words = words or (jieba_lexicon() if use_jieba else Lexicon.empty(character_folds()))
    entries, vectors = read_word_vectors(word_vectors) if word_vectors else ([], None)
    for path in paths:
        entries += read_dictionary(path, words.tags, default_tag=Path(path).stem)
    return (words.with_entries(entries) if entries else words), vectors


def _match_labels(old: list[str], new: list[str]) -> list[str]:
    """Old labels keep their places, so that their weights stay with them."""
    if lacking := [label for label in old if label not in new]:
        logger.warning(
            "The new data lack the checkpoint's labels %s. They are kept, but training teaches the model not to find "
            "them. To keep finding them, add examples that have them.",
            ", ".join(lacking),
        )
    return old + [label for label in new if label not in old]


def _allow_nesting(architecture: str, examples: Sequence[Example]) -> bool:
    nested = count_nested(examples)
    if nested and architecture == "lexicon_gat":
        logger.warning(
            "%d training entities are nested or overlap. A CRF learns only the longest of each such group; the "
            "others still count in the score. --architecture global_pointer finds them all.",
            nested,
        )
    return bool(nested) and architecture != "lexicon_gat"


def _grow(old: Any, config: Any) -> Any:
    """A model with more labels or word tags. Both are appended, so each old tensor is a corner of the new one."""
    model = type(old)(config)
    grown = model.state_dict()
    sizes = ("_size", "_heads", "efficient_pointer", "use_gat", "use_sscnn", "use_bilstm", "use_soft_lexicon")
    for name, value in vars(config).items():
        if name.endswith(sizes) and value != getattr(old.config, name):
            raise InputError(f"A model made from a checkpoint keeps its head, so its {name} cannot change.")
    for name, tensor in old.state_dict().items():
        if name in grown:  # else a layer that was cut off
            grown[name][tuple(map(slice, tensor.shape))] = tensor
    return model


def _load_encoder(model_class: Any, source: str, config: Any, hub: dict[str, Any]) -> Any:
    with _without_load_report():
        return model_class.from_pretrained(source, config=config, dtype=torch.float32, **hub)


@contextmanager
def _without_load_report() -> Iterator[None]:
    """It would list the whole new head as missing. `from_pretrained` refuses any gap that matters."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)


def _load_tokenizer(source: str, config: Any, hub: dict[str, Any]) -> BertTokenizer:
    tokenizer = BertTokenizer.from_pretrained(source, model_max_length=config.max_position_embeddings, **hub)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{source} has no vocabulary. Put the encoder's vocab.txt beside its weights.")
    return tokenizer
