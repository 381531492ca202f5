"""Graph attention over a sentence's characters and matched words."""

import torch
from torch import Tensor, nn

from .configuration_zonek import BertLexiconGatConfig
from .layers import dropout

SLOPE = 0.1


def build_edges(lengths: Tensor, word_spans: Tensor, tokens: int) -> tuple[Tensor, Tensor]:
    """Sources and targets of the transition graph, both ways and with self-loops.

    A row of the batch has `tokens` token nodes and then its word nodes. Words come in order of their start.
    """
    starts, ends = word_spans.unbind(2)  # [batch, words]
    batch, words = starts.shape
    device = starts.device
    row_start = torch.arange(batch, device=device)[:, None] * (tokens + words)
    position = torch.arange(tokens, device=device)[None].expand(batch, -1)
    word = row_start + tokens + torch.arange(words, device=device)
    real = ends > starts

    starting_at = torch.zeros_like(position).scatter_add(1, starts, real.long())  # words, by character
    followers = starting_at.gather(1, ends) * real
    first_follower = row_start + tokens + (starting_at.cumsum(1) - starting_at).gather(1, ends)
    rank = torch.arange(followers.max(), device=device)  # type: ignore[call-overload]
    is_follower = rank < followers[..., None]  # [batch, words, most followers]

    is_character = (position > 0) & (position <= lengths[:, None])
    links = [
        (row_start + position, row_start + position + 1, is_character & (position < lengths[:, None])),
        (word, row_start + starts, real & (starts > 0)),  # token i is character i - 1
        (word, row_start + ends + 1, real & (ends < lengths[:, None])),
        (word[..., None].expand_as(is_follower), first_follower[..., None] + rank, is_follower),
    ]
    one, other, exists = (torch.cat([part.flatten() for part in parts]) for parts in zip(*links, strict=True))
    one, other = one[exists], other[exists]
    loops = torch.cat([(row_start + position)[is_character], word[real]])
    return torch.cat([one, other, loops]), torch.cat([other, one, loops])


class GraphAttentionLayer(nn.Module):
    def __init__(self, in_size: int, size: int, heads: int, rate: float) -> None:
        super().__init__()
        self.heads, self.size, self.rate = heads, size, rate
        self.linear = nn.Linear(in_size, heads * size, bias=False)
        self.attention = nn.Parameter(torch.empty(2, heads, size))  # for the source and for the target

    def reset_parameters(self) -> None:
        nn.init.normal_(self.attention, std=self.size**-0.5)

    def forward(self, nodes: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        """[nodes, in_size] to [nodes, heads, size]"""
        values = self.linear(dropout(nodes, self.rate, self.training)).float().view(-1, self.heads, self.size)
        as_source, as_target = ((values * half).sum(2) for half in self.attention.float().unbind(0))  # [nodes, heads]
        scores = nn.functional.leaky_relu(
            as_source.index_select(0, sources) + as_target.index_select(0, targets), SLOPE
        )
        into = targets[:, None].expand_as(scores)  # [edges, heads]
        highest = torch.full_like(as_source, -1e30).scatter_reduce(0, into, scores.detach(), "amax")
        weights = (scores - highest.index_select(0, targets)).exp()
        weights = weights / torch.zeros_like(as_source).scatter_add(0, into, weights).index_select(0, targets)
        messages = (values.index_select(0, sources) * dropout(weights, self.rate, self.training)[..., None]).flatten(1)
        summed = torch.zeros_like(values).flatten(1).scatter_add(0, targets[:, None].expand_as(messages), messages)
        return summed.view_as(values).to(nodes.dtype)


class LexiconGat(nn.Module):
    def __init__(self, config: BertLexiconGatConfig, out_size: int) -> None:
        super().__init__()
        size, heads = config.gat_size, config.gat_heads
        self.characters = nn.Linear(config.hidden_size, size)
        self.words = nn.Linear(config.word_size, size)
        self.first = GraphAttentionLayer(size, size, heads, config.gat_dropout)
        self.last = GraphAttentionLayer(heads * size, size, heads, config.gat_dropout)
        self.output = nn.Linear(size, out_size)

    def forward(self, states: Tensor, words: Tensor, lengths: Tensor, word_spans: Tensor) -> Tensor:
        """[batch, tokens, out_size]"""
        batch, tokens = states.shape[:2]
        edges = build_edges(lengths, word_spans, tokens)
        nodes = torch.cat([self.characters(states), self.words(words)], dim=1).flatten(0, 1)
        nodes = nn.functional.elu(self.first(nodes, *edges).flatten(1))
        nodes = nn.functional.elu(self.last(nodes, *edges).mean(1))
        return self.output(nodes.view(batch, -1, self.last.size)[:, :tokens])
