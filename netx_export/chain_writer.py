"""A chain of CUBA layers as the `/layer` groups of stock netx."""

import math
from typing import Any

import numpy as np

from netx_export.blocks import MAX_SITE_PAIRS, expand, matrix_shape
from netx_export.network import Network
from netx_export.nodes import Cuba, Node, Population
from netx_export.stock_weights import STANDS_FOR_ZERO, as_lava_uses

MAX_CHAIN_SYNAPSES = 2**26
"""Stock netx stores every zero between two sites, so larger chains take the graph form."""


def chain_layers(network: Network) -> list[dict[str, Any]] | None:
    """The groups to write, or None unless stock netx would run them exactly as the network."""
    source = network.input
    synapses = sum(math.prod(matrix_shape(network, projection)) for projection in network.projections)
    if synapses > MAX_CHAIN_SYNAPSES or source.shape is not None:
        return None
    layers = [_layer("input", source.name, source.sites, source.channels)]
    for node in network.nodes:
        layer = _dense_layer(network, node, previous=layers[-1]["name"])
        if layer is None:
            return None
        layers.append(layer)
    return layers


def _layer(kind: str, name: str, sites: int, channels: int) -> dict[str, Any]:
    return {
        "type": np.array([kind], "S10"),
        "shape": np.array([sites * channels]),
        "name": name,
        "sites": sites,
    }


def _dense_layer(network: Network, node: Node, previous: str) -> dict[str, Any] | None:
    projections = network.into(node.name)
    if not (isinstance(node, Population) and isinstance(node.neuron, Cuba) and len(projections) == 1):
        return None
    if node.sites * network[previous].sites > MAX_SITE_PAIRS:
        return None
    (projection,) = projections
    wiring = projection.gains is None and len(np.unique(projection.taps[:, 1:], axis=0)) == len(
        projection.taps
    )
    if projection.sources != (previous,) or projection.weight is None or projection.exponent or not wiring:
        return None
    weight = expand(network, projection, projection.weight)
    ((used, exponent),) = as_lava_uses(weight)
    bias = None if node.bias is None else np.broadcast_to(node.bias, (node.sites, node.channels)).ravel()
    if (
        exponent
        or not np.array_equal(used, weight)
        or (bias is not None and (bias.astype(np.int16) != bias).any())
    ):
        return None
    weight = weight.astype(np.int16)
    if not weight.any():
        weight[0, 0] = STANDS_FOR_ZERO
    delays = projection.delay_steps
    return _layer("dense", node.name, node.sites, node.channels) | {
        "inFeatures": weight.shape[1],
        "outFeatures": weight.shape[0],
        "weight": weight,
        "bias": None if bias is None else bias.astype(np.int16),
        "delay": None if delays is None else expand(network, projection, delays.astype(np.int16)),
        "neuron": {
            "type": "CUBA",
            "iDecay": int(node.neuron.current_decay),
            "vDecay": int(node.neuron.voltage_decay),
            "vThMant": int(node.neuron.threshold),
            "refDelay": 1,
            "gradedSpike": False,
        },
    }
