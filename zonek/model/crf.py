"""What pytorch-crf lacks: legal BIOES paths only, a batched Viterbi, and each entity's probability.

Tag 0 is O, and label k has the tags 4k + 1 to 4k + 4: B, I, E and S.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchcrf import CRF

from .spans import Span

BEGIN, INSIDE, END, SINGLE = range(4)
BARRED = -1e4


def count_tags(labels: int) -> int:
    return 4 * labels + 1


def legal_transitions(crf: CRF) -> Tensor:
    """[tags + 1, tags + 1], from row to column, in fp32. The last row starts a path and the last column ends it."""
    tags = torch.arange(crf.num_tags, device=crf.transitions.device)
    label, part = (tags + 3) // 4, (tags + 3) % 4  # O counts as a single
    is_open, continues = part <= INSIDE, (part == INSIDE) | (part == END)
    legal = (is_open[:, None] & continues & (label[:, None] == label)) | (~is_open[:, None] & ~continues)
    steps = crf.transitions.float().masked_fill(~legal, BARRED)
    starts = crf.start_transitions.float().masked_fill(continues, BARRED)
    ends = crf.end_transitions.float().masked_fill(is_open, BARRED)
    return torch.cat([torch.cat([steps, ends[:, None]], dim=1), torch.cat([starts, starts.new_zeros(1)])[None]])


def spans_to_tags(labels: Tensor, length: int) -> Tensor:
    """[batch, entities, 3] to [batch, length]. Of entities that overlap, the longest is kept."""
    starts, ends, label_ids = labels[..., None].unbind(2)  # [batch, entities, 1]
    order = torch.arange(labels.shape[1], device=labels.device)[:, None]
    priority = (ends - starts) * labels.shape[1] - order
    beaten = ((starts < ends.mT) & (starts.mT < ends) & (priority < priority.mT)).any(2, keepdim=True)
    places = torch.arange(length, device=labels.device)
    first, last = places == starts, places == ends - 1
    parts = torch.where(first, torch.where(last, SINGLE, BEGIN), torch.where(last, END, INSIDE))
    return ((4 * label_ids + 1 + parts) * ((starts <= places) & (places < ends) & ~beaten)).sum(1)


def crf_loss(crf: CRF, emissions: Tensor, lengths: Tensor, labels: Tensor) -> Tensor:
    """The mean negative log-likelihood of a sentence. `emissions` is [batch, length, tags], from character 0."""
    table = legal_transitions(crf)
    barred = {"transitions": table[:-1, :-1], "start_transitions": table[-1, :-1], "end_transitions": table[:-1, -1]}
    # pytorch-crf needs a first step, so an empty text is given one and then left out.
    mask = torch.arange(emissions.shape[1], device=emissions.device) < lengths.clamp(min=1)[:, None]
    tags = spans_to_tags(labels, emissions.shape[1])
    likelihood = torch.func.functional_call(crf, barred, (emissions.float(), tags, mask, "none"))
    return -(likelihood * (lengths > 0)).mean()


def decode_tags(
    emissions: Tensor, lengths: Tensor, transitions: Tensor, labels: Sequence[str], threshold: float
) -> list[list[Span]]:
    """The entities on each best path, scored by their probability over all paths.

    The steps are small and sequential, so they run in NumPy after one copy from the device.
    """
    scores, table = (tensor.detach().cpu().double().numpy() for tensor in (emissions, transitions))
    sizes = lengths.cpu().numpy()
    paths = _viterbi(scores, sizes, table)
    before, after = _forward_backward(scores, sizes, table)
    found: list[list[Span]] = [[] for _ in sizes]
    rows, firsts = np.nonzero((paths > 0) & np.isin((paths - 1) % 4, (BEGIN, SINGLE)))
    _, lasts = np.nonzero((paths > 0) & np.isin((paths - 1) % 4, (END, SINGLE)))
    total = np.logaddexp.reduce(before[:, 0] + after[:, 0], axis=1)  # log Z
    for row, first, last in zip(rows.tolist(), firsts.tolist(), lasts.tolist(), strict=True):
        tags = paths[row, first : last + 1]
        within = (table[tags[:-1], tags[1:]] + scores[row, np.arange(first + 1, last + 1), tags[1:]]).sum()
        score = min(1.0, float(np.exp(before[row, first, tags[0]] + within + after[row, last, tags[-1]] - total[row])))
        if score >= threshold:
            found[row].append(Span(start=first, end=last + 1, label=labels[(tags[0] - 1) // 4], score=score))
    return found


def _viterbi(scores: np.ndarray, sizes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """[batch, length] tags, with O on padding."""
    batch, length, _ = scores.shape
    arrivals = np.ascontiguousarray(table[:-1, :-1].T)  # [to, from]
    best = scores.copy()  # of any path that ends here
    best[:, 0] += table[-1, :-1]
    for step in range(1, length):
        best[:, step] += (best[:, step - 1, None] + arrivals).max(2)
    paths = np.zeros((batch, length + 1), np.int64)
    for step in reversed(range(length)):
        onward = np.where((step == sizes - 1)[:, None], table[:-1, -1], arrivals[paths[:, step + 1]])
        paths[:, step] = (best[:, step] + onward).argmax(1) * (step < sizes)
    return paths[:, :-1]


def _forward_backward(scores: np.ndarray, sizes: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log totals, [batch, length, tags]: of the paths up to and including a tag, and of those after it."""
    steps = np.exp(table[:-1, :-1])
    before, after = scores.copy(), np.zeros_like(scores) + table[:-1, -1]
    before[:, 0] += table[-1, :-1]
    for step in range(1, scores.shape[1]):
        before[:, step] += _log_product(before[:, step - 1], steps)
    for step in reversed(range(scores.shape[1] - 1)):
        onward = _log_product(scores[:, step + 1] + after[:, step + 1], steps.T)
        after[:, step] = np.where((step < sizes - 1)[:, None], onward, after[:, step])
    return before, after


def _log_product(logs: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    highest = logs.max(1, keepdims=True)
    # einsum, as `@` would wake NumPy's threads, which then compete with the encoder's.
    return np.log(np.einsum("bi,ij->bj", np.exp(logs - highest), matrix) + 1e-300) + highest
