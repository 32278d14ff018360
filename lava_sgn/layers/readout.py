"""The last layer: a linear map of mean activity, which on a chip is a voltage that never fires."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.kernels.dynamics import DRIVE_WRAP, VOLTS_PER_DRIVE
from lava_sgn.kernels.fused import quantise, rounded
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.wire import Layer, Lowered, Read, Wire, integers
from netx_export.nodes import BIAS_MAX, READOUT, STATE_LIMIT, WEIGHT_MAX, Population, Projection, taps_of


class Readout(Layer):
    """W (mean of `source` + beta * mean of `extra`) + b, over steps and sites.

    Dropout acts on `extra` if there is one, and otherwise on `source`.
    """

    unit: Tensor

    def __init__(
        self,
        style: Style,
        outputs: int,
        steps: int,
        source: Wire,
        extra: Wire | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.integer, self.steps, self.dropout = style.integer, steps, dropout
        self.sites, self.channels = 1, outputs
        self.wires = [source] if extra is None else [source, extra]
        self.linear = nn.Linear(source.channels, outputs)
        self.beta = None if extra is None else nn.Parameter(torch.ones(()))
        self.register_buffer("unit", torch.ones(()))
        # A sum over many sites would saturate the voltage, so each step's is shifted down.
        self.exponent = -math.ceil(math.log2(source.sites * len(self.wires)))
        self.drive_per_mean = source.sites * 2.0**self.exponent

    @property
    def score_per_volt(self) -> float:
        return 1 / (self.unit.item() * self.drive_per_mean * self.steps * VOLTS_PER_DRIVE)

    def _real_weights(self) -> list[Tensor]:
        weight = self.linear.weight
        return [weight] if self.beta is None else [weight, self.beta * weight]

    def weights(self) -> tuple[list[Tensor], Tensor]:
        """The weights of each source and the bias of a step, times `unit`."""
        bias = self.linear.bias * self.unit * self.drive_per_mean
        if not self.integer:
            return self._real_weights(), bias
        factor = self.unit.expand(self.channels)
        weights = [quantise(weight, factor, torch.float32) for weight in self._real_weights()]
        return weights, rounded(bias, BIAS_MAX)

    def run(self, read: Read) -> Tensor:
        """Scores (clips, outputs), in float64 where they are exact."""
        weights, bias = self.weights()
        if self.integer and not self.training:
            return self._voltages(read, weights, bias) * self.score_per_volt
        means = [_mean(read(wire)) for wire in self.wires]
        means[-1] = functional.dropout(means[-1], self.dropout, self.training)
        total = functional.linear(torch.cat(means, 1), torch.cat(weights, 1)).float()
        return (total + bias / self.drive_per_mean) / self.unit

    def _voltages(self, read: Read, weights: list[Tensor], bias: Tensor) -> Tensor:
        drives = bias.double()
        for wire, weight in zip(self.wires, weights, strict=True):
            drives = drives + (read(wire).sum(2).double() @ weight.double().T * 2.0**self.exponent).floor()
        voltage = torch.zeros_like(drives[0])
        for drive in drives:
            voltage = (voltage + drive * VOLTS_PER_DRIVE).clamp(-STATE_LIMIT, STATE_LIMIT)
        return voltage

    @torch.no_grad()
    def finest_unit(self) -> Tensor:
        """The largest unit at which the weights fit, and no pattern of spikes can saturate the voltage."""
        weight, bias = torch.cat(self._real_weights(), 1), self.linear.bias.abs() * self.drive_per_mean
        reach = weight.clamp_min(0).sum(1).maximum(-weight.clamp_max(0).sum(1)) * self.drive_per_mean + bias
        # Rounding to an even number adds at most 1 to a weight, and at most doubles it.
        allowed = DRIVE_WRAP / self.steps - len(self.wires) - 1
        allowed = max(allowed - weight.shape[1] * self.drive_per_mean, allowed / 2)
        return (WEIGHT_MAX / weight.abs().max()).minimum(BIAS_MAX / bias.max()).minimum(allowed / reach.max())

    @torch.no_grad()
    def lower(self, name: str) -> Lowered:
        weights, bias = self.weights()
        projections = [
            Projection(
                wire.names,
                name,
                taps_of(np.ones((1, 1, wire.sites))),
                integers(weight if self.integer else torch.ones_like(weight))[None],
                exponent=self.exponent,
            )
            for wire, weight in zip(self.wires, weights, strict=True)
        ]
        return Population(name, 1, self.channels, READOUT, integers(bias)), projections


def _mean(x: Tensor) -> Tensor:
    """Over steps and sites, dividing last so that the gradient is a view and not a tensor the size of x."""
    return x.sum(0).sum(1, dtype=torch.float32) / (len(x) * x.shape[2])
