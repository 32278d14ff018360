"""What `accelerate` puts in place of SLAYER's loops, with their arguments, results and gradients.

Tensors are SLAYER's: (clips, channels, ..., steps), in float32 on the CPU. Within a block, and in the
backward pass, they may have their steps before their channels in memory, which saves transposing them.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lava_sgn.kernels import time_last
from lava_sgn.kernels.scalars import as_array
from lava_sgn.layers.stock import slayer
from netx_export.nodes import DECAY_UNIT


def _transpose(x: Tensor, shape: torch.Size | None = None) -> Tensor:
    out = x.new_empty(shape or x.mT.shape)
    time_last.transpose(as_array(x.contiguous()), as_array(out.view(x.mT.shape)))
    return out


def _by_step(x: Tensor) -> Tensor:
    """As contiguous (clips, steps, neurons)."""
    flat = x.flatten(1, -2)
    return flat.mT if flat.mT.is_contiguous() else _transpose(flat)


def _by_neuron(x: Tensor) -> Tensor:
    """As a contiguous tensor in SLAYER's own order."""
    return x if x.is_contiguous() else _transpose(_by_step(x), x.shape)


def _for_each_neuron(values: Tensor, x: Tensor) -> Any:
    return as_array(values.expand(x.shape[1:-1]).contiguous().view(-1))


def _sum_up(x: Tensor, kept: Any, state: Tensor, scale: int, threshold: float) -> Tensor:
    """SLAYER's leaky integrator on (clips, steps, neurons)."""
    out, start = torch.empty_like(x), as_array(state.reshape(len(x), -1).contiguous())
    limit = np.float32(threshold * scale)
    time_last.integrate(as_array(x), kept, start, np.float32(scale), limit, as_array(out))
    return out


def _kept(decay: Tensor, x: Tensor) -> Any:
    return _for_each_neuron(DECAY_UNIT - decay.trunc(), x)


def _sum_for_each(decay: Tensor, moments: Tensor) -> Tensor:
    return moments.sum(0).view(len(decay), -1).sum(1)


class _Integrate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, decay: Tensor, state: Tensor, scale: int, threshold: float) -> Tensor:
        summed = _sum_up(_by_step(x), _kept(decay, x), state.expand(x.shape[:-1]), scale, threshold)
        ctx.save_for_backward(summed, decay)
        out = summed.mT.view(x.shape)
        return out if x.stride(-1) > 1 else _by_neuron(out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        summed, decay = ctx.saved_tensors
        at_x, at_decay = torch.empty_like(summed), summed.new_zeros(summed[:, 0].shape)
        incoming, *arrays = map(as_array, (_by_step(grad), summed, at_x, at_decay))
        time_last.integrate_back(incoming, arrays[0], _kept(decay, grad), *arrays[1:])
        return at_x.mT.view(grad.shape), _sum_for_each(decay, at_decay), None, None, None


def integrate(
    x: Tensor, decay: Tensor, state: Tensor, scale: int, threshold: float = -1, debug: bool = False
) -> Tensor:
    """SLAYER's `leaky_integrator.dynamics`."""
    summed: Tensor = _Integrate.apply(x.float(), decay, state.float(), scale, threshold)
    return summed


def _through_spikes(grad: Tensor, voltage: Tensor, surrogate: tuple[float, float, float]) -> Tensor:
    """`grad` times the surrogate gradient at `voltage`. Both must be contiguous."""
    out = torch.empty_like(voltage)
    time_last.spike_back(as_array(grad), as_array(voltage), tuple(map(np.float32, surrogate)), as_array(out))
    return out


class _Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, voltage: Tensor, threshold: float, width: float, area: float) -> Tensor:
        ctx.save_for_backward(voltage)
        ctx.surrogate = threshold, width, area
        spikes = voltage.clone() if voltage.is_contiguous() else _by_neuron(voltage)
        return spikes.ge_(threshold)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        at_voltage = _through_spikes(_by_step(grad), _by_step(ctx.saved_tensors[0]), ctx.surrogate)
        return at_voltage.mT.view(grad.shape), None, None, None


def spike(voltage: Tensor, threshold: float, width: float, area: float, graded: bool, *rest: Any) -> Any:
    """SLAYER's `Spike.apply`."""
    if graded or voltage.ndim < 3:
        return slayer().spike.Spike.apply(voltage.contiguous(), threshold, width, area, graded, *rest)
    return _Spike.apply(voltage, threshold, width, area)


def _surrogate(neuron: Any) -> tuple[float, float, float]:
    cuba, threshold = slayer().neuron.cuba, neuron.threshold + neuron.threshold_eps
    return threshold, neuron.tau_rho * cuba.TAU_RHO_MULT, neuron.scale_rho * cuba.SCALE_RHO_MULT


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, neuron: Any, late: int, *decays: Tensor) -> Tensor:
        drives, spikes, surrogate = _by_step(z), z.new_empty(z.shape), _surrogate(neuron)
        states = torch.stack([neuron.current_state, neuron.voltage_state]).float().flatten(2)
        scale, level = np.float32(neuron.s_scale), np.float32(surrogate[0] * neuron.s_scale)
        ctx.neurons = np.stack([_kept(decay, z) for decay in decays]), as_array(states), scale, level, late
        ctx.surrogate = tuple(map(np.float32, surrogate))
        ctx.save_for_backward(drives, *decays)
        arguments = as_array(drives), *ctx.neurons, ctx.surrogate[0], as_array(spikes.flatten(1, -2))
        time_last.fire(*arguments)
        return spikes

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        drives, *decays = ctx.saved_tensors
        at_z, at_decays = torch.empty_like(drives), drives.new_zeros((2, *drives[:, 0].shape))
        given, found = map(as_array, (_by_step(grad), drives)), map(as_array, (at_z, at_decays))
        time_last.fire_back(*[*given, *ctx.neurons, ctx.surrogate, *found])
        return at_z.mT.view(grad.shape), None, None, *map(_sum_for_each, decays, at_decays, strict=True)


def fire(neuron: Any, z: Tensor, late: int = 0) -> Any:
    """The `forward` of SLAYER's CUBA neuron, in one pass where nothing stands between its parts."""
    if neuron.norm is not None or neuron.graded_spike or neuron.persistent_state:
        return type(neuron).forward(neuron, z)
    with torch.no_grad():  # SLAYER checks the shape, and sets up its decays and its state
        neuron.dynamics(z[..., :1])
    decays = map(slayer().utils.quantize, (neuron.current_decay, neuron.voltage_decay))
    spikes = _Fire.apply(z, neuron, late, *decays)
    return spikes if neuron.drop is None else neuron.drop(spikes)


class _Late:
    """A proxy for a block, whose neurons fire a step late so that its `delay_shift` needs no copy."""

    delay_shift = False

    def __init__(self, block: Any) -> None:
        self.block, self.neuron = block, partial(fire, block.neuron, late=1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.block, name)


def run_block(block: Any, x: Tensor) -> Any:
    """The `forward` of a Dense, Conv or Pool block. A hook on its neurons must see their spikes on time."""
    neuron = block.neuron
    usual = type(neuron) is slayer().neuron.cuba.Neuron and is_plain(neuron) and not neuron.persistent_state
    hooks = (
        neuron._forward_hooks,
        neuron._forward_pre_hooks,
        neuron._backward_hooks,
        neuron._backward_pre_hooks,
    )
    late = usual and block.delay_shift is True and not any(hooks) and not torch.is_autocast_enabled("cpu")
    return type(block).forward(_Late(block) if late else block, x)


class Delay(torch.autograd.Function):
    """SLAYER's `_delayFunction`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, delays: Tensor, grad_scale: float, sampling_time: float) -> Tensor:
        steps = (delays / sampling_time).long().clamp_(0, x.shape[-1]).flatten()
        source, delayed = _by_neuron(x).flatten(1, -2), x.new_empty(x.shape)
        time_last.shift(as_array(source), as_array(steps), as_array(delayed.flatten(1, -2)))
        ctx.save_for_backward(delayed, steps)
        ctx.grad_scale = grad_scale
        return delayed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (delayed, steps), incoming = ctx.saved_tensors, _by_step(grad)
        at_x, at_delay = torch.empty_like(incoming), incoming.new_zeros(incoming[:, 0].shape)
        time_last.shift_back(*map(as_array, (incoming, delayed.flatten(1, -2), steps, at_x, at_delay)))
        return at_x.mT.view(grad.shape), at_delay.sum(0).view(grad.shape[1:-1]) * ctx.grad_scale, None, None


def is_plain(neuron: Any) -> bool:
    """Whether nothing stands between a neuron's current, its voltage and its binary spike."""
    return neuron.norm is None and neuron.drop is None and not neuron.graded_spike


class _Recur(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, weight: Tensor, neuron: Any, voltage: Tensor, *decays: Tensor) -> Tensor:
        drives = _by_step(z).transpose(0, 1)
        voltages, spikes = z.new_empty(drives.shape), z.new_empty(drives.shape)
        voltages[0], spikes[0] = voltage[..., 0], neuron.spike(voltage)[..., 0]
        quantise, threshold = slayer().utils.quantize, neuron.threshold + neuron.threshold_eps
        kept = [_kept(quantise(decay), z) for decay in decays]
        current, voltage = neuron.current_state, neuron.voltage_state
        for t in range(1, len(drives)):
            drive = (spikes[t - 1] @ weight.T).add_(drives[t])[:, None]
            current = _sum_up(drive, kept[0], current, neuron.s_scale, -1)
            voltages[t] = voltage = _sum_up(current, kept[1], voltage, neuron.s_scale, -1)[:, 0]
            voltage.addcmul_(voltage, torch.ge(voltage, threshold, out=spikes[t]), value=-1)
        neuron.current_state, neuron.voltage_state = current.view(z.shape[:2]), voltage
        ctx.save_for_backward(voltages, spikes, weight, *decays)
        ctx.surrogate = _surrogate(neuron)
        return _transpose(spikes.transpose(0, 1))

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
        return slayer().utils.recurrent.custom_recurrent(z.contiguous(), neuron, synapse)
    weight = synapse.weight.flatten(1)
    weight = weight if synapse.pre_hook_fx is None else synapse.pre_hook_fx(weight)
    with torch.no_grad():  # SLAYER takes the first step, in which it sets up its decays and its state
        _, voltage = neuron.dynamics(z[..., :1])
    return _Recur.apply(z, weight, neuron, voltage, neuron.current_decay, neuron.voltage_decay)
