"""The GlobalPointer head: a score for every span and label, its loss and its decoding."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .configuration_zonek import ChineseBertGlobalPointerConfig
from .spans import Span

EXCLUDED = -1e4  # the score of what is not a span of characters
ROPE_BASE = 10_000


def rotate(vectors: Tensor) -> Tensor:
    """Rotary position embedding of [..., length, size]."""
    length, size = vectors.shape[-2:]
    rates = ROPE_BASE ** (-torch.arange(0, size, 2, device=vectors.device).float() / size)
    angles = torch.arange(length, device=vectors.device).float()[:, None] * rates  # [length, size / 2]
    cos, sin = angles.cos(), angles.sin()
    first, second = vectors.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


class GlobalPointer(nn.Module):
    def __init__(self, config: ChineseBertGlobalPointerConfig) -> None:
        super().__init__()
        self.size, self.use_rope = config.pointer_size, config.use_rope
        self.pairs = 1 if config.efficient_pointer else len(config.labels)
        self.query_key = nn.Linear(config.hidden_size, self.pairs * 2 * self.size)
        self.edges = nn.Linear(config.hidden_size, 2 * len(config.labels)) if config.efficient_pointer else None

    def forward(self, states: Tensor, is_character: Tensor) -> Tensor:
        """[batch, labels, first token, last token], in fp32."""
        batch, length = is_character.shape
        pairs = self.query_key(states).float().view(batch, length, self.pairs, 2, self.size)
        pairs = pairs.permute(3, 0, 2, 1, 4)  # [2, batch, pairs, length, size]
        query, key = (rotate(pairs) if self.use_rope else pairs).unbind(0)
        with torch.autocast(states.device.type, enabled=False):
            scores = (query / self.size**0.5) @ key.transpose(2, 3)
        if self.edges is not None:
            as_first, as_last = self.edges(states).float().view(batch, length, -1, 2).permute(3, 0, 2, 1).unbind(0)
            scores = scores + as_first[..., None] + as_last[:, :, None]
        places = torch.arange(length, device=states.device)
        is_span = is_character[:, :, None] & is_character[:, None] & (places[:, None] <= places)
        return scores.masked_fill(~is_span[:, None], EXCLUDED)


def span_targets(labels: Tensor, lengths: Tensor, shape: torch.Size, smoothing: float, distance: int) -> Tensor:
    """Each span's target, in the scores' shape.

    With boundary smoothing (Zhu and Li, 2022), a gold span gives smoothing / (4 d distance) to each span that is d
    steps away. It keeps the shares of neighbours that are not spans.
    """
    reach = range(-distance, distance + 1) if smoothing else range(1)
    moves = torch.tensor([(a, b) for a in reach for b in reach if abs(a) + abs(b) <= distance], device=labels.device)
    steps = moves.abs().sum(1)  # [moves]
    starts, ends, label_ids = labels[..., None].unbind(2)  # [batch, entities, 1]
    first, last = starts + 1 + moves[:, 0], ends + moves[:, 1]  # [batch, entities, moves], as token positions
    is_span = (label_ids >= 0) & (first >= 1) & (first <= last) & (last <= lengths[:, None, None])
    shares = smoothing / (4 * distance * steps.clamp(min=1)) * (is_span & (steps > 0))
    shares = shares + (1 - shares.sum(2, keepdim=True)) * (is_span & (steps == 0))
    places = ((label_ids * shape[2] + first) * shape[3] + last) * is_span
    targets = torch.zeros(shape, device=labels.device)
    targets.flatten(1).scatter_add_(1, places.flatten(1), shares.flatten(1))
    return targets.clamp_(max=1)


def span_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """Li et al., equation 3, with soft targets; the mean over sentences and labels."""
    scores, targets = scores.flatten(2), targets.flatten(2)
    negative = (scores + (-targets).log1p_().clamp_(min=EXCLUDED)).logsumexp(2)
    positive = (targets.log().clamp_(min=2 * EXCLUDED) - scores).logsumexp(2)
    return (nn.functional.softplus(negative) + nn.functional.softplus(positive)).mean()


def decode_spans(scores: Tensor, labels: Sequence[str], threshold: float, temperature: float = 1.0) -> list[list[Span]]:
    """The spans whose probability is above `threshold`. The loss is least where that is sigmoid(2 * score)."""
    threshold = min(max(threshold, 1e-6), 1 - 1e-9)
    places = (scores > temperature * math.log(threshold / (1 - threshold)) / 2).nonzero()
    # Tempered before the sigmoid, which would round the surest to 1.
    probabilities = (2 / temperature * scores.detach()[places.unbind(1)].cpu().double()).sigmoid()
    found: list[list[Span]] = [[] for _ in range(len(scores))]
    for (row, label, first, last), score in zip(places.tolist(), probabilities.tolist(), strict=True):
        found[row].append(Span(start=first - 1, end=last, label=labels[label], score=score))
    return found
