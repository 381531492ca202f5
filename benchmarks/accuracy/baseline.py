"""Plain `BertForTokenClassification` under the stock Trainer, with zonek's characters, windows, epochs and scorer."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchcrf import CRF
from transformers import BertForTokenClassification, Trainer, TrainingArguments, set_seed

from zonek import ZonekCollator, ZonekPipeline, create_model
from zonek.data import Example
from zonek.evaluation import score_spans
from zonek.model.crf import count_tags, decode_tags, legal_transitions, spans_to_tags
from zonek.model.processing_zonek import IGNORED
from zonek.model.spans import Span
from zonek.training.arguments import ZonekTrainingArguments, default_epochs
from zonek.training.batches import encode_rows

RATE = 5e-5  # the stock Trainer's


class PlainBert(BertForTokenClassification):
    """Reads the processor's tensors, and decodes the likeliest valid sequence of BIOES tags."""

    processor: Any

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor | None = None, **unused: Any) -> Any:  # type: ignore[override]
        tags = None
        if labels is not None:
            tags = spans_to_tags(labels, input_ids.shape[1] - 2).masked_fill(attention_mask[:, 2:] == 0, IGNORED)
            tags = torch.nn.functional.pad(tags, (1, 1), value=IGNORED)
        return super().forward(input_ids, attention_mask, labels=tags)

    def save_pretrained(self, *arguments: Any, **options: Any) -> None:
        # Under an old encoder's names (gamma, beta), the Trainer would skip every LayerNorm when it reloads.
        options["save_original_format"] = False
        super().save_pretrained(*arguments, **options)

    def decode(self, logits: Tensor, attention_mask: Tensor, threshold: float | None = None) -> list[list[Span]]:
        lengths = attention_mask.sum(1) - 2
        return decode_tags(logits[:, 1:], lengths, _unlearnt_transitions(self.num_labels), self.processor.labels, 0.0)


@cache
def _unlearnt_transitions(tags: int) -> Tensor:
    crf = CRF(tags).requires_grad_(False)
    for parameter in crf.parameters():
        parameter.zero_()
    return legal_transitions(crf)


class _ScoringSpans(Trainer):
    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> Any:
        examples: Any = eval_dataset or self.eval_dataset
        found = ZonekPipeline(self.model, device=self.args.device).find_spans(x["text"] for x in examples)
        scores = score_spans(found, [example["entities"] for example in examples])
        metrics = {f"{metric_key_prefix}_{name}": scores[name] for name in ("precision", "recall", "f1")}
        self.log(metrics)
        return metrics


def train_baseline(
    splits: Mapping[str, Sequence[Example]], encoder: str, folder: Path, **options: Any
) -> dict[str, float]:
    """The scores of the epoch that is best on dev, as in `all_results.json`. `options` are `TrainingArguments`."""
    _, processor = create_model(splits["train"], encoder, use_soft_lexicon=False, use_pinyin=False)
    rows = encode_rows(splits["train"], processor)
    ours = ZonekTrainingArguments(str(folder))
    shared = ("per_device_train_batch_size", "warmup_steps", "weight_decay", "bf16", "fp16", "use_cpu")
    shared += ("dataloader_pin_memory", "eval_strategy", "save_strategy", "save_total_limit", "logging_strategy")  # type: ignore[assignment]
    usual = {name: getattr(ours, name) for name in shared}
    usual |= {"learning_rate": RATE, "num_train_epochs": default_epochs(len(rows))}
    usual |= {"train_sampling_strategy": "group_by_length", "remove_unused_columns": False}
    usual |= {"load_best_model_at_end": True, "metric_for_best_model": "f1", "save_only_model": True}
    args = TrainingArguments(str(folder), **usual | options)
    set_seed(args.seed)
    model = PlainBert.from_pretrained(
        encoder, num_labels=count_tags(len(processor.labels)), attn_implementation="eager" if args.use_cpu else None
    )
    model.processor = processor
    model.config.update({"nested": False})
    trainer = _ScoringSpans(model, args, ZonekCollator(processor), rows, splits["validation"])  # type: ignore[arg-type]
    trainer.model_accepts_loss_kwargs = False  # else the Trainer counts the spans in `labels` as if they were tags
    trainer.train()
    trainer.save_state()
    test = trainer.evaluate(splits["test"], metric_key_prefix="predict") if "test" in splits else {}
    return trainer.evaluate() | test
