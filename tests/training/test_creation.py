import pytest
import torch

from zonek import create_model, load_model
from zonek.errors import InputError
from zonek.model.lexicon import Entry
from zonek.training.dictionaries import jieba_lexicon, read_dictionary, read_word_vectors

NESTED = [
    {"text": "南京大学", "entities": [{"start": 0, "end": 2, "label": "LOC"}, {"start": 0, "end": 4, "label": "ORG"}]}
]


def test_training_on_keeps_what_was_learnt_and_adds_the_new_label(trained, tmp_path, caplog):
    entities = [{"start": 0, "end": 2, "label": "DATE"}, {"start": 3, "end": 5, "label": "PER"}]
    (tmp_path / "days.txt").write_text("后天\n", "utf-8")
    model, processor = create_model(
        [{"text": "明天见林禾", "entities": entities}], trained, lexicon=tmp_path / "days.txt"
    )
    old = load_model(trained)
    assert model.config.labels == processor.labels == ["LOC", "ORG", "PER", "DATE"]
    assert "LOC, ORG" in caplog.text
    assert processor.lexicon.words == [*old.processor.lexicon.words, "后天"]
    inputs = processor("许舟到了青岛。", return_tensors="pt")
    before, after = old(**inputs).logits, model.eval()(**inputs).logits
    assert after.numel() > before.numel()
    torch.testing.assert_close(after[tuple(map(slice, before.shape))], before)


def test_training_on_refuses_to_change_the_head(trained_models, examples):
    with pytest.raises(InputError, match="is a lexicon_gat model"):
        create_model(examples, trained_models["lexicon_gat"], architecture="global_pointer")
    with pytest.raises(InputError, match="lstm_size cannot change"):
        create_model(examples, trained_models["lexicon_gat"], lstm_size=20)


def test_nesting_is_recorded_or_reported(build, caplog):
    assert build("global_pointer", NESTED)[0].config.nested
    assert not build("global_pointer")[0].config.nested
    assert "nested" not in caplog.text
    assert not build("lexicon_gat", NESTED)[0].config.nested
    assert "nested or overlap" in caplog.text


def test_fewer_layers_are_the_encoders_first(build):
    whole, cut = (build("global_pointer", num_hidden_layers=layers)[0].bert.state_dict() for layers in (2, 1))
    assert len(cut) < len(whole)
    torch.testing.assert_close(cut, {name: whole[name] for name in cut})


def test_jiebas_list_matches_traditional_text():
    lexicon = jieba_lexicon()
    assert len(lexicon.words) > 345_000
    matches = lexicon.match("去醫院")
    assert [lexicon.words[word] for word in matches[:, 2]] == ["去", "医", "医院", "院"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.txt",
            "云计算 5\r\n\r\n李小福 2 nr\r\n台中\r\n凱特琳 nz",
            [("云计算", 5, "own"), ("李小福", 2, "nr"), ("台中", 0, "own"), ("凱特琳", 0, "nz")],
        ),
        (
            "a.txt",
            "blue heron\niphone 15\n云杉\n",
            [("blue heron", 0, "own"), ("iphone 15", 0, "own"), ("云杉", 0, "own")],
        ),
        ("a.txt", "青岛 LOC\n林禾 PER\n", [("青岛", 0, "LOC"), ("林禾", 0, "PER")]),
        ("a.txt", "iphone 15\tproduct\n云杉\t7\n", [("iphone 15", 0, "product"), ("云杉", 7, "own")]),
        ("a.csv", '\ufeff"云杉, 北京",,org\n青岛,3,\n', [("云杉, 北京", 0, "org"), ("青岛", 3, "own")]),
    ],
)
def test_dictionaries_as_users_write_them(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert read_dictionary(tmp_path / name, {"nr", "nz"}, "own") == [Entry(*entry) for entry in expected]


@pytest.mark.parametrize("header", ["", "2 3\n"])
def test_pretrained_vectors_are_used_frozen_and_saved(build, tmp_path, header):
    (tmp_path / "words.vec").write_text(header + "青岛 0.5 -1 2 \n小禾 3 4 5\n", "utf-8")
    build("lexicon_gat", word_vectors=tmp_path / "words.vec")[0].save_pretrained(tmp_path / "model")
    model = load_model(tmp_path / "model")
    inputs = model.processor("小禾去青岛", return_tensors="pt")
    characters = model.get_input_embeddings()(inputs["input_ids"])
    known, composed, other = model.word_vectors(characters, inputs["word_spans"], inputs["word_features"])[0].tolist()
    assert (known, other) == ([3, 4, 5], [0.5, -1, 2]) and any(composed)
    assert not any("pretrained" in name for name, _ in model.named_parameters())


def test_a_bad_vector_is_named_by_its_line(tmp_path):
    (tmp_path / "words.vec").write_text("青岛 0.5 -1 2\n小禾 3 4\n", "utf-8")
    with pytest.raises(InputError, match="line 2: expected 3 numbers"):
        read_word_vectors(tmp_path / "words.vec")


def test_the_papers_weights_count_the_training_split(build):
    examples = [{"text": "青岛，青岛", "entities": [{"start": 0, "end": 2, "label": "LOC"}]}]
    _, processor = build("lexicon_gat", examples, weigh_by_count=True)
    assert processor("南京青岛", return_tensors="pt")["word_weights"].tolist() == [[1, 3]]
