"""transformers' Trainer, for span models."""

import logging
from collections.abc import Iterable
from contextlib import nullcontext
from math import ceil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import ConcatDataset
from transformers import EvalPrediction, Trainer, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from zonek.errors import InputError
from zonek.evaluation.metric import SpanF1
from zonek.evaluation.parallel import find_spans_together
from zonek.model.checkpoint import read_config
from zonek.model.hub import open_repo, upload_model
from zonek.model.model_card import MEASURES, write_model_card
from zonek.model.pipeline_zonek import ZonekPipeline
from zonek.training.adversarial import FastGradient
from zonek.training.arguments import ZonekTrainingArguments, default_epochs
from zonek.training.averaging import WeightAverage, use_average
from zonek.training.batches import ZonekCollator, encode_rows, hold_out_rows, read_rows, split_batch
from zonek.training.checkpoints import staged, starting_point
from zonek.training.distillation import Teacher
from zonek.training.optimization import freeze_encoder, parameter_groups
from zonek.training.record import record, record_scores, record_settings
from zonek.training.temperature import fit_temperature
from zonek.training.unlabelled import fresh_windows

logger = logging.getLogger(__name__)


class ZonekTrainer(Trainer):
    """Trains on rows from `processor.encode_examples`, and scores any dataset that has `text` and `entities`.

    With a `teacher`, the model also learns its scores, and the entities that it finds in `unlabelled_texts`. What
    those quote of the dev split or of `held_out_texts` is left out.
    """

    args: ZonekTrainingArguments
    model: Any
    hub_model_id: Any

    def __init__(
        self,
        model: Any,
        args: TrainingArguments | None = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        *,
        teacher: Any = None,
        unlabelled_texts: Iterable[str] | None = None,
        held_out_texts: Iterable[str] = (),
        **options: Any,
    ) -> None:
        args = ZonekTrainingArguments.of(args or ZonekTrainingArguments())
        model.processor = processing_class or model.processor
        if args.n_gpu > 1:
            logger.warning("Using one GPU. To use all %d, start the script with `accelerate launch`.", args.n_gpu)
            args._n_gpu = 1
        if eval_dataset is None and args.eval_strategy != "no":
            if train_dataset is not None and args.validation_fraction:
                train_dataset, eval_dataset = hold_out_rows(train_dataset, args.validation_fraction)
            else:
                args.eval_strategy, args.load_best_model_at_end = "no", False
        self.teacher = None if teacher is None else Teacher(teacher.to(args.device), model)
        if unlabelled_texts is not None:
            if self.teacher is None:
                raise InputError("Unlabelled texts need a teacher to label them.")
            if isinstance(unlabelled_texts, str) or isinstance(held_out_texts, str):
                raise TypeError("unlabelled_texts and held_out_texts are lists of texts, not one string.")
            dev, labelled = ([row["text"] for row in read_rows(rows)] for rows in (eval_dataset, train_dataset))
            if windows := fresh_windows(unlabelled_texts, model.processor.windowing, [*held_out_texts, *dev], labelled):
                examples = self.teacher.label(windows, _pipeline(teacher, args))
                train_dataset = ConcatDataset([train_dataset, encode_rows(examples, model.processor)])
        if args.num_train_epochs is None:
            args.num_train_epochs = default_epochs(len(train_dataset or ()) or 1)
        if args.dataloader_drop_last and train_dataset is not None and len(train_dataset) < args.train_batch_size:
            raise InputError("--dataloader_drop_last would drop everything: the data fill less than one batch.")
        if args.freeze_encoder:
            freeze_encoder(model)
        collator = data_collator or ZonekCollator(model.processor)
        super().__init__(model, args, collator, train_dataset, eval_dataset, model.processor, **options)
        self.add_callback(WeightAverage)
        self._share_of_batch = 1.0

    def train(self, resume_from_checkpoint: str | bool | None = None, **options: Any) -> Any:  # type: ignore[override]
        start = starting_point(self.args, resume_from_checkpoint, self.model.config)
        record_settings(self.model.config, self.args)
        if self.teacher is not None:
            record(self.model.config, teacher=self.teacher.name)
        self.model.config.score_temperature = 1.0
        return super().train(start, **options)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            kind, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            if self.args.adamax:
                kind, options = torch.optim.Adamax, {}
            self.optimizer = kind(parameter_groups(self.model, self.args), **options)
        return self.optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        if self.lr_scheduler is None and (decay := self.args.epoch_lr_decay):
            epoch = ceil(len(self.get_train_dataloader()) / self.args.gradient_accumulation_steps)
            self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(
                optimizer or self.create_optimizer(), lambda step: decay ** (step // epoch)
            )
        return super().create_scheduler(num_training_steps, optimizer)

    def training_step(self, model: nn.Module, inputs: dict[str, Any], num_items_in_batch: Any = None) -> Tensor:
        parts = list(split_batch(inputs, self.args.max_pass_tokens, self.model.config.num_labels))
        losses = []
        for part in parts:
            self._share_of_batch = len(part["input_ids"]) / len(inputs["input_ids"])
            is_last = part is parts[-1]
            if self.args.fgm_epsilon:
                attack = FastGradient(self.model.bert.embeddings.fused, self.args.fgm_epsilon)
                with attack.watching():
                    losses.append(self._run_pass(model, part, is_last=False))
                with attack.attacking():
                    self._run_pass(model, part, is_last=is_last)
            else:
                losses.append(self._run_pass(model, part, is_last=is_last))
        self._share_of_batch = 1.0
        loss = torch.stack(losses).sum()
        if not loss.isfinite():
            raise InputError(
                f"The loss became {float(loss)} at step {self.state.global_step + 1}, so training stopped. Lower "
                "--learning_rate and --head_learning_rate, or train in fp32 with --bf16 false."
            )
        return loss

    def _run_pass(self, model: nn.Module, inputs: dict[str, Tensor], *, is_last: bool) -> Tensor:
        with nullcontext() if is_last else self.accelerator.no_sync(model):  # processes exchange gradients once
            return super().training_step(model, dict(inputs))

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        outputs = model(**inputs)
        loss = outputs["loss"]
        if self.teacher is not None:
            with self.accelerator.autocast():
                loss = loss + self.teacher.measure_loss(inputs, outputs)
        loss = loss * self._share_of_batch
        return (loss, outputs) if return_outputs else loss

    def _maybe_log_save_evaluate(self, *arguments: Any, **options: Any) -> None:
        if self.control.should_evaluate or self.control.should_save:  # known only once every callback has run
            use_average(self.optimizer, self.args.weight_averaging, self.state.global_step)
        super()._maybe_log_save_evaluate(*arguments, **options)

    def evaluation_loop(self, dataloader: Any, *unused: Any, metric_key_prefix: str = "eval", **ignored: Any) -> Any:  # type: ignore[override]
        """Predicts whole texts through the pipeline, so that the score is the one that a user gets."""
        examples = read_rows(dataloader.dataset)
        if not examples and any(True for _ in dataloader.dataset):
            raise InputError("These rows have no `text`. Rename the column that holds it, or keep it when you map.")
        calibrates = self.is_in_train and dataloader.dataset is self.eval_dataset
        if calibrates:
            self.model.config.score_temperature = 1.0
        predictions: Any = find_spans_together(_pipeline(self.model, self.args), [row["text"] for row in examples])
        references: Any = None
        metrics = {}
        if examples and "entities" in examples[0]:
            references = [example["entities"] for example in examples]
            scores = SpanF1().compute(predictions=predictions, references=references)
            if calibrates:
                self.model.config.score_temperature = fit_temperature(predictions, references)
            metrics = _flatten(scores, by_label=not self.is_in_train)
            if dataloader.dataset is self.eval_dataset or metric_key_prefix in ("predict", "test"):
                record_scores(
                    self.model.config, "eval" if dataloader.dataset is self.eval_dataset else "predict", scores
                )
            if self.compute_metrics is not None:
                metrics |= self.compute_metrics(EvalPrediction(predictions, references))
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in metrics.items()}
        return EvalLoopOutput(predictions, references, metrics, len(examples))

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        """None: the pipeline makes its own batches."""

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        """The later checkpoint wins a tie. A small dev split ties often, and one without entities always does."""
        name = (self.args.metric_for_best_model or "").removeprefix("eval_")
        if metrics.get(f"eval_{name}") == self.state.best_metric:
            self.state.best_metric = None
        return super()._determine_best_metric(metrics, trial)

    def _load_best_model(self) -> None:
        here = Path(self.args.output_dir, f"checkpoint-{self.state.best_global_step}")
        if here.exists():  # the folder may have moved since the path was noted
            self.state.best_model_checkpoint = str(here)
        super()._load_best_model()
        best = read_config(self.state.best_model_checkpoint or "", {})
        self.model.config.update({name: best[name] for name in ("training_record", "score_temperature")})

    def _save(self, output_dir: str | None = None, state_dict: dict | None = None) -> None:
        """As the Trainer's, but never half written, and without the pickled arguments, which can hold a token."""
        if self.args.should_save:
            with staged(Path(output_dir or self.args.output_dir)) as stage:
                self.model.save_pretrained(stage, state_dict=state_dict)

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        self.accelerator.wait_for_everyone()  # so that the state file, which comes next, marks a whole checkpoint

    def create_model_card(self, model_name: str | None = None, **unused: Any) -> None:  # type: ignore[override]
        if self.is_world_process_zero():
            name = model_name or self.hub_model_id or Path(self.args.output_dir).absolute().name
            write_model_card(self.model.config, self.args.output_dir, name)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            private = self.args.hub_private_repo if private is None else private
            self.hub_model_id = open_repo(name, private=private, token=token or self.args.hub_token)
            self.args.hub_model_id, self.push_in_progress = self.hub_model_id, None

    def push_to_hub(  # type: ignore[override]
        self,
        commit_message: str | None = "End of training",
        *,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        tags: list[str] | str | None = None,
        **unused: Any,
    ) -> Any:
        """Pushes the model alone: `output_dir` may also hold predictions, which quote the user's texts."""
        if not self.is_world_process_zero():
            return None
        token = token or self.args.hub_token
        if self.hub_model_id is None:
            self.init_hf_repo(token, private)
        return upload_model(
            self.model,
            self.hub_model_id,
            commit_message=commit_message,
            token=token,
            revision=revision or self.args.hub_revision,
            tags=[tags] if isinstance(tags, str) else tags,
        )

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.hub_strategy != "end":
            self.push_to_hub(f"Training in progress, step {self.state.global_step}")


def _pipeline(model: Any, args: ZonekTrainingArguments) -> ZonekPipeline:
    precision = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(args.mixed_precision, torch.float32)
    return ZonekPipeline(model, device=args.device, dtype=precision, batch_size=args.eval_batch_size)


def _flatten(scores: dict[str, Any], *, by_label: bool) -> dict[str, float]:
    parts = scores["groups"] | scores["labels"] if by_label else {}
    flat = {measure: scores[measure] for measure in MEASURES}
    flat |= {f"{name}_{measure}": part[measure] for name, part in parts.items() for measure in MEASURES}
    if by_label and scores["nested_support"]:
        flat["nested_recall"] = scores["nested_recall"]
    return flat
