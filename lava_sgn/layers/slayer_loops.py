"""What `accelerate` puts in place of SLAYER's loops, with their arguments, results and gradients.

Tensors are SLAYER's: (clips, channels, ..., steps), in float32 on the CPU.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from lava_sgn.kernels import time_last
from lava_sgn.kernels.scalars import as_array
from lava_sgn.layers.stock import slayer
from netx_export.nodes import DECAY_UNIT


def _rows(x: Tensor) -> Any:
    return as_array(x.contiguous().view(-1, x.shape[-1]))


def _for_each_row(values: Tensor, x: Tensor) -> Any:
    return as_array(values.expand(x.shape[:-1]).contiguous().view(-1))


def _sum_up(x: Tensor, kept: Any, state: Any, scale: int, threshold: float) -> Tensor:
    out = x.new_empty(x.shape)
    time_last.integrate(_rows(x), kept, state, np.float32(scale), np.float32(threshold * scale), _rows(out))
    return out


class _Integrate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, decay: Tensor, state: Tensor, scale: int, threshold: float) -> Tensor:
        kept = _for_each_row(DECAY_UNIT - decay.long(), x)
        summed = _sum_up(x, kept, _for_each_row(state, x), scale, threshold)
        ctx.save_for_backward(summed, decay)
        return summed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        summed, decay = ctx.saved_tensors
        at_x, at_decay = torch.empty_like(summed), summed.new_zeros(summed.shape[:-1])
        leak = _for_each_row(1 - decay / DECAY_UNIT, summed)
        time_last.integrate_back(_rows(grad), _rows(summed), leak, _rows(at_x), as_array(at_decay.view(-1)))
        return at_x, at_decay.transpose(0, 1).reshape(len(decay), -1).sum(1), None, None, None


def integrate(
    x: Tensor, decay: Tensor, state: Tensor, scale: int, threshold: float = -1, debug: bool = False
) -> Tensor:
    """SLAYER's `leaky_integrator.dynamics`."""
    summed: Tensor = _Integrate.apply(x.float(), decay, state.float(), scale, threshold)  # type: ignore[no-untyped-call]
    return summed


def _through_spikes(grad: Tensor, voltage: Tensor, surrogate: tuple[float, float, float]) -> Tensor:
    out = voltage.new_empty(voltage.shape)
    threshold, width, area = map(np.float32, surrogate)
    time_last.spike_back(_rows(grad), _rows(voltage), threshold, width, area, _rows(out))
    return out


class _Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, voltage: Tensor, threshold: float, width: float, area: float) -> Tensor:
        ctx.save_for_backward(voltage)
        ctx.surrogate = threshold, width, area
        return torch.ge(voltage, threshold, out=torch.empty_like(voltage))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _through_spikes(grad, ctx.saved_tensors[0], ctx.surrogate), None, None, None


def spike(voltage: Tensor, threshold: float, width: float, area: float, graded: bool, *rest: Any) -> Any:
    """SLAYER's `Spike.apply`."""
    if graded:
        return slayer().spike.Spike.apply(voltage, threshold, width, area, graded, *rest)
    return _Spike.apply(voltage, threshold, width, area)  # type: ignore[no-untyped-call]


def _shift(x: Tensor, delays: Tensor) -> Tensor:
    out = x.new_zeros(x.shape)
    time_last.shift(_rows(x), _for_each_row(delays.reshape(x.shape[1:-1]), x), _rows(out))
    return out


class Delay(torch.autograd.Function):
    """SLAYER's `_delayFunction`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, delays: Tensor, grad_scale: float, sampling_time: float) -> Tensor:
        steps = (delays / sampling_time).long()
        delayed = _shift(x, steps)
        ctx.save_for_backward(delayed, steps)
        ctx.grad_scale = grad_scale
        return delayed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        delayed, steps = ctx.saved_tensors
        change = -grad
        change[..., :-1] += grad[..., 1:]
        return _shift(grad, -steps), change.mul_(delayed).sum((0, -1)) * ctx.grad_scale, None, None


def is_plain(neuron: Any) -> bool:
    """Whether nothing stands between a neuron's current, its voltage and its binary spike."""
    return neuron.norm is None and neuron.drop is None and not neuron.graded_spike


class _Recur(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, weight: Tensor, neuron: Any, voltage: Tensor, *decays: Tensor) -> Tensor:
        drives = z.permute(2, 0, 1).contiguous()
        voltages, spikes = torch.empty_like(drives), torch.empty_like(drives)
        voltages[0], spikes[0] = voltage[..., 0], neuron.spike(voltage)[..., 0]
        quantise, threshold = slayer().utils.quantize, neuron.threshold + neuron.threshold_eps
        kept = [_for_each_row(DECAY_UNIT - quantise(d).long(), z) for d in decays]
        current, voltage = (state.reshape(-1, 1) for state in (neuron.current_state, neuron.voltage_state))
        for t in range(1, len(drives)):
            drive = (drives[t] + spikes[t - 1] @ weight.T).view(-1, 1)
            current = _sum_up(drive, kept[0], as_array(current).ravel(), neuron.s_scale, -1)
            voltage = _sum_up(current, kept[1], as_array(voltage).ravel(), neuron.s_scale, -1)
            fired = voltage >= threshold
            voltages[t], spikes[t] = voltage.view_as(drives[t]), fired.view_as(drives[t])
            voltage.masked_fill_(fired, 0)
        neuron.current_state, neuron.voltage_state = current.view(z.shape[:2]), voltage.view(z.shape[:2])
        ctx.save_for_backward(voltages, spikes, weight, *decays)
        cuba = slayer().neuron.cuba
        ctx.surrogate = threshold, neuron.tau_rho * cuba.TAU_RHO_MULT, neuron.scale_rho * cuba.SCALE_RHO_MULT
        return spikes.permute(1, 2, 0).contiguous()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        voltages, spikes, weight, *decays = ctx.saved_tensors
        slopes = _through_spikes(torch.ones_like(voltages), voltages, ctx.surrogate)
        at_z = grad.permute(2, 0, 1).clone(memory_format=torch.contiguous_format)
        at_z[-1].mul_(slopes[-1])
        for t in range(len(at_z) - 2, -1, -1):
            at_z[t].addmm_(at_z[t + 1], weight).mul_(slopes[t])
        at_weight = at_z[1:].flatten(0, 1).T @ spikes[:-1].flatten(0, 1)
        return at_z.permute(1, 2, 0), at_weight, None, None, *map(torch.zeros_like, decays)


def recur(z: Tensor, neuron: Any, synapse: Any) -> Any:
    """SLAYER's `custom_recurrent`. As there, the gradient passes between steps only through the spikes."""
    if not (is_plain(neuron) and neuron.persistent_state and z.ndim == 3 and z.dtype == torch.float32):
        return slayer().utils.recurrent.custom_recurrent(z, neuron, synapse)
    weight = synapse.weight.flatten(1)
    weight = weight if synapse.pre_hook_fx is None else synapse.pre_hook_fx(weight)
    with torch.no_grad():  # SLAYER takes the first step, in which it sets up its decays and its state
        _, voltage = neuron.dynamics(z[..., :1])
    return _Recur.apply(z, weight, neuron, voltage, neuron.current_decay, neuron.voltage_decay)  # type: ignore[no-untyped-call]
