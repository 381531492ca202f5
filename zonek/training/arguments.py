"""zonek's training defaults, and the settings that it adds to the Trainer's."""

import logging
import os
from dataclasses import dataclass, field, fields
from typing import Any, Self

import torch
from transformers import TrainingArguments

from zonek.errors import InputError
from zonek.model.layers import has_native_bf16

logger = logging.getLogger(__name__)

ENCODER_RATE = 3e-5
STUDENT_RATE = 1e-4  # the few layers that are left have a new job to learn
HEAD_RATE = 1e-3
SELECTION_METRICS = ("f1", "precision", "recall")


def setting(default: Any, meaning: str, **argparse_options: Any) -> Any:
    return field(default=default, metadata={"help": meaning, **argparse_options})


@dataclass(repr=False)
class ZonekTrainingArguments(TrainingArguments):
    output_dir: str = setting("trainer_output", "Where the model, its checkpoints and its results go.")
    learning_rate: float = setting(
        ENCODER_RATE,
        f"The encoder's rate; with --freeze_encoder, the head's. With --teacher, it defaults to {STUDENT_RATE}.",
    )
    head_learning_rate: float | None = setting(None, f"The rate of all above the encoder. Default: {HEAD_RATE}.")
    crf_learning_rate: float = setting(3e-2, "The rate of the CRF's transitions.")
    fgm_epsilon: float = setting(0.0, "Adversarial training (FGM) moves each sentence's embedding this far. 0 is off.")
    weight_averaging: float | None = setting(None, "Average the weights over about this share of the steps so far.")
    freeze_encoder: bool = setting(False, "Train only what is above the encoder.")
    adamax: bool = setting(False, "Optimise with Adamax instead of --optim.")
    epoch_lr_decay: float | None = setting(None, "Multiply the rates by this each epoch, instead of the scheduler.")
    validation_fraction: float = setting(0.1, "The share of the training texts held out when there is no dev split.")
    max_pass_tokens: int | None = setting(
        None, "A batch with more padded tokens runs in several passes, to the same effect. On by default on a CPU."
    )
    overwrite_output_dir: bool = setting(False, "Start again, and replace the model in output_dir.")

    num_train_epochs: float | None = setting(None, "Default: from 20 for a few sentences to 3 for many.")  # type: ignore[assignment]
    per_device_train_batch_size: int = setting(16, "Windows in a training batch, per process.")
    per_device_eval_batch_size: int = setting(256, "Windows in an evaluation batch, at most.")
    warmup_steps: float = setting(0.1, "Steps of warm-up; below 1, their share of all steps.")
    weight_decay: float = setting(0.01, "For weight matrices only.")
    bf16: bool | None = setting(None, "Default: on where the hardware has it; other GPUs get fp16.")  # type: ignore[assignment]
    eval_strategy: str | None = setting(
        None, "Default: whenever a checkpoint is saved.", choices=["no", "steps", "epoch"]
    )  # type: ignore[assignment]
    save_strategy: str | None = setting(None, "Default: each epoch.", choices=["no", "steps", "epoch", "best"])  # type: ignore[assignment]
    save_steps: float | None = setting(None, "Evaluate and save every so many steps instead of each epoch.")  # type: ignore[assignment]
    save_total_limit: int | None = setting(1, "Checkpoints kept. While training, the last and the best always are.")
    logging_strategy: str | None = setting(None, "Default: each epoch.", choices=["no", "steps", "epoch"])  # type: ignore[assignment]
    logging_steps: float | None = setting(None, "Log every so many steps instead of each epoch.")  # type: ignore[assignment]
    load_best_model_at_end: bool | None = setting(None, "Default: on when checkpoints are evaluated.")  # type: ignore[assignment]
    metric_for_best_model: str | None = setting("f1", f"One of {', '.join(SELECTION_METRICS)}.")
    hub_strategy: str = setting("end", "When to push.", choices=["end", "every_save"])
    hub_private_repo: bool | None = setting(True, "A checkpoint holds your dictionaries, so a new repo is private.")

    def __post_init__(self) -> None:
        self._settle_rates()
        self._settle_intervals()
        self._settle_hardware()
        self._check()
        self.remove_unused_columns = False  # the collator reads `matches`, and evaluation `text`
        self.ddp_broadcast_buffers = False  # the only buffer is the frozen word vectors
        super().__post_init__()

    @classmethod
    def of(cls, args: TrainingArguments) -> Self:
        """Stock arguments keep their values, but for when to push: their default would do so at every save."""
        if isinstance(args, cls):
            return args
        given = {item.name: getattr(args, item.name) for item in fields(args) if item.init}
        given["hub_strategy"] = "end"
        return cls(**given)

    def _settle_rates(self) -> None:
        if self.head_learning_rate is None:
            is_only_rate = self.freeze_encoder and self.learning_rate != ENCODER_RATE
            self.head_learning_rate = self.learning_rate if is_only_rate else max(HEAD_RATE, self.learning_rate)

    def _settle_intervals(self) -> None:
        steps = self.save_steps or self.eval_steps
        usual = "steps" if steps or "steps" in (self.eval_strategy, self.save_strategy) else "epoch"
        self.eval_strategy = self.eval_strategy or usual
        self.save_strategy = self.save_strategy or (usual if self.eval_strategy == "no" else self.eval_strategy)
        self.save_steps = steps or 500
        self.eval_steps = self.eval_steps or self.save_steps
        self.logging_strategy = self.logging_strategy or ("steps" if self.logging_steps else "epoch")
        self.logging_steps = self.logging_steps or 500
        if self.load_best_model_at_end is None:
            self.load_best_model_at_end = self.eval_strategy != "no" and self.save_strategy in (
                self.eval_strategy,
                "best",
            )

    def _settle_hardware(self) -> None:
        # Without use_cpu, transformers refuses bf16 on a CPU, and CPU processes do not find each other.
        self.use_cpu = self.use_cpu or not torch.accelerator.is_available()
        on_gpu = not self.use_cpu and torch.cuda.is_available()
        if self.bf16 is None:
            free = not self.fp16 and os.environ.get("ACCELERATE_MIXED_PRECISION", "no") == "no"
            self.bf16 = free and (self.use_cpu or on_gpu) and has_native_bf16(torch.device("cuda" if on_gpu else "cpu"))
            self.fp16 = self.fp16 or (free and on_gpu and not self.bf16)
        if self.use_cpu:
            self.dataloader_pin_memory = False
            self.max_pass_tokens = self.max_pass_tokens or 3072

    def _check(self) -> None:
        if self.adamax and not self.freeze_encoder and self.learning_rate >= HEAD_RATE:
            raise InputError(
                f"--learning_rate {self.learning_rate} would wreck a pretrained encoder. The paper's Adamax rate is "
                "for a frozen one: add --freeze_encoder, or give it as --head_learning_rate."
            )
        if (self.metric_for_best_model or "f1").removeprefix("eval_") not in SELECTION_METRICS:
            raise InputError(f"--metric_for_best_model is one of {', '.join(SELECTION_METRICS)}.")
        if self.hub_strategy not in ("end", "every_save"):
            raise InputError("--hub_strategy is end or every_save: the others would push pickled optimiser state.")
        for name in ("validation_fraction", "weight_averaging"):
            if not 0 <= (getattr(self, name) or 0) < 1:
                raise InputError(f"--{name} is from 0 to below 1, not {getattr(self, name)}.")
        if self.label_smoothing_factor:
            raise InputError("--label_smoothing_factor is for softmax heads. GlobalPointer has --boundary_smoothing.")
        if self.neftune_noise_alpha is not None:
            raise InputError("--neftune_noise_alpha does not fit these models. --fgm_epsilon perturbs the embedding.")
        if self.save_only_model:
            logger.warning("With --save_only_model, a run that is killed cannot be resumed.")
        for name in (
            "per_device_train_batch_size",
            "per_device_eval_batch_size",
            "gradient_accumulation_steps",
            "num_train_epochs",
            "epoch_lr_decay",
        ):
            if getattr(self, name) is not None and getattr(self, name) <= 0:
                raise InputError(f"--{name} must be above 0, not {getattr(self, name)}.")
        for name in ("learning_rate", "head_learning_rate", "crf_learning_rate", "fgm_epsilon", "seed"):
            if not getattr(self, name) >= 0:
                raise InputError(f"--{name} must be 0 or more, not {getattr(self, name)}.")


def default_epochs(windows: int) -> int:
    """More passes over less data, so that a small corpus still gets a few hundred steps."""
    return min(20, max(3, round(300 / windows**0.5)))
