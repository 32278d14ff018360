"""The readout of a gait model: one linear map of the firing rates of several layers, neuron by neuron."""

import numpy as np
import torch
from torch import Tensor, nn

from lava_sgn.layers.neurons import Style
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.wire import Lowered, Read, Wire, integers
from netx_export.nodes import READOUT, Population, Projection, taps_of

_EXPONENT = -4
"""Each step's sum is shifted down, so that 60 steps of a thousand inputs leave the weights their 8 bits."""


class Embedding(Readout):
    def __init__(self, style: Style, outputs: int, steps: int, *sources: Wire) -> None:
        super().__init__(style, outputs, steps, sources[0])
        self.wires = list(sources)
        self.linear = nn.Linear(sum(wire.sites * wire.channels for wire in sources), outputs)
        self.exponent, self.drive_per_mean = _EXPONENT, 2.0**_EXPONENT

    def _real_weights(self) -> list[Tensor]:
        parts = self.linear.weight.split([wire.sites * wire.channels for wire in self.wires], 1)
        return [part.contiguous() for part in parts]

    def run(self, read: Read) -> Tensor:
        with torch.autocast(self.unit.device.type, enabled=False):
            return super().run(lambda wire: read(wire).flatten(2)[:, :, None])

    @torch.no_grad()
    def lower(self, name: str) -> Lowered:
        weights, bias = self.weights()
        projections = []
        for wire, weight in zip(self.wires, weights, strict=True):
            by_site = weight.view(self.channels, wire.sites, -1).transpose(0, 1).contiguous()
            parts = integers(by_site if self.integer else torch.ones_like(by_site))
            taps = taps_of(np.eye(wire.sites)[:, None])
            projections.append(Projection(wire.names, name, taps, parts, exponent=self.exponent))
        return Population(name, 1, self.channels, READOUT, integers(bias)), projections
