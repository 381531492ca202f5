import pytest
import torch

from zonek.training.batches import split_batch


@pytest.mark.parametrize(
    ("length", "labels", "sizes"),
    [(140, 8, [16]), (512, 2, [3, 3, 3, 3, 3, 1]), (512, 50, [2] * 8), (512, 500, [1] * 16)],
)
def test_long_windows_and_many_labels_make_smaller_passes(length, labels, sizes):
    batch = {"attention_mask": torch.ones(16, length, dtype=torch.long), "labels": torch.arange(16)}
    parts = list(split_batch(batch, 3072, labels))
    assert [len(part["labels"]) for part in parts] == sizes
    assert torch.cat([part["labels"] for part in parts]).tolist() == list(range(16))
