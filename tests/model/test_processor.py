"""Texts to model inputs, directly and through `datasets.map`."""

import io

import pytest
import torch
from datasets import Dataset

from zonek import ZonekCollator, ZonekProcessor


@pytest.fixture(scope="module")
def processor(build):
    return build("global_pointer")[1]


def matched(processor, text):
    return [text[start:end] for start, end, _ in processor.lexicon.match(text)]


def test_each_character_is_one_token(processor):
    text = "青Aｂ“—醫 \n\u3000😀\u200b\0[SEP]"
    tokens = processor.tokenizer.convert_ids_to_tokens(processor(text, return_tensors="pt")["input_ids"][0])
    assert tokens[:10] == ["[CLS]", "青", "a", "b", '"', "-", "医", *["[unused1]"] * 3]
    assert tokens[10:13] == ["[UNK]"] * 3
    assert tokens.index("[SEP]") == len(text) + 1 == len(tokens) - 1


def test_a_batch_is_padded(processor):
    entities = [[{"start": 1, "end": 3, "label": "LOC"}, {"start": 0, "end": 1, "label": "UNHEARD"}], []]
    batch = processor(["去青岛", ""], entities, return_tensors="pt")
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]
    assert batch["word_spans"].tolist() == [[[0, 1], [1, 3]], [[0, 0], [0, 0]]]
    torch.testing.assert_close(batch["word_weights"], torch.tensor([[500.0, 50.0], [0, 0]]).log1p())
    assert batch["labels"].tolist() == [[[1, 3, processor.labels.index("LOC")]], [[-100] * 3]]


def test_a_text_too_long_is_refused_and_not_cut_off(processor):
    assert processor("去" * 126, return_tensors="pt")["input_ids"].shape == (1, 128)
    with pytest.raises(ValueError, match="127 characters"):
        processor("去" * 127)


@pytest.mark.parametrize(("start", "end"), [(1, 1), (2, 1), (-1, 2), (1, 4), (3, 5)])
def test_a_span_that_is_not_in_its_text_is_refused(processor, start, end):
    batch = {"text": ["去青岛"], "entities": [[{"start": start, "end": end, "label": "LOC"}]]}
    with pytest.raises(ValueError, match="去青岛"):
        processor(**batch)
    with pytest.raises(ValueError, match="去青岛"):
        processor.encode_examples(batch)


def test_an_example_given_for_a_batch_is_refused_with_the_call_to_use(processor):
    example = {"text": "沪", "entities": [{"start": 0, "end": 1, "label": "LOC"}]}
    with pytest.raises(TypeError, match="for each text"):
        processor(**example)
    with pytest.raises(TypeError, match="batched=True"):
        processor.encode_examples(example)
    with pytest.raises(ValueError, match="1 texts and 2 lists"):
        processor(["沪"], [[], []])


@pytest.mark.parametrize("num_proc", [None, 2])
def test_mapped_rows_collate_to_what_a_direct_call_gives(processor, examples, num_proc):
    # Arrow takes its types from the first batch, and this one has no entity and no match.
    rows = [{"text": "", "entities": []}, {"text": "雨", "entities": []}, *examples[:6]]
    mapped = Dataset.from_list(rows).map(processor.encode_examples, batched=True, batch_size=2, num_proc=num_proc)
    direct = processor([row["text"] for row in rows], [row["entities"] for row in rows], return_tensors="pt")
    torch.testing.assert_close(ZonekCollator(processor)(list(mapped)), dict(direct))


def test_a_long_example_maps_to_windows_that_keep_every_entity(processor, examples):
    text, entities = "", []
    for example in examples[:40]:
        entities += [e | {"start": e["start"] + len(text), "end": e["end"] + len(text)} for e in example["entities"]]
        text += example["text"]
    dataset = Dataset.from_list([{"id": 7, "text": text, "entities": entities[::-1]}])
    mapped = dataset.map(processor.encode_examples, batched=True)
    assert len(mapped) > 1 and mapped["id"][:] == [7] + [None] * (len(mapped) - 1)
    found, offset = [], 0
    for row in mapped:
        for start, end, label in torch.tensor(row["labels"]).view(-1, 3).tolist():
            found.append({"start": start + offset, "end": end + offset, "label": processor.labels[label]})
        offset += len(row["input_ids"]) - 2
    assert (found, offset) == (entities, len(text))


@pytest.mark.parametrize("words", [["高雄"], {"高雄": "ns"}, {"高雄": None}, io.StringIO("高雄 \r\n\n")], ids=type)
def test_added_words_match_in_the_copy_alone(processor, words):
    assert matched(processor.with_words(words), "去高雄") == ["去", "高雄"]
    assert matched(processor, "去高雄") == ["去"]


def test_added_words_take_only_tags_that_were_trained(processor):
    features = processor.with_words({"高雄": "ns"})(["高雄", "青岛"], return_tensors="pt")["word_features"]
    assert features[0, 0, 0] == features[1, 0, 0] > 0
    with pytest.raises(ValueError, match=r"'city'.*ns"):
        processor.with_words({"高雄": "city"})
    with pytest.raises(TypeError, match=r"names\.txt"):
        processor.with_words("names.txt")


def test_a_saved_processor_encodes_the_same(processor, tmp_path):
    processor.save_pretrained(tmp_path)
    loaded, text = ZonekProcessor.from_pretrained(tmp_path), "我們去醫院 ABC公司"
    torch.testing.assert_close(dict(loaded(text, return_tensors="pt")), dict(processor(text, return_tensors="pt")))
    assert (loaded.labels, loaded.windowing) == (processor.labels, processor.windowing)
