"""Train, validation and test sets: read from a dataset, or held out."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from zonek.data.example import Example
from zonek.data.options import ReadOptions
from zonek.data.reading import read_dataset, require_entities
from zonek.data.report import Report, Unlabelled, logger
from zonek.errors import InputError

SPLITS = {
    "train": ("train", "training"),
    "validation": ("validation", "dev", "valid", "val", "development"),
    "test": ("test", "testing"),
}


def read_splits(name_or_path: str | Path, config_name: str | None = None, **options: Any) -> dict[str, list[Example]]:
    """The splits of a Hub dataset or a saved `DatasetDict`, under the keys train, validation and test.

    A validation or test split without labels is left out, with a warning.
    """
    name, read_options = str(name_or_path), ReadOptions(**options)
    found = {str(split): dataset for split, dataset in _load(name, config_name).items()}
    chosen = {key: next((split for split in names if split in found), None) for key, names in SPLITS.items()}
    splits = {}
    for key, split in chosen.items():
        if split is None:
            continue
        report = Report(f"{name}, split {split}", read_options)
        try:
            examples = read_dataset(found[split], report)
            require_entities(examples, report)
        except Unlabelled:
            if key == "train":
                raise
            logger.warning("%s has no labels, so it is left out and gets no score", report.source)
        else:
            report.log()
            splits[key] = examples
    if not splits:
        raise InputError(f"{name}: no labelled split is named train, validation or test. It has: {', '.join(found)}.")
    if others := [split for split in found if split not in chosen.values()]:
        logger.warning("%s: these splits are not used: %s", name, ", ".join(others))
    return splits


def _load(name: str, config_name: str | None) -> dict[str, Any]:
    import datasets

    if Path(name).is_file():
        raise InputError(f"{name}: a file, not a dataset. Give it as --train_file.")
    saved = any((Path(name) / marker).is_file() for marker in ("dataset_dict.json", "state.json"))
    try:
        loaded = datasets.load_from_disk(name) if saved else datasets.load_dataset(name, config_name)
    except (OSError, ValueError, RuntimeError, datasets.exceptions.DatasetsError) as error:
        raise InputError(f"{name}: cannot be loaded as a dataset: {error.__cause__ or error}") from None
    return loaded if isinstance(loaded, dict) else {"train": loaded}


def hold_out(examples: Sequence[Example], fraction: float) -> tuple[list[Example], list[Example]]:
    """Train and dev examples, in their order. `fraction` of the distinct texts go to dev, each with its duplicates.

    They are chosen by their hash, so that as a file grows, texts that a model has trained on stay out of dev.
    """
    if not 0 < fraction < 1:
        raise InputError(f"The fraction to hold out must lie between 0 and 1, not {fraction}.")
    texts = list(dict.fromkeys(example["text"] for example in examples))
    if len(texts) < 2:
        raise InputError(
            f"Holding out a validation set takes two different texts, and there are {len(texts)}. Add more."
        )
    size = min(max(round(fraction * len(texts)), 1), len(texts) - 1)
    held = set(sorted(texts, key=lambda text: sha256(text.encode("utf-8", "surrogatepass")).digest())[:size])
    return [e for e in examples if e["text"] not in held], [e for e in examples if e["text"] in held]
