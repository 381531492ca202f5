"""The fast gradient method (Li et al., equations 4 to 6)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class FastGradient:
    """Run one forward and backward pass under `watching`, then a second under `attacking`."""

    def __init__(self, embedding: nn.Module, epsilon: float) -> None:
        self.embedding, self.epsilon = embedding, epsilon

    @contextmanager
    def watching(self) -> Iterator[None]:
        def probe(module: nn.Module, inputs: tuple, output: Tensor) -> Tensor:
            # A zero that is added gets the embedding's gradient even when the encoder is frozen.
            self.probe = torch.zeros_like(output, requires_grad=True)
            return output + self.probe

        with self.embedding.register_forward_hook(probe):
            yield

    @contextmanager
    def attacking(self) -> Iterator[None]:
        assert self.probe.grad is not None
        gradient = self.probe.grad.float()  # [batch, length, hidden]
        # A norm per sentence cancels the loss scale, and makes the step the same however a batch is split.
        step = (self.epsilon * gradient / gradient.norm(dim=(1, 2), keepdim=True)).nan_to_num(0.0, 0.0, 0.0)
        with self.embedding.register_forward_hook(lambda module, inputs, output: output + step.to(output.dtype)):
            yield
