"""Seeded property tests of how long texts are cut."""

import random
from itertools import pairwise

import pytest

from zonek.model.windows import Windowing


def random_cases(count):
    rng = random.Random(0)
    for _ in range(count):
        size = rng.randint(6, 24)
        windowing = Windowing(
            size=size,
            usual_size=rng.randint(0, size),
            overlap=rng.randrange(1, size),
            sentence_ends=rng.choice(["", "。", "。！\n"]),
            split_lines=rng.random() < 0.5,
        )
        alphabet = "字" * rng.choice([5, 40, 1000]) + "。！\n\r《》"
        yield rng, windowing, "".join(rng.choices(alphabet, k=rng.randrange(90)))


def example(text, *spans):
    return {"text": text, "entities": [{"start": start, "end": end} for start, end in spans]}


def pieces(windowing, text):
    return [text[window.start : window.end] for window in windowing.split(text)]


def test_a_span_no_longer_than_the_overlap_comes_from_exactly_one_window():
    for _, windowing, text in random_cases(200):
        windows = list(windowing.split(text))
        assert all(0 <= w.start <= w.end <= min(len(text), w.start + windowing.size) for w in windows)
        breaks = set(windowing.sentence_ends + "\r\n" * windowing.split_lines)
        for start in range(len(text)):
            for end in range(start + 1, min(len(text), start + windowing.size) + 1):
                owners = sum(w.start <= start and end <= w.end and w.owns(start, end) for w in windows)
                must_be_found = end - start <= windowing.overlap and breaks.isdisjoint(text[start:end])
                assert must_be_found <= owners <= 1, (windowing, text, start, end)


def test_training_windows_cut_no_entity_and_lose_no_text():
    for rng, windowing, text in random_cases(600):
        edges = sorted({0, len(text), *rng.sample(range(len(text)), len(text) // 3)})
        spans = [(start, end) for start, end in pairwise(edges) if end - start <= windowing.size and rng.random() < 0.6]
        spans += [(start + 1, end) for start, end in spans if end - start > 2]  # nested ones
        windows = list(windowing.split_labelled(**example(text, *spans)))
        assert all(window.end - window.start <= windowing.size for window in windows)
        assert all(one.end <= other.start for one, other in pairwise(windows))
        covered = {place for window in windows for place in range(window.start, window.end)}
        assert all(character in "\r\n" for place, character in enumerate(text) if place not in covered)
        for start, end in spans:
            assert any(w.start <= start and end <= w.end for w in windows), (windowing, text, start, end)


@pytest.mark.parametrize("unit", ["字", "一句话。", "。", "一行\n", "《"])
def test_the_work_is_linear_in_the_length(unit):
    windowing = Windowing(size=100, usual_size=30, overlap=20, split_lines=True)
    for length in (1_200, 60_000):
        found = pieces(windowing, unit * (length // len(unit)))
        assert sum(map(len, found)) <= length * 100 / 80 + 100
        assert len(found) <= length / (3 if "\n" in unit else 15)


def test_windows_break_after_sentences_but_not_inside_a_title():
    sentences = ["他说：“走吧。”", "我看《你好！明天》了。", "好！行。", "最后的一句话"]
    assert pieces(Windowing(size=12, usual_size=6, overlap=3), "".join(sentences)) == sentences


def test_windows_are_fitted_to_the_training_texts():
    examples = [example("字" * 100, (0, 10)), example("你好！明天。", (0, 5)), example("字" * 20)]
    fitted = Windowing.fit(examples, 510)
    assert (fitted.size, fitted.usual_size, fitted.split_lines) == (100, 40, True)
    assert "。" in fitted.sentence_ends and "！" not in fitted.sentence_ends
    assert not Windowing.fit([*examples, example("一\n二")], 510).split_lines
    for limit in (11, 12, 30, 510):
        fitted = Windowing.fit(examples, limit)
        assert 10 <= fitted.overlap < fitted.size <= limit


def test_a_union_serves_both_corpora():
    one = Windowing(size=100, usual_size=20, overlap=30, sentence_ends="。！", split_lines=True)
    other = Windowing(size=200, usual_size=10, overlap=20, sentence_ends="。？")
    assert one.union(other, 150) == Windowing(size=150, usual_size=20, overlap=30, sentence_ends="。")


def test_entities_that_fit_no_window_are_refused():
    with pytest.raises(ValueError, match="max_seq_length"):
        Windowing.fit([example("字" * 30, (0, 10))], 10)
    with pytest.raises(ValueError, match="max_seq_length"):
        list(Windowing(size=10, usual_size=10, overlap=4).split_labelled(**example("字" * 30, (0, 8), (6, 14))))
