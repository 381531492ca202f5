"""Evaluates and saves a moving average of the weights, which is steadier than those of any one step."""

from typing import Any

import torch
from transformers import TrainerCallback

UPDATES = 100  # in a run, besides one for each evaluation; each reads every weight


class WeightAverage(TrainerCallback):
    """The model holds the average whenever it is evaluated or saved, and the optimiser's weights during steps.

    The set that is not in the model lies in the optimiser's groups, so that a checkpoint has both.
    """

    def on_train_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        is_resumed = state.global_step > 0
        if is_resumed and args.weight_averaging:
            return
        if is_resumed:
            _swap_in(parts["optimizer"], average=False)
        for group in parts["optimizer"].param_groups:  # which may be an earlier run's
            for key in ("aside", "holds_average", "averaged_steps"):
                group.pop(key, None)

    def on_step_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        _swap_in(parts["optimizer"], average=False)

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if state.global_step % max(1, state.max_steps // UPDATES) == 0:
            _update(parts["optimizer"], args.weight_averaging, state.global_step)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        use_average(parts["optimizer"], args.weight_averaging, state.global_step)


def use_average(optimizer: Any, share_of_steps: float | None, step: int) -> None:
    _update(optimizer, share_of_steps, step)
    _swap_in(optimizer, average=True)


@torch.no_grad()
def _update(optimizer: Any, share_of_steps: float | None, step: int) -> None:
    for group in optimizer.param_groups:
        if share_of_steps and (new_steps := step - group.get("averaged_steps", 0)):
            if "aside" not in group:
                group.update(aside=[weight.clone() for weight in group["params"]], holds_average=False)
            for average, weight in zip(group["aside"], group["params"], strict=True):
                average.lerp_(weight, min(1.0, new_steps / (share_of_steps * step)))
            group["averaged_steps"] = step


@torch.no_grad()
def _swap_in(optimizer: Any, *, average: bool) -> None:
    for group in optimizer.param_groups:
        if group.get("holds_average", average) != average:
            for index, weight in enumerate(group["params"]):
                wanted, group["aside"][index] = group["aside"][index], weight.clone()
                weight.copy_(wanted)
            group["holds_average"] = average
