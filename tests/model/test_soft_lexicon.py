"""SoftLexicon against Zhang and Lu's equations, one character at a time."""

import random

import pytest
import torch

from zonek.model.configuration_zonek import ZonekConfig
from zonek.model.soft_lexicon import SoftLexicon, WordVectors


def pool(sets, none_word):
    """`sets` holds four lists of (weight, vector)."""
    sets = [members or [(1.0, none_word)] for members in sets]
    total = sum(weight for members in sets for weight, _ in members)
    return torch.cat([4 / total * sum(weight * vector for weight, vector in members) for members in sets])


@pytest.fixture
def layer():
    torch.manual_seed(0)
    layer = SoftLexicon(3)
    layer.reset_parameters()
    return layer


def test_the_papers_sentence(layer):
    text = "海南海口"
    spans = [(0, 1), (0, 2), (0, 4), (1, 3), (2, 3), (2, 4)]
    weights = {"海": 2.0, "海南": 3.0, "海南海口": 5.0, "南海": 7.0, "海口": 11.0}
    vectors = {word: torch.randn(3) for word in weights}
    words = [text[start:end] for start, end in spans]
    pooled = layer(
        torch.stack([vectors[word] for word in words])[None],
        torch.tensor([spans]),
        torch.tensor([[weights[word] for word in words]]),
        len(text) + 2,
    )
    begin_middle_end_single = [
        ["海南 海南海口", "", "", "海"],
        ["南海", "海南海口", "海南", ""],
        ["海口", "海南海口", "南海", "海"],
        ["", "", "海口 海南海口", ""],
    ]
    for place, sets in enumerate(begin_middle_end_single):
        members = [[(weights[word], vectors[word]) for word in names.split()] for names in sets]
        torch.testing.assert_close(pooled[0, place + 1], pool(members, layer.none_word))


@pytest.mark.parametrize(("length", "heaviest"), [(1, 10), (9, 10), (120, 15), (120, 3000)])
def test_random_matches(layer, length, heaviest):
    """The largest weights are corpus counts, where a rare word must survive beside the commonest."""
    rng = random.Random(length)
    spans = [(s, e) for s in range(length) for e in range(s + 1, min(s + 5, length) + 1) if rng.random() < 0.3]
    padded = spans + [(0, 0)] * 2
    weights = [heaviest ** rng.random() for _ in spans] + [0.0] * 2
    vectors = torch.randn(len(padded), 3)
    pooled = layer(vectors[None], torch.tensor([padded]), torch.tensor([weights]), length + 2)
    for place in range(length):
        sets = [[], [], [], []]
        for (start, end), weight, vector in zip(spans, weights, vectors, strict=False):
            if start <= place < end:
                kind = 3 if end - start == 1 else 0 if place == start else 2 if place == end - 1 else 1
                sets[kind].append((weight, vector))
        torch.testing.assert_close(pooled[0, place + 1], pool(sets, layer.none_word), atol=1e-3, rtol=0)


def test_a_word_has_its_pretrained_vector_or_else_a_composed_one():
    torch.manual_seed(0)
    words = WordVectors(ZonekConfig(hidden_size=12, word_size=3, num_word_tags=4, num_word_vectors=2)).eval()
    words.pretrained.normal_()
    tokens = torch.randn(1, 14, 12)
    vectors = words(
        tokens, torch.tensor([[(0, 2), (1, 4), (2, 12)]]), torch.tensor([[(1, 1, 2), (3, 5, 0), (0, 0, 0)]])
    )
    characters = words.characters(torch.nn.functional.layer_norm(tokens[0, 1:-1], (12,)))
    tags, bands, lengths = words.tags.weight, words.bands.weight, words.lengths.weight
    expected = [
        words.pretrained[2],
        (characters[1:4].mean(0) + tags[3] + bands[5] + lengths[3]) / 4,
        (characters[2:12].mean(0) + tags[0] + bands[0] + lengths[-1]) / 4,
    ]
    torch.testing.assert_close(vectors[0], torch.stack(expected))
