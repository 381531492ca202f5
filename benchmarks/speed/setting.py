"""What a run is given, and the texts that it draws from the corpora. No test split is used."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import torch

from datasets_scripts import load_corpus
from zonek.data import Example

BATCH_SIZE = 16  # zonek's default in training, and the tuned peers'


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@dataclass
class Setting:
    encoder: str
    data_dir: str | None
    work: Path  # for what the run builds
    rounds: int
    scale: float  # of every sample
    trained: dict[str, Path] = field(default_factory=dict)  # the models given, by architecture

    def examples(self, corpus: str, split: str) -> list[Example]:
        return _load(corpus, self.data_dir)[split]

    def sample(self, corpus: str, split: str, characters: int) -> list[Example]:
        """About so many characters, as groups of like length taken evenly from the shortest to the longest.

        Sorted into batches, the sample then needs as little padding as the whole corpus would.
        """
        ranked = sorted((example for example in self.examples(corpus, split) if example["text"].strip()), key=_length)
        groups = [ranked[start : start + BATCH_SIZE] for start in range(0, len(ranked), BATCH_SIZE)]
        count = min(len(groups), max(1, round(len(groups) * characters * self.scale / sum(map(_length, ranked)))))
        return [example for index in range(count) for example in groups[(2 * index + 1) * len(groups) // (2 * count)]]


def thinned(examples: Sequence[Example], step: int) -> list[Example]:
    """Every so many of a sample, for a slow contender, in no order of length."""
    kept = list(examples[step // 2 :: step] or examples)
    random.Random(0).shuffle(kept)
    return kept


def _length(example: Example) -> int:
    return len(example["text"])


@cache
def _load(corpus: str, data_dir: str | None) -> dict[str, list[Example]]:
    return load_corpus(corpus, data_dir)
