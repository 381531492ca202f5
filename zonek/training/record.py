"""What a run leaves in the config for the model card. It is published, so it holds no path, token or text."""

from typing import Any

from zonek.model.configuration_zonek import ZonekConfig
from zonek.model.modeling_zonek import ARCHITECTURES
from zonek.training.arguments import ZonekTrainingArguments
from zonek.training.creation import model_settings

HYPERPARAMETERS = (
    "num_train_epochs",
    "max_steps",
    "per_device_train_batch_size",
    "gradient_accumulation_steps",
    "world_size",
    "learning_rate",
    "head_learning_rate",
    "crf_learning_rate",
    "lr_scheduler_type",
    "warmup_steps",
    "epoch_lr_decay",
    "weight_decay",
    "max_grad_norm",
    "optim",
    "adamax",
    "freeze_encoder",
    "fgm_epsilon",
    "weight_averaging",
    "mixed_precision",
    "seed",
)


def hyperparameters(args: ZonekTrainingArguments) -> dict[str, Any]:
    values = {name: getattr(args, name) for name in HYPERPARAMETERS}
    return {name: getattr(value, "value", value) for name, value in values.items() if value not in (None, -1)}


def record(config: ZonekConfig, **facts: Any) -> None:
    config.training_record = (config.training_record or {}) | facts


def record_settings(config: ZonekConfig, args: ZonekTrainingArguments) -> None:
    """Also forgets the scores, which further training outdates."""
    name = next(name for name, model in ARCHITECTURES.items() if model.config_class.model_type == config.model_type)
    settings = {"architecture": name} | {setting: getattr(config, setting) for setting in model_settings(name)}
    record(config, settings=settings | hyperparameters(args), scores={})


def record_scores(config: ZonekConfig, prefix: str, scores: dict[str, Any]) -> None:
    record(config, scores=(config.training_record or {}).get("scores", {}) | {prefix: scores})
