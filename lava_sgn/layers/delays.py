"""A learned delay for each synapse of a block."""

import torch
from torch import Tensor, nn

from lava_sgn.kernels.fused import backend
from lava_sgn.layers import stock

_STEPS_PER_UNIT = 16
"""Delays share the learning rate of the weights but must move much further, so they are stored scaled."""


class Delays(nn.Module):
    """Real-valued delays that are rounded down in use, in training too. They start within `spread` steps."""

    def __init__(self, channels: int, inputs: int, longest: int, spread: int) -> None:
        super().__init__()
        self.channels, self.longest = channels, longest
        # Flat, because weight decay is applied to every matrix.
        self.position = nn.Parameter(torch.rand(channels * inputs) * ((spread + 1) / _STEPS_PER_UNIT))

    def steps(self) -> Tensor:
        """(channels, inputs), from 0 to below `longest` + 1."""
        self.position.data.nan_to_num_(0).clamp_(0, (self.longest + 0.99) / _STEPS_PER_UNIT)
        return self.position.view(self.channels, -1) * _STEPS_PER_UNIT

    def forward(self, x: Tensor, weight: Tensor, columns: slice, use_stock: bool) -> Tensor:
        """The product of x (steps, clips, sites, inputs) with the `weight` of those columns of synapses."""
        arguments = x.flatten(1, 2).float(), weight.float(), self.steps()[:, columns]
        with torch.autocast(x.device.type, enabled=False):
            z: Tensor = (
                stock.delayed_product(*arguments)
                if use_stock
                else backend(x).delayed_product(*arguments, self.longest)
            )
        return z.reshape(*x.shape[:3], -1)
