"""The manual's Python runs as it is written, on a tiny encoder."""

import re
import shutil
from pathlib import Path

import pytest

from zonek.cli import main

ROOT = Path(__file__).parents[1]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module", autouse=True)
def own_code_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path_factory.mktemp("modules")))
        yield


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/prediction.md", "docs/checkpoints.md"])
def test_using_a_model(page, trained_models, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained_models["global_pointer"], tmp_path / "my-ner")
    shutil.copytree(tmp_path / "my-ner", tmp_path / "zonek-demo")
    monkeypatch.chdir(tmp_path)
    assert python_blocks(page)
    for block in python_blocks(page):
        exec(block, {})
        assert "'start': " in capsys.readouterr().out


def test_the_training_script(encoder, train_file, tmp_path, monkeypatch, capsys):
    shutil.copy(train_file, tmp_path / "train.jsonl")
    monkeypatch.chdir(tmp_path)
    (script,) = python_blocks("docs/training.md")
    exec(script.replace('"google-bert/bert-base-chinese"', repr(encoder)), {})
    assert 0 <= float(capsys.readouterr().out.splitlines()[-1]) <= 1
    assert {"config.json", "lexicon.safetensors", "model.safetensors"} <= {p.name for p in Path("my-ner").iterdir()}


def test_the_distillation_script(trained_models, train_file, tmp_path, monkeypatch, capsys):
    shutil.copy(train_file, tmp_path / "train.jsonl")
    shutil.copytree(trained_models["lexicon_gat"], tmp_path / "my-ner")
    monkeypatch.chdir(tmp_path)
    (script,) = python_blocks("docs/distillation.md")
    exec(script, {})
    assert float(capsys.readouterr().out.splitlines()[-1]) > 0.5
    assert "Distilled from my-ner." in Path("my-small-ner/README.md").read_text("utf-8")


def test_the_other_pages_code(trained_models, train_file, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(train_file, "train.txt")
    main(["export", str(trained_models["global_pointer"]), "my-ner-int8", "--int8"])
    names = {}
    for page in ("formats", "evaluation", "export"):
        for block in python_blocks(f"docs/{page}.md"):
            exec(block, names)
    assert capsys.readouterr().out.endswith("1.0 0.5 1.0\n")
    assert "南京大学" in Path("report.html").read_text("utf-8")
    assert [entity["word"] for entity in names["ner"]("许舟到了青岛。")] == ["许舟", "青岛"]


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
