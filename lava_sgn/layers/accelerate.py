"""Compiled kernels under a model that is made of SLAYER's own blocks.

SLAYER's methods keep running, with all their options and state. Only the functions in which they loop in
Python are exchanged, and only for the modules of one model.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from lava_sgn.layers import slayer_loops, slayer_synapse
from lava_sgn.layers.stock import slayer
from netx_export.errors import InputError


def accelerate[Model: nn.Module](module: Model) -> Model:
    """Speed up a SLAYER model's CUBA neurons, dense synapses, delays and recurrence on the CPU. Returns it.

    The model is changed in place. It emits the same spikes, its gradients are the same within rounding, and
    its state dict and `export_hdf5` are unchanged. A warning names whatever stays as slow as it was.
    """
    if not isinstance(module, nn.Module):
        raise InputError(
            f"accelerate takes a torch module made of SLAYER blocks, not a {type(module).__name__}."
        )
    lava, left, found = slayer(), [], False
    for name, part in module.named_modules():
        if type(part) in _methods() and type(part) is not lava.synapse.Dense:
            # A norm could not `view` what our synapse returns, so a block that has one keeps SLAYER's.
            synapse = getattr(part, "synapse", getattr(part, "input_synapse", None))
            paired = type(synapse) is lava.synapse.Dense and getattr(part.neuron, "norm", True) is None
            for changed in (part, synapse) if paired else (part,):
                for method in _methods()[type(changed)]:
                    setattr(changed, method, partial(_call, changed, method))
            found = True
            if isinstance(part, lava.block.cuba.Recurrent) and not slayer_loops.is_plain(part.neuron):
                left.append(f"{name or 'the model'} (recurrence with a norm, dropout or graded spikes)")
        elif isinstance(part, lava.neuron.base.Neuron | lava.block.base.AbstractRecurrent):
            kind = f"{type(part).__module__.rpartition('.')[2]}.{type(part).__name__}"
            left.append(f"{name or 'the model'} ({kind})")
    if left or not found:
        warnings.warn(f"These stay on SLAYER's own code: {', '.join(left) or 'all layers'}.", stacklevel=2)
    return module


def _call(part: Any, method: str, x: Tensor) -> Any:
    usable = x.device.type == "cpu" and x.dtype == torch.float32 and x.numel() > 0
    return (_methods()[type(part)][method] if usable else getattr(type(part), method))(part, x)


@cache
def _methods() -> dict[type, dict[str, Callable[[Any, Tensor], Any]]]:
    """For each class, its slow methods as they would be if its file had imported our loops."""
    lava, loops = slayer(), slayer_loops
    neuron, delay, recurrent = lava.neuron.cuba.Neuron, lava.axon.Delay, lava.block.cuba.Recurrent
    cuba, synapse = lava.block.cuba, lava.synapse.Dense
    recurrence = SimpleNamespace(custom_recurrent=loops.recur)
    return {
        **{kind: {"forward": loops.run_block} for kind in (cuba.Dense, cuba.Conv, cuba.Pool)},
        synapse: {"forward": _rebind(synapse.forward, F=slayer_synapse)},
        neuron: {
            "forward": loops.fire,
            "dynamics": _rebind(neuron.dynamics, leaky_integrator=SimpleNamespace(dynamics=loops.integrate)),
            "spike": _rebind(neuron.spike, Spike=SimpleNamespace(apply=loops.spike)),
        },
        delay: {"forward": _rebind(delay.forward, _delayFunction=loops.Delay)},
        recurrent: {"forward": _rebind(recurrent.forward, recurrent=recurrence)},
    }


def _rebind(method: Any, **names: object) -> FunctionType:
    return FunctionType(
        method.__code__, method.__globals__ | names, method.__name__, closure=method.__closure__
    )
