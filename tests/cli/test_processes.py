"""The commands under `accelerate launch`."""

import json

import pytest

from zonek.cli import main

# A process that ends inside its group aborts only now and then, so the cause is checked.
SCRIPT = """
import torch
from zonek.cli import main

main()
assert not torch.distributed.is_initialized()
"""


@pytest.fixture
def launch(run_python, tmp_path):
    (tmp_path / "command.py").write_text(SCRIPT)
    return lambda *arguments: run_python(tmp_path / "command.py", *arguments, processes=2)


def test_two_processes_predict_in_order(launch, trained_models, train_file, examples):
    found = [json.loads(line) for line in launch("predict", trained_models["global_pointer"], train_file).splitlines()]
    assert [record["text"] for record in found] == [example["text"] for example in examples]
    ours, gold = (
        [[(span["start"], span["end"], span["label"]) for span in row["entities"]] for row in rows]
        for rows in (found, examples)
    )
    assert sum(mine == right for mine, right in zip(ours, gold, strict=True)) > 150


def test_two_processes_print_the_scores_of_one(launch, trained_models, train_file, capsys):
    command = ["evaluate", str(trained_models["global_pointer"]), train_file, "--dtype", "float32"]
    capsys.readouterr()
    main(command)
    assert launch(*command) == capsys.readouterr().out


def test_two_processes_train_one_model(launch, train_flags, tmp_path):
    printed = launch("train", *train_flags("global_pointer", tmp_path / "model"))
    assert printed.count("Dev F1") == 1
    assert json.loads((tmp_path / "model/config.json").read_text())["training_record"]["settings"]["world_size"] == 2
