import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from zonek import ZonekTrainer
from zonek.cli import main


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def command(train_flags):
    def command(folder, **flags):
        usual = {"max_train_samples": 48, "num_train_epochs": 2, "save_steps": 2, "fgm_epsilon": 0.5}
        return ["train", *train_flags("lexicon_gat", folder, **usual | flags)]

    return command


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    main(command(folder))
    return folder


@pytest.fixture
def kill(command, tmp_path, monkeypatch):
    def kill(owner=ZonekTrainer, method="training_step", call=6, when=lambda *args: True, **flags):
        original, calls = getattr(owner, method), []

        def dying(*args, **options):
            calls.extend([1] * when(*args))
            if len(calls) == call:
                raise Killed
            return original(*args, **options)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(owner, method, dying)
            main(command(tmp_path, **flags))

    return kill


def assert_same_result(folder, expected):
    torch.testing.assert_close(*(load_file(f / "model.safetensors") for f in (folder, expected)), atol=0, rtol=0)
    found, wanted = (json.loads((f / "all_results.json").read_text())["eval_f1"] for f in (folder, expected))
    assert found == wanted


@pytest.mark.parametrize(
    ("method", "call", "resumes_from"),
    [("training_step", 1, None), ("training_step", 6, 4), ("_save_rng_state", 2, 2), ("_load_best_model", 1, 6)],
)
def test_a_killed_run_reaches_the_same_result(kill, command, unbroken, tmp_path, caplog, method, call, resumes_from):
    kill(method=method, call=call)
    main(command(tmp_path))
    assert (f"checkpoint-{resumes_from}." in caplog.text) == bool(resumes_from)
    assert_same_result(tmp_path, unbroken)


def test_a_kill_during_the_last_save_loses_nothing(kill, command, unbroken, tmp_path):
    kill(Path, "replace", 5, when=lambda source, target: target.parent == tmp_path)
    main(command(tmp_path))
    assert_same_result(tmp_path, unbroken)


@pytest.mark.parametrize("name", ["model.safetensors", "optimizer.pt", "trainer_state.json"])
def test_a_cut_off_checkpoint_is_passed_over(kill, command, unbroken, tmp_path, caplog, name):
    kill()
    broken = shutil.copytree(tmp_path / "checkpoint-4", tmp_path / "checkpoint-6") / name
    broken.write_bytes(broken.read_bytes()[:-20])
    main(command(tmp_path))
    assert "checkpoint-4." in caplog.text
    assert_same_result(tmp_path, unbroken)


def test_another_runs_checkpoints_are_not_continued(kill, command, tmp_path, refusal, write_examples):
    kill()
    assert "other seed" in refusal(*command(tmp_path, seed=1))
    assert "other data" in refusal(*command(tmp_path, max_train_samples=47))
    other = [{"text": text, "entities": [{"start": 0, "end": 1, "label": "DAY"}]} for text in ("今天", "明天")]
    data = write_examples(tmp_path / "other.jsonl", other)
    elsewhere = command(tmp_path / "new", resume_from_checkpoint=tmp_path / "checkpoint-4", train_file=data)
    assert "or set of labels" in refusal(*elsewhere)
    in_place = command(tmp_path, model_name_or_path=tmp_path / "checkpoint-4", overwrite_output_dir=True)
    assert "would delete the model that it starts from" in refusal(*in_place)


def test_a_finished_model_is_replaced_only_when_asked(command, unbroken, tmp_path, refusal):
    folder = shutil.copytree(unbroken, tmp_path / "model")
    assert "--overwrite_output_dir" in refusal(*command(folder, seed=1))
    assert_same_result(folder, unbroken)
    main(command(folder, seed=1, overwrite_output_dir=True))
    assert (folder / "model.safetensors").read_bytes() != (unbroken / "model.safetensors").read_bytes()


@pytest.mark.parametrize("name", ["README.md", "layers.py", "checkpoint-500/model.safetensors"])
def test_a_users_files_are_not_replaced(command, tmp_path, refusal, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert name.split("/")[0] in refusal(*command(tmp_path))
    assert (tmp_path / name).read_text() == "mine"


def test_a_run_that_overwrites_is_resumed_too(kill, command, unbroken, tmp_path, caplog):
    main(command(tmp_path, seed=1))
    old = (tmp_path / "model.safetensors").read_bytes()
    kill(overwrite_output_dir=True)
    assert (tmp_path / "model.safetensors").read_bytes() == old
    main(command(tmp_path, overwrite_output_dir=True))
    assert "checkpoint-4." in caplog.text
    assert_same_result(tmp_path, unbroken)
