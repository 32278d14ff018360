"""`--kernels stock`: SLAYER's own synapses, delays and neurons, the reference for our kernels.

Neurons and delays run on the CPU wherever the model is. SLAYER's CUDA kernels need nvcc, and its neuron there
resets without a spike when the voltage equals the threshold.
"""

import copy
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional

from lava_sgn.kernels.dynamics import VOLTS_PER_DRIVE, Dynamics
from lava_sgn.kernels.plain import straight_through
from netx_export.convolution import Geometry
from netx_export.nodes import DECAY_UNIT

_PER_REAL = VOLTS_PER_DRIVE
"""SLAYER's real numbers are Loihi's integers / 64."""


def slayer() -> Any:
    from netx_export.lava_import import import_lava

    import_lava()
    import lava.lib.dl.slayer

    return lava.lib.dl.slayer


def to_slayer(x: Tensor) -> Tensor:
    """(steps, clips, sites, channels) seen as SLAYER's (clips, channels, sites, 1, steps), without a copy."""
    return x.permute(1, 3, 2, 0).unsqueeze(3)


def from_slayer(x: Tensor) -> Tensor:
    return x.reshape(*x.shape[:2], -1, x.shape[-1]).permute(3, 0, 2, 1)


def dense(x: Tensor, weight: Tensor) -> Tensor:
    with torch.device("meta"):
        synapse = slayer().synapse.Dense(weight.shape[1], len(weight))
    return from_slayer(functional_call(synapse, {"weight": weight[..., None, None, None]}, to_slayer(x)))


def convolve(x: Tensor, kernel: Tensor, geometry: Geometry) -> Tensor:
    """`kernel` is (channels, source channels, rows, columns)."""
    with torch.device("meta"):
        synapse = slayer().synapse.Conv(
            kernel.shape[1], len(kernel), geometry.kernel, geometry.stride, geometry.padding
        )
    images = to_slayer(x).squeeze(3).unflatten(2, geometry.size)
    return from_slayer(functional_call(synapse, {"weight": kernel[..., None]}, images))


def delayed_product(x: Tensor, weight: Tensor, delays: Tensor) -> Tensor:
    """SLAYER delays a channel, not a synapse, so each neuron gets its own copy of x (steps, rows, inputs)."""
    axon = slayer().axon.Delay()
    axon.init, inputs = True, functional.pad(x.permute(1, 2, 0), (0, 1)).cpu()
    drives = []
    for row, steps in zip(weight.cpu(), delays.cpu(), strict=True):
        values = functional_call(axon, {"delay": steps.detach()}, inputs)[..., :-1]
        # SLAYER's gradient for a delay is one-sided. Its mean over this step and the next is ours.
        moved = functional_call(axon, {"delay": steps}, inputs.detach())
        drives.append(row @ straight_through(values, values + (moved[..., :-1] + moved[..., 1:]) / 2))
    return torch.stack(drives).permute(2, 1, 0).to(x.device)


def current(cuba: Any, z: Tensor) -> Tensor:
    real, _ = copy.deepcopy(cuba).cpu().dynamics(z.permute(1, 3, 2, 0).cpu() / _PER_REAL)
    return torch.mul(real, _PER_REAL).permute(3, 0, 2, 1).to(z.device)


def fire(
    cuba: Any, dynamics: Dynamics, unit: float, z: Tensor, affine: Tensor, feedback: Tensor | None
) -> Tensor:
    """The spikes of SLAYER's neuron `cuba`, with the threshold and the surrogate of `dynamics`."""
    cuba = copy.deepcopy(cuba).cpu()
    cuba._threshold = (dynamics.level(unit) - 1) / VOLTS_PER_DRIVE / _PER_REAL
    # SLAYER multiplies these two by 100 and by 0.1 before it uses them.
    cuba.tau_rho, cuba.scale_rho = dynamics.width * unit / _PER_REAL / 2 / 100, 10
    scale, shift = affine[..., None, None].cpu()
    real, bias = z.permute(1, 3, 2, 0).cpu() / _PER_REAL, shift / _PER_REAL
    if feedback is None:
        cuba.norm = lambda current: current * scale + bias
        spikes: Tensor = cuba(real)
    else:
        spikes = _recur(cuba, real * scale, bias, feedback.cpu(), dynamics.feedback_gradient)
    return spikes.permute(3, 0, 2, 1).to(z.device)


def _recur(cuba: Any, real: Tensor, bias: Tensor, feedback: Tensor, damping: float) -> Tensor:
    """One step at a time, as in SLAYER's Recurrent block.

    That block drops the gradient through the state that it carries between steps. Here each step takes in a
    zero that has that gradient, so that it is the one of SLAYER's other blocks.
    """
    current_leak, leak = 1 - cuba.current_decay / DECAY_UNIT, 1 - cuba.voltage_decay / DECAY_UNIT
    current = voltage = spikes = torch.zeros_like(real[..., :1])
    history = []

    def add_bias(now: Tensor) -> Tensor:
        nonlocal current
        current = now
        return straight_through(now + bias, now + bias + leak * voltage)

    cuba.norm = add_bias
    for drive in real.split(1, -1):
        fed_back = torch.einsum("oi,nist->nost", feedback, straight_through(spikes, spikes * damping))
        drive = drive + straight_through(fed_back.floor(), fed_back) / _PER_REAL
        _, voltage = cuba.dynamics(drive + current_leak * (current - current.detach()))
        spikes = cuba.spike(voltage)
        cuba.current_state, cuba.voltage_state = (
            current.detach()[..., 0],
            (voltage * (1 - spikes)).detach()[..., 0],
        )
        history.append(spikes)
    return torch.cat(history, -1)
