"""The graph against one built in plain Python, and its attention against the dense form of Veličković et al."""

import random

import torch
from torch.nn.functional import elu, leaky_relu

from zonek.model.configuration_zonek import BertLexiconGatConfig
from zonek.model.gat import LexiconGat, build_edges


def plain_graph(length, words):
    """Directed edges. A node is a character's index or a word's (start, end)."""
    links = [(place, place + 1) for place in range(length - 1)]
    for word in words:
        links += [(word, place) for place in (word[0] - 1, word[1]) if 0 <= place < length]
        links += [(word, other) for other in words if other[0] == word[1]]
    return {*links, *[link[::-1] for link in links], *[(node, node) for node in [*range(length), *words]]}


def as_batch(sentences):
    most = max(1, *(len(words) for _, words in sentences))
    lengths = torch.tensor([length for length, _ in sentences])
    spans = torch.tensor([words + [(0, 0)] * (most - len(words)) for _, words in sentences])
    return lengths, spans, int(lengths.max()) + 2


def built_graphs(sentences):
    lengths, spans, tokens = as_batch(sentences)
    names = [
        (row, node) for row, words in enumerate(spans.tolist()) for node in [*range(-1, tokens - 1), *map(tuple, words)]
    ]
    edges = torch.stack(build_edges(lengths, spans, tokens), 1).tolist()
    assert len(edges) == len(set(map(tuple, edges))), "a doubled edge would count twice in the softmax"
    graphs = [set() for _ in sentences]
    for source, target in edges:
        assert names[source][0] == names[target][0]
        graphs[names[source][0]].add((names[source][1], names[target][1]))
    return graphs


def random_sentences(rng, count):
    return [
        (length, [(s, e) for s in range(length) for e in range(s + 1, length + 1) if rng.random() < 0.3])
        for length in rng.choices(range(8), k=count)
    ]


def test_the_papers_sentence():
    text, words = "演员高雄饰演", [(0, 2), (2, 4), (4, 6)]
    [graph] = built_graphs([(len(text), words)])

    def neighbours(node):
        linked = [other for one, other in graph if one == node]
        return {text[other] if isinstance(other, int) else text[slice(*other)] for other in linked}

    assert neighbours(3) == {"高", "雄", "饰", "饰演"}
    assert neighbours((2, 4)) == {"演员", "员", "高雄", "饰", "饰演"}
    assert graph == plain_graph(len(text), words)


def test_random_batches_give_the_plain_graph():
    rng = random.Random(0)
    for _ in range(60):
        sentences = random_sentences(rng, rng.randint(1, 4))
        assert built_graphs(sentences) == [plain_graph(*sentence) for sentence in sentences]


def dense_heads(layer, nodes, adjacent):
    for head, weight in enumerate(layer.linear.weight.chunk(layer.heads)):
        values = nodes @ weight.T
        scores = (values @ layer.attention[1, head])[:, None] + (values @ layer.attention[0, head])[None]
        yield leaky_relu(scores, 0.1).masked_fill(~adjacent, -torch.inf).softmax(1) @ values


def test_values_and_gradients_equal_a_dense_gat():
    torch.manual_seed(0)
    gat = LexiconGat(BertLexiconGatConfig(hidden_size=12, word_size=5, gat_size=4), 6).eval()
    for parameter in gat.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    sentences = [(6, [(0, 2), (2, 4), (4, 6)]), (3, []), *random_sentences(random.Random(1), 4)]
    lengths, spans, tokens = as_batch(sentences)
    states, vectors = torch.randn(len(sentences), tokens, 12), torch.randn(*spans.shape[:2], 5)
    output = gat(states, vectors, lengths, spans)
    ours, dense = [], []
    for row, (length, words) in enumerate(sentences):
        if length:
            graph, names = plain_graph(length, words), [*range(length), *words]
            adjacent = torch.tensor([[(one, other) in graph for other in names] for one in names])
            nodes = torch.cat([gat.characters(states[row, 1 : length + 1]), gat.words(vectors[row, : len(words)])])
            nodes = elu(torch.cat(list(dense_heads(gat.first, nodes, adjacent)), 1))
            nodes = elu(sum(dense_heads(gat.last, nodes, adjacent)) / 3)
            dense.append(gat.output(nodes[:length]))
            ours.append(output[row, 1 : length + 1])
    torch.testing.assert_close(ours, dense)
    gradients = [torch.autograd.grad(torch.cat(side).square().mean(), list(gat.parameters())) for side in (ours, dense)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
