import json

import pytest
import torch
from datasets import Dataset
from safetensors.torch import load_file
from transformers import TrainingArguments

from zonek import ZonekPipeline, ZonekTrainer, ZonekTrainingArguments, load_model
from zonek.errors import InputError
from zonek.evaluation import score_spans


@pytest.fixture
def make_trainer(build, examples, tmp_path):
    def make_trainer(architecture="lexicon_gat", examples=examples[:40], args=None, **options):
        model, processor = build(architecture, examples, max_seq_length=32)
        rows = Dataset.from_list(examples).map(processor.encode_examples, batched=True)
        args = args or ZonekTrainingArguments(tmp_path, **{"bf16": False, "num_train_epochs": 1} | options)
        return ZonekTrainer(model, args, train_dataset=rows)

    return make_trainer


def joined(examples):
    text, entities = "", []
    for example in examples:
        entities += [e | {"start": e["start"] + len(text), "end": e["end"] + len(text)} for e in example["entities"]]
        text += example["text"]
    return {"text": text, "entities": entities}


def test_both_models_learn(trained):
    results = json.loads((trained / "all_results.json").read_text())
    assert results["eval_f1"] > 0.95
    assert results["eval_PER_recall"] > 0.9


def test_encoder_head_and_crf_have_their_own_rates(make_trainer):
    trainer = make_trainer(learning_rate=1e-5, head_learning_rate=2e-3, crf_learning_rate=0.05)
    groups = trainer.create_optimizer().param_groups
    found = {id(weight): (group["lr"], group["weight_decay"]) for group in groups for weight in group["params"]}
    by_name = {name: found[id(weight)] for name, weight in trainer.model.named_parameters()}
    assert by_name["bert.encoder.layer.0.output.dense.weight"] == (1e-5, 0.01)
    assert by_name["bert.embeddings.LayerNorm.weight"] == (1e-5, 0)
    assert by_name["gat.first.linear.weight"] == (2e-3, 0.01)
    assert by_name["crf.transitions"] == (0.05, 0)


def test_the_first_papers_schedule(make_trainer):
    paper = {"freeze_encoder": True, "adamax": True, "learning_rate": 0.005, "epoch_lr_decay": 0.95}
    trainer = make_trainer(num_train_epochs=2, logging_steps=1, save_strategy="no", **paper)
    before = {name: value.clone() for name, value in trainer.model.state_dict().items()}
    trainer.train()
    changed = {
        name.split(".")[0] for name, value in trainer.model.state_dict().items() if not value.equal(before[name])
    }
    assert "bert" not in changed and {"bilstm", "crf", "gat", "sscnn", "word_vectors"} <= changed
    assert isinstance(trainer.optimizer.optimizer, torch.optim.Adamax)
    rates = [entry["learning_rate"] for entry in trainer.state.log_history if "learning_rate" in entry]
    assert rates == pytest.approx([0.005] * (len(rates) // 2) + [0.005 * 0.95] * (len(rates) // 2))


def test_the_papers_rate_never_reaches_a_trainable_encoder(tmp_path):
    with pytest.raises(InputError, match="--freeze_encoder"):
        ZonekTrainingArguments(tmp_path, adamax=True, learning_rate=0.005)


def test_dev_is_held_out_by_whole_distinct_text(make_trainer, examples):
    documents = [joined(examples[start : start + 10]) for start in range(0, 100, 10)] * 2
    trainer = make_trainer(examples=documents, validation_fraction=0.3)
    train, dev = ({*rows["text"]} - {None} for rows in (trainer.train_dataset, trainer.eval_dataset))
    assert (len(train), len(dev), len(train | dev)) == (7, 3, 10)
    characters = sum(len(ids) - 2 for ids in trainer.train_dataset["input_ids"])
    assert characters == 2 * sum(map(len, train))


def test_the_reported_score_is_the_pipelines_on_whole_texts(trained, examples, tmp_path):
    model = load_model(trained)
    documents = [joined(examples[start : start + 30]) for start in (0, 30, 60)]
    documents[0]["entities"].append({"start": 0, "end": 1, "label": "UNSEEN"})
    found = ZonekPipeline(model, dtype="float32").find_spans([document["text"] for document in documents])
    expected = score_spans(found, [document["entities"] for document in documents])
    assert 0.5 < expected["f1"] < 1
    trainer = ZonekTrainer(model, ZonekTrainingArguments(tmp_path, bf16=False))
    plain = Dataset.from_list(documents)
    for rows in (plain, plain.map(model.processor.encode_examples, batched=True)):
        assert trainer.evaluate(rows)["eval_f1"] == expected["f1"]


def test_the_best_checkpoint_comes_back_whole(make_trainer, tmp_path):
    trainer = make_trainer(num_train_epochs=3, learning_rate=1e-2, save_total_limit=None)
    scores = iter([0.2, 0.9, 0.4])
    trainer.compute_metrics = lambda prediction: {"f1": next(scores)}
    trainer.train()
    _, best, last = (load_file(path / "model.safetensors") for path in sorted(tmp_path.glob("checkpoint-*")))
    torch.testing.assert_close(trainer.model.state_dict(), best, atol=0, rtol=0)
    assert not best["bert.embeddings.LayerNorm.weight"].equal(last["bert.embeddings.LayerNorm.weight"])
    assert not list(tmp_path.rglob("*.bin"))


def test_stock_arguments_work(make_trainer, tmp_path):
    args = TrainingArguments(tmp_path, max_steps=2, train_sampling_strategy="group_by_length")
    assert make_trainer(args=args).train().global_step == 2


def test_bf16_trains_with_fgm(make_trainer, architecture):
    trainer = make_trainer(architecture, bf16=True, fgm_epsilon=1.0, learning_rate=3e-3, num_train_epochs=3)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert trainer.accelerator.mixed_precision == "bf16" and losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("native", [False, True])
def test_bf16_is_the_default_only_where_it_is_native(monkeypatch, tmp_path, native):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": native})
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    assert ZonekTrainingArguments(tmp_path).bf16 is native


def test_a_non_finite_loss_stops_training(make_trainer):
    trainer = make_trainer()
    trainer.model.classifier.bias.data[0] = float("nan")
    with pytest.raises(InputError, match="nan at step 1"):
        trainer.train()


def test_the_later_checkpoint_wins_a_tie(make_trainer):
    trainer = make_trainer(num_train_epochs=2, train_sampling_strategy="group_by_length")
    trainer.eval_dataset = Dataset.from_list([{"text": "今天下雨。", "entities": []}])
    steps = trainer.train().global_step
    assert trainer.state.best_global_step == steps


def test_a_script_does_not_train_over_a_finished_model(make_trainer):
    make_trainer().save_model()
    with pytest.raises(InputError, match="overwrite_output_dir=True"):
        make_trainer().train()


def test_rows_without_text_are_refused_and_not_scored_as_none(build, examples, tmp_path):
    trainer = ZonekTrainer(build("global_pointer")[0], ZonekTrainingArguments(tmp_path))
    for rows in (Dataset.from_list(examples).rename_column("text", "sentence"), [{"sentence": "沪"}]):
        with pytest.raises(InputError, match="no `text`"):
            trainer.predict(rows)
