"""The batch norm that folds into weights and a bias."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from lava_sgn.kernels.statistics import EPSILON, BatchNorm


class Norm(nn.Module):
    """Per channel, `affine[0] * (x - mean) / deviation + affine[1]`.

    The statistics are the batch's while training, and the running ones once `frozen` or in `eval()`. A norm
    that does not `adapt` keeps a mean of 0 and a variance of 1, and so is a plain scale and bias.
    """

    running: Tensor

    def __init__(self, channels: int, adapt: bool = True) -> None:
        super().__init__()
        self.affine = nn.Parameter(torch.stack([torch.ones(channels), torch.zeros(channels)]))
        self.register_buffer("running", torch.stack([torch.zeros(channels), torch.ones(channels)]))
        self.adapt, self.frozen, self.momentum = adapt, False, 0.1

    @torch.no_grad()
    def start_at(self, scale: float, shift: float) -> None:
        self.affine[0], self.affine[1] = scale, shift

    @property
    def uses_batch(self) -> bool:
        return self.training and self.adapt and not self.frozen

    def deviation(self) -> Tensor:
        return (self.running[1] + EPSILON).sqrt()

    def folded(self) -> tuple[Tensor, Tensor]:
        """The scale and bias that the running statistics amount to."""
        scale = self.affine[0] / self.deviation()
        return scale, self.affine[1] - scale * self.running[0]

    @contextmanager
    def measuring(self, keep_function: bool) -> Iterator[None]:
        """Within the block, a batch's statistics replace the running ones."""
        (scale, bias), momentum, self.momentum = self.folded(), self.momentum, 1.0
        yield
        self.momentum = momentum
        if keep_function:
            self.affine.copy_(torch.stack([scale * self.deviation(), bias + scale * self.running[0]]))

    def of_batch(self, gain: float = 1.0, magnified: Tensor | None = None) -> BatchNorm:
        magnified = torch.ones_like(self.running[0]) if magnified is None else magnified
        return BatchNorm(self.running, self.momentum, magnified, gain)
