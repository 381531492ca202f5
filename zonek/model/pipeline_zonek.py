"""Texts of any length to entities. Training, evaluation and the commands all predict through this class."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from os import PathLike
from typing import Any

import torch
from torch.utils.data import Dataset
from transformers import Pipeline

from .layers import has_native_bf16
from .processing_zonek import ZonekProcessor
from .spans import Span, drop_overlaps, in_text_order
from .windows import Window

CPU_BATCH_TOKENS = 1024  # enough to fill the matrix units, and still within the cache
GPU_BATCH_TOKENS = 16_384
READ_AHEAD_CHARACTERS = 50_000  # how much of a stream is sorted by length at a time
AGGREGATION_STRATEGIES = ("none", "simple", "first", "average", "max")

Piece = tuple[int, Window]  # a text's index, and a window of it


class ZonekPipeline(Pipeline):
    """`dtype=torch.float32` turns off bf16, which is used where the hardware has it natively."""

    # The model brings its own processor.
    _load_processor: Any = False
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = _load_processor
    model: Any
    processor: ZonekProcessor

    def __init__(self, model: Any, processor: ZonekProcessor | None = None, **options: Any) -> None:
        dtype = options.get("dtype") or "auto"
        options.setdefault("task", "token-classification")
        processor = processor or model.processor
        if (lexicon := options.pop("lexicon", None)) is not None:
            processor = processor.with_words(lexicon)
        super().__init__(model, processor=processor, **options)
        self._forward_params |= self._sanitize_parameters(batch_size=self._batch_size)[1]
        if dtype == "auto":
            dtype = torch.bfloat16 if has_native_bf16(self.device) and model.dtype == torch.float32 else model.dtype
        self.compute_dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype

    def __call__(self, inputs: str | Iterable[str], **options: Any) -> Any:  # type: ignore[override]
        """A string gives its entities; a list or dataset column, a list of those; a generator, a generator."""
        options.pop("num_workers", None)
        defaults = self._preprocess_params, self._forward_params, self._postprocess_params
        stages = [old | new for old, new in zip(defaults, self._sanitize_parameters(**options), strict=True)]
        if isinstance(inputs, str):
            return self.run_single([inputs], *stages)[0]
        if isinstance(inputs, Mapping | bytes) or not isinstance(inputs, Iterable | Dataset):
            raise TypeError(f"Expected a string or an iterable of strings, not {type(inputs).__name__}.")
        results = (entities for texts in read_ahead(inputs) for entities in self.run_single(texts, *stages))
        return list(results) if isinstance(inputs, Sized) else results

    def find_spans(self, texts: Iterable[str]) -> list[list[Span]]:
        """Per text, its entities in the form that examples and the metric use."""
        return [
            [Span(start=e["start"], end=e["end"], label=e["entity_group"], score=e["score"]) for e in entities]
            for entities in self(iter(texts), aggregation_strategy="simple")
        ]

    def _sanitize_parameters(  # type: ignore[override]
        self,
        *,
        threshold: float | None = None,
        lexicon: Iterable[str] | Mapping[str, str] | None = None,
        batch_size: int | None = None,
        stride: int | None = None,
        ignore_labels: Sequence[str] | None = None,
        aggregation_strategy: str | None = None,
        **loading_options: Any,
    ) -> tuple[dict[str, Any], ...]:
        if unknown := loading_options.keys() - {"local_files_only"}:
            raise TypeError(f"The pipeline has no option {sorted(unknown)[0]!r}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"threshold is a probability, from 0 to 1, not {threshold}.")
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size must be above 0, not {batch_size}.")
        ignore_labels = [ignore_labels] if isinstance(ignore_labels, str) else ignore_labels
        processor = None if lexicon is None else self.processor.with_words(lexicon)
        strategy = getattr(aggregation_strategy, "value", aggregation_strategy)  # the stock enum, or a string
        if strategy is not None and strategy.lower() not in AGGREGATION_STRATEGIES:
            raise ValueError(f"aggregation_strategy is one of {AGGREGATION_STRATEGIES}, not {strategy!r}.")
        stages: list[dict[str, Any]] = [
            {"stride": stride},
            {"threshold": threshold, "batch_size": batch_size, "processor": processor},
            {"ignore_labels": ignore_labels, "by_character": strategy and strategy.lower() == "none"},
        ]
        return tuple({name: value for name, value in stage.items() if value is not None} for stage in stages)

    def run_single(self, texts: list[str], cutting: dict, running: dict, joining: dict) -> list[list[dict]]:
        pieces = self.preprocess(texts, **cutting)
        return self.postprocess(texts, self._forward(texts, pieces, **running), **joining)

    def preprocess(self, texts: list[str], stride: int = 0) -> list[Piece]:  # type: ignore[override]
        """The texts' windows, longest first. `stride` can widen their overlap, but never narrows it."""
        windowing = self.processor.windowing
        windowing = replace(windowing, overlap=max(windowing.overlap, min(stride, windowing.size // 2)))
        pieces = [(index, window) for index, text in enumerate(texts) if text for window in windowing.split(text)]
        return sorted(pieces, key=lambda piece: piece[1].start - piece[1].end)

    def _forward(  # type: ignore[override]
        self,
        texts: list[str],
        pieces: list[Piece],
        batch_size: int | None = None,
        threshold: float | None = None,
        processor: ZonekProcessor | None = None,
    ) -> Iterator[tuple[Piece, list[Span]]]:
        processor = processor or self.processor
        budget = CPU_BATCH_TOKENS if self.device.type == "cpu" else GPU_BATCH_TOKENS
        mixed = self.compute_dtype != self.model.dtype and self.compute_dtype != torch.float32
        if self.model.training:
            self.model.eval()
        done = 0
        while done < len(pieces):
            longest = pieces[done][1]
            batch = pieces[done : done + min(batch_size or budget, max(1, budget // (longest.end - longest.start + 2)))]
            rows = [processor.encode(texts[index][window.start : window.end]) for index, window in batch]
            inputs = {name: tensor.to(self.device) for name, tensor in processor.pad(rows).items()}
            with torch.no_grad():
                with torch.autocast(self.device.type, self.compute_dtype if mixed else None, enabled=mixed):
                    logits = self.model(**inputs).logits
                found = self.model.decode(logits, inputs["attention_mask"], threshold)
            yield from zip(batch, found, strict=True)
            done += len(batch)

    def postprocess(  # type: ignore[override]
        self,
        texts: list[str],
        found: Iterable[tuple[Piece, list[Span]]],
        ignore_labels: Sequence[str] = (),
        by_character: bool = False,
    ) -> list[list[dict]]:
        owned: list[list[Span]] = [[] for _ in texts]
        for (index, window), spans in found:
            for span in spans:
                start, end = span["start"] + window.start, span["end"] + window.start
                if window.owns(start, end) and _is_visible(texts[index][start:end]):
                    owned[index].append(Span(start=start, end=end, label=span["label"], score=span["score"]))
        settle = in_text_order if self.model.config.nested else drop_overlaps
        describe = _as_characters if by_character else _as_groups
        return [
            describe(text, [span for span in settle(spans) if span["label"] not in ignore_labels])
            for text, spans in zip(texts, owned, strict=True)
        ]

    def save_pretrained(self, save_directory: str | PathLike, **options: Any) -> None:
        self._with_own_processor().save_pretrained(save_directory, **options)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:  # type: ignore[override]
        return self._with_own_processor().push_to_hub(repo_id, **options)

    def _with_own_processor(self) -> Any:
        """The model, sharing its weights, with any words that this pipeline has added."""
        model = copy.copy(self.model)
        model.processor = self.processor
        return model


def read_ahead(texts: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"Input {index} is a {type(text).__name__}, not a string. For a dataset, pass its column.")
        chunk.append(text)
        characters += len(text) + 1
        if characters >= READ_AHEAD_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _is_visible(word: str) -> bool:
    # A character newer than Python's tables is not "printable", so anything astral counts as visible.
    return any((char.isprintable() and not char.isspace()) or char > "\uffff" for char in word)


def _as_groups(text: str, spans: list[Span]) -> list[dict]:
    return [
        {
            "entity_group": span["label"],
            "score": span["score"],
            "word": text[span["start"] : span["end"]],
            "start": span["start"],
            "end": span["end"],
        }
        for span in spans
    ]


def _as_characters(text: str, spans: list[Span]) -> list[dict]:
    """The stock pipeline's form for `aggregation_strategy="none"`."""
    return [
        {
            "entity": f"{'B' if place == span['start'] else 'I'}-{span['label']}",
            "score": span["score"],
            "index": place + 1,
            "word": text[place],
            "start": place,
            "end": place + 1,
        }
        for span in spans
        for place in range(span["start"], span["end"])
    ]
