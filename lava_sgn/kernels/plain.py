"""Delays and recurrence in torch's own operations, for a GPU. They give what the CPU's kernels give."""

import torch
from torch import Tensor
from torch.nn import functional

from lava_sgn.kernels.dynamics import CUBA, DRIVE_WRAP, LIF, VOLTS_PER_DRIVE, Dynamics
from netx_export.nodes import DECAY_UNIT, STATE_LIMIT


def straight_through(value: Tensor, smooth: Tensor) -> Tensor:
    """`value`, with the gradient of `smooth`."""
    return value.detach() + (smooth - smooth.detach())


def delayed_product(x: Tensor, weight: Tensor, delays: Tensor, longest: int) -> Tensor:
    """A product with the last steps of x, in which each synapse has its weight at one of them."""
    whole = delays.detach().long()[..., None]
    extra = torch.arange(longest + 1, -2, -1, device=x.device) - whole
    slope = extra * (extra.abs() == 1) / 2
    kernel = weight[..., None] * ((extra == 0) + slope * (delays - delays.detach())[..., None])
    # Not conv1d: cuDNN may choose an FFT for it, whose sums of integers are not exact.
    recent = functional.pad(x, (0, 0, 0, 0, longest + 1, 1)).unfold(0, longest + 3, 1)
    return functional.linear(recent.flatten(2), kernel.flatten(1))


def _leak_and_add(before: Tensor, drive: Tensor, kept: int) -> Tensor:
    """One step of a leaky sum in fixed point, with 6 fractional bits."""
    volts = (before.detach().double() * (VOLTS_PER_DRIVE * kept / DECAY_UNIT)).trunc()
    exact = (volts + (drive.detach() * VOLTS_PER_DRIVE).trunc()) / VOLTS_PER_DRIVE
    return straight_through(exact.float(), before * (kept / DECAY_UNIT) + drive)


def _step_cuba(voltage: Tensor, drive: Tensor, unit: Tensor, dynamics: Dynamics) -> tuple[Tensor, Tensor]:
    limit, peak = STATE_LIMIT / VOLTS_PER_DRIVE, 1 / (dynamics.width * unit)
    voltage = _leak_and_add(voltage, drive, dynamics.kept)
    above = voltage.detach().clamp(-limit, limit) - ((dynamics.threshold * unit + 0.5).floor() - 1)
    spikes = straight_through((above > 0).float(), voltage * peak * (above.abs() * -2 * peak).exp())
    return straight_through(voltage.clamp(-limit, limit) * (above <= 0), voltage), spikes


def _step_lif(voltage: Tensor, drive: Tensor, unit: Tensor, dynamics: Dynamics) -> tuple[Tensor, Tensor]:
    voltage = voltage * (dynamics.kept / DECAY_UNIT) + drive
    above = voltage - dynamics.threshold * unit
    spikes = straight_through((above >= 0).float(), (above * 4 / (dynamics.width * unit)).sigmoid())
    return voltage * (above < 0), spikes


def recur(z: Tensor, bias: Tensor, weight: Tensor, unit: Tensor, dynamics: Dynamics) -> Tensor:
    current = voltage = emitted = torch.zeros_like(z[0])
    history = []
    for drive in z:
        feedback = functional.linear(straight_through(emitted, emitted * dynamics.feedback_gradient), weight)
        if dynamics.kind == CUBA:
            drive = drive + straight_through(feedback.floor(), feedback)
            current = _leak_and_add(current, drive, dynamics.current_kept)
            current = current + 2 * DRIVE_WRAP * (
                (current <= -DRIVE_WRAP).float() - (current > DRIVE_WRAP).float()
            )
            voltage, emitted = _step_cuba(voltage, current + bias, unit, dynamics)
        elif dynamics.kind == LIF:
            current = current * (dynamics.current_kept / DECAY_UNIT) + (drive + feedback)
            voltage, emitted = _step_lif(voltage, current + bias, unit, dynamics)
        else:
            emitted = (drive + feedback + bias).relu()
        history.append(emitted)
    return torch.stack(history)
