"""Any text in, exact offsets out."""

import json
import random
import re
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from transformers import pipeline
from transformers.pipelines import AggregationStrategy
from transformers.pipelines.pt_utils import KeyDataset

from zonek import ZonekPipeline, load_model
from zonek.model import pipeline_zonek

CASES = [json.loads(line) for line in Path(__file__).with_name("texts.jsonl").read_bytes().splitlines()]
LABEL_BY_LENGTH = {2: "LOC", 3: "PER", 4: "ORG"}
# A window that cuts a long name finds one of the short ones in what is left.
NAMES = ["云杉公司", "陆青禾", "云杉", "公司", "陆青", "青禾", "青岛"]
TEXT = "陆青禾到了青岛，在云杉公司"


def tag_longest_matches(model, _args, inputs, output):
    """A forward hook that stands in for training: the entities are the longest words that the lexicon matched."""
    logits = output.logits.fill_(-9)
    if logits.dim() == 3:
        logits[..., 0] = 9
    for row, spans in enumerate(inputs["word_spans"].tolist()):
        for start, end in spans:
            if end - start > 1 and sum(s <= start and end <= e for s, e in spans) == 1:
                label = model.config.label2id[LABEL_BY_LENGTH[end - start]]
                if logits.dim() == 4:
                    logits[row, label, start + 1, end] = 9
                    continue
                logits[row, start + 1 : end + 1, 0] = -9
                for place, part in enumerate([1, *[2] * (end - start - 2), 3], start + 1):
                    logits[row, place, 4 * label + part] = 9


@pytest.fixture(scope="module")
def knowing(build, architecture, tmp_path_factory):
    """A pipeline that finds exactly `NAMES`."""
    path = tmp_path_factory.mktemp("names") / "names.txt"
    path.write_text("\n".join(NAMES), "utf-8")
    model, _ = build(architecture, lexicon=[path])
    model.config.nested = architecture == "global_pointer"  # so that dropping overlaps cannot hide a doubled entity
    model.register_forward_hook(tag_longest_matches, with_kwargs=True)
    return ZonekPipeline(model, dtype=torch.float32)


@pytest.fixture(scope="module")
def guessing(build, architecture):
    """An untrained pipeline, which finds entities everywhere."""
    return ZonekPipeline(build(architecture)[0], dtype=torch.float32)


def words(entities):
    return [entity["word"] for entity in entities]


def assert_exact(text, entities):
    done = 0
    for entity in entities:
        assert list(entity) == ["entity_group", "score", "word", "start", "end"]
        assert done <= entity["start"] < entity["end"] <= len(text)
        assert text[entity["start"] : entity["end"]] == entity["word"]
        assert entity["word"].strip() and 0 <= entity["score"] <= 1
        done = entity["end"]
    assert json.loads(json.dumps(entities, ensure_ascii=False)) == entities


def test_awkward_texts_give_exact_offsets_alone_and_together(guessing):
    for case, entities in zip(CASES, guessing([case["text"] for case in CASES]), strict=True):
        assert_exact(case["text"], entities)
        assert bool(entities) == (case["id"] not in ("empty", "whitespace-only")), case["id"]
        assert guessing(case["text"]) == [pytest.approx(entity, abs=1e-4) for entity in entities], case["id"]


def test_names_keep_their_place_after_awkward_text(knowing):
    for case, entities in zip(CASES, knowing([case["text"] + "云杉公司" for case in CASES]), strict=True):
        assert (entities[-1]["start"], entities[-1]["word"]) == (len(case["text"]), "云杉公司"), case["id"]


def test_random_unicode_gives_exact_offsets(guessing):
    rng = random.Random(0)
    blocks = [(0, 0x100), (0x300, 0x370), (0x2000, 0x2070), (0x3000, 0x3400), (0x4E00, 0xA000), (0xD800, 0xE000)]
    blocks += [(0xFE00, 0x10000), (0x1F300, 0x1FA00), (0x20000, 0x32400), (0, 0x110000)]
    texts = [
        "".join(chr(rng.randrange(*rng.choice(blocks))) for _ in range(rng.choice([1, 5, 30, 200]))) for _ in range(40)
    ]
    found = guessing(texts)
    assert sum(map(bool, found)) > 25
    for text, entities in zip(texts, found, strict=True):
        assert_exact(text, entities)


@pytest.mark.parametrize(
    "fillers", ["的", "的的的的的。！", "的" * 200 + "。\n"], ids=["no marks", "many marks", "few marks"]
)
@pytest.mark.parametrize("stride", [None, 1, 1000])
def test_nothing_is_lost_or_doubled_at_a_seam(knowing, fillers, stride):
    rng = random.Random(0)
    text = "".join(rng.choice(NAMES[:2]) + "".join(rng.choices(fillers, k=rng.randrange(3))) for _ in range(300))
    expected = [(*match.span(), LABEL_BY_LENGTH[len(match[0])]) for match in re.finditer("|".join(NAMES), text)]
    assert [(e["start"], e["end"], e["entity_group"]) for e in knowing(text, stride=stride)] == expected


def test_every_kind_of_input_keeps_its_order(knowing, monkeypatch):
    monkeypatch.setattr(pipeline_zonek, "READ_AHEAD_CHARACTERS", 100)
    counts = [3, 0, 50, 1, 7, 2, 40, 5]
    texts, expected = ["去青岛" * count for count in counts], [["青岛"] * count for count in counts]
    for inputs in (texts, tuple(texts), Dataset.from_dict({"text": texts})["text"]):
        found = knowing(inputs)
        assert isinstance(found, list) and list(map(words, found)) == expected
    assert list(map(words, knowing(text for text in texts))) == expected
    assert words(knowing(texts[0])) == expected[0]
    assert (knowing([]), knowing(""), knowing([""])) == ([], [], [[]])


def test_a_generator_is_read_only_a_little_ahead(knowing, monkeypatch):
    monkeypatch.setattr(pipeline_zonek, "READ_AHEAD_CHARACTERS", 100)
    stream = iter(["去青岛"] * 1000)
    assert words(next(knowing(stream))) == ["青岛"]
    assert len(list(stream)) > 900


def test_a_threshold_keeps_the_surer_entities(guessing):
    texts = [case["text"] for case in CASES]
    found = guessing(texts)
    scores = [entity["score"] for entities in found for entity in entities]
    threshold = (min(scores) + max(scores)) / 2
    surer = [[entity for entity in entities if entity["score"] > threshold] for entities in found]
    assert guessing(texts, threshold=threshold) == surer != found
    assert guessing(texts) == found


def test_a_lexicon_counts_for_the_call_or_the_pipeline_that_is_given_it(knowing):
    assert words(knowing("高雄和青岛", lexicon=["高雄"])) == ["高雄", "青岛"]
    assert words(ZonekPipeline(knowing.model, lexicon=["高雄"])("高雄和青岛")) == ["高雄", "青岛"]
    assert words(knowing("高雄和青岛")) == ["青岛"]


def test_aggregation_strategies(knowing):
    for strategy in ("simple", "first", "average", "MAX", AggregationStrategy.SIMPLE):
        assert words(knowing(TEXT, aggregation_strategy=strategy)) == ["陆青禾", "青岛", "云杉公司"]
    characters = [
        (e["entity"], e["index"], e["word"], e["start"]) for e in knowing("去青岛", aggregation_strategy="none")
    ]
    assert characters == [("B-LOC", 2, "青", 1), ("I-LOC", 3, "岛", 2)]


def test_stock_options_given_to_the_factory(knowing):
    options = {"aggregation_strategy": "simple", "batch_size": 2, "device": -1, "stride": 8, "ignore_labels": ["LOC"]}
    model = knowing.model
    ner = pipeline("token-classification", model, processor=model.processor, pipeline_class=ZonekPipeline, **options)
    sizes = []
    with model.register_forward_hook(lambda _model, _args, output: sizes.append(len(output.logits))):
        assert list(map(words, ner([TEXT] * 5))) == [["陆青禾", "云杉公司"]] * 5
        assert list(map(words, ner([TEXT] * 5, batch_size=4, ignore_labels=[]))) == [["陆青禾", "青岛", "云杉公司"]] * 5
    assert sizes == [2, 2, 1, 4, 1]


@pytest.mark.parametrize(
    ("inputs", "options", "error", "message"),
    [
        (None, {}, TypeError, "NoneType"),
        (TEXT.encode(), {}, TypeError, "bytes"),
        ([TEXT, {"text": TEXT}], {}, TypeError, "Input 1 is a dict"),
        (TEXT, {"treshold": 0.5}, TypeError, "treshold"),
        (TEXT, {"threshold": 50}, ValueError, "50"),
        (TEXT, {"aggregation_strategy": "best"}, ValueError, "best"),
    ],
    ids=["None", "bytes", "a record", "misspelt option", "threshold", "strategy"],
)
def test_a_wrong_call_names_what_is_wrong(knowing, inputs, options, error, message):
    with pytest.raises(error, match=message):
        knowing(inputs, **options)


def test_a_stock_key_dataset_is_taken(trained):
    ner, texts = ZonekPipeline(load_model(trained)), ["林禾到了南京。", "我们明天去海口"]
    found = ner(KeyDataset(Dataset.from_dict({"text": texts}), "text"), ignore_labels="PERSON")
    assert [[entity["word"] for entity in entities] for entities in found] == [["林禾", "南京"], ["海口"]]


def test_a_pipeline_saves_the_words_that_it_added(trained, tmp_path):
    model = load_model(trained)
    ZonekPipeline(model, lexicon=["星澜社"]).save_pretrained(tmp_path)
    assert load_model(tmp_path).processor.lexicon.words == [*model.processor.lexicon.words, "星澜社"]
