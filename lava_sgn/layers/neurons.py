"""The three kinds of neuron that an architecture can be built from."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor, nn

from lava_sgn.kernels.dynamics import CUBA, LIF, LINEAR, RELU, VOLTS_PER_DRIVE, Dynamics
from lava_sgn.kernels.fused import backend, fire, leaky_sum
from lava_sgn.kernels.statistics import BatchNorm, standardise
from lava_sgn.layers import stock
from lava_sgn.layers.stock import slayer as slayer
from netx_export.nodes import DECAY_UNIT, Cuba, Relay

DEFAULT_UNIT = 256
UNIT_MAX = 4096
"""Above this threshold, SLAYER's float32 comparison can no longer tell `>` from `>=`."""


@dataclass(frozen=True)
class Style:
    """What a model's layers have in common. A neuron follows h = leak * h + (1 - leak) * x."""

    neurons: Literal["slayer", "float", "relu"] = "slayer"
    kernels: Literal["fused", "stock"] = "fused"
    leak: float = 0.5
    surrogate_width: float = 1.0
    current_leak: float = 0.0

    @property
    def integer(self) -> bool:
        return self.neurons == "slayer"

    @property
    def dynamics(self) -> Dynamics:
        if self.neurons == "relu":
            return Dynamics(RELU)
        return Dynamics(
            CUBA if self.integer else LIF, self.leak, 1.0, self.surrogate_width, self.current_leak
        )


class Neurons(nn.Module):
    """A population's dynamics, and the integer `unit` that stands for 1.0 in its drive (1 for floats).

    With `--neurons slayer` it holds SLAYER's CUBA neuron, which the fused kernels stand in for.
    """

    unit: Tensor

    def __init__(
        self, style: Style, threshold: float = 1.0, relay: bool = False, unit: int = DEFAULT_UNIT
    ) -> None:
        super().__init__()
        self.dynamics = Dynamics(LINEAR) if relay else replace(style.dynamics, threshold=threshold)
        self.register_buffer("unit", torch.tensor(float(unit) if style.integer else 1.0))
        self.stock = style.kernels == "stock" and self.dynamics.kind == CUBA
        if self.dynamics.kind == CUBA:
            current_decay, voltage_decay = (decay / DECAY_UNIT for decay in self._decays())
            self.cuba = slayer().neuron.cuba.Neuron(1, current_decay, voltage_decay)

    def _decays(self) -> tuple[int, int]:
        return DECAY_UNIT - self.dynamics.current_kept, self.dynamics.voltage_decay

    @property
    def threshold(self) -> int:
        """One below the float threshold, since Loihi fires above it and the paper's neuron at it."""
        return int(self.dynamics.level(self.unit.item()) - 1) // VOLTS_PER_DRIVE

    def lower(self) -> Cuba | Relay:
        if self.dynamics.kind in (LINEAR, RELU):
            return Relay()
        return Cuba(*self._decays(), self.threshold if self.dynamics.kind == CUBA else 0)

    def forward(
        self,
        z: Tensor,
        affine: Tensor,
        norm: BatchNorm | None = None,
        feedback: Tensor | None = None,
    ) -> Tensor:
        """What the neurons emit, in the shape of z: (steps, clips, sites, channels).

        The norm acts on the current that z makes. `feedback` (channels, channels) weighs what was emitted a
        step before. It is added after the norm, whose statistics are needed before the first step.
        """
        if not self.stock and feedback is None:
            emitted = fire(self._current(z), affine, self.unit, self.dynamics, norm)
            return emitted.to(z.dtype) if self.dynamics.current_kept else emitted
        with torch.autocast(z.device.type, enabled=False):
            if norm is not None:
                affine = standardise(self._current(z).float(), affine, self.unit, norm)
            if self.stock:
                return stock.fire(self.cuba, self.dynamics, self.unit.item(), z.float(), affine, feedback)
            drive = (z * affine[0]).flatten(1, 2)
            looped: Tensor = backend(z).recur(drive, affine[1], feedback, self.unit, self.dynamics)
        return looped.view(z.shape).to(z.dtype)

    def _current(self, z: Tensor) -> Tensor:
        if not self.dynamics.current_kept:
            return z
        if self.stock:
            return stock.current(self.cuba, z.float())
        return leaky_sum(z, self.dynamics.current_kept, self.dynamics.current_limit)
