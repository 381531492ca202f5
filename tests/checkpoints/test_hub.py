import json
import re

import pytest
from huggingface_hub import ModelCard

from zonek import ZonekPipeline, load_model
from zonek.model.model_card import write_model_card

TEXTS = ["林禾到了南京。", "", "星澜社迁往沪，高雄也去了。" * 20]

PUSH = """
import json, sys
from huggingface_hub import constants
assert constants.ENDPOINT.startswith("http://127.0.0.1:")
from zonek import ZonekTrainer, ZonekTrainingArguments, load_model
from zonek.cli import main

gat, pointer, commands = json.loads(sys.argv[1])
for command in commands:
    main(["train", *command])
load_model(gat).push_to_hub("me/by-model")
load_model(gat).push_to_hub("me/public", private=False)
try:
    load_model(gat).push_to_hub("me/public")
except OSError as error:
    assert "is public" in str(error)
ZonekTrainer(load_model(pointer), ZonekTrainingArguments("out", hub_model_id="me/by-trainer")).push_to_hub()
"""

LOAD = """
import json, sys
sys.modules.update(dict.fromkeys(["zonek", "accelerate", "datasets", "evaluate", "jieba", "opencc"]))
import torch
from transformers import AutoModel, AutoModelForTokenClassification, AutoProcessor, pipeline

sources, texts, snippet = json.loads(sys.argv[1])
results = {}
for source in sources:
    ner = pipeline(model=source, trust_remote_code=True, dtype=torch.float32)
    model = AutoModel.from_pretrained(source, trust_remote_code=True)
    inputs = AutoProcessor.from_pretrained(source, trust_remote_code=True)(text=texts[:2], return_tensors="pt")
    spans = model.decode(model(**inputs).logits, inputs["attention_mask"])
    results[source] = {"class": type(model).__name__, "entities": ner(texts), "spans": spans}

model = AutoModelForTokenClassification.from_pretrained(sources[0], trust_remote_code=True)
model.save_pretrained("again")
results["again"] = pipeline("token-classification", "again", trust_remote_code=True, dtype=torch.float32)(texts)
try:
    results["stock"] = pipeline("ner", model=sources[0], trust_remote_code=True)(texts[0])
except ValueError as error:
    results["stock"] = str(error)
exec(snippet)
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def repos(hub, trained_models, train_flags, train_file, run_python, tmp_path_factory):
    out = tmp_path_factory.mktemp("pushing")
    flags = {"push_to_hub": True, "save_steps": 4, "test_file": train_file}
    commands = [
        train_flags("global_pointer", out / "at-end", **flags),
        train_flags("lexicon_gat", out / "each-save", hub_strategy="every_save", **flags),
    ]
    run_python("-c", PUSH, json.dumps([*map(str, trained_models.values()), commands]), **hub.environment)
    early = hub.repos["me/midway"] = type(hub.repos["me/each-save"])(private=True)
    early.files = hub.repos["me/each-save"].commits[0]
    return hub.repos


@pytest.fixture(scope="module")
def elsewhere(hub, repos, trained_models, run_python):
    """What a process that cannot import zonek gets from each folder and repo, and what the card's snippet prints."""
    sources = [*map(str, trained_models.values()), "me/by-model", "me/by-trainer", "me/at-end", "me/midway"]
    snippet = re.search(r"```python\n(.*?)```", repos["me/by-model"].files["README.md"].decode(), re.DOTALL)[1]
    *_, printed, results = run_python("-c", LOAD, json.dumps([sources, TEXTS, snippet]), **hub.environment).splitlines()
    return json.loads(results) | {"printed": printed}


def test_without_zonek_both_models_predict_exactly_the_same(elsewhere, trained, architecture):
    model = load_model(trained)
    inputs = model.processor(text=TEXTS[:2], return_tensors="pt")
    expected = {
        "class": type(model).__name__,
        "entities": ZonekPipeline(model, dtype="float32")(TEXTS),
        "spans": model.decode(model(**inputs).logits, inputs["attention_mask"]),
    }
    assert [entity["word"] for entity in expected["entities"][0]] == ["林禾", "南京"]
    assert elsewhere[str(trained)] == expected
    assert elsewhere["me/by-model" if architecture == "lexicon_gat" else "me/by-trainer"] == expected


def test_a_model_saved_again_without_zonek_still_loads(elsewhere):
    assert elsewhere["again"] == elsewhere["me/by-model"]["entities"]


def test_the_stock_pipeline_names_the_call_to_use(elsewhere):
    assert "pipeline(model=..., trust_remote_code=True)" in elsewhere["stock"]


def test_the_cards_snippet_runs(elsewhere, trained_models):
    entities = ZonekPipeline(load_model(trained_models["lexicon_gat"]))("我曾在高雄住过几天")
    assert elsewhere["printed"] == str(entities)


def test_training_pushes_once_unless_asked_and_every_push_loads(repos, elsewhere):
    assert len(repos["me/at-end"].commits) == 1
    assert len(repos["me/each-save"].commits) > 2
    assert elsewhere["me/at-end"]["class"] == "ChineseBertGlobalPointerForNER"
    assert elsewhere["me/midway"]["class"] == "BertLexiconGatForNER"


def test_repos_are_private_unless_told_otherwise(repos):
    assert [name for name, repo in repos.items() if not repo.private] == ["me/public"]
    assert len(repos["me/public"].commits) == 1  # a second push, which did not say that it may be public, was refused


def test_a_repo_holds_no_pickle_training_text_or_local_path(repos, examples, tmp_path_factory):
    private = [str(tmp_path_factory.getbasetemp()), *(example["text"] for example in examples)]
    for repo in repos.values():
        assert {name.rsplit(".")[-1] for name in repo.files} == {"json", "md", "py", "safetensors"}
        for name in filter(lambda name: name.endswith(".json"), repo.files):
            assert not any(text in str(json.loads(repo.files[name])) for text in private), name
        assert not any(text in repo.files["README.md"].decode() for text in private)


def test_the_card_has_the_runs_scores(repos):
    card = ModelCard(repos["me/at-end"].files["README.md"].decode())
    assert (card.data.pipeline_tag, card.data.language) == ("token-classification", "zh")
    record = json.loads(repos["me/at-end"].files["config.json"])["training_record"]
    f1 = {result.dataset_split: result.metric_value for result in card.data.eval_results if result.metric_type == "f1"}
    assert f1 == {
        "validation": round(record["scores"]["eval"]["f1"], 4),
        "test": round(record["scores"]["predict"]["f1"], 4),
    }
    assert all(
        part in card.text for part in ("pip install", "| PER |", "| learning_rate | 0.003 |", "Scientific Reports")
    )


def test_users_text_stays_text_in_the_card(trained_models, tmp_path):
    config = load_model(trained_models["global_pointer"]).config
    hostile = "<img src=x> | [a](http://b) `c`\n---\n# d"
    config.id2label = {0: hostile}
    config.training_record |= {"examples": [hostile], "base_model": "google-bert/bert-base-chinese", "dataset": "weibo"}
    write_model_card(config, tmp_path, "me/model")
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.base_model, card.data.datasets) == ("google-bert/bert-base-chinese", ["weibo"])
    assert card.data.widget == [{"text": hostile}]
    assert card.text.count("img src=x") == 2
    assert not any(markup in card.text for markup in ("<img", "[a]", "`c`", "\n# d", "> |"))
