"""A Circuit in Loihi's integers: 8-bit weights, 12-bit decays, and one threshold a layer."""

import math
from dataclasses import replace

import numpy as np

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nir.circuit import Circuit, Layer
from netx_export.nir.graph import Reals
from netx_export.nir.linear_nodes import CONSTANT
from netx_export.nir.maps import LinearMap
from netx_export.nodes import (
    BIAS_MAX,
    DECAY_UNIT,
    STATE_SHIFT,
    SUM_MAX,
    THRESHOLD_MAX,
    WEIGHT_MAX,
    Cuba,
    Input,
    Integers,
    Population,
    Projection,
    Relay,
)

_USABLE = 0.95
"""The share of the limits on sums that is used. The rest is a margin for rounding the weights."""
_SAFE_STEPS = 100
"""A state without a leak is scaled so that it can take the worst input for this many steps."""


def quantise(circuit: Circuit, input_bits: int, input_scale: float) -> Network:
    """The network whose integer inputs are the circuit's times `input_scale`."""
    shape = circuit.input_shape if len(circuit.input_shape) > 1 else None
    source = Input(circuit.input_name, *circuit.input_extent, input_bits, shape)
    always = "always"
    while always in (source.name, *(layer.name for layer in circuit.layers)):
        always += "_"
    # Of each source: the largest integer that it emits, and the real value of 1.
    ranges = {layer.name: (1, 1.0) for layer in circuit.layers if layer.threshold is not None}
    ranges |= {CONSTANT: (1, 1.0), source.name: (2 ** max(input_bits - 1, 0), 1 / input_scale)}
    nodes, projections = [], []
    for layer in circuit.layers:
        for name in {name for name, _ in layer.synapses} - ranges.keys():
            raise InputError(
                f'Node "{name}" passes its voltage on to "{layer.name}", and Loihi\'s neurons send '
                "only spikes. Make it the last node."
            )
        node, synapses, scale = _quantise_layer(layer, ranges)
        nodes.append(node)
        projections += [replace(p, sources=(always,)) if p.sources == (CONSTANT,) else p for p in synapses]
    if any(projection.sources == (always,) for projection in projections):
        nodes.insert(
            0, Population(always, 1, 1, Cuba(DECAY_UNIT, DECAY_UNIT, threshold=1), np.array([2], np.int16))
        )
    volts = scale if isinstance(nodes[-1].neuron, Relay) else scale * 2**STATE_SHIFT
    about = {"dt_s": circuit.dt_s, "input_scale": input_scale, "output_scale": volts}
    return Network(source, tuple(nodes), tuple(projections), metadata={"nir": about})


def _quantise_layer(
    layer: Layer, ranges: dict[str, tuple[int, float]]
) -> tuple[Population, list[Projection], float]:
    """The neurons, their projections, and the integer drive that stands for a real drive of 1."""
    shares = layer.current_decay, layer.voltage_decay
    current_decay, voltage_decay = (round(DECAY_UNIT * float(share.mean())) for share in shares)
    threshold, factors = _common_threshold(layer)
    bias = layer.leak * factors
    synapses: dict[tuple[str, int], LinearMap] = {}
    for (name, ago), real in layer.synapses.items():
        real = real.scaled(factors.T.ravel() * ranges[name][1])
        # A bias that is delayed, or charges a lasting current, comes from a neuron that always fires.
        if (name, ago, current_decay) == (CONSTANT, 0, DECAY_UNIT):
            bias = bias + real.apply(np.ones((1, 1, 1)))[0]
        elif real.parts.any() or not synapses:
            synapses[name, ago] = real.as_convolution()
    drive = float(np.max(sum(_reach(real, ranges[name][0]) for (name, _), real in synapses.items())))
    state = drive + np.abs(bias).max()
    for decay in [current_decay] + [voltage_decay] * (threshold is None):
        state *= min(DECAY_UNIT / max(decay, 1), _SAFE_STEPS)
    groups = _by_source(synapses)
    largest = [float(np.abs(real.parts).max()) for _, real, _ in groups]
    # Projections of similar size share a scale, which stock netx requires within a recurrent layer.
    tops = [max(largest) if 2 * own > max(largest) else own for own in largest]
    limits = [
        (WEIGHT_MAX, min(filter(None, tops), default=0)),
        (BIAS_MAX, np.abs(bias).max()),
        (_USABLE * SUM_MAX, drive),
        (_USABLE * THRESHOLD_MAX, max(state, abs(threshold or 0))),
    ]
    scale = float(min((limit / value for limit, value in limits if value), default=1))
    neuron: Cuba | Relay
    if threshold is None:
        stateless = current_decay == voltage_decay == DECAY_UNIT
        neuron = Relay() if stateless else Cuba(current_decay, voltage_decay, THRESHOLD_MAX)
    else:
        neuron = Cuba(current_decay, voltage_decay, int(threshold * scale * (1 + 1e-9)))
        scale = neuron.threshold / threshold if neuron.threshold else scale
    rows = np.rint(bias * scale).astype(np.int16)
    whole = (rows[0] if (rows == rows[0]).all() else rows) if rows.any() else None
    projections = [
        _projection(name, layer.name, replace(real, parts=real.parts * scale), delays, top * scale)
        for (name, real, delays), top in zip(groups, tops, strict=True)
    ]
    return Population(layer.name, *layer.extent, neuron, whole), projections, scale


def _common_threshold(layer: Layer) -> tuple[float | None, Reals]:
    """One threshold, and what each neuron's input is multiplied by so that it fires as with its own."""
    thresholds = layer.threshold
    if thresholds is None or np.ptp(thresholds) == 0:
        return None if thresholds is None else float(thresholds.flat[0]), np.ones(layer.extent)
    if thresholds.min() <= 0:
        raise InputError(
            f'The neurons of "{layer.name}" have several thresholds, some not above their reset voltage. '
            "Train with one for the layer, or with positive ones."
        )
    return float(thresholds.max()), thresholds.max() / thresholds


def _reach(real: LinearMap, peak: int) -> Reals:
    """The largest absolute drive of each neuron in one step, for inputs up to `peak`."""
    everything = np.full((1, real.source_sites, real.parts.shape[2]), float(peak))
    up, down = (
        replace(real, parts=parts.clip(min=0)).apply(everything)[0] for parts in (real.parts, -real.parts)
    )
    return np.asarray(np.maximum(up, down) if peak == 1 else up + down)


def _by_source(synapses: dict[tuple[str, int], LinearMap]) -> list[tuple[str, LinearMap, Reals]]:
    """(source, map, delay of each weight). Maps of one source are merged if they share no synapse."""
    groups: list[tuple[str, LinearMap, Reals]] = []
    for (name, ago), real in sorted(synapses.items(), key=lambda item: item[0]):
        if groups and groups[-1][0] == name:
            _, last, delays = groups[-1]
            alike = np.array_equal(last.taps, real.taps) and last.parts.shape == real.parts.shape
            if alike and not np.logical_and(last.parts, real.parts).any():
                joined = replace(last, parts=last.parts + real.parts)
                groups[-1] = name, joined, np.where(real.parts, ago, delays)
                continue
        groups.append((name, real, np.full(real.parts.shape, ago)))
    return groups


def _projection(source: str, target: str, real: LinearMap, delays: Reals, largest: float) -> Projection:
    """Weights of 8 bits and a sign, whose last bit is worth 2^shift."""
    shift = min(max(math.ceil(math.log2(largest / 127.49)), -30), 30) if largest else 0
    weight = _round_keeping_sums(real.parts / 2.0**shift)
    if shift:  # even weights, as SLAYER's are
        weight, shift = 2 * weight, shift - 1
    delay_steps = delays.astype(np.int16) if delays.any() else None
    return Projection(
        (source,),
        target,
        real.taps.astype(np.int32),
        weight,
        None,
        shift,
        delay_steps=delay_steps,
        geometry=real.geometry,
    )


def _round_keeping_sums(parts: Reals) -> Integers:
    """Round to 8 bits so that each neuron's errors cancel, by rounding a few near-ties the other way.

    Spikes are never negative, so errors that do not cancel add up in the voltage.
    """
    rows = parts.swapaxes(0, 1).reshape(parts.shape[1], -1)
    rounded = np.rint(rows)
    errors = rounded - rows
    excess = np.rint(errors.sum(axis=1, keepdims=True))
    rank = np.argsort(np.argsort(-errors * np.sign(excess), axis=1), axis=1)
    rounded -= np.sign(excess) * (rank < np.abs(excess))
    shape = parts.shape[1], len(parts), parts.shape[2]
    return np.ascontiguousarray(rounded.clip(-127, 127).reshape(shape).swapaxes(0, 1), np.int16)
