"""Matching against a search of every substring, and what the table says of each word."""

import copy
import math
import pickle
import random

import pytest

from zonek.model.lexicon import Entry, Lexicon
from zonek.training.dictionaries import character_folds


def new_lexicon(*entries):
    return Lexicon.empty(character_folds()).with_entries(Entry(*entry) for entry in entries)


def described(lexicon, text, by_count=False):
    """Per match: its tag, frequency band, vector row and weight."""
    features, weights = lexicon.describe(lexicon.match(text)[:, 2], by_count=by_count)
    return [
        (lexicon.tags[tag], band, row, pytest.approx(weight))
        for (tag, band, row), weight in zip(features.tolist(), weights.tolist(), strict=True)
    ]


def test_every_occurrence_is_found():
    rng = random.Random(0)
    for _ in range(100):
        words = {"".join(rng.choices("海南𠮷", k=rng.randint(1, 6))) for _ in range(rng.randrange(15))}
        lexicon = Lexicon.empty({}).with_entries(map(Entry, sorted(words)))
        text = "".join(rng.choices("海南𠮷", k=rng.randrange(30)))
        expected = [
            (s, e, text[s:e]) for s in range(len(text)) for e in range(s + 1, len(text) + 1) if text[s:e] in words
        ]
        assert [(start, end, lexicon.words[word]) for start, end, word in lexicon.match(text).tolist()] == expected


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("iPhone", "IPHONE"),
        ("t3", "Ｔ３"),
        ("ＱＸ商事", "qx商事"),
        ("医院", "醫院"),
        ("臺灣", "台湾"),
        ("a b", "A\u3000B"),
    ],
)
def test_matching_ignores_case_width_and_script(word, written):
    # Lower-casing or normalising the whole text would lengthen the first three characters.
    assert new_lexicon([word]).match(f"İ㈱…{written}。").tolist() == [[3, 3 + len(written), 0]]


def test_a_word_weighs_by_its_frequency_or_its_count():
    lexicon = new_lexicon(("海南", 100, "ns", 7), ("海口",), ("的", 10**12))
    assert described(lexicon, "海南海口的") == [
        ("ns", 6, 7, math.log(101)),
        ("", 0, 0, math.log(11)),
        ("", 15, 0, math.log(2**31)),
    ]
    counted = lexicon.with_counts(["海南海南", "海南的"])
    assert [match[3] for match in described(counted, "海南海口的", by_count=True)] == [4, 1, 2]


def test_adding_words_changes_only_what_they_state_and_only_in_the_copy():
    old = new_lexicon(("医院", 100, "n", 7), ("海口", 3, "ns"))
    new = old.with_entries([Entry("高雄"), Entry("醫院", tag="org"), Entry("海口"), Entry(" ")])
    assert new.words == ["医院", "海口", "高雄"]
    assert described(new, "医院海口") == [("org", 6, 7, math.log(101)), ("ns", 2, 0, math.log(4))]
    assert described(old, "医院高雄") == [("n", 6, 7, math.log(101))]


@pytest.mark.parametrize(
    "entries", [[], [("医院", 9, "n", 1), ("a\rb\u2028",), ("\ud800",)]], ids=["empty", "odd words"]
)
def test_a_lexicon_survives_saving_and_pickling(entries, tmp_path):
    lexicon = new_lexicon(*entries)
    lexicon.save(tmp_path / "lexicon")
    for other in (Lexicon.load(tmp_path / "lexicon"), pickle.loads(pickle.dumps(lexicon))):
        assert (other.words, other.tags, other.folds) == (lexicon.words, lexicon.tags, lexicon.folds)
        assert other.table.tolist() == lexicon.table.tolist()
    assert copy.deepcopy(lexicon) is lexicon
