"""That the benchmark runs and reports. Nothing here depends on how fast."""

import json
import sys

import pytest

from benchmarks.circumstances import ROOT, circumstances
from benchmarks.speed import command, setting
from benchmarks.speed.tables import render

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")


@pytest.mark.parametrize("architecture", ["lexicon_gat"], indirect=True)
def test_every_section_runs_and_merges(trained, encoder, examples, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(setting, "load_corpus", lambda *_: {"train": examples * 2, "validation": examples[:32]})
    path = tmp_path / "record.json"
    flags = ["--encoder", encoder, "--record", str(path), "--rounds", "1", "--scale", "0.05"]
    command.main([*flags, "--models", str(trained)])
    record = json.loads(path.read_text())
    assert list(record) == list(command.SECTIONS) and str(tmp_path.parent) not in path.read_text()
    assert record["precision"]["results"]["lexicon_gat"]["onnx fp32"]["changed"] == 0
    youku = record["prediction"]["results"]["youku"]
    assert len({youku[name]["amount"] for name in ("tuned", "global_pointer", "bert onnx int8")}) == 1
    assert "| int8 export, global_pointer | 0.9x" in capsys.readouterr().out

    command.main([*flags, "--only", "startup", "precision"])
    assert json.loads(path.read_text()) | {"startup": None} == record | {"startup": None}


def test_a_target_is_met_only_at_its_ratio():
    rates = {"stock": 100, "tuned": 650, "lexicon_gat": 600, "global_pointer": 700}
    results = {"weibo": {name: {"median": rate, "peak_mb": 1} for name, rate in rates.items()}}
    table = render({"training": circumstances() | {"results": results}})
    assert "| training, lexicon_gat | 6x the stock defaults | 6.00x | met |" in table
    assert "| training, lexicon_gat | 1x the tuned peer | 0.92x | **missed** |" in table
    assert "| prediction |  |  | not run |" in table


def test_the_page_shows_the_record():
    assert render(json.loads((ROOT / "benchmarks/speed/cpu.json").read_text())) in (ROOT / "docs/speed.md").read_text()
