"""Checkpoints as each format version saved them, less their copy of the code. Add new ones; never change these."""

import json
from pathlib import Path

import pytest

from zonek import ZonekPipeline, load_model
from zonek.model.configuration_zonek import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_checkpoint_predicts_as_it_did(version, architecture):
    folder = RELEASED / f"v{version}" / architecture
    ner = ZonekPipeline(load_model(folder), dtype="float32")
    for text, entities in json.loads((folder / "expected.json").read_text("utf-8")).items():
        assert ner(text) == [entity | {"score": pytest.approx(entity["score"], abs=1e-4)} for entity in entities]
