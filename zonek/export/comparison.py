"""Compares an export with its original, on other texts and shapes than those that it was made with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import torch

from zonek.data import read_examples
from zonek.errors import InputError
from zonek.export.runtime import OnnxModel
from zonek.model.global_pointer import EXCLUDED
from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.model.spans import Span, temper


@dataclass(frozen=True)
class Tolerance:
    error: float
    sure: float  # rounding may add or drop an entity whose untempered score is lower
    share_changed: float  # of the other entities


FP32 = Tolerance(error=1e-3, sure=0.0, share_changed=0.01)
INT8 = Tolerance(error=0.25, sure=0.9, share_changed=0.1)


@dataclass(frozen=True)
class Comparison:
    texts: int
    entities: int  # that the original finds
    dropped: int
    added: int
    error: float  # of the logits in the worst batch: its root mean square, as a share of theirs


def sample_texts(count: int, *, skip: int = 0) -> list[str]:
    texts = [example["text"] for example in read_examples(str(files("zonek.data") / "sample.jsonl"))]
    return texts[skip :: len(texts) // count][:count]


def compare(model: Any, exported: OnnxModel, tolerance: Tolerance) -> Comparison:
    """Raises InputError if the two differ by more than `tolerance`."""
    texts = sample_texts(40)
    error = float(torch.stack([_error(model, exported, batch) for batch in _batches(texts, model)]).max())
    if not error <= tolerance.error:
        raise _refusal(f"its logits are off by {error:.2%}, and {tolerance.error:.2%} is allowed", tolerance)
    texts += ["", "沪"]
    expected, found = (
        _scores(ZonekPipeline(runner, device="cpu", dtype="float32").find_spans(texts)) for runner in (model, exported)
    )
    least = temper(tolerance.sure, model.config.score_temperature)
    sure = {entity for scores in (expected, found) for entity, score in scores.items() if score >= least}
    changed = len(sure & (expected.keys() ^ found.keys()))
    if changed > tolerance.share_changed * len(sure):
        raise _refusal(f"{changed} of {len(sure)} entities differ", tolerance)
    return Comparison(len(texts), len(expected), len(expected.keys() - found), len(found.keys() - expected), error)


def _batches(texts: Sequence[str], model: Any) -> Iterator[list[str]]:
    size = model.processor.windowing.size
    longest = ("".join(texts) * size)[:size]
    # An empty text alone has no logit to compare, and "?" matches no word.
    for batch in (["沪"], ["?" * 5, ""], [longest], ["", "沪", *texts[:5]]):
        yield [text[:size] for text in batch]


def _error(model: Any, exported: OnnxModel, texts: list[str]) -> torch.Tensor:
    inputs = model.processor(texts, return_tensors="pt")
    with torch.no_grad():
        expected = model(**inputs).logits
    found = exported(**exported.processor(texts, return_tensors="pt")).logits
    if found is None or found.shape != expected.shape:
        return torch.tensor(torch.inf)
    # Tags are scored on padding too, and spans are not.
    counts = inputs["attention_mask"].bool() if expected.dim() == 3 else expected.maximum(found) > EXCLUDED / 2
    return (found - expected)[counts].square().mean().sqrt() / expected[counts].square().mean().sqrt().clamp(min=1)


def _scores(found: list[list[Span]]) -> dict[tuple, float]:
    return {(row, s["start"], s["end"], s["label"]): s["score"] for row, spans in enumerate(found) for s in spans}


def _refusal(difference: str, tolerance: Tolerance) -> InputError:
    advice = "Export without --int8." if tolerance == INT8 else "Try the package versions in zonek's requirements.txt."
    return InputError(
        f"The export does not match the model on sample text: {difference}. Nothing was written. {advice}"
    )
