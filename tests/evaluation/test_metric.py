import evaluate
import pytest

from zonek.evaluation import score_spans
from zonek.evaluation.metric import SpanF1

CITY = {"start": 0, "end": 2, "label": "LOC"}
SCHOOL = {"start": 0, "end": 4, "label": "ORG"}
GOLD = [[SCHOOL, CITY], [], [CITY]]
FOUND = [[{**CITY, "score": 0.9, "word": "北京"}], [], []]


@pytest.fixture
def metric(tmp_path):
    return SpanF1(cache_dir=tmp_path)


def test_compute_ignores_extra_keys(metric):
    result = metric.compute(predictions=FOUND, references=GOLD)
    assert isinstance(metric, evaluate.Metric)
    assert (result["precision"], result["recall"], result["f1"]) == (1, 1 / 3, 0.5)
    assert result == score_spans(FOUND, GOLD)


def test_texts_add_up_until_compute(metric):
    metric.add(prediction=FOUND[0], reference=GOLD[0])
    metric.add_batch(predictions=FOUND[1:], references=GOLD[1:])
    assert metric.compute()["f1"] == 0.5
    assert metric.compute(predictions=GOLD, references=GOLD)["f1"] == 1


@pytest.mark.parametrize("texts", [[], [[]]])
def test_empty_lists(metric, texts):
    assert metric.compute(predictions=texts, references=texts) == score_spans([], [])


def test_unequal_numbers_of_texts_are_refused(metric):
    with pytest.raises(ValueError, match="Mismatch in the number"):
        metric.compute(predictions=FOUND[:1], references=GOLD)


def test_metrics_in_use_at_once_share_no_file(metric, tmp_path):
    other = SpanF1(cache_dir=tmp_path)
    metric.add_batch(predictions=FOUND, references=GOLD)
    other.add_batch(predictions=GOLD, references=GOLD)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert (metric.compute()["f1"], other.compute()["f1"]) == (0.5, 1)
