"""A whole run: read, train, score, save and push."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from zonek.data import ReadOptions
from zonek.data.text import read_bytes
from zonek.errors import InputError, checking_input
from zonek.evaluation.labels import report_unknown_labels
from zonek.model.modeling_zonek import ARCHITECTURES, find_architecture, load_model
from zonek.model.spans import with_predictions
from zonek.training.arguments import ZonekTrainingArguments, setting
from zonek.training.batches import as_dataset, encode_rows
from zonek.training.checkpoints import CONFIG, finish_saving
from zonek.training.corpus import (
    DataArguments,
    NamedCorpus,
    Splits,
    cut_splits,
    describe_source,
    load_splits,
    read_unlabelled,
)
from zonek.training.creation import DEFAULT_ARCHITECTURE, DEFAULT_ENCODER, ENCODER_SIZES, create_model
from zonek.training.output_folder import OutputFolder
from zonek.training.record import hyperparameters, record
from zonek.training.trainer import ZonekTrainer

logger = logging.getLogger(__name__)

STAGES = {"do_train": "train", "do_eval": "validation", "do_predict": "test"}

Results = dict[str, dict[str, float]]  # by stage


@dataclass(kw_only=True)
class ModelArguments:
    model_name_or_path: str = setting(DEFAULT_ENCODER, "A BERT or ChineseBERT encoder, or a zonek model to train on.")
    teacher: str | None = setting(
        None, "A zonek model to cut down and learn from. Try --num_hidden_layers 5 --intermediate_size 1280."
    )
    architecture: str | None = setting(None, f"Default: {DEFAULT_ARCHITECTURE}.", choices=list(ARCHITECTURES))
    lexicon: list[str] | None = setting(None, "A dictionary whose words join the lexicon. Repeatable.", action="extend")
    word_vectors: str | None = setting(None, "Pretrained word vectors in word2vec's text form.")
    use_jieba: bool = setting(True, "Start the lexicon from jieba's word list.")
    weigh_by_count: bool = setting(False, "Weigh words by their count in the training split, as the paper does.")
    max_seq_length: int | None = setting(None, "Tokens in a window, at most. Longer texts get several windows.")
    cache_dir: str | None = setting(None, "Where downloaded models are kept.")
    model_revision: str | None = setting(None, "The model's branch, tag or commit on the Hub.")
    token: str | None = setting(None, "A Hub token for a private model. Default: that of `hf auth login`.")

    def __post_init__(self) -> None:
        if self.teacher and self.model_name_or_path not in (DEFAULT_ENCODER, self.teacher):
            raise InputError("A student starts from the weights of its --teacher. Leave out --model_name_or_path.")

    def hub(self) -> dict[str, Any]:
        return {"cache_dir": self.cache_dir, "revision": self.model_revision, "token": self.token}

    def creation(self) -> dict[str, Any]:
        """The arguments of `create_model`."""
        options = asdict(self) | {
            "model_name_or_path": self.teacher or self.model_name_or_path,
            "lexicon": self.lexicon or [],
        }
        others = ("teacher", "cache_dir", "model_revision", "token")
        return {name: value for name, value in options.items() if name not in others}


@dataclass(kw_only=True)
class Run:
    model: ModelArguments
    data: DataArguments
    reading: ReadOptions
    training: ZonekTrainingArguments
    stages: dict[str, bool] = field(default_factory=dict)  # the --do_* flags given; none lets the data decide
    settings: dict[str, Any] = field(default_factory=dict)  # of the model's config
    corpora: Mapping[str, NamedCorpus] = field(default_factory=dict)


def execute(run: Run) -> dict[str, float]:
    args = run.training
    if run.data.unlabelled_file and not run.model.teacher:
        raise InputError("--unlabelled_file needs a --teacher to label it.")
    selects = args.eval_strategy != "no" or run.stages.get("do_eval", False)
    with args.main_process_first():
        if args.should_save:
            finish_saving(Path(args.output_dir))
        splits = load_splits(run.data, run.reading, run.corpora, args.validation_fraction * selects)
    held_out = [example["text"] for name in splits if name != "train" for example in splits[name]]
    splits = _wanted_splits(run.stages, cut_splits(run.data, splits))
    set_seed(args.seed)
    results = _train(run, splits, held_out) if "train" in splits else _score_only(run, splits)
    return {name: value for metrics in results.values() for name, value in metrics.items()}


def _wanted_splits(stages: dict[str, bool], splits: Splits) -> Splits:
    asked = {STAGES[stage] for stage, is_on in stages.items() if is_on}
    for stage, name in STAGES.items():
        if name in asked and name not in splits:
            raise InputError(f"--{stage} needs a {name} split. Give --{name}_file.")
    wanted = asked or set(splits) - {STAGES[stage] for stage in stages}
    if not wanted:
        raise InputError("There are no data to work on. Give --train_file or --dataset_name.")
    if "train" in wanted:
        wanted.add("validation")  # it chooses the best checkpoint
    return {name: examples for name, examples in splits.items() if name in wanted}


def _train(run: Run, splits: Splits, held_out: list[str]) -> Results:
    args = run.training
    resume_from = None if str(args.resume_from_checkpoint).lower() in ("true", "false") else args.resume_from_checkpoint
    teaching = _teaching(run, held_out)
    facts = _facts(run, splits, teaching)
    folder = OutputFolder(Path(args.output_dir), facts, overwrite=args.overwrite_output_dir, resume_from=resume_from)
    model, processor = create_model(
        splits["train"], **run.model.creation(), hub_options=run.model.hub(), **run.settings
    )
    rows = encode_rows(splits["train"], processor, run.data.preprocessing_num_workers)
    trainer = _make_trainer(model, args, splits, train_dataset=rows, **teaching)
    trainer.accelerator.wait_for_everyone()
    if args.should_save:
        folder.claim()
    args.overwrite_output_dir = True  # the folder is this run's now
    if folder.resume_from:
        logger.warning("Resuming from %s.", folder.resume_from)
    results = {"train": trainer.train(str(folder.resume_from) if folder.resume_from else None).metrics}
    record(model.config, **describe_source(run.data, run.corpora, splits["train"]))
    scores, predictions = _score(trainer, splits)
    if args.should_save:
        folder.clear_results()
    trainer.save_model(_internal_call=True)
    trainer.save_state()
    trainer.create_model_card()
    _write_results(trainer, results | scores, predictions)
    if args.should_save:
        folder.finish()
    if args.push_to_hub:
        trainer.push_to_hub()
    return results | scores


def _teaching(run: Run, held_out: list[str]) -> dict[str, Any]:
    """The trainer's arguments for distillation."""
    if not run.model.teacher:
        return {}
    if Path(run.model.teacher).resolve() == Path(run.training.output_dir).resolve():
        raise InputError("The student would replace its teacher. Choose another --output_dir.")
    if run.settings.keys().isdisjoint(ENCODER_SIZES):
        logger.warning("Without --num_hidden_layers or --intermediate_size, the student is as slow as its teacher.")
    texts = read_unlabelled(run.data)
    teacher = load_model(run.model.teacher, dtype=torch.float32, **run.model.hub())
    return {"teacher": teacher, "unlabelled_texts": texts, "held_out_texts": held_out if texts else []}


def _score_only(run: Run, splits: Splits) -> Results:
    source, folder = run.model.model_name_or_path, Path(run.training.output_dir)
    if (folder / CONFIG).exists():
        is_elsewhere = source != DEFAULT_ENCODER and Path(source).resolve() != folder.resolve()
        if is_elsewhere and find_architecture(source, **run.model.hub()):
            raise InputError(f"{folder} holds another model and its results. Choose another --output_dir.")
        source = str(folder)
    if run.model.lexicon or run.model.word_vectors or run.settings or run.model.architecture or run.model.teacher:
        logger.warning("Nothing is trained, so the model is scored as it was saved, whatever the model flags say.")
    trainer = _make_trainer(load_model(source, **run.model.hub()), run.training, splits)
    scores, predictions = _score(trainer, splits)
    _write_results(trainer, scores, predictions)
    if run.training.push_to_hub:
        trainer.push_to_hub()
    return scores


def _make_trainer(model: Any, args: ZonekTrainingArguments, splits: Splits, **options: Any) -> ZonekTrainer:
    for name in sorted(splits.keys() - {"train"}):
        report_unknown_labels(f"The {name} split", splits[name], model.config.labels)
    dev = as_dataset(splits["validation"]) if "validation" in splits else None
    with checking_input(ImportError, RuntimeError):  # a flag can name a package that is not installed
        ZonekTrainer.get_optimizer_cls_and_kwargs(args, model)
        return ZonekTrainer(model, args, eval_dataset=dev, **options)


def _score(trainer: ZonekTrainer, splits: Splits) -> tuple[Results, list[dict[str, Any]]]:
    scores, predictions = {}, []
    if "validation" in splits:
        scores["eval"] = trainer.evaluate()
    if "test" in splits:
        output: Any = trainer.predict(as_dataset(splits["test"]), metric_key_prefix="predict")
        scores["predict"] = output.metrics
        predictions = list(map(with_predictions, splits["test"], output.predictions))
    return scores, predictions


def _facts(run: Run, splits: Splits, teaching: dict[str, Any]) -> dict[str, Any]:
    paths = filter(None, [*(run.model.lexicon or ()), run.model.word_vectors])
    data = _digest([splits["train"], splits.get("validation")])
    digests = {"data": data, "words": [sha256(read_bytes(path)).hexdigest() for path in paths]}
    facts = run.model.creation() | run.settings | hyperparameters(run.training) | digests
    if teaching:
        facts["teacher"] = run.model.teacher
        facts |= {name: _digest(teaching[name]) for name in ("unlabelled_texts", "held_out_texts")}
    del facts["mixed_precision"]  # a run may go on with other hardware
    return facts


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()


def _write_results(trainer: ZonekTrainer, results: Results, predictions: list[dict[str, Any]]) -> None:
    for name, metrics in results.items():
        trainer.save_metrics(name, metrics)
    if predictions and trainer.args.should_save:
        lines = (json.dumps(example, ensure_ascii=False) + "\n" for example in predictions)
        Path(trainer.args.output_dir, "predictions.jsonl").write_text("".join(lines), "utf-8")
