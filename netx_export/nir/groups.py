"""Splitting a layer whose neurons differ in time constant, since a layer on Loihi has only one."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netx_export.errors import InputError
from netx_export.nir.circuit import Circuit, Layer
from netx_export.nir.maps import Extent, check_total, identity
from netx_export.nodes import DECAY_UNIT

MAX_GROUPS = 16
MAX_PROJECTIONS = 2000

Groups = dict[str, NDArray[np.intp]]
"""The channels of each group, by its name."""


def split_by_time_constant(circuit: Circuit) -> Circuit:
    """The same circuit, in layers whose neurons have similar decays. Layer `a` becomes `a#0`, `a#1`, ..."""
    groups = {layer.name: found for layer in circuit.layers if len(found := _group(layer)) > 1}
    layers, last = list(circuit.layers), circuit.layers[-1]
    if last.name in groups:
        ones = np.ones(last.extent)
        layers.append(
            Layer(
                last.name + "#all",
                last.extent,
                {(last.name, 0): identity(last.extent)},
                ones,
                ones,
                0 * ones,
                None,
            )
        )
    parts = {name: len(found) for name, found in groups.items()}
    counts = (parts.get(layer.name, 1) * parts.get(name, 1) for layer in layers for name, _ in layer.synapses)
    if sum(counts) > MAX_PROJECTIONS:
        raise InputError(f"It needs more than {MAX_PROJECTIONS:,} projections, which is the limit.")
    return replace(circuit, layers=tuple(part for layer in layers for part in _split(layer, groups)))


def _group(layer: Layer) -> Groups:
    """Group the channels, by repeatedly bisecting the group whose decays differ by the largest factor."""
    decays = np.stack([layer.current_decay, layer.voltage_decay]) * DECAY_UNIT
    by_channel = np.log1p(np.rint(decays[:, 0]))
    across_sites, across_channels = np.ptp(decays, axis=1).max(), np.ptp(decays, axis=2).max()
    if across_sites > 1 or (across_channels > 1 and layer.threshold is None):
        raise InputError(
            f'The neurons of "{layer.name}" have several time constants, which can differ only between the '
            "channels of a layer that fires. Train with one for that layer."
        )
    groups = [np.arange(layer.extent.channels)]
    while len(groups) < MAX_GROUPS and across_channels > 1:
        spreads = np.array([np.ptp(by_channel[:, group], axis=1) for group in groups])
        if not spreads.any():
            break
        widest, which = divmod(int(spreads.argmax()), 2)
        values = by_channel[which, groups[widest]]
        lower = values < (values.min() + values.max()) / 2
        groups[widest : widest + 1] = groups[widest][lower], groups[widest][~lower]
    return {f"{layer.name}#{index}": group for index, group in enumerate(groups)}


def _split(layer: Layer, groups: dict[str, Groups]) -> list[Layer]:
    synapses = {}
    for (source, ago), real in layer.synapses.items():
        if source not in groups:
            synapses[source, ago] = real
        for name, channels in groups.get(source, {}).items():
            synapses[name, ago] = replace(real, parts=real.parts[:, :, channels])
    if layer.name not in groups:
        return [replace(layer, synapses=synapses)]
    assert layer.threshold is not None
    check_total(len(groups[layer.name]) * sum(real.taps.size for real in synapses.values()))
    arrays = layer.current_decay, layer.voltage_decay, layer.leak, layer.threshold
    return [
        Layer(
            name,
            Extent(layer.extent.sites, len(own)),
            {key: replace(real, parts=real.parts[:, own]) for key, real in synapses.items()},
            *(array[:, own] for array in arrays),
        )
        for name, own in groups[layer.name].items()
    ]
