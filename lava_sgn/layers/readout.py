"""The last layer: a linear map of mean activity, which on a chip is a voltage that never fires."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.kernels.dynamics import REAL, SATURATES, VOLTS_PER_DRIVE
from lava_sgn.kernels.fused import is_compact, leaky_sum, quantise, rounded, weigh
from lava_sgn.layers import widths
from lava_sgn.layers.mixing import Flattened
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.wire import Layer, Lowered, Read, Wire, integers
from netx_export.errors import InputError
from netx_export.headroom import count_held_steps
from netx_export.nodes import (
    BIAS_MAX,
    DECAY_UNIT,
    SUM_MAX,
    THRESHOLD_MAX,
    WEIGHT_MAX,
    Cuba,
    Integers,
    Population,
    Projection,
    taps_of,
)

STEPS_MAX = 4096
"""Beyond this, a step's share of the voltage's range is too few integers."""
_SHORT_CLIP, _LEAST_LARGEST_WEIGHT = 64, 24
"""Up to this many steps, weights that reach this size stay whole numbers, which stock netx can hold."""


class Readout(Layer):
    """W (mean of `source` + beta * mean of `extra`) + b, over steps and sites.

    Dropout acts on `extra` if there is one, and otherwise on `source`. With a `leak`, the mean over steps is
    a running one, score[t] = leak * score[t - 1] + (1 - leak) * (W x[t] + b), and every step's is returned.
    """

    unit: Tensor
    divisor: Tensor

    def __init__(
        self,
        style: Style,
        outputs: int,
        steps: int | None,
        source: Wire,
        extra: Wire | None = None,
        dropout: float = 0.0,
        leak: float | None = None,
    ) -> None:
        super().__init__()
        if leak is None and (steps is None or (steps > STEPS_MAX and style.integer)):
            raise InputError(
                f"The readout would add up {steps or 'any number of'} steps, and has room for {STEPS_MAX}. "
                "Use shorter clips, or give it a leak."
            )
        self.integer, self.steps, self.dropout, self.leak = style.integer, steps, dropout, leak
        self.kept = DECAY_UNIT if leak is None else round(leak * DECAY_UNIT)
        self.held_steps = count_held_steps(self.kept, steps if leak is None else None)
        self.sites, self.channels, self.frozen = 1, outputs, False
        self.wires = [source] if extra is None else [source, extra]
        self.linear = nn.Linear(source.channels, outputs)
        self.beta = None if extra is None else nn.Parameter(torch.ones(()))
        self.register_buffer("unit", torch.ones(()))
        self.register_buffer("divisor", torch.ones(()))
        # A sum over many sites would saturate the voltage, so each step's is shifted down.
        self.exponent = -math.ceil(math.log2(source.sites * len(self.wires)))
        self.drive_per_mean = source.sites * 2.0**self.exponent

    @property
    def score_per_volt(self) -> float:
        return 1 / (self.unit.item() * self.drive_per_mean * self.held_steps * VOLTS_PER_DRIVE)

    def _real_weights(self) -> list[Tensor]:
        weight = self.linear.weight
        return [weight] if self.beta is None else [weight, self.beta * weight]

    def _features(self, read: Read) -> list[Tensor]:
        """For each wire, (steps, clips, sites, inputs), whose sites share the weights."""
        return [read(wire) for wire in self.wires]

    def _drop(self, features: list[Tensor]) -> list[Tensor]:
        return [*features[:-1], _drop_inputs(features[-1], self.dropout, self.training)]

    def _round(self, weight: Tensor) -> Tensor:
        return (
            quantise(weight, self.unit.expand(self.channels), torch.float32, self.divisor)
            if self.integer
            else weight
        )

    def weights(self) -> tuple[list[Tensor], Tensor]:
        """The weights of each source and the bias of a step, times `unit`."""
        bias = self.linear.bias * self.unit * self.drive_per_mean
        return list(map(self._round, self._real_weights())), rounded(bias, BIAS_MAX) if self.integer else bias

    def _product(self, x: Tensor, weight: Tensor) -> Tensor:
        if is_compact(x):
            return weigh(
                x, weight, self.unit.expand(self.channels), self.divisor if self.integer else None
            ).float()
        return functional.linear(x, self._round(weight)).float()

    def run(self, read: Read) -> Tensor:
        """Scores (clips, outputs), or with a leak (clips, steps, outputs). They are float64 where exact."""
        features = self._features(read)
        if self.integer and not self.training:
            return self._run_exactly(features)
        scores: Tensor = self.linear.bias
        if self.integer and self.frozen:  # until then, rounding the bias would only cost time
            scores = self.weights()[1] / (self.unit * self.drive_per_mean)
        means = self._drop([_mean(x) if self.leak is None else _mean_of_sites(x) for x in features])
        for mean, weight in zip(means, self._real_weights(), strict=True):
            scores = torch.addcdiv(scores, self._product(mean, weight), self.unit)
        if self.leak is None:
            return scores
        return leaky_sum(scores / self.held_steps, self.kept, REAL).transpose(0, 1)

    def _run_exactly(self, features: list[Tensor]) -> Tensor:
        weights, bias = self.weights()
        drives = bias.double()
        for x, weight in zip(features, weights, strict=True):
            drives = drives + (x.sum(2).double() @ weight.double().T * 2.0**self.exponent).floor()
        scores = leaky_sum(drives, self.kept, SATURATES).double() * VOLTS_PER_DRIVE * self.score_per_volt
        return scores[-1] if self.leak is None else scores.transpose(0, 1)

    def _reach(self, weights: list[Tensor], bias: Tensor) -> float:
        """The furthest that any input can take a step's drive."""
        pushes = [
            widths.reach(weight, self._range(wire)) for weight, wire in zip(weights, self.wires, strict=True)
        ]
        return (torch.stack(pushes).sum(0) * self.drive_per_mean + bias.abs()).max().item()

    def _range(self, wire: Wire) -> Wire:
        return wire

    @torch.no_grad()
    def calibrate(self) -> None:
        """Take the largest unit at which the weights fit, and no input can reach the threshold."""
        real, bias = self._real_weights(), self.linear.bias * self.drive_per_mean
        largest = max(torch.cat(real, 1).abs().max().item(), 1e-12)
        allowed = min(THRESHOLD_MAX / self.held_steps, SUM_MAX) - len(
            self.wires
        )  # each projection is floored
        loads = [self._reach(real, bias) / allowed, largest / WEIGHT_MAX, bias.abs().max().item() / BIAS_MAX]
        if not math.isfinite(sum(loads)):  # training has diverged, which its loop reports
            return
        unit, load = 1 / max(loads), math.inf
        while load > 1:  # rounding can carry the worst case over the limit
            whole = self.held_steps <= _SHORT_CLIP and largest * unit >= _LEAST_LARGEST_WEIGHT
            self.unit.fill_(unit)
            self.divisor.fill_(widths.fill_bits(largest * unit, 2 if whole else 1 << 20))
            load = self._reach(*self.weights()) / allowed
            unit /= max(load, 1.01)

    def _wiring(self, wire: Wire, weight: Tensor) -> tuple[Integers, Tensor, int]:
        """The taps from a wire, their parts, and an exponent of the wire's own."""
        return taps_of(np.ones((1, 1, wire.sites))), weight[None], 0

    @torch.no_grad()
    def lower(self, name: str) -> Lowered:
        weights, bias = self.weights()
        projections = []
        for wire, real in zip(self.wires, weights, strict=True):
            weight, exponent = (
                widths.split_exponent(real, self.divisor) if self.integer else (torch.ones_like(real), 0)
            )
            taps, parts, own = self._wiring(wire, weight)
            projections.append(
                Projection(wire.names, name, taps, integers(parts), None, self.exponent + exponent + own)
            )
        neuron = Cuba(DECAY_UNIT, DECAY_UNIT - self.kept, THRESHOLD_MAX)
        return Population(name, 1, self.channels, neuron, integers(bias)), projections


class DenseReadout(Readout):
    """A readout with weights of its own for every neuron of its `sources`, all of which drop out."""

    def __init__(
        self,
        style: Style,
        outputs: int,
        steps: int | None,
        *sources: Wire,
        dropout: float = 0.0,
        leak: float | None = None,
    ) -> None:
        super().__init__(style, outputs, steps, sources[0], dropout=dropout, leak=leak)
        self.wires = list(sources)
        self.linear = nn.Linear(sum(wire.sites * wire.channels for wire in sources), outputs)
        self.exponent, self.drive_per_mean = 0, 1.0

    def _real_weights(self) -> list[Tensor]:
        return list(self.linear.weight.split([wire.sites * wire.channels for wire in self.wires], 1))

    def _features(self, read: Read) -> list[Tensor]:
        flat = [(read(wire).flatten(2)[:, :, None], _exponent_of(wire)) for wire in self.wires]
        return [x * 2.0**exponent if exponent else x for x, exponent in flat]

    def _range(self, wire: Wire) -> Wire:
        scale = 2.0 ** _exponent_of(wire)
        return replace(wire, least=math.floor(wire.least * scale), most=math.ceil(wire.most * scale))

    def _drop(self, features: list[Tensor]) -> list[Tensor]:
        return [_drop_inputs(x, self.dropout, self.training) for x in features]

    def _wiring(self, wire: Wire, weight: Tensor) -> tuple[Integers, Tensor, int]:
        feed = Flattened(wire)
        return feed.lower().taps, feed.by_part(weight), _exponent_of(wire)


def _exponent_of(wire: Wire) -> int:
    """The shift that brings a graded input to about the size of spikes."""
    return -round(math.log2(wire.unit))


def _drop_inputs(x: Tensor, share: float, training: bool) -> Tensor:
    """Dropout on (clips, inputs), or on (steps, clips, inputs) with the same inputs dropped at every step."""
    if x.ndim == 2:
        return functional.dropout(x, share, training)
    return x * functional.dropout(torch.ones_like(x[0]), share, training)


def _mean_of_sites(x: Tensor) -> Tensor:
    return x.squeeze(2) if x.shape[2] == 1 else x.mean(2, dtype=torch.float32)


def _mean(x: Tensor) -> Tensor:
    """Over steps and sites, dividing last so that the gradient is a view and not a tensor the size of x."""
    return x.sum(0).sum(1, dtype=torch.float32) / (len(x) * x.shape[2])
