import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import TrainerCallback

from zonek import ZonekTrainer, ZonekTrainingArguments
from zonek.errors import InputError
from zonek.training import averaging

NAME = "bert.encoder.layer.0.output.dense.weight"


class Watcher(TrainerCallback):
    def __init__(self):
        self.started, self.stepped, self.evaluated = [], [], {}

    def on_pre_optimizer_step(self, args, state, control, model, **unused):
        self.started.append(model.state_dict()[NAME].clone())

    def on_optimizer_step(self, args, state, control, model, **unused):
        self.stepped.append(model.state_dict()[NAME].clone())

    def on_evaluate(self, args, state, control, model, **unused):
        self.evaluated[state.global_step] = model.state_dict()[NAME].clone()


@pytest.fixture
def make_trainer(build, examples, tmp_path_factory):
    """Of six steps, in two epochs."""

    def make_trainer(weight_averaging, **options):
        model, processor = build("global_pointer")
        rows = Dataset.from_list(examples[:48]).map(processor.encode_examples, batched=True)
        usual = {"bf16": False, "num_train_epochs": 2, "learning_rate": 3e-3, "load_best_model_at_end": False}
        usual |= {"save_total_limit": None, "weight_averaging": weight_averaging}
        args = ZonekTrainingArguments(tmp_path_factory.mktemp("averaging"), **usual | options)
        return ZonekTrainer(model, args, train_dataset=rows, eval_dataset=rows)

    return make_trainer


def watch(trainer, checkpoint=None):
    trainer.add_callback(watcher := Watcher())
    trainer.train(checkpoint)
    trainer.pop_callback(watcher)
    watcher.last = trainer.model.state_dict()[NAME].clone()
    return watcher


def average(steps):
    """Over half the steps: the mean in which step t weighs t - 1."""
    weights = torch.arange(len(steps)).float()
    return torch.tensordot(weights / weights.sum(), torch.stack(steps), 1)


@pytest.mark.parametrize(
    ("options", "evaluated"), [({}, [3, 6]), ({"save_steps": 2}, [2, 4, 6]), ({"eval_strategy": "no"}, [])]
)
def test_the_average_is_evaluated_and_saved_and_the_steps_stay_as_they_were(make_trainer, options, evaluated):
    trainer = make_trainer(0.5, **options)
    averaged, plain = watch(trainer), watch(make_trainer(None, **options))
    torch.testing.assert_close(averaged.stepped, plain.stepped, atol=0, rtol=0)
    assert plain.last.equal(plain.stepped[-1]) and not torch.allclose(averaged.last, plain.last, atol=1e-4)
    saved = load_file(f"{trainer.args.output_dir}/checkpoint-6/model.safetensors")[NAME]
    torch.testing.assert_close([averaged.last, saved], [average(plain.stepped)] * 2)
    torch.testing.assert_close(averaged.evaluated, {step: average(plain.stepped[:step]) for step in evaluated})


def test_an_evaluation_between_updates_takes_in_all_the_steps_since(make_trainer, monkeypatch):
    monkeypatch.setattr(averaging, "UPDATES", 1)
    run = watch(make_trainer(0.9, save_steps=5))
    at_5 = torch.lerp(run.stepped[2], run.stepped[4], 2 / (0.9 * 5))  # the first epoch ends at step 3
    torch.testing.assert_close(run.evaluated[5], at_5)


@pytest.mark.parametrize(("share", "step"), [(0.5, 4), (0.5, 6), (None, 4)])
def test_a_resumed_run_ends_as_an_unbroken_one_with_its_setting(make_trainer, share, step):
    first = make_trainer(0.5, save_steps=2)
    first.train()
    resumed = watch(make_trainer(share, save_steps=2), f"{first.args.output_dir}/checkpoint-{step}")
    assert resumed.last.equal(watch(make_trainer(share, save_steps=2)).last)


def test_a_second_run_starts_from_the_weights_that_the_model_holds(make_trainer):
    trainer = make_trainer(0.5)
    first = watch(trainer)
    assert watch(trainer).started[0].equal(first.last)


def test_a_share_above_all_steps_is_refused(tmp_path):
    with pytest.raises(InputError, match="--weight_averaging is from 0 to below 1"):
        ZonekTrainingArguments(tmp_path, weight_averaging=25)
