import random
from collections import Counter

import pytest

from zonek.model.lexicon import Entry, Lexicon
from zonek.training.variants import LikeWords, make_variants

WORDS = [("鞋", 9, "n"), ("皮鞋", 1024, "n"), ("布鞋", 64, "n"), ("穿鞋", 900, "v"), ("皮包", 90, "n")]
WORDS += [("今天", 50, "t"), ("明天", 50, "t"), ("聊天", 50, "v")]


@pytest.fixture
def lexicon():
    return Lexicon.empty({}).with_entries(Entry(*word) for word in WORDS)


def example(text, *spans):
    return {"text": text, "entities": [{"start": start, "end": end, "label": label} for start, end, label in spans]}


def test_a_like_word_shares_the_head_and_tag_and_is_drawn_by_the_root_of_its_frequency(lexicon):
    like_words, rng = LikeWords(lexicon), random.Random(0)
    drawn = Counter(like_words.draw("登山鞋", rng) for _ in range(2000))
    assert drawn.keys() == {"皮鞋", "布鞋"} and drawn["皮鞋"] / drawn["布鞋"] == pytest.approx(4, rel=0.15)
    assert like_words.draw("别穿鞋", rng) == "穿鞋" and like_words.draw("皮鞋厂", rng) is None


def test_the_variants_are_every_mix_of_the_allowed_changes_and_nothing_else(lexicon):
    examples = [
        example("今天𠮷买登山鞋", (2, 3, "PER"), (4, 7, "THING")),
        example("林禾的伞", (0, 2, "PER"), (3, 4, "THING")),
    ]
    variants = make_variants(examples, lexicon, 2000, seed=0)
    expected = {
        f"{day}{person}买{thing}"
        for day in ("今天", "明天")
        for person in ("𠮷", "林禾")
        for thing in ("登山鞋", "伞", "皮鞋", "布鞋")
    }
    assert len(variants) == 4000 and set(variants[:2000]) == expected
    assert variants == make_variants(examples, lexicon, 2000, seed=0) != make_variants(examples, lexicon, 2000, seed=1)


def test_of_nested_entities_one_is_replaced_and_no_lexicon_is_needed():
    examples = [
        example("去南京大学。", (1, 5, "ORG"), (1, 3, "LOC")),
        example("沪星澜社", (0, 1, "LOC"), (1, 4, "ORG")),
    ]
    variants = make_variants([*examples, example("")], Lexicon.empty({}), 200, seed=0)
    assert set(variants[:200]) == {"去南京大学。", "去沪大学。", "去星澜社。"} and set(variants[400:]) == {""}
