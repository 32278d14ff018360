"""Any Network as `/input`, `/node` and `/projection` groups, with a dataset for each field of each record."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from netx_export.hdf5 import Section, check_neurons
from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Cuba, Input, Node, Population, Projection, Relay, SigmaDelta


def graph_groups(network: Network) -> dict[str, Any]:
    """The groups to write. There is no `/layer`, so stock netx fails instead of running a wrong network."""
    return {
        "input": _stored(network.input),
        "node": [_stored(node) for node in network.nodes],
        "projection": [_stored(projection) for projection in network.projections],
    }


def _stored(value: Any) -> Any:
    if is_dataclass(value):
        return {"type": type(value).__name__} | {
            f.name: _stored(getattr(value, f.name)) for f in fields(value) if f.name != "geometry"
        }
    if isinstance(value, tuple):
        return np.array([item.encode() if isinstance(item, str) else item for item in value])
    return value


def read_graph(root: Section, input_bits: int, steps: int | None) -> Network:
    source = root.section("input")
    shape = source.sizes("shape") if "shape" in source else None
    nodes = root.numbered("node")
    check_neurons(sum(math.prod(node.sizes("sites", "channels")) for node in (source, *nodes)))
    if shape and math.prod(shape) != math.prod(source.sizes("sites", "channels")):
        raise source.refusal(f"has shape {shape}, which does not match its sites and channels")
    return Network(
        Input(*_head(source), input_bits, shape),
        tuple(_node(node) for node in nodes),
        tuple(_projection(projection) for projection in root.numbered("projection")),
        steps,
    )


def _head(node: Section) -> tuple[str, int, int]:
    return node.text("name"), node.integer("sites"), node.integer("channels")


def _node(node: Section) -> Node:
    match node.text("type"):
        case "Population":
            return Population(*_head(node), _neuron(node.section("neuron")), node.optional("bias"))
        case "Attention":
            query, key, value = node.text("query"), node.text("key"), node.text("value")
            return Attention(*_head(node), query, key, value, node.integer("heads"), node.integer("groups"))
        case "ClipMap":
            exponent = node.integer("exponent", -31, 31)
            return ClipMap(*_head(node), node.text("source"), node.integers("matrix"), exponent)
        case kind:
            raise node.refusal(f'is of type "{kind}", which is none of Population, Attention and ClipMap')


def _neuron(neuron: Section) -> Cuba | SigmaDelta | Relay:
    match neuron.text("type"), neuron.text("stage") if "stage" in neuron else None:
        case "Cuba", None:
            return Cuba(*(neuron.integer(key) for key in ("current_decay", "voltage_decay", "threshold")))
        case "SigmaDelta", ("delta" | "sigma" | "sigma-delta") as stage:
            return SigmaDelta(neuron.integer("threshold"), stage)
        case "Relay", None:
            return Relay()
        case kind, _:
            raise neuron.refusal(f'is of type "{kind}": neither Cuba, Relay nor a known stage of SigmaDelta')


def _projection(projection: Section) -> Projection:
    return Projection(
        projection.texts("sources"),
        projection.text("target"),
        projection.integers("taps").astype(np.int32),
        projection.optional("weight"),
        projection.optional("gains"),
        projection.integer("exponent"),
        bool(projection.integer("negate")),
        projection.optional("delay_steps"),
    )
