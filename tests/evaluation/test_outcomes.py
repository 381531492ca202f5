import random
from fractions import Fraction

import pytest

from zonek.evaluation.outcomes import pair_spans
from zonek.evaluation.scores import Span


def spans(notation):
    """'04A 25B' is A from 0 to 4 and B from 2 to 5."""
    return [Span(int(start), int(end), label) for start, end, label in notation.split()]


@pytest.mark.parametrize(
    ("gold", "found", "expected"),
    [
        ("02A", "02A", {"correct": "02A 02A"}),
        ("03A", "02A", {"boundary": "03A 02A"}),
        ("02A", "02B", {"type": "02A 02B"}),
        ("02A", "24A", {"missed": "02A", "spurious": "24A"}),
        ("03A", "14B", {"missed": "03A", "spurious": "14B"}),
        ("02A 06A", "02A", {"correct": "02A 02A", "missed": "06A"}),
        ("02A 06A", "05A", {"boundary": "06A 05A", "missed": "02A"}),
        ("04A", "04B 03A", {"type": "04A 04B", "spurious": "03A"}),
        ("05A", "02A 25A", {"boundary": "05A 25A", "spurious": "02A"}),
        ("02A 02B", "02B 02C", {"correct": "02B 02B", "type": "02A 02C"}),
    ],
)
def test_kinds(gold, found, expected):
    outcomes = pair_spans(dict.fromkeys(spans(found), 0.5), set(spans(gold)))
    assert sorted((o.kind, o.spans) for o in outcomes) == sorted((k, spans(v)) for k, v in expected.items())


def test_of_equal_overlaps_the_more_confident_is_paired():
    left, right, gold = spans("02A 24A 04A")
    assert pair_spans({left: 0.6, right: 0.9}, {gold}) == [
        ("spurious", None, left, 0.6),
        ("boundary", gold, right, 0.9),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_trying_every_pair(seed):
    rng = random.Random(seed)
    every = [Span(start, end, label) for end in range(9) for start in range(end) for label in "AB"]
    gold = set(rng.sample(every, rng.randint(0, 12)))
    found = {span: rng.random() for span in rng.sample(every, rng.randint(0, 12))}

    def overlap(a, b):
        a, b = set(range(a.start, a.end)), set(range(b.start, b.end))
        return Fraction(len(a & b), len(a | b))

    expected = {(span, span) for span in gold & found.keys()}
    missed, spurious = gold - found.keys(), found.keys() - gold
    while pairs := [(a, b) for a in missed for b in spurious if overlap(a, b) and (a[:2] == b[:2] or a[2] == b[2])]:
        a, b = max(sorted(pairs), key=lambda pair: (overlap(*pair), found[pair[1]]))
        expected.add((a, b))
        missed.remove(a)
        spurious.remove(b)
    expected |= {(span, None) for span in missed} | {(None, span) for span in spurious}

    outcomes = pair_spans(found, gold)
    assert len(outcomes) == len(expected)
    assert {(outcome.gold, outcome.predicted) for outcome in outcomes} == expected
