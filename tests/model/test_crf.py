"""The CRF against an enumeration of every legal path."""

import re
from functools import cache
from itertools import pairwise, product

import pytest
import torch
from torchcrf import CRF

from zonek.model.crf import crf_loss, decode_tags, legal_transitions, spans_to_tags

LABELS = ["x", "y"]
TAGS = ["O", "Bx", "Ix", "Ex", "Sx", "By", "Iy", "Ey", "Sy"]
ENTITY = re.compile(r"S([xy])|B([xy])(?:I\2)*E\2")
LENGTHS = [4, 1, 0, 3, 2]
PAD = (-100, -100, -100)


@cache
def legal_paths(length):
    """Each legal path, and its entities as (start, end, label)."""
    paths = {}
    for path in product(range(len(TAGS)), repeat=length):
        written = "".join(TAGS[tag].ljust(2, "O") for tag in path)
        if not ENTITY.sub("OO", written).strip("O"):
            paths[path] = {(m.start() // 2, m.end() // 2, m[1] or m[2]) for m in ENTITY.finditer(written)}
    return paths


def log_probabilities(crf, emissions, length):
    scores = [
        crf.start_transitions[path[0]]
        + emissions[range(length), list(path)].sum()
        + sum(crf.transitions[step] for step in pairwise(path))
        + crf.end_transitions[path[-1]]
        for path in legal_paths(length)
    ]
    return torch.stack(scores).log_softmax(0)


def random_crf(seed, scale=2.0):
    torch.manual_seed(seed)
    crf = CRF(len(TAGS), batch_first=True)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    return crf, (scale * torch.randn(len(LENGTHS), 5, len(TAGS))).requires_grad_()


def test_the_loss_and_its_gradients_equal_enumeration():
    crf, emissions = random_crf(0)
    gold = [{(0, 3, "y"), (3, 4, "x")}, {(0, 1, "y")}, set(), set(), {(0, 2, "x")}]
    labels = torch.tensor([([(s, e, LABELS.index(name)) for s, e, name in row] + [PAD] * 2)[:2] for row in gold])
    expected = -sum(
        log_probabilities(crf, emissions[row], length)[list(legal_paths(length).values()).index(gold[row])]
        for row, length in enumerate(LENGTHS)
        if length
    ) / len(LENGTHS)
    loss = crf_loss(crf, emissions, torch.tensor(LENGTHS), labels)
    torch.testing.assert_close(loss, expected)
    leaves = [emissions, *crf.parameters()]
    torch.testing.assert_close(torch.autograd.grad(loss, leaves), torch.autograd.grad(expected, leaves))


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.1), (1, 1), (2, 2), (3, 2), (4, 5), (5, 40)])
@torch.no_grad()
def test_decoding_gives_the_best_legal_path_with_entity_marginals(seed, scale):
    crf, emissions = random_crf(seed, scale)
    found = decode_tags(emissions, torch.tensor(LENGTHS), legal_transitions(crf), LABELS, 0.0)
    assert any(found)
    for row, length in enumerate(LENGTHS):
        expected = {}
        if length:
            chances = log_probabilities(crf, emissions[row], length).exp().tolist()
            paths = list(zip(chances, legal_paths(length).values(), strict=True))
            best = max(paths, key=lambda path: path[0])[1]
            expected = {entity: sum(chance for chance, held in paths if entity in held) for entity in best}
        assert {(s["start"], s["end"], s["label"]): s["score"] for s in found[row]} == pytest.approx(expected, abs=1e-4)


def test_a_threshold_drops_the_less_likely_entities():
    crf, emissions = random_crf(4, scale=5)
    arguments = emissions, torch.tensor(LENGTHS), legal_transitions(crf), LABELS
    everything = decode_tags(*arguments, 0.0)
    likely = decode_tags(*arguments, 0.7)
    assert likely == [[span for span in spans if span["score"] >= 0.7] for spans in everything]
    assert any(likely) and likely != everything


@pytest.mark.parametrize(
    ("spans", "tags"),
    [
        ([(0, 2, 0), (0, 4, 1), (4, 5, 0), PAD], "By Iy Iy Ey Sx"),
        ([(1, 3, 0), (1, 3, 1)], "O Bx Ex O O"),
        ([(0, 2, 0), (1, 4, 1)], "O By Iy Ey O"),
    ],
    ids=["nested", "twice labelled", "crossing"],
)
def test_of_overlapping_entities_the_longest_is_tagged(spans, tags):
    assert [TAGS[tag] for tag in spans_to_tags(torch.tensor([spans]), 5)[0]] == tags.split()
