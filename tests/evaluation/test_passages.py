import random

import pytest

from zonek.evaluation.outcomes import pair_spans
from zonek.evaluation.passages import split_passages
from zonek.evaluation.scores import Span


def ends(text, *extents):
    return [end for _, end, _ in split_passages(text, pair_spans({}, {Span(*extent, "A") for extent in extents}))]


def test_cuts_follow_sentence_ends_outside_entities():
    text = ("字" * 99 + "。") * 4
    assert ends(text) == [200, 400]
    assert ends(text, (198, 203)) == [100, 300, 400]


def test_a_passage_grows_to_keep_an_entity_whole_but_not_without_limit():
    assert ends("字" * 400, (230, 250)) == [250, 400]
    assert ends("字" * 2000, (0, 2000)) == [960, 1920, 2000]


@pytest.mark.parametrize("seed", range(10))
def test_no_character_or_outcome_is_lost_doubled_or_split(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("字。", weights=[200, seed], k=3000))
    gold, found = (
        {Span(start, start + rng.randint(1, 20), rng.choice("AB")) for start in rng.sample(range(2981), 150)}
        for _ in range(2)
    )
    outcomes = pair_spans(dict.fromkeys(found, 0.5), gold)
    passages = list(split_passages(text, outcomes))
    assert "".join(text[start:end] for start, end, _ in passages) == text
    assert [outcome for _, _, own in passages for outcome in own] == outcomes
    assert all(start <= s.start and s.end <= end for start, end, own in passages for o in own for s in o.spans)
