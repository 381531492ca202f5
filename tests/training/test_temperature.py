import json
import math
import random

import pytest
from datasets import Dataset

from zonek import ZonekPipeline, ZonekTrainer, ZonekTrainingArguments, load_model
from zonek.training.temperature import fit_temperature

SPAN = {"start": 0, "end": 1, "label": "X"}


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


@pytest.mark.parametrize("temperature", [1, 2.5, 6])
def test_the_fit_finds_how_much_the_log_odds_were_inflated(temperature):
    rng = random.Random(0)
    true_log_odds = [rng.uniform(0, 4) for _ in range(5000)]
    predictions = [[SPAN | {"score": sigmoid(temperature * value)}] for value in true_log_odds]
    references = [[SPAN] * (rng.random() < sigmoid(value)) for value in true_log_odds]
    assert fit_temperature(predictions, references) == pytest.approx(temperature, rel=0.1)


def test_without_errors_or_with_few_predictions_the_scores_stay():
    found = [[SPAN | {"score": 0.6}]]
    assert fit_temperature(found * 50, [[SPAN]] * 50) == fit_temperature(found, [[]]) == 1


def test_a_temperature_changes_scores_and_thresholds_but_not_entities(trained, examples):
    ner, texts = ZonekPipeline(load_model(trained), dtype="float32"), [example["text"] for example in examples[:20]]
    ner.model.config.score_temperature = 1.0
    raw = [entity for found in ner(texts) for entity in found]
    ner.model.config.score_temperature = 4.0
    soft = [entity for found in ner(texts) for entity in found]
    assert soft == [
        e | {"score": pytest.approx(sigmoid(math.log(e["score"] / (1 - e["score"])) / 4), abs=1e-4)} for e in raw
    ]
    scores = sorted({entity["score"] for entity in soft})
    threshold = (scores[0] + scores[-1]) / 2
    assert [e for found in ner(texts, threshold=threshold) for e in found] == [
        e for e in soft if e["score"] > threshold
    ]


def test_training_saves_the_temperature_of_the_epoch_that_it_keeps(trained, examples, tmp_path):
    model = load_model(trained)
    rows = Dataset.from_list(examples[:32]).map(model.processor.encode_examples, batched=True)
    dev = [example | {"entities": example["entities"] * bool(index % 5)} for index, example in enumerate(examples[:60])]
    args = ZonekTrainingArguments(tmp_path, bf16=False, num_train_epochs=2)
    trainer = ZonekTrainer(model, args, train_dataset=rows, eval_dataset=Dataset.from_list(dev))
    trainer.train()
    trainer.evaluate()
    trainer.save_model()
    saved = json.loads((tmp_path / "config.json").read_text())["score_temperature"]
    model.config.score_temperature = 1.0
    raw = ZonekPipeline(model, dtype="float32").find_spans(example["text"] for example in dev)
    assert 1 < saved == fit_temperature(raw, [example["entities"] for example in dev])
