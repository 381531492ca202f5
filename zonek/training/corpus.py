"""The data flags of `zonek train`, and the splits that they name."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from zonek.data import Example, ReadOptions, hold_out, read_examples, read_records, read_splits
from zonek.errors import InputError
from zonek.training.arguments import setting

logger = logging.getLogger(__name__)

_TAGGED_TOKEN = re.compile(r".{1,100}\s(O|[BIMES]-\S+)\s*")

Splits = dict[str, list[Example]]


class NamedCorpus(NamedTuple):
    load: Callable[[str | None], Splits]
    citation: str


@dataclass(kw_only=True)
class DataArguments:
    train_file: str | None = setting(None, "Labelled examples to learn from, in any supported format.")
    validation_file: str | None = setting(None, "Examples that choose the best checkpoint. Default: held out.")
    test_file: str | None = setting(None, "Examples that are scored once, at the end.")
    unlabelled_file: str | None = setting(None, "Texts for --teacher to label, in any form that `zonek predict` reads.")
    unlabelled_column_name: str | None = setting(None, "The field of --unlabelled_file that holds the text.")
    dataset_name: str | None = setting(None, "A Hub dataset, a saved one, or with run_ner.py a named corpus.")
    dataset_config_name: str | None = setting(None, "The configuration of a Hub dataset.")
    data_dir: str | None = setting(None, "Your copy of a named corpus, instead of a download.")
    max_train_samples: int | None = setting(None, "Use only the first so many training examples.")
    max_eval_samples: int | None = setting(None, "Use only the first so many dev examples.")
    max_predict_samples: int | None = setting(None, "Use only the first so many test examples.")
    preprocessing_num_workers: int | None = setting(None, "Processes for `datasets.map`.")
    card_examples: int = setting(0, "Quote so many training texts in the model card.")

    def __post_init__(self) -> None:
        for name in ("max_train_samples", "max_eval_samples", "max_predict_samples"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InputError(f"--{name} must be above 0, not {getattr(self, name)}.")
        if self.card_examples < 0:
            raise InputError(f"--card_examples must be 0 or more, not {self.card_examples}.")


def load_splits(
    data: DataArguments, reading: ReadOptions, corpora: Mapping[str, NamedCorpus], validation_fraction: float
) -> Splits:
    """A file replaces the dataset's split of the same name."""
    splits: Splits = {}
    if data.dataset_name and data.dataset_name in corpora:
        splits = corpora[data.dataset_name].load(data.data_dir)
    elif data.data_dir:
        known = ", ".join(corpora) or "only run_ner.py, in zonek's repository, has them"
        raise InputError(f"--data_dir goes with the --dataset_name of a named corpus: {known}.")
    elif data.dataset_name:
        splits = read_splits(data.dataset_name, data.dataset_config_name, **asdict(reading))
    files = {"train": data.train_file, "validation": data.validation_file, "test": data.test_file}
    splits |= {name: read_examples(path, **asdict(reading)) for name, path in files.items() if path}
    if "train" in splits and "validation" not in splits and validation_fraction:
        splits["train"], splits["validation"] = hold_out(splits["train"], validation_fraction)
        logger.warning("No dev split was given, so %d training examples are held out.", len(splits["validation"]))
    return splits


def cut_splits(data: DataArguments, splits: Splits) -> Splits:
    limits = {"train": data.max_train_samples, "validation": data.max_eval_samples, "test": data.max_predict_samples}
    return {name: splits[name][:limit] for name, limit in limits.items() if name in splits}


def read_unlabelled(data: DataArguments) -> list[str] | None:
    if not data.unlabelled_file:
        return None
    records = read_records(data.unlabelled_file, data.unlabelled_column_name, flag="unlabelled_column_name")
    texts = [record["text"] for record in records if record["text"].strip()]
    if not texts:
        raise InputError(f"{data.unlabelled_file}: there is no text in it. Give one text a line.")
    if 2 * sum(bool(_TAGGED_TOKEN.fullmatch(text)) for text in texts) > len(texts):
        raise InputError(
            f"{data.unlabelled_file}: its lines are tokens with tags. `zonek convert` makes texts of them."
        )
    return texts


def describe_source(data: DataArguments, corpora: Mapping[str, NamedCorpus], train: list[Example]) -> dict[str, Any]:
    """For the model card. A local folder's name stays private."""
    name = None if data.train_file else data.dataset_name
    return {
        "dataset": name if name in corpora or (name and not Path(name).exists()) else None,
        "dataset_citation": corpora[name].citation if name and name in corpora else None,
        "examples": [example["text"] for example in train[: data.card_examples]],
    }
