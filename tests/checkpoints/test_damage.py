import json
import shutil

import pytest
from safetensors.torch import load_file, save_file


@pytest.fixture
def folder(trained_models, tmp_path):
    return shutil.copytree(trained_models["lexicon_gat"], tmp_path / "model")


@pytest.mark.parametrize(
    "name", ["model.safetensors", "lexicon.safetensors", "config.json", "processor_config.json", "tokenizer.json"]
)
def test_a_cut_off_or_missing_file_is_named(folder, train_file, refusal, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-40])
    message = refusal("predict", folder, train_file)
    assert name in message and "cut off" in message
    (folder / name).unlink()
    assert name in refusal("predict", folder, train_file)


def test_a_missing_weight_is_not_made_up(folder, train_file, refusal):
    weights = load_file(folder / "model.safetensors")
    del weights["crf.transitions"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    assert "crf.transitions" in refusal("predict", folder, train_file)


def test_a_newer_format_asks_for_an_upgrade(folder, train_file, refusal):
    config = json.loads((folder / "config.json").read_text("utf-8"))
    (folder / "config.json").write_text(json.dumps(config | {"format_version": config["format_version"] + 1}))
    assert "Upgrade zonek" in refusal("predict", folder, train_file)


def test_a_wrong_model_name_is_explained(encoder, train_file, refusal):
    assert "not a trained zonek model" in refusal("predict", encoder, train_file)
    assert "./no/such/folder is neither a folder" in refusal("predict", "./no/such/folder", train_file)


@pytest.mark.parametrize("content", [b"version https://git-lfs.github.com/spec/v1\n", b"PK\x03\x04cut off"])
def test_an_unreadable_pickled_encoder_is_named(encoder, train_flags, tmp_path, refusal, content):
    source = shutil.copytree(encoder, tmp_path / "encoder", ignore=shutil.ignore_patterns("*.safetensors"))
    (source / "pytorch_model.bin").write_bytes(content)
    flags = train_flags("global_pointer", tmp_path / "out", model_name_or_path=source)
    assert "pytorch_model.bin cannot be read" in refusal("train", *flags)
