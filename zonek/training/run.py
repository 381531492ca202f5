"""A whole run: read, train, score, save and push."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import set_seed

from zonek.data import Example, ReadOptions, example_features
from zonek.errors import InputError, checking_input
from zonek.evaluation.labels import report_unknown_labels
from zonek.model.modeling_zonek import ARCHITECTURES, load_model
from zonek.model.spans import with_predictions
from zonek.training.arguments import ZonekTrainingArguments, setting
from zonek.training.checkpoints import check_output_dir, claim_output_dir, is_whole, last_whole_checkpoint
from zonek.training.corpus import (
    DataArguments,
    NamedCorpus,
    Splits,
    describe_source,
    load_splits,
)
from zonek.training.creation import DEFAULT_ARCHITECTURE, DEFAULT_ENCODER, create_model
from zonek.training.record import hyperparameters, record
from zonek.training.trainer import ZonekTrainer

logger = logging.getLogger(__name__)

STAGES = {"do_train": "train", "do_eval": "validation", "do_predict": "test"}
OUTDATED_BY_TRAINING = ("all_results.json", "eval_results.json", "predict_results.json", "predictions.jsonl")


@dataclass(kw_only=True)
class ModelArguments:
    model_name_or_path: str = setting(DEFAULT_ENCODER, "A BERT or ChineseBERT encoder, or a zonek model to train on.")
    architecture: str | None = setting(None, f"Default: {DEFAULT_ARCHITECTURE}.", choices=list(ARCHITECTURES))
    lexicon: list[str] | None = setting(None, "A dictionary whose words join the lexicon. Repeatable.", action="extend")
    word_vectors: str | None = setting(None, "Pretrained word vectors in word2vec's text form.")
    use_jieba: bool = setting(True, "Start the lexicon from jieba's word list.")
    weigh_by_count: bool = setting(False, "Weigh words by their count in the training split, as the paper does.")
    max_seq_length: int | None = setting(None, "Tokens in a window, at most. Longer texts get several windows.")
    cache_dir: str | None = setting(None, "Where downloaded models are kept.")
    model_revision: str | None = setting(None, "The model's branch, tag or commit on the Hub.")
    token: str | None = setting(None, "A Hub token for a private model. Default: that of `hf auth login`.")


@dataclass(kw_only=True)
class Run:
    model: ModelArguments
    data: DataArguments
    reading: ReadOptions
    training: ZonekTrainingArguments
    stages: set[str] = field(default_factory=set)  # the --do_* flags given; none lets the data decide
    settings: dict[str, Any] = field(default_factory=dict)  # of the model's config
    corpora: Mapping[str, NamedCorpus] = field(default_factory=dict)


def execute(run: Run) -> dict[str, float]:
    args, folder = run.training, Path(run.training.output_dir)
    selects = args.eval_strategy != "no" or "do_eval" in run.stages
    with args.main_process_first():
        splits = load_splits(run.data, run.reading, run.corpora, args.validation_fraction * selects)
    wanted = _wanted_splits(run.stages, splits)
    trains = "train" in wanted
    fingerprint = _fingerprint(run, splits) if trains else ""
    if trains:
        check_output_dir(folder, fingerprint, overwrite=args.overwrite_output_dir, resume=_names_checkpoint(args))

    set_seed(args.seed)
    model = _open_model(run, splits["train"] if trains else None)
    for name in wanted - {"train"}:
        report_unknown_labels(f"The {name} split", splits[name], model.config.labels)
    datasets = {name: Dataset.from_list(splits[name], features=example_features()) for name in wanted}  # type: ignore[arg-type]
    if trains:
        with checking_input():
            datasets["train"] = datasets["train"].map(
                model.processor.encode_examples,
                batched=True,
                num_proc=run.data.preprocessing_num_workers,
                new_fingerprint=fingerprint,  # saves hashing the lexicon; the rows stay in memory and are never cached
                desc="Matching words",
            )
    trainer = ZonekTrainer(model, args, train_dataset=datasets.get("train"), eval_dataset=datasets.get("validation"))

    results = {}
    if trains:
        results["train"] = trainer.train(_starting_point(trainer, fingerprint)).metrics
        record(model.config, **describe_source(run.data, run.corpora, splits["train"]))
        for name in OUTDATED_BY_TRAINING if args.should_save else ():
            (folder / name).unlink(missing_ok=True)
    if "validation" in wanted:
        results["eval"] = trainer.evaluate()
    if "test" in wanted:
        output = trainer.predict(datasets["test"], metric_key_prefix="predict")
        results["predict"] = output.metrics
        if trainer.is_world_process_zero():
            _write_predictions(folder / "predictions.jsonl", splits["test"], output.predictions)
    for name, metrics in results.items():
        trainer.save_metrics(name, metrics)
    if trains:  # last, as a saved model marks the run as finished
        trainer.save_state()
        trainer.create_model_card()
        trainer.save_model(_internal_call=True)
    if args.push_to_hub:
        trainer.push_to_hub()
    return {name: value for metrics in results.values() for name, value in metrics.items()}


def _wanted_splits(stages: set[str], splits: Splits) -> set[str]:
    if not splits:
        raise InputError("There are no data. Give --train_file or --dataset_name.")
    for stage in sorted(stages):
        if STAGES[stage] not in splits:
            raise InputError(f"--{stage} needs a {STAGES[stage]} split. Give --{STAGES[stage]}_file.")
    wanted = {STAGES[stage] for stage in stages} or set(splits)
    return wanted | ({"validation"} & set(splits) if "train" in wanted else set())


def _open_model(run: Run, examples: list[Example] | None) -> Any:
    options = asdict(run.model)
    hub = {
        "cache_dir": options.pop("cache_dir"),
        "revision": options.pop("model_revision"),
        "token": options.pop("token"),
    }
    if examples is not None:
        options["lexicon"] = options["lexicon"] or ()
        return create_model(examples, **options, hub_options=hub, **run.settings)[0]
    source = run.model.model_name_or_path
    if source == DEFAULT_ENCODER and Path(run.training.output_dir, "config.json").exists():
        source = run.training.output_dir
    return load_model(source, **hub)


def _fingerprint(run: Run, splits: Splits) -> str:
    """Of all that decides the result, so that only the same run is resumed."""
    model = {name: value for name, value in asdict(run.model).items() if name not in ("token", "cache_dir")}
    facts = [model, run.settings, hyperparameters(run.training), splits["train"], splits.get("validation")]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for path in filter(None, [*(run.model.lexicon or ()), run.model.word_vectors]):
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _names_checkpoint(args: ZonekTrainingArguments) -> bool:
    if args.resume_from_checkpoint and not is_whole(Path(args.resume_from_checkpoint)):
        raise InputError(
            f"{args.resume_from_checkpoint} is not a whole checkpoint. Without --resume_from_checkpoint, a run goes "
            "on from the last whole one in --output_dir."
        )
    return bool(args.resume_from_checkpoint)


def _starting_point(trainer: ZonekTrainer, fingerprint: str) -> str | None:
    args, folder = trainer.args, Path(trainer.args.output_dir)
    checkpoint = args.resume_from_checkpoint or (None if args.overwrite_output_dir else last_whole_checkpoint(folder))
    trainer.accelerator.wait_for_everyone()
    if args.should_save:
        claim_output_dir(folder, fingerprint, keep_checkpoints=not args.overwrite_output_dir or bool(checkpoint))
    if checkpoint:
        logger.warning("Resuming from %s.", checkpoint)
    return str(checkpoint) if checkpoint else None


def _write_predictions(path: Path, examples: list[Example], predictions: Any) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for example, spans in zip(examples, predictions, strict=True):
            print(json.dumps(with_predictions({"text": example["text"]}, spans), ensure_ascii=False), file=file)
