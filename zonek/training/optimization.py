"""Which weights train, and at what rates."""

from typing import Any

from torch import nn

from zonek.training.arguments import ENCODER_RATE, ZonekTrainingArguments


def freeze_encoder(model: nn.Module) -> None:
    for name, parameter in model.named_parameters():
        if name.startswith("bert.") and "pinyin_adapter" not in name:
            parameter.requires_grad_(False)


def parameter_groups(model: nn.Module, args: ZonekTrainingArguments) -> list[dict[str, Any]]:
    rates = {"bert": ENCODER_RATE if args.freeze_encoder else args.learning_rate, "crf": args.crf_learning_rate}
    groups: dict[tuple, list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            part = name.split(".")[0]
            decay = args.weight_decay if parameter.ndim > 1 and part != "crf" else 0.0
            groups.setdefault((rates.get(part, args.head_learning_rate), decay), []).append(parameter)
    return [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()]
