import random

import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value

from zonek.data import count_nested, example_features, hold_out, read_examples, read_splits
from zonek.errors import InputError

NAMES = ["B-PER", "I-PER", "O"]
EXAMPLE = {"text": "林禾来", "entities": [{"start": 0, "end": 2, "label": "PER"}]}


def tagged(tags, keys=("tokens", "ner_tags")):
    features = Features({keys[0]: List(Value("string")), keys[1]: List(ClassLabel(names=NAMES))})
    return Dataset.from_dict({keys[0]: [list("林禾来")], keys[1]: [tags]}, features=features)


def test_class_labels_keep_their_names(tmp_path, refused):
    dataset = tagged([0, 1, 2], keys=("字序列", "标记"))
    options = {"text_column_name": "字序列", "label_column_name": "标记"}
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    dataset.to_json(tmp_path / "a.jsonl")
    assert read_examples(tmp_path / "a.parquet", **options) == read_examples(tmp_path / "saved", **options) == [EXAMPLE]
    assert read_examples(tmp_path / "a.jsonl", tag_names=NAMES, **options) == [EXAMPLE]
    refused(tmp_path / "a.jsonl", "the tag 2", tag_names=NAMES[:2], **options)
    refused(tmp_path / "a.parquet", "字序列, 标记", "--text_column_name")


def test_unequal_lengths(write, refused):
    refused(write([{"tokens": ["林", "禾"], "ner_tags": ["B-PER"]}]), "2 tokens have 1 tags")


@pytest.mark.parametrize("hidden", [[-1, -1, -1], [2, 2, 2], []])
def test_an_unlabelled_test_split_is_left_out(hidden, tmp_path, caplog, refused):
    DatasetDict(train=tagged([0, 1, 2]), dev=tagged([0, 1, 2]), test=tagged(hidden)).save_to_disk(tmp_path)
    assert read_splits(tmp_path) == {"train": [EXAMPLE], "validation": [EXAMPLE]}
    assert "split test has no labels" in caplog.text
    refused(tmp_path, "--dataset_name")


def test_a_repository_of_parquet_files(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    examples = [{"text": "下雨", "entities": []}, EXAMPLE]
    for split in ("train", "test"):
        Dataset.from_list(examples, features=example_features()).to_parquet(tmp_path / "repo" / f"{split}.parquet")
    assert read_splits(tmp_path / "repo") == {"train": examples, "test": examples}
    with pytest.raises(InputError, match="cannot be loaded"):
        read_splits(tmp_path / "repo", "absent")


def test_hold_out_keeps_a_text_on_one_side():
    examples = [{"text": str(n % 50), "entities": []} for n in range(150)]
    train, dev = hold_out(examples, 0.1)
    assert (len(train), len(dev)) == (135, 15)
    assert not {e["text"] for e in train} & {e["text"] for e in dev}
    assert hold_out(examples[::-1], 0.1)[1] == dev[::-1]
    for fraction in (0.01, 0.99):
        assert list(map(len, hold_out(examples[:2], fraction))) == [1, 1]
    with pytest.raises(InputError, match="two different texts"):
        hold_out([EXAMPLE, EXAMPLE], 0.5)


def test_a_grown_file_is_hardly_scored_on_what_was_trained_on():
    examples = [{"text": str(n), "entities": []} for n in range(1100)]
    trained_on, _ = hold_out(examples[:1000], 0.1)
    _, dev = hold_out(examples, 0.1)
    assert sum(example in trained_on for example in dev) <= 6


def test_count_nested_equals_a_comparison_of_all_pairs():
    rng = random.Random(0)
    for _ in range(300):
        spans = {tuple(sorted(rng.sample(range(20), 2))) for _ in range(rng.randrange(5))}
        example = {"text": "字" * 20, "entities": [{"start": s, "end": e, "label": "X"} for s, e in spans]}
        assert count_nested([example]) == sum(any(a != b and a[0] < b[1] and b[0] < a[1] for b in spans) for a in spans)
