"""The three kinds of neuron that an architecture can be built from."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from lava_sgn.kernels.dynamics import CUBA, LIF, LINEAR, RELU, VOLTS_PER_DRIVE, Dynamics
from lava_sgn.kernels.fused import Standardise, batch_mean, fire, standardised
from netx_export.nodes import DECAY_UNIT, Cuba, Relay

UNIT_MAX = 4096
"""Above this threshold, SLAYER's float32 comparison can no longer tell `>` from `>=`."""


def slayer() -> Any:
    from netx_export.lava_import import import_lava

    import_lava()
    import lava.lib.dl.slayer

    return lava.lib.dl.slayer


@dataclass(frozen=True)
class Style:
    """What a model's layers have in common. A neuron follows h = leak * h + (1 - leak) * x."""

    neurons: Literal["slayer", "float", "relu"] = "slayer"
    kernels: Literal["fused", "stock"] = "fused"
    leak: float = 0.5
    surrogate_width: float = 1.0

    @property
    def integer(self) -> bool:
        return self.neurons == "slayer"

    @property
    def dynamics(self) -> Dynamics:
        if self.neurons == "relu":
            return Dynamics(RELU)
        return Dynamics(CUBA if self.integer else LIF, self.leak, width=self.surrogate_width)


class Neurons(nn.Module):
    """A population's dynamics, and the integer `unit` that stands for 1.0 in its drive (1 for floats).

    With `--neurons slayer` it holds SLAYER's CUBA neuron, which the fused kernels stand in for.
    """

    unit: Tensor

    def __init__(self, style: Style, threshold: float = 1.0, relay: bool = False, unit: int = 256) -> None:
        super().__init__()
        self.dynamics = replace(
            style.dynamics, threshold=threshold, kind=LINEAR if relay else style.dynamics.kind
        )
        self.register_buffer("unit", torch.tensor(float(unit) if style.integer else 1.0))
        self.stock = style.kernels == "stock" and self.dynamics.kind == CUBA
        if self.dynamics.kind == CUBA:
            decay = self.dynamics.voltage_decay / DECAY_UNIT
            self.cuba = slayer().neuron.cuba.Neuron(threshold=1, current_decay=1, voltage_decay=decay)

    @property
    def threshold(self) -> int:
        """One below the float threshold, since Loihi fires above it and the paper's neuron at it."""
        return round(self.dynamics.threshold * self.unit.item()) - 1

    def lower(self) -> Cuba | Relay:
        if self.dynamics.kind in (LINEAR, RELU):
            return Relay()
        return Cuba(DECAY_UNIT, self.dynamics.voltage_decay, self.threshold)

    def forward(self, z: Tensor, affine: Tensor, standardise: Standardise | None = None) -> Tensor:
        """What the neurons emit, in the shape of z: (steps, clips, sites, channels)."""
        if not self.stock:
            return fire(z, affine, self.unit, self.dynamics, standardise)
        z = z.float()
        if standardise is not None:
            sums = torch.stack([z.sum((0, 1, 2)), z.square().sum((0, 1, 2))])
            affine = standardised(affine, *standardise(batch_mean(sums, z[..., 0].numel())))
        scale, shift = affine[..., None, None]
        cuba, per_real = self.cuba, VOLTS_PER_DRIVE  # SLAYER's real numbers are Loihi's integers / 64
        cuba._threshold = self.threshold / per_real
        # SLAYER multiplies these two by 100 and by 0.1 before it uses them.
        cuba.tau_rho, cuba.scale_rho = self.dynamics.width * self.unit.item() / per_real / 2 / 100, 10
        cuba.norm = lambda current: current * scale + shift / per_real
        cuba.debug = z.is_cuda  # runs SLAYER's Python loop too, whose result is right at a tie
        spikes: Tensor = cuba(z.permute(1, 3, 2, 0) / per_real)
        cuba.norm = None
        return spikes.permute(3, 0, 2, 1)
