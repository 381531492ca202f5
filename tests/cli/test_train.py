import json
import runpy
import sys
from pathlib import Path

import pytest

from zonek import read_examples
from zonek.cli import main, train
from zonek.evaluation import score_spans

ROOT = Path(__file__).parents[2]


def test_the_data_given_decide_what_is_done(train_flags, examples, write_examples, tmp_path, caplog):
    test = [*examples[:9], {"text": "明天", "entities": [{"start": 0, "end": 2, "label": "DATE"}]}]
    flags = {"test_file": write_examples(tmp_path / "test.jsonl", test), "num_train_epochs": 8, "save_steps": 100}
    main(["train", *train_flags("global_pointer", tmp_path / "out", **flags)])
    results = json.loads((tmp_path / "out/all_results.json").read_text())
    predicted = [example["entities"] for example in read_examples(tmp_path / "out/predictions.jsonl")]
    assert results["predict_f1"] == score_spans(predicted, [example["entities"] for example in test])["f1"] > 0.5
    assert results["eval_f1"] > 0.5 and results["predict_DATE_recall"] == 0
    assert "held out" in caplog.text and "DATE (1)" in caplog.text


def test_a_model_is_scored_without_training(trained, train_file, tmp_path):
    main(["train", "--model_name_or_path", str(trained), "--test_file", train_file, "--output_dir", str(tmp_path)])
    assert json.loads((tmp_path / "all_results.json").read_text())["predict_f1"] > 0.95
    assert not (tmp_path / "model.safetensors").exists()


def test_run_ner_knows_the_named_corpora(train_flags, tmp_path, monkeypatch):
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}.char.bmes").write_text("林 B-PER\n禾 E-PER\n去 O\n沪 S-GPE\n\n", "utf-8")
    flags = train_flags(
        "global_pointer", tmp_path / "out", train_file=None, dataset_name="ontonotes4", data_dir=tmp_path
    )
    monkeypatch.setattr(sys, "argv", ["run_ner.py", *flags, "--do_train", "--do_eval", "--do_predict"])
    runpy.run_path(str(ROOT / "run_ner.py"), run_name="__main__")
    assert {"eval_f1", "predict_GPE_f1"} <= json.loads((tmp_path / "out/all_results.json").read_text()).keys()
    assert "datasets:\n- ontonotes4" in (tmp_path / "out/README.md").read_text("utf-8")


def test_a_tilde_in_a_recipe_is_the_home_folder_as_in_a_shell(tmp_path):
    (tmp_path / "recipe.yaml").write_text("output_dir: ~/ner\nlexicon: [~/a, b~]\n")
    run = train.parse([str(tmp_path / "recipe.yaml")], {})
    assert (run.training.output_dir, run.model.lexicon) == (f"{Path.home()}/ner", [f"{Path.home()}/a", "b~"])


def test_flags_override_the_recipe(tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        "learning_rate: 5e-5\nseed: 3\nuse_gat: false\nlexicon: [a, b]\nsave_strategy: no\nskip_bad_records: true\n"
    )
    run = train.parse([str(recipe), "--seed", "4", "--lexicon", "c", "--lexicon", "d"], {})
    assert (run.training.learning_rate, run.training.seed, run.training.save_strategy) == (5e-5, 4, "no")
    assert (run.settings, run.model.lexicon, run.reading.skip_bad_records) == ({"use_gat": False}, ["c", "d"], True)


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_recipes_are_valid(recipe, build):
    from datasets_scripts import CORPORA

    run = train.parse([str(recipe)], {})
    assert run.data.dataset_name in CORPORA
    model, _ = build(run.model.architecture, lexicon=[], **run.settings)
    assert all(getattr(model.config, name) == value for name, value in run.settings.items())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"learning_rat": 1}, "The nearest is 'learning_rate'"),
        ({"seed": "x"}, "--seed: invalid int value"),
        ({"use_gat": False}, "no setting use_gat"),
        ({"word_dropout": 1.5}, "word_dropout is from 0"),
        ({"model_name_or_path": "nobody/nothing"}, "nobody/nothing is neither a folder"),
        ({"lexicon": "missing.txt"}, "missing.txt"),
        ({"max_seq_length": 5}, "max_seq_length"),
        ({"do_predict": True}, "--test_file"),
        ({"train_file": None}, "--train_file"),
        ({"data_dir": "somewhere"}, "run_ner.py"),
        ({"card_examples": -1}, "0 or more"),
        ({"do_train": False}, "not a trained zonek model"),
        ({"optim": "adamw_bnb_8bit"}, "bitsandbytes"),
        ({"num_train_epochs": 0}, "must be above 0"),
        ({"eval_strategy": "steps", "save_strategy": "epoch", "load_best_model_at_end": True}, "to match"),
    ],
)
def test_a_bad_flag_gets_one_message(train_flags, tmp_path, refusal, flags, message):
    assert message in refusal("train", *train_flags("global_pointer", tmp_path, **flags))


def test_a_bad_recipe_key_gets_one_message(tmp_path, refusal):
    (tmp_path / "recipe.yaml").write_text("fgm_epsilom: 1\n")
    assert "recipe.yaml: the key 'fgm_epsilom' is unknown" in refusal("train", tmp_path / "recipe.yaml")


def test_a_bad_file_is_reported_before_the_model_is_looked_for(train_flags, tmp_path, refusal):
    (tmp_path / "bad.jsonl").write_text('{"text": "林禾", "entities": [{"start": 0, "end": 9, "label": "PER"}]}\n')
    flags = train_flags("global_pointer", tmp_path, test_file=tmp_path / "bad.jsonl", model_name_or_path="no/model")
    assert "bad.jsonl, record 1" in refusal("train", *flags)


def test_the_demo_trains_once_and_tags_new_sentences(encoder, tmp_path, capsys):
    command = ["demo", "--output_dir", str(tmp_path), "--model_name_or_path", encoder, "--no_use_jieba"]
    main([*command, "--max_steps", "2"])
    weights = (tmp_path / "model.safetensors").read_bytes()
    first = capsys.readouterr().out
    main(command[:3])
    again = capsys.readouterr().out
    assert "Dev F1" in first and "already holds a model" in again
    assert first.splitlines()[-5:] == again.splitlines()[-5:]
    assert (tmp_path / "model.safetensors").read_bytes() == weights
