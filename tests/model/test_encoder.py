"""The unpadded encoder against BertModel, and against the output of ChineseBERT's own code."""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch
from pypinyin import Style, lazy_pinyin
from pypinyin.constants import PHRASES_DICT
from safetensors.torch import load_file, save_file
from transformers import BertModel

from zonek import load_model
from zonek.model.checkpoint import CheckpointError
from zonek.model.packing import Packing
from zonek.model.pinyin import encode_pinyin

CHINESEBERT = Path(__file__).with_name("chinesebert-tiny")
EXPECTED = [json.loads(line) for line in (CHINESEBERT / "expected.jsonl").read_text("utf-8").splitlines()]
TEXTS = ["林禾到了青岛。", "许舟到了南京。", "", "云杉公司迁往海口，高雄也去了。", "沪"]


@pytest.fixture(scope="module")
def stock(encoder):
    return BertModel.from_pretrained(encoder, add_pooling_layer=False).eval()


@pytest.mark.parametrize("padded_attention", [False, True], ids=["as on a CPU", "as on a GPU"])
def test_values_and_gradients_equal_bert(build, stock, padded_attention):
    model, processor = build("lexicon_gat")
    batch = processor(TEXTS, return_tensors="pt")
    ids, mask = batch["input_ids"], batch["attention_mask"]
    packing = Packing(mask)
    if padded_attention:
        packing.runs = None
    ours, theirs = model.bert(ids, None, packing), stock(ids, mask).last_hidden_state[mask.bool()]
    torch.testing.assert_close(ours, theirs)
    direction = torch.randn_like(ours)
    gradients = []
    for bert, states in ((model.bert, ours), (stock, theirs)):
        names, parameters = zip(*bert.named_parameters(), strict=True)
        gradients.append(dict(zip(names, torch.autograd.grad(states, parameters, direction), strict=True)))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_a_new_global_pointer_starts_as_exactly_the_pretrained_function(build, stock):
    model, processor = build("global_pointer")
    bare, _ = build("global_pointer", use_pinyin=False, use_soft_lexicon=False, lexicon=[])
    batch = processor(TEXTS, return_tensors="pt")
    assert batch["pinyin_ids"].any() and batch["word_spans"].any()
    states, real = model(**batch).last_hidden_state, batch["attention_mask"].bool()
    assert torch.equal(states, bare(**batch).last_hidden_state)
    torch.testing.assert_close(states[real], stock(batch["input_ids"], real).last_hidden_state[real])


def test_chinesebert_equals_its_authors_code_also_after_saving(build, architecture, tmp_path):
    model, processor = build(architecture, encoder=CHINESEBERT)
    model.save_pretrained(tmp_path)
    batch = processor([case["text"] for case in EXPECTED], return_tensors="pt")
    for states in (model(**batch).last_hidden_state, load_model(tmp_path)(**batch).last_hidden_state):
        for row, case in enumerate(EXPECTED):
            length = len(case["input_ids"])
            assert batch["input_ids"][row, :length].tolist() == case["input_ids"]
            assert batch["pinyin_ids"][row, :length].tolist() == case["pinyin_ids"]
            torch.testing.assert_close(states[row, :length], torch.tensor(case["last_hidden_state"]))


def test_pinyin_equals_pypinyin_on_the_whole_sentence():
    rng, phrases = random.Random(0), sorted(PHRASES_DICT)
    others = [*"行长重了的地得绿女嗯呣欸〇兙𠮷𰻞a5，。 \n😀\ud800", "abc"]
    for _ in range(500):
        # Phrases cut short are where the segmenter has to back up.
        parts = [rng.choice([phrase, phrase[:-1], phrase[1:], rng.choice(others)]) for phrase in rng.sample(phrases, 6)]
        text = "".join(parts)
        readings = lazy_pinyin(text, Style.TONE3, errors=lambda run: [""] * len(run), neutral_tone_with_five=True)
        expected = [
            [int(symbol) if symbol.isdigit() else ord(symbol) - ord("a") + 6 for symbol in reading.lstrip("5")]
            for reading in ["", *readings, ""]
        ]
        assert encode_pinyin(text).tolist() == [ids + [0] * (8 - len(ids)) for ids in expected], ascii(text)


def edited_encoder(encoder, folder, edit):
    shutil.copytree(encoder, folder, dirs_exist_ok=True)
    save_file(edit(load_file(Path(encoder, "model.safetensors"))), folder / "model.safetensors", {"format": "pt"})
    return folder


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda weights: {k: v for k, v in weights.items() if "1.output.dense.bias" not in k}, "1 are missing"),
        (lambda weights: {k.replace("bert.", "roberta."): v for k, v in weights.items()}, "37 are missing"),
        (lambda weights: weights | {"bert.embeddings.task_embeddings.weight": torch.ones(3, 32)}, "1 are left over"),
    ],
    ids=["one missing", "another prefix", "left over"],
)
def test_an_encoder_whose_weights_do_not_fit_is_refused(build, encoder, tmp_path, edit, message):
    with pytest.raises(CheckpointError, match=message):
        build("global_pointer", encoder=edited_encoder(encoder, tmp_path, edit))


def test_an_encoder_saved_without_its_prefix_loads(build, encoder, stock, tmp_path):
    def strip_prefix(weights):
        return {name.removeprefix("bert."): value for name, value in weights.items() if name.startswith("bert.")}

    model, _ = build("lexicon_gat", encoder=edited_encoder(encoder, tmp_path, strip_prefix))
    torch.testing.assert_close(model.bert.state_dict(), stock.state_dict(), atol=0, rtol=0)
