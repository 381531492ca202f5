import random
import subprocess
import sys

import pytest

from zonek.errors import InputError
from zonek.evaluation import calibration, score_spans


def entities(*rows):
    return [dict(zip(("start", "end", "label", "score"), row, strict=False)) for row in rows]


def scores(precision, recall, f1, support):
    return pytest.approx({"precision": precision, "recall": recall, "f1": f1, "support": support})


def overall(result):
    return {key: result[key] for key in ("precision", "recall", "f1", "support")}


def test_worked_example():
    gold = [entities((0, 4, "ORG"), (0, 2, "LOC")), entities((1, 3, "PER")), entities((0, 2, "LOC"))]
    found = [entities((0, 4, "ORG"), (0, 2, "LOC")), entities((1, 4, "PER"), (0, 2, "LOC"), (5, 6, "TIME")), []]
    result = score_spans(found, gold)
    assert overall(result) == scores(2 / 5, 2 / 4, 4 / 9, 4)
    assert result["labels"] == {
        "LOC": scores(0.5, 0.5, 0.5, 2),
        "ORG": scores(1, 1, 1, 1),
        "PER": scores(0, 0, 0, 1),
        "TIME": scores(0, 0, 0, 0),
    }
    assert (result["groups"], result["nested_recall"], result["nested_support"]) == ({}, 1, 1)


@pytest.mark.parametrize("texts", [[], [[]]])
def test_nothing_scores_zero(texts):
    zeros = {"precision": 0, "recall": 0, "f1": 0, "support": 0, "nested_support": 0}
    assert score_spans(texts, texts) == {**zeros, "labels": {}, "groups": {}, "nested_recall": None}
    assert calibration(texts, texts) == {"ece": 0, "bins": [{"score": 0, "precision": 0, "count": 0}] * 10}


def test_groups_need_every_label_to_have_one():
    gold = [entities((0, 2, "PER.NAM"), (2, 4, "LOC.NAM"), (4, 6, "PER.NOM"))]
    found = [entities((0, 2, "PER.NAM"), (4, 6, "PER.NOM"), (6, 8, "ORG.NOM"))]
    assert score_spans(found, gold)["groups"] == {"NAM": scores(1, 0.5, 2 / 3, 2), "NOM": scores(0.5, 1, 2 / 3, 1)}
    assert score_spans([entities((0, 2, "VIETNAM"))], gold)["groups"] == {}


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_the_definitions(seed):
    rng = random.Random(seed)
    every = [(start, end, label) for end in range(6) for start in range(end) for label in "AB"]
    found, gold = ([rng.choices(every, k=rng.randint(3, 12)) for _ in range(8)] for _ in range(2))
    result = score_spans([entities(*text) for text in found], [entities(*text) for text in gold])

    found, gold = ({(i, *span) for i, text in enumerate(texts) for span in text} for texts in (found, gold))
    for labels, got in [("AB", overall(result)), *result["labels"].items()]:
        ours, theirs = ({span for span in spans if span[3] in labels} for spans in (found, gold))
        precision, recall = len(ours & theirs) / len(ours), len(ours & theirs) / len(theirs)
        assert got == scores(precision, recall, 2 * precision * recall / (precision + recall), len(theirs))
    nested = {a for a in gold for b in gold if a[0] == b[0] and set(range(*a[1:3])) < set(range(*b[1:3]))}
    assert (result["nested_recall"], result["nested_support"]) == (len(nested & found) / len(nested), len(nested))


def test_calibration_worked_example():
    gold = [entities((0, 1, "A"), (2, 3, "A"))]
    found = [entities((0, 1, "A", 0.2), (0, 1, "A", 1.0), (1, 2, "A", 0.9), (2, 3, "A", 0.55), (3, 4, "A", 0.0))]
    result = calibration(found, gold)
    assert [row["count"] for row in result["bins"]] == [1, 0, 0, 0, 0, 1, 0, 0, 0, 2]
    assert result["bins"][9] == pytest.approx({"score": 0.95, "precision": 0.5, "count": 2})
    assert result["ece"] == pytest.approx(2 / 4 * (0.95 - 0.5) + 1 / 4 * (1 - 0.55))


@pytest.mark.parametrize("score", [-0.5, 7.0, float("nan")])
def test_calibration_refuses_what_is_no_probability(score):
    with pytest.raises(InputError, match=f"has {score}"):
        calibration([entities((0, 1, "A", score))], [[]])


def test_unequal_numbers_of_texts_are_refused():
    with pytest.raises(InputError, match="predictions for 1 texts and references for 2"):
        score_spans([[]], [[], []])


def test_the_package_imports_nothing_heavy(request):
    code = "import sys, zonek.evaluation; assert not {'evaluate', 'datasets', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=request.config.rootpath)
