"""How far a readout's voltage stays from saturating."""

import math

import numpy as np

from netx_export.network import Network
from netx_export.nodes import DECAY_UNIT, STATE_LIMIT, STATE_SHIFT, Cuba


def count_held_steps(kept: int, steps: int | None) -> float:
    """How many steps' worth of input a leaky sum can hold, if it keeps `kept` / 4096 of itself each step."""
    return min(DECAY_UNIT / (DECAY_UNIT - kept) if kept < DECAY_UNIT else math.inf, steps or math.inf)


def readout_headroom(network: Network) -> float:
    """The ratio of the voltage limit to the highest voltage that any input could give the readout."""
    output = network.output
    assert isinstance(output.neuron, Cuba)
    reach = np.zeros((2, output.channels)) + (0 if output.bias is None else np.abs(output.bias))
    for projection in network.into(output.name):
        assert projection.weight is not None
        weight = projection.weight.astype(np.int64)[projection.taps[:, 0]]
        extremes = np.stack([weight.clip(min=0).sum((0, 2)), -weight.clip(max=0).sum((0, 2))])
        if not network.emits_spikes(projection.sources[0]):
            extremes = extremes.sum(0) << (network.input.bits - 1)
        reach += np.ceil(extremes * len(projection.sources) * 2.0**projection.exponent)
    steps = count_held_steps(DECAY_UNIT - output.neuron.voltage_decay, network.steps)
    return float(STATE_LIMIT / (max(reach.max(), 1) * steps * (1 << STATE_SHIFT)))
