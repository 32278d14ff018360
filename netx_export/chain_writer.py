"""A chain of CUBA layers as the `/layer` groups of stock netx."""

import math
from typing import Any

import numpy as np

from netx_export.blocks import MAX_SITE_PAIRS, expand, matrix_shape
from netx_export.network import Network
from netx_export.nodes import WEIGHT_MAX, WEIGHT_MIN, Cuba, Input, Integers, Node, Population, Projection
from netx_export.stock_weights import STANDS_FOR_ZERO, as_lava_uses

Group = dict[str, Any]
Shape = tuple[int, ...]

MAX_CHAIN_SYNAPSES = 2**26
"""Stock netx stores every zero between two sites, so larger chains take the graph form."""
_CONV_SUM_MAX = 2**23 - 1
"""Beyond this, Lava's Conv wraps its sum."""


def chain_layers(network: Network) -> list[Group] | None:
    """The groups to write, or None if stock netx could not run the network exactly."""
    source = network.input
    geometry = next((p.geometry for p in network.into(network.nodes[0].name) if p.geometry), None)
    is_image = geometry is not None and math.prod(geometry.size) == source.sites
    shape = (source.channels, *geometry.size) if geometry and is_image else (source.sites * source.channels,)
    layers, previous, synapses = [_head("input", source, shape)], source.name, 0
    layers[0]["slayer_shape"] = source.shape and np.array(source.shape)
    for node in network.nodes:
        ahead = [p for p in network.into(node.name) if p.sources == (previous,)]
        back = [p for p in network.into(node.name) if p.sources != (previous,)]
        if len(ahead) != 1 or not all(map(_is_wiring, ahead + back)) or not (neurons := _neurons(node)):
            return None
        layer = None if back else _conv_layer(network, ahead[0], shape)
        if layer is None:
            synapses += sum(math.prod(matrix_shape(network, projection)) for projection in ahead + back)
            if synapses > MAX_CHAIN_SYNAPSES or not (layer := _dense_layer(network, ahead[0], back, shape)):
                return None
            if len(shape) == 3:
                layers.append(
                    {"type": np.array(["flatten"], "S10"), "shape": np.array([math.prod(shape), 1, 1])}
                )
        shape, previous = tuple(layer["shape"].tolist()), node.name
        layers.append(layer | neurons | {"bias": _bias(node, shape)})
    return layers


def _head(kind: str, node: Input | Node, shape: Shape) -> Group:
    return {"type": np.array([kind], "S10"), "shape": np.array(shape), "name": node.name, "sites": node.sites}


def _is_wiring(projection: Projection) -> bool:
    """Whether it is plain synapses, with at most one between two neurons."""
    plain = projection.weight is not None and projection.gains is None and not projection.exponent
    return plain and len(np.unique(projection.taps[:, 1:], axis=0)) == len(projection.taps)


def _neurons(node: Node) -> Group | None:
    if not (isinstance(node, Population) and isinstance(node.neuron, Cuba)):
        return None
    if node.bias is not None and (node.bias.astype(np.int16) != node.bias).any():
        return None
    neuron = {
        "type": "CUBA",
        "iDecay": int(node.neuron.current_decay),
        "vDecay": int(node.neuron.voltage_decay),
        "vThMant": int(node.neuron.threshold),
        "refDelay": 1,
        "gradedSpike": False,
    }
    return {"neuron": neuron}


def _bias(node: Node, shape: Shape) -> Integers | None:
    """The bias per neuron or, for an image, per channel if possible and else as Lava's (W, H, C)."""
    if not isinstance(node, Population) or node.bias is None:
        return None
    bias = node.bias.astype(np.int16)
    if len(shape) == 1:
        return np.broadcast_to(bias, (node.sites, node.channels)).ravel()
    return bias if bias.ndim == 1 else bias.reshape(*shape[1:], -1).swapaxes(0, 1)


def _conv_layer(network: Network, projection: Projection, before: Shape) -> Group | None:
    geometry, weight, node = projection.geometry, projection.weight, network[projection.target]
    if (
        geometry is None
        or weight is None
        or projection.delay_steps is not None
        or before[1:] != geometry.size
    ):
        return None
    sized = (math.prod(geometry.output_size), math.prod(geometry.kernel)) == (node.sites, len(weight))
    if not sized or not np.array_equal(np.unique(projection.taps, axis=0), geometry.taps()):
        return None
    largest_input = 2 ** max(network.input.bits - 1, 0) if projection.sources[0] == network.input.name else 1
    largest_sum = largest_input * int(np.abs(weight.astype(np.int64)).sum(axis=(0, 2)).max())
    if weight.min() < WEIGHT_MIN or weight.max() > WEIGHT_MAX or largest_sum > _CONV_SUM_MAX:
        return None
    kernel, groups = weight.transpose(1, 2, 0), 1
    diagonal = weight.diagonal(axis1=1, axis2=2)
    if node.channels == before[0] and np.count_nonzero(diagonal) == np.count_nonzero(weight):  # as in pooling
        kernel, groups = diagonal.T, node.channels
    return _head("conv", node, (node.channels, *geometry.output_size)) | {
        "inChannels": before[0],
        "outChannels": node.channels,
        "kernelSize": np.array(geometry.kernel),
        "stride": np.array(geometry.stride),
        "padding": np.array(geometry.padding),
        "dilation": np.array(geometry.dilation),
        "groups": groups,
        "weight": kernel.reshape(node.channels, -1, *geometry.kernel).astype(np.int16),
    }


def _dense_layer(network: Network, ahead: Projection, back: list[Projection], before: Shape) -> Group | None:
    source, node = network[ahead.sources[0]], network[ahead.target]
    if node.sites * max(source.sites, node.sites if back else 1) > MAX_SITE_PAIRS:
        return None
    # netx gives both matrices of a recurrent layer the same delays, and drops their weights' exponent.
    if back and (len(back) > 1 or ahead.delay_steps is not None or not _returns_in_one_step(back[0])):
        return None
    matrices = [expand(network, p, p.weight) for p in (ahead, *back) if p.weight is not None]
    for matrix, (used, exponent) in zip(matrices, as_lava_uses(*matrices), strict=True):
        if exponent or not np.array_equal(used, matrix) or (back and not matrix.any()):
            return None

    def order_columns(matrix: Integers) -> Integers:
        """netx flattens an image channel by channel."""
        if len(before) == 3:
            matrix = matrix.reshape(-1, source.sites, source.channels).swapaxes(1, 2).reshape(matrix.shape)
        return matrix.astype(np.int16)

    weight, delays = order_columns(matrices[0]), ahead.delay_steps
    if not weight.any():
        weight[0, 0] = STANDS_FOR_ZERO
    return _head("dense_rec" if back else "dense", node, (len(weight),)) | {
        "inFeatures": weight.shape[1],
        "outFeatures": weight.shape[0],
        "weight": weight,
        "weight_rec": matrices[1].astype(np.int16) if back else None,
        "delay": None if delays is None else order_columns(expand(network, ahead, delays.astype(np.int16))),
    }


def _returns_in_one_step(projection: Projection) -> bool:
    return projection.sources == (projection.target,) and bool(np.all(projection.delay_steps == 1))
