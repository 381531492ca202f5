"""Makes training batches, and cuts one that is too large for a single pass."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from zonek.model.processing_zonek import ZonekProcessor

_BY_TOKEN = ("input_ids", "attention_mask", "pinyin_ids")


@dataclass
class ZonekCollator:
    processor: ZonekProcessor

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        if "matches" not in rows[0]:
            raise ValueError("These rows are not encoded. Use `dataset.map(processor.encode_examples, batched=True)`.")
        return self.processor.pad(rows)


def split_batch(batch: Mapping[str, Tensor], max_tokens: int | None) -> Iterator[dict[str, Tensor]]:
    """Parts of like length, each of at most `max_tokens` padded tokens, so that a long text pads few others."""
    if max_tokens is None:
        yield dict(batch)
        return
    lengths, order = batch["attention_mask"].sum(1).sort(descending=True, stable=True)
    done = 0
    while done < len(order):
        length = int(lengths[done])
        rows = order[done : done + max(1, max_tokens // length)]
        yield {name: tensor[rows, :length] if name in _BY_TOKEN else tensor[rows] for name, tensor in batch.items()}
        done += len(rows)
