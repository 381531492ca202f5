"""Evaluates and saves a moving average of the weights, which is steadier than those of any one step."""

from typing import Any

import torch
from transformers import TrainerCallback

UPDATES = 100  # in a run; each reads every weight


class WeightAverage(TrainerCallback):
    """The model holds the average whenever it is evaluated or saved, and the optimiser's weights during steps.

    The set that is not in the model lies in the optimiser's groups, so that a checkpoint has both.
    """

    def __init__(self, share_of_steps: float) -> None:
        self.share_of_steps = share_of_steps

    def on_step_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        _put_in_model(parts["optimizer"], average=False)

    @torch.no_grad()
    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        interval = max(1, state.max_steps // UPDATES)
        if state.global_step % interval == 0:
            rate = min(1.0, interval / (self.share_of_steps * state.global_step))
            for group in parts["optimizer"].param_groups:
                if "aside" not in group:
                    group.update(aside=[weight.clone() for weight in group["params"]], holds_average=False)
                for average, weight in zip(group["aside"], group["params"], strict=True):
                    average.lerp_(weight, rate)
        if control.should_evaluate or control.should_save:
            _put_in_model(parts["optimizer"], average=True)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        _put_in_model(parts["optimizer"], average=True)


@torch.no_grad()
def _put_in_model(optimizer: torch.optim.Optimizer, *, average: bool) -> None:
    for group in optimizer.param_groups:
        if group.get("holds_average", average) != average:
            for index, weight in enumerate(group["params"]):
                wanted, group["aside"][index] = group["aside"][index], weight.clone()
                weight.copy_(wanted)
            group["holds_average"] = average
