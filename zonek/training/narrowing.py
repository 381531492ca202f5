"""Drops feed-forward neurons from a trained encoder. They are two thirds of its work, and one task needs few."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from zonek.data import Example
from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.model.windows import Windowing

logger = logging.getLogger(__name__)

SAMPLE_CHARACTERS = 20_000
RIDGE = 0.01  # of the mean variance; it keeps the fit sound when there are fewer tokens than neurons


class Activity:
    """A hook that sums what a linear layer is given."""

    def __init__(self, width: int) -> None:
        self.tokens = 0
        self.sums = torch.zeros(width, dtype=torch.float64)
        self.products = torch.zeros(width, width, dtype=torch.float64)

    def __call__(self, module: nn.Module, inputs: tuple[Tensor]) -> None:
        (neurons,) = inputs  # [tokens, width]
        self.tokens += len(neurons)
        self.sums += neurons.sum(0)
        self.products += neurons.T @ neurons

    def moments(self) -> tuple[Tensor, Tensor]:
        mean = self.sums / self.tokens
        return mean, self.products / self.tokens - mean.outer(mean)


def narrow(model: Any, examples: Sequence[Example], width: int) -> None:
    """Each layer keeps the `width` neurons that move its output most on these texts."""
    logger.warning("Choosing %d of each layer's %d neurons.", width, model.config.intermediate_size)
    layers = list(model.bert.encoder["layer"])
    activities = [Activity(model.config.intermediate_size) for _ in layers]
    with ExitStack() as hooks:
        for layer, activity in zip(layers, activities, strict=True):
            hooks.enter_context(layer.output.dense.register_forward_pre_hook(activity))
        # The head may be untrained, and would find most spans at the usual threshold.
        reader = ZonekPipeline(model, device="cpu", dtype=torch.float32, threshold=1.0)
        reader(_sample(examples, model.processor.windowing))
    for layer, activity in zip(layers, activities, strict=True):
        keep_neurons(layer.intermediate.dense, layer.output.dense, activity, width)
    model.config.intermediate_size = width


@torch.no_grad()
def keep_neurons(widening: nn.Linear, output: nn.Linear, activity: Activity, width: int) -> None:
    """The kept neurons stand in for the others, as well as a linear regression can."""
    mean, covariance = activity.moments()
    weight = output.weight.double()  # [hidden, neurons]
    order = (covariance.diag() * weight.square().sum(0)).argsort(descending=True)
    kept, dropped = order[:width], order[width:]
    ridge = RIDGE * covariance.diag().mean() * torch.eye(width)
    slopes = torch.linalg.solve(covariance[kept][:, kept] + ridge, covariance[kept][:, dropped])  # [kept, dropped]
    refitted = weight[:, kept] + weight[:, dropped] @ slopes.T
    output.bias.add_(weight @ mean - refitted @ mean[kept])
    output.weight = nn.Parameter(refitted.float().contiguous())
    widening.weight, widening.bias = nn.Parameter(widening.weight[kept]), nn.Parameter(widening.bias[kept])
    widening.out_features = output.in_features = width


def _sample(examples: Sequence[Example], windowing: Windowing) -> list[str]:
    texts = [example["text"] for example in examples]
    windows = [text[start:end] for text in texts for start, end, *_ in windowing.split(text)]
    share = min(1.0, SAMPLE_CHARACTERS / sum(map(len, windows)))
    return Random(0).sample(windows, round(share * len(windows)))
