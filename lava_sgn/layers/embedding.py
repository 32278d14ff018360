"""The readout of a gait model: one linear map of the firing rates of several layers, neuron by neuron."""

import torch
from torch import Tensor

from lava_sgn.layers.neurons import Style
from lava_sgn.layers.readout import DenseReadout
from lava_sgn.layers.wire import Read, Wire

_EXPONENT = -4
"""Each step's sum is shifted down, so that 60 steps of a thousand inputs leave the weights their 8 bits."""


class Embedding(DenseReadout):
    def __init__(self, style: Style, outputs: int, steps: int | None, *sources: Wire) -> None:
        super().__init__(style, outputs, steps, *sources)
        self.exponent, self.drive_per_mean = _EXPONENT, 2.0**_EXPONENT

    def run(self, read: Read) -> Tensor:
        with torch.autocast(self.unit.device.type, enabled=False):
            return super().run(read)
