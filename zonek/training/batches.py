"""Examples to rows and back, rows to batches, and a batch that is too large for a single pass to parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from datasets import Dataset
from torch import Tensor

from zonek.data import Example, example_features, hold_out
from zonek.errors import checking_input
from zonek.model.processing_zonek import ZonekProcessor

_BY_TOKEN = ("input_ids", "attention_mask", "pinyin_ids")
# Attention and each label's span scores take memory for every pair of tokens. For BERT-base:
ATTENTION_AS_LABELS = 48  # its attention takes as much as so many labels
SCORES_AS_TOKEN = 32_768  # and so many span scores take as much as the rest of a token


def as_dataset(examples: Sequence[Example]) -> Dataset:
    return Dataset.from_list(examples, features=example_features())  # type: ignore[arg-type]


def encode_rows(examples: Sequence[Example], processor: ZonekProcessor, workers: int | None = None) -> Dataset:
    with checking_input():
        return as_dataset(examples).map(
            processor.encode_examples,
            batched=True,
            num_proc=workers,
            new_fingerprint="encoded",  # saves hashing the lexicon; the rows stay in memory and are never cached
            desc="Matching words",
        )


def read_rows(rows: Any) -> list[Any]:
    """The examples of a dataset, mapped or not, of the Trainer's mapping of names to datasets, or of none."""
    if isinstance(rows, dict):
        return [example for part in rows.values() for example in read_rows(part)]
    if isinstance(rows, Dataset):
        rows = rows.with_format(None).select_columns([c for c in ("text", "entities") if c in rows.column_names])
    return [row for row in rows or () if row.get("text") is not None]


def hold_out_rows(rows: Any, fraction: float) -> tuple[Any, Any]:
    """Split mapped rows by distinct text. A row without text is a further window of the text before it."""
    texts: list[str] = list(accumulate(rows["text"], lambda before, text: before if text is None else text))
    _, dev = hold_out([{"text": text, "entities": []} for text in dict.fromkeys(texts)], fraction)
    held = {example["text"] for example in dev}
    train, validation = (
        [index for index, text in enumerate(texts) if (text in held) == side] for side in (False, True)
    )
    return rows.select(train), rows.select(validation)


@dataclass
class ZonekCollator:
    processor: ZonekProcessor

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        if "matches" not in rows[0]:
            raise ValueError("These rows are not encoded. Use `dataset.map(processor.encode_examples, batched=True)`.")
        return self.processor.pad(rows)


def split_batch(batch: Mapping[str, Tensor], max_tokens: int | None, labels: int) -> Iterator[dict[str, Tensor]]:
    """Parts of like length, each within the memory of `max_tokens` padded tokens in short texts."""
    if max_tokens is None:
        yield dict(batch)
        return
    lengths, order = batch["attention_mask"].sum(1).sort(descending=True, stable=True)
    done = 0
    while done < len(order):
        length = int(lengths[done])
        tokens = length + length**2 * (ATTENTION_AS_LABELS + labels) // SCORES_AS_TOKEN
        rows = order[done : done + max(1, max_tokens // tokens)]
        yield {name: tensor[rows, :length] if name in _BY_TOKEN else tensor[rows] for name, tensor in batch.items()}
        done += len(rows)
