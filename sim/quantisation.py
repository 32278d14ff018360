"""How far quantising a NIR graph moved its spikes from those of NIR's own equations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netx_export.files import slayer_inputs
from netx_export.network import Network
from netx_export.nir.circuit import Circuit
from netx_export.nir.inputs import input_scale, integer_inputs
from netx_export.nodes import Relay
from sim.result import Advance
from sim.simulate import simulate

_CHUNK_VALUES = 2**24


@dataclass
class LayerDrift:
    """Counts of (clip, step, neuron). A spike that comes a step late differs twice."""

    name: str
    nir_spikes: int = 0
    spikes: int = 0
    differing: int = 0


@dataclass
class Drift:
    dt_s: float
    input_scale: float
    layers: list[LayerDrift]
    clips: int = 0
    answers_differing: int = 0
    """Clips with another answer: the output neuron that emitted most or, if none did, ended highest."""


def measure_drift(
    circuit: Circuit, network: Network, inputs: NDArray[Any], advance: Advance | None = None
) -> Drift:
    """Run both on real inputs in SLAYER's order, (clips, ..., steps)."""
    firing = [LayerDrift(layer.name) for layer in circuit.layers if layer.threshold is not None]
    drift = Drift(circuit.dt_s, input_scale(network), firing, len(inputs))
    extent, output = circuit.input_extent, circuit.layers[-1]
    values_per_clip = inputs.shape[-1] * (extent.size + sum(layer.extent.size for layer in circuit.layers))
    chunk = max(_CHUNK_VALUES // max(values_per_clip, 1), 1)
    for clips in (inputs[first : first + chunk] for first in range(0, len(inputs), chunk)):
        result = simulate(network, slayer_inputs(network, integer_inputs(network, clips)), record=True)
        real = clips.reshape(len(clips), extent.channels, extent.sites, -1).transpose(0, 3, 2, 1)
        emitted, voltages = circuit.run(real.astype(np.float64))
        for layer in firing:
            theirs, ours = emitted[layer.name], result.outputs[layer.name]
            layer.nir_spikes += int(theirs.sum())
            layer.spikes += int(ours.sum())
            layer.differing += int(np.count_nonzero(theirs != ours))
        sums = output.threshold is not None or isinstance(network.output.neuron, Relay)
        before = _answers(emitted[output.name] * sums, voltages)
        after = _answers(result.outputs[output.name] * sums, result.voltages)
        drift.answers_differing += int(np.count_nonzero(before != after))
        if advance:
            advance(len(clips))
    return drift


def _answers(spikes: NDArray[Any], voltages: NDArray[Any]) -> NDArray[np.intp]:
    counts = spikes.sum(axis=1).reshape(voltages.shape)
    return np.asarray(np.where(counts.any(axis=1), counts.argmax(axis=1), voltages.argmax(axis=1)))
