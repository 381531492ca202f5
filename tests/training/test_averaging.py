import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import TrainerCallback, set_seed

from zonek import ZonekTrainer, ZonekTrainingArguments

NAME = "bert.encoder.layer.0.output.dense.weight"


class Watcher(TrainerCallback):
    def __init__(self):
        self.stepped, self.evaluated = [], {}

    def on_optimizer_step(self, args, state, control, model, **unused):
        self.stepped.append(model.state_dict()[NAME].clone())

    def on_evaluate(self, args, state, control, model, **unused):
        self.evaluated[state.global_step] = model.state_dict()[NAME].clone()


@pytest.fixture
def train(build, examples, tmp_path):
    def train(weight_averaging, **options):
        model, processor = build("global_pointer")
        rows = Dataset.from_list(examples[:48]).map(processor.encode_examples, batched=True)
        usual = {"bf16": False, "num_train_epochs": 2, "learning_rate": 3e-3, "load_best_model_at_end": False}
        args = ZonekTrainingArguments(
            tmp_path / str(weight_averaging), weight_averaging=weight_averaging, **usual | options
        )
        watcher = Watcher()
        trainer = ZonekTrainer(model, args, train_dataset=rows, eval_dataset=rows, callbacks=[watcher])
        set_seed(0)
        trainer.train()
        trainer.save_model()
        return watcher, load_file(f"{args.output_dir}/model.safetensors")[NAME]

    return train


def average(steps):
    """Over half the steps: the mean in which step t weighs t - 1."""
    weights = torch.arange(len(steps)).float()
    return torch.tensordot(weights / weights.sum(), torch.stack(steps), 1)


@pytest.mark.parametrize(
    ("options", "evaluated"), [({}, [3, 6]), ({"save_steps": 2}, [2, 4, 6]), ({"eval_strategy": "no"}, [])]
)
def test_the_average_is_evaluated_and_saved_and_the_steps_stay_as_they_were(train, options, evaluated):
    (plain, last), (averaged, saved) = train(0.0, **options), train(0.5, **options)
    torch.testing.assert_close(averaged.stepped, plain.stepped, atol=0, rtol=0)
    assert last.equal(plain.stepped[-1]) and not torch.allclose(saved, last, atol=1e-4)
    torch.testing.assert_close(saved, average(plain.stepped))
    torch.testing.assert_close(averaged.evaluated, {step: average(plain.stepped[:step]) for step in evaluated})
