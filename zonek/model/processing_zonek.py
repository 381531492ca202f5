"""Texts to model inputs: one token per character, pinyin and lexicon matches."""

import copy
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import BatchFeature, BertTokenizer, ProcessorMixin

from .checkpoint import find_file, hub_options, match_permissions, read_json, reading
from .hub import open_repo
from .lexicon import NO_TAG, Entry, Lexicon
from .pinyin import PINYIN_LENGTH, encode_pinyin
from .windows import Windowing

LEXICON_FILE = "lexicon.safetensors"
IGNORED = -100
# The Chinese BERT vocabularies lack these marks.
_STAND_INS = dict(zip("“”‘’—–―…`", "\"\"''---.'", strict=True))

Row = dict[str, np.ndarray]
Entities = Sequence[Mapping[str, Any]]


class ZonekProcessor(ProcessorMixin):
    _auto_class = "AutoProcessor"  # type: ignore[assignment]
    tokenizer: BertTokenizer

    def __init__(
        self,
        tokenizer: BertTokenizer,
        lexicon: Lexicon,
        *,
        labels: Sequence[str],
        windowing: Windowing,
        use_pinyin: bool = True,
        weigh_by_count: bool = False,
    ) -> None:
        super().__init__(tokenizer)
        self.lexicon = lexicon
        self.labels = list(labels)
        self.windowing = windowing
        self.use_pinyin = use_pinyin
        self.weigh_by_count = weigh_by_count
        vocabulary = tokenizer.get_vocab()
        self._character_ids = _character_ids(vocabulary, lexicon.folds)
        self._special_ids = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id

    def __call__(  # type: ignore[override]
        self,
        text: str | Sequence[str],
        entities: Sequence[Entities] | None = None,
        *,
        return_tensors: str | None = None,
        padding: bool = True,  # taken for calls written for a tokenizer: tensors are always padded
    ) -> BatchFeature:
        """One row per text: padded tensors with `return_tensors="pt"`, else columns for `datasets.map`."""
        texts = [text] if isinstance(text, str) else list(text)
        limit = int(self.tokenizer.model_max_length) - 2
        if (longest := max(map(len, texts), default=0)) > limit:
            raise ValueError(
                f"A text has {longest} characters and the model reads {limit} at a time. The pipeline takes any "
                "length, and so does `dataset.map(processor.encode_examples, batched=True)` for training."
            )
        gold = [None] * len(texts) if entities is None else list(map(_checked, texts, entities))
        if entities is not None and len(entities) != len(texts):
            raise ValueError(f"There are {len(texts)} texts and {len(entities)} lists of entities. Give one each.")
        rows = [self.encode(*pair) for pair in zip(texts, gold, strict=True)]
        if return_tensors is None:
            return BatchFeature(_columns(rows))
        return BatchFeature(self.pad(rows), tensor_type=return_tensors)

    def encode_examples(self, batch: Mapping[str, list]) -> dict[str, list]:
        """For `dataset.map(..., batched=True)`: one row per training window.

        An example's first row repeats its columns and the others hold None, so a mapped split can still be scored.
        """
        if isinstance(batch["text"], str):
            raise TypeError("This takes a batch: use `dataset.map(processor.encode_examples, batched=True)`.")
        rows, sources = [], []
        for index, (text, entities) in enumerate(zip(batch["text"], batch["entities"], strict=True)):
            entities = sorted(_checked(text, entities), key=lambda entity: entity["start"])
            starts = [entity["start"] for entity in entities]
            windows = [window[:2] for window in self.windowing.split_labelled(text, entities)] or [(0, 0)]
            sources += [index] + [None] * (len(windows) - 1)
            for start, end in windows:
                inside = entities[bisect_left(starts, start) : bisect_left(starts, end)]
                rows.append(self.encode(text[start:end], inside, offset=start))
        kept = {name: [None if index is None else batch[name][index] for index in sources] for name in batch}
        return kept | _columns(rows)

    def encode(self, text: str, entities: Entities | None = None, *, offset: int = 0) -> Row:
        """One window as flat arrays, which Arrow stores fastest. Token i + 1 is character i."""
        first, last, unknown = self._special_ids
        look_up = self._character_ids.get
        row = {
            "input_ids": np.array([first, *[look_up(character, unknown) for character in text], last], np.int32),
            "matches": self.lexicon.match(text).ravel(),
        }
        if self.use_pinyin:
            row["pinyin_ids"] = encode_pinyin(text).ravel()
        if entities is not None:
            # A label that the model lacks cannot be learnt. It stays in `entities`, and so counts in the score.
            known = [entity for entity in entities if entity["label"] in self.labels]
            spans = [(e["start"] - offset, e["end"] - offset, self.labels.index(e["label"])) for e in known]
            row["labels"] = np.array(spans, np.int32).ravel()
        return row

    def pad(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        """Encoded rows to the arguments of `forward`."""
        input_ids, attention_mask = _stack(rows, "input_ids", 1, self.tokenizer.pad_token_id)
        matches, is_match = _stack(rows, "matches", 3, 0)
        features = np.zeros(matches.shape, np.int64)
        weights = np.zeros(is_match.shape, np.float32)
        features[is_match], weights[is_match] = self.lexicon.describe(
            matches[is_match][:, 2], by_count=self.weigh_by_count
        )
        batch = {
            "input_ids": input_ids[..., 0],  # [batch, tokens]
            "attention_mask": attention_mask.astype(np.int64),
            "word_spans": matches[..., :2],  # [batch, words, 2], in characters; padding is (0, 0)
            "word_features": features,  # [batch, words, 3]
            "word_weights": weights,  # [batch, words]
        }
        if "pinyin_ids" in rows[0]:
            batch["pinyin_ids"] = _stack(rows, "pinyin_ids", PINYIN_LENGTH, 0)[0]  # [batch, tokens, 8]
        if "labels" in rows[0]:
            batch["labels"] = _stack(rows, "labels", 3, IGNORED)[0]  # [batch, entities, 3]: start, end, label id
        return {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in batch.items()}

    def with_words(self, words: Iterable[str | Entry] | Mapping[str, str]) -> Self:
        """A copy whose lexicon also has these words. A mapping gives each a tag that the model was trained with."""
        if isinstance(words, str | PathLike):
            raise TypeError(f"Expected a list of words or a mapping of word to tag, not {words!r}.")
        if isinstance(words, Mapping):
            words = [Entry(word, tag=tag or NO_TAG) for word, tag in words.items()]
        entries = (Entry(word) if isinstance(word, str) else word for word in words)
        extended = copy.copy(self)
        # The lines of an open file keep their ends, with which they would match nothing.
        extended.lexicon = self.lexicon.with_entries(entry._replace(word=entry.word.strip()) for entry in entries)
        if new_tags := extended.lexicon.tags[len(self.lexicon.tags) :]:
            raise ValueError(
                f"The model was not trained with the word tag {new_tags[0]!r}. Give no tag, or one of: "
                f"{', '.join(sorted(self.lexicon.tags[1:]))}."
            )
        return extended

    def to_dict(self) -> dict[str, Any]:
        return {
            "processor_class": type(self).__name__,
            "auto_map": {self._auto_class: "processing_zonek.ZonekProcessor"},
            "labels": self.labels,
            "windowing": asdict(self.windowing),
            "use_pinyin": self.use_pinyin,
            "weigh_by_count": self.weigh_by_count,
        }

    def save_pretrained(self, save_directory: str | PathLike, push_to_hub: bool = False, **kwargs: Any) -> list[str]:
        if push_to_hub:
            raise ValueError("Use model.push_to_hub(repo_id): it pushes the processor too.")
        files = super().save_pretrained(save_directory, **kwargs)
        self.lexicon.save(Path(save_directory, LEXICON_FILE))
        match_permissions(Path(save_directory, "processor_config.json"), LEXICON_FILE)
        return files

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: Any) -> str:
        return super().push_to_hub(open_repo(repo_id, private=private, token=kwargs.get("token")), **kwargs)

    @classmethod
    def from_pretrained(cls, source: str | PathLike, **options: Any) -> Self:  # type: ignore[override]
        settings = read_json(source, "processor_config.json", options)
        with reading(source, LEXICON_FILE):
            lexicon = Lexicon.load(find_file(source, LEXICON_FILE, options))
        with reading(source, "tokenizer.json"):
            find_file(source, "tokenizer.json", options)  # without it, transformers makes an empty vocabulary
            tokenizer = BertTokenizer.from_pretrained(source, **hub_options(options))
        return cls(
            tokenizer,
            lexicon,
            labels=settings["labels"],
            windowing=Windowing(**settings["windowing"]),
            use_pinyin=settings["use_pinyin"],
            weigh_by_count=settings["weigh_by_count"],
        )


def _character_ids(vocabulary: Mapping[str, int], folds: Mapping[int, int]) -> dict[str, int]:
    """A character's own token if it has one; else its lower case, a stand-in or its folded form."""
    ids = {token: index for token, index in vocabulary.items() if len(token) == 1}
    folded = {chr(source): chr(target) for source, target in folds.items()}
    for character in sorted({*folded, *_STAND_INS} - ids.keys()):
        for token in (character.lower(), _STAND_INS.get(character, character), folded.get(character, character)):
            if token in vocabulary:
                ids[character] = vocabulary[token]
                break
    if "[unused1]" in vocabulary:
        ids |= {chr(code): vocabulary["[unused1]"] for code in range(0x3001) if chr(code).isspace()}
    return ids


def _checked(text: str, entities: Entities) -> Entities:
    """The losses take any span without complaint, and would learn the wrong thing from a bad one."""
    if isinstance(entities, Mapping):
        raise TypeError(f"Expected a list of entities for each text, as in `entities=[[...]]`, not {entities}.")
    for entity in entities:
        if not 0 <= entity["start"] < entity["end"] <= len(text):
            raise ValueError(
                f"The entity {entity} is empty or outside the {len(text)} characters of {text[:20]!r}. Offsets count "
                "characters, and `end` is exclusive."
            )
    return entities


def _columns(rows: Sequence[Row]) -> dict[str, list]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def _stack(rows: Sequence[Mapping[str, Any]], name: str, width: int, fill: int) -> tuple[np.ndarray, np.ndarray]:
    """[rows, longest, width], at least one long, and which places are real."""
    arrays = [np.asarray(row[name], np.int64).reshape(-1, width) for row in rows]
    lengths = np.array([len(array) for array in arrays])
    real = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    stacked = np.full((*real.shape, width), fill, np.int64)
    stacked[real] = np.concatenate(arrays)
    return stacked, real
