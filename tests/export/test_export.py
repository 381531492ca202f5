import json
import shutil
import sys
from pathlib import Path

import pytest
import torch

import zonek
from zonek.cli import main
from zonek.errors import InputError
from zonek.export import writing
from zonek.export.runtime import OnnxModel
from zonek.export.writing import export_onnx

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

TEXTS = ["林禾到了青岛。", "", "沪", "???", "😀 abc", "许舟在云杉公司工作！我们明天去南京" * 30]


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "fp32"
    main(["export", str(trained), str(folder)])
    return folder


def without_scores(found):
    return [[{**entity, "score": None} for entity in entities] for entities in found]


@pytest.mark.parametrize("options", [{}, {"batch_size": 1}, {"threshold": 0.2}, {"lexicon": ["云杉", "到了"]}])
def test_fp32_gives_the_original_entities_and_scores(trained, exported, options):
    expected = zonek.ZonekPipeline(zonek.load_model(trained), dtype="float32")(TEXTS, **options)
    found = zonek.load_onnx(exported)(TEXTS, **options)
    assert expected[0] and without_scores(found) == without_scores(expected)
    scores = [[entity["score"] for entities in side for entity in entities] for side in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_a_processor_with_bf16_exports_too(trained, tmp_path, monkeypatch):
    features = {**torch.cpu.get_capabilities(), "avx512_bf16": True}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    main(["export", str(trained), str(tmp_path / "fp32")])
    assert [entity["word"] for entity in zonek.load_onnx(tmp_path / "fp32")(TEXTS[0])] == ["林禾", "青岛"]


def test_whoever_can_read_a_folders_config_can_read_its_weights(trained, exported):
    for folder in (trained, exported):
        modes = {path.name: path.stat().st_mode for path in folder.iterdir() if path.is_file()}
        assert modes == dict.fromkeys(modes, modes["config.json"])


def test_fp32_has_standard_operators_and_no_racing_scatter(exported):
    nodes = onnx.load(exported / "model.onnx").graph.node
    assert not any(node.domain for node in nodes)
    reductions = [a.s for node in nodes if node.op_type == "ScatterND" for a in node.attribute if a.name == "reduction"]
    assert set(reductions) <= {b"none"}


def test_int8_scores_as_the_original_through_the_commands(trained, train_file, tmp_path, capsys, monkeypatch):
    main(["export", str(trained), str(tmp_path), "--int8"])
    operators = {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    assert {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"} <= operators and "LSTM" not in operators
    capsys.readouterr()
    scores = []
    for folder in (trained, tmp_path):
        main(["evaluate", str(folder), train_file, "--json", "--dtype", "float32"])
        scores.append(json.loads(capsys.readouterr().out)["f1"])
    assert scores[0] > 0.9 and scores[1] == pytest.approx(scores[0], abs=0.01)
    main(["predict", str(tmp_path), train_file])
    assert any(json.loads(line)["entities"] for line in capsys.readouterr().out.splitlines())

    expected = zonek.load_onnx(tmp_path)(TEXTS)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})  # no VNNI, so unsigned weights
    assert without_scores(zonek.load_onnx(tmp_path)(TEXTS)) == without_scores(expected)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("global_pointer", {"chinesebert": True, "efficient_pointer": True}),
        ("global_pointer", {"use_soft_lexicon": False, "use_pinyin": False, "use_rope": False, "lexicon": []}),
        ("lexicon_gat", {"use_soft_lexicon": False, "use_sscnn": False, "use_bilstm": False, "word_vectors": True}),
    ],
)
def test_other_parts_pass_the_comparison(build, tmp_path, kind, settings):
    settings = dict(settings)
    chinesebert = settings.pop("chinesebert", False)
    if "word_vectors" in settings:
        settings["word_vectors"] = tmp_path / "vectors.txt"
        settings["word_vectors"].write_text("我们 1 2 3 4\n公司 4 3 2 1\n在 0 1 0 1\n", "utf-8")
    model, processor = build(kind, **settings)
    if chinesebert:
        model.config.chinesebert = True
        model = type(model)(model.config)
        model.processor = processor
    with torch.no_grad():
        for weight in model.parameters():  # the adapters start at zero, which would hide a fault in them
            weight += 0.05 * torch.randn_like(weight)
    model.save_pretrained(tmp_path / "model")
    assert export_onnx(tmp_path / "model", tmp_path / "out").error < 1e-4


def test_a_failed_comparison_leaves_things_as_they_were(trained, exported, tmp_path, monkeypatch):
    class Drifting(OnnxModel):
        def __call__(self, **inputs):
            outputs = super().__call__(**inputs)
            outputs.logits += 0.1
            return outputs

    monkeypatch.setattr(writing, "OnnxModel", Drifting)
    monkeypatch.setattr(writing, "trace", lambda model, path, **_: onnx.save(onnx.load(exported / path.name), path))
    old = shutil.copytree(exported, tmp_path / "old")
    for folder in (tmp_path / "new" / "out", old):
        with pytest.raises(InputError, match="does not match"):
            export_onnx(trained, folder, overwrite=True)
    assert list(tmp_path.iterdir()) == [old]
    assert _contents(old) == _contents(exported)

    monkeypatch.setattr(writing, "OnnxModel", OnnxModel)
    (old / "notes.txt").write_text("mine")
    monkeypatch.chdir(old)
    export_onnx(trained, ".", overwrite=True)
    assert _contents(old).keys() == _contents(exported).keys() | {"notes.txt"}


def _contents(folder: Path):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_mistakes_get_one_plain_message(trained, exported, train_file, tmp_path):
    damaged = shutil.copytree(exported, tmp_path / "damaged")
    (damaged / "model.onnx.data").write_bytes(b"")
    for arguments, message in [
        (["export", trained, exported], "--overwrite"),
        (["export", trained, trained, "--overwrite"], "not an export"),
        (["export", trained, train_file, "--overwrite"], "not an export"),
        (["export", exported, tmp_path / "again"], "can only predict"),
        (["train", "--train_file", train_file, "--teacher", exported, "--output_dir", tmp_path], "can only predict"),
        (["predict", exported, train_file, "--dtype", "bfloat16"], "is an export"),
        (["predict", damaged, train_file], "damaged"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main([str(argument) for argument in arguments])
    with pytest.raises(OSError, match="zonek export"):
        zonek.load_onnx(trained)


def test_a_missing_extra_is_named(trained, exported, train_file, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for arguments in (["export", str(trained), str(tmp_path)], ["predict", str(exported), train_file]):
        with pytest.raises(SystemExit, match="pip install onnx onnxruntime"):
            main(arguments)
