"""Span scores, targets, loss and decoding against the formulas, one span at a time."""

from itertools import product

import pytest
import torch

from zonek.model.configuration_zonek import ChineseBertGlobalPointerConfig
from zonek.model.global_pointer import GlobalPointer, decode_spans, rotate, span_loss, span_targets
from zonek.model.spans import drop_overlaps

LENGTHS = torch.tensor([6, 3, 0])
GOLD = [[(0, 2, 0), (0, 6, 1), (3, 4, 0)], [(2, 3, 1)], []]
LABELS = torch.tensor([spans + [(-100,) * 3] * (3 - len(spans)) for spans in GOLD])
IS_CHARACTER = (torch.arange(8) > 0) & (torch.arange(8) <= LENGTHS[:, None])


def new_pointer(**settings):
    torch.manual_seed(0)
    return GlobalPointer(ChineseBertGlobalPointerConfig(hidden_size=12, num_labels=2, pointer_size=8, **settings))


def spans_of(length):
    return [(start, end) for start in range(length) for end in range(start + 1, length + 1)]


def test_rope_scores_equal_the_complex_form():
    torch.manual_seed(0)
    query, key = torch.randn(2, 40, 8)
    turns = torch.exp(1j * torch.arange(40)[:, None] * 10_000 ** (-torch.arange(4) / 4))
    turned_query, turned_key = (torch.complex(part[:, :4], part[:, 4:]) * turns for part in (query, key))
    torch.testing.assert_close(rotate(query) @ rotate(key).T, (turned_query @ turned_key.conj().T).real)


@pytest.mark.parametrize("efficient", [False, True])
@pytest.mark.parametrize("use_rope", [False, True])
def test_scores_of_equal_characters_depend_on_distance_alone(use_rope, efficient):
    pointer = new_pointer(use_rope=use_rope, efficient_pointer=efficient)
    scores = pointer(torch.randn(12).expand(1, 30, 12), torch.ones(1, 30, dtype=torch.bool))[0]
    torch.testing.assert_close(scores[:, :-1, :-1], scores[:, 1:, 1:])
    assert (scores[:, 0].std(1) > 1e-3).tolist() == [use_rope] * 2


@pytest.mark.parametrize("efficient", [False, True])
def test_a_score_is_the_starts_query_times_the_ends_key(efficient):
    pointer, states = new_pointer(use_rope=False, efficient_pointer=efficient), torch.randn(3, 8, 12)
    scores = pointer(states, IS_CHARACTER)
    for label, (start, end) in product(range(2), spans_of(6)):
        first, last, pair = states[0, start + 1], states[0, end], 0 if efficient else label
        expected = pointer.query_key(first).view(-1, 2, 8)[pair, 0] @ pointer.query_key(last).view(-1, 2, 8)[pair, 1]
        bias = pointer.edges(first)[2 * label] + pointer.edges(last)[2 * label + 1] if efficient else 0
        torch.testing.assert_close(scores[0, label, start + 1, end], expected / 8**0.5 + bias)


def plain_target(span, gold, smoothing, distance, length):
    """Zhu and Li's smoothing, in which a gold span keeps whatever it could not give away."""

    def share(other, of):
        steps = abs(other[0] - of[0]) + abs(other[1] - of[1])
        return smoothing / distance / (4 * steps) if 0 < steps <= distance else 0.0

    kept = 1 - sum(share(other, span) for other in spans_of(length)) if span in gold else 0.0
    return min(1.0, kept + sum(share(span, entity) for entity in gold))


@pytest.mark.parametrize(("smoothing", "distance"), [(0.0, 1), (0.1, 1), (0.3, 2)])
def test_the_loss_and_its_gradient_equal_equation_3(smoothing, distance):
    pointer, states = new_pointer(), (3 * torch.randn(3, 8, 12)).requires_grad_()
    scores = pointer(states, IS_CHARACTER)
    expected, expected_targets = 0, torch.zeros_like(scores)
    for (row, length), label in product(enumerate(LENGTHS.tolist()), range(2)):
        gold = [(start, end) for start, end, name in GOLD[row] if name == label]
        negative = positive = torch.tensor(1.0)
        for start, end in spans_of(length):
            target, score = (
                plain_target((start, end), gold, smoothing, distance, length),
                scores[row, label, start + 1, end],
            )
            negative, positive = negative + (1 - target) * score.exp(), positive + target * (-score).exp()
            expected_targets[row, label, start + 1, end] = target
        expected = expected + (negative.log() + positive.log()) / 6
    targets = span_targets(LABELS, LENGTHS, scores.shape, smoothing, distance)
    torch.testing.assert_close(targets, expected_targets)
    losses = span_loss(scores, targets), expected
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, states, retain_graph=True) for loss in losses))


@pytest.mark.parametrize("threshold", [0.0, 0.5, 0.7, 1.0])
@torch.no_grad()
def test_decoding_gives_the_real_spans_above_the_threshold(threshold):
    scores = new_pointer()(torch.randn(3, 8, 12), IS_CHARACTER)
    for row, spans in enumerate(decode_spans(scores, "xy", threshold)):
        chances = {
            (start, end, "xy"[label]): float((2 * scores[row, label, start + 1, end]).sigmoid())
            for label, (start, end) in product(range(2), spans_of(LENGTHS[row]))
        }
        expected = {span: chance for span, chance in chances.items() if chance > threshold}
        assert {(span["start"], span["end"], span["label"]): span["score"] for span in spans} == pytest.approx(expected)


def test_the_best_of_overlapping_spans_is_kept():
    places = [(4, 6, 0.7), (1, 5, 0.8), (0, 2, 0.9), (2, 4, 0.6), (5, 7, 0.5)]
    spans = [{"start": start, "end": end, "label": "x", "score": score} for start, end, score in places]
    assert drop_overlaps(spans) == [spans[2], spans[3], spans[0]]
