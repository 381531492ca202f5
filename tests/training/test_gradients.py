import runpy
from pathlib import Path

import pytest
import torch
from datasets import Dataset

from zonek import ZonekTrainer, ZonekTrainingArguments
from zonek.model import soft_lexicon

SCRIPT = Path(__file__).with_name("one_step.py")
one_step = runpy.run_path(str(SCRIPT))["one_step"]


@pytest.fixture(autouse=True)
def hide_no_word_features(monkeypatch):
    monkeypatch.setattr(soft_lexicon, "HIDDEN_FEATURE_RATE", -1)


def test_two_processes_with_fgm_and_accumulation_equal_one(trained_models, train_file, tmp_path, run_python):
    run_python(SCRIPT, train_file, tmp_path, *trained_models.values(), processes=2)
    for index, folder in enumerate(trained_models.values()):
        alone = one_step(folder, train_file, tmp_path, per_device_train_batch_size=8)
        assert 0.3 < alone["scores"]["eval_f1"] < 1
        assert max(gradient.abs().max() for gradient in alone["gradients"].values()) > 0.05
        for rank in (0, 1):
            together = torch.load(tmp_path / f"{rank}.pt")[index]
            assert (together["processes"], alone["processes"]) == (2, 1)
            assert (together["scores"], together["spans"]) == (alone["scores"], alone["spans"])
            torch.testing.assert_close(together["gradients"], alone["gradients"], atol=2e-4, rtol=1e-3)


def test_activation_checkpointing_changes_no_gradient(trained, train_file, tmp_path):
    plain, saving = (one_step(trained, train_file, tmp_path, activation_checkpointing=on) for on in (False, True))
    torch.testing.assert_close(saving["gradients"], plain["gradients"])


@pytest.mark.parametrize("frozen", [False, True])
def test_fgm_adds_the_gradient_at_the_moved_embedding(build, examples, tmp_path, frozen):
    rates = ("hidden_dropout_prob", "attention_probs_dropout_prob", "word_dropout", "character_dropout")
    model, processor = build("global_pointer", **dict.fromkeys(rates, 0.0))
    rows = Dataset.from_list(examples[:3]).map(processor.encode_examples, batched=True)
    weight = model.pointer.query_key.weight
    expected = torch.zeros_like(weight)
    for row in rows:  # equations 4 to 6, one sentence at a time
        inputs = processor.pad([row])
        move = torch.zeros(1, len(row["input_ids"]), model.config.hidden_size, requires_grad=True)
        with model.bert.embeddings.fused.register_forward_hook(lambda _, __, fused, move=move: fused + move):
            direction, clean = torch.autograd.grad(model(**inputs).loss, [move, weight])
            move.data = 0.7 * direction / direction.norm()
            (adversarial,) = torch.autograd.grad(model(**inputs).loss, weight)
        assert (adversarial - clean).abs().max() > 1e-3
        expected += (clean + adversarial) / len(rows)

    args = ZonekTrainingArguments(tmp_path, fgm_epsilon=0.7, bf16=False, freeze_encoder=frozen)
    trainer = ZonekTrainer(model, args)
    trainer.current_gradient_accumulation_steps = 1
    trainer.training_step(model, trainer.data_collator(list(rows)))
    torch.testing.assert_close(weight.grad, expected, atol=1e-5, rtol=1e-4)
