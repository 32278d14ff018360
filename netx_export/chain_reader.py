"""Reading the `/layer` groups of any stock netx file as the Network that stock Lava would run."""

import math
from dataclasses import replace

import numpy as np

from netx_export.chain_images import IMAGE_KINDS, ImageReader, Shape, infer_input_shape
from netx_export.chain_synapses import dense_projections
from netx_export.errors import InputError
from netx_export.hdf5 import Section, check_neurons
from netx_export.network import Network
from netx_export.nodes import DECAY_UNIT, Cuba, Input, Integers, Population, Projection, SigmaDelta, same_site

_KINDS = ("input", "conv", "pool", "flatten", "dense", "dense_rec")
_WITHOUT_NEURON = Cuba(current_decay=0, voltage_decay=DECAY_UNIT, threshold=2**17)
"""What netx puts in a dense layer that has no neuron."""


def read_chain(
    layers: list[Section], input_bits: int, ours: bool, input_shape: Shape | None = None
) -> Network:
    """If lava-sgn wrote the file (`ours`), its layers have names and sites. Otherwise a site is a pixel."""
    _check_kinds(layers)
    layers = [layer for layer in layers if layer.text("type") != "flatten"]
    if not layers:
        raise InputError("It has no layer of neurons.")
    shape = _input_shape(layers[0], input_shape)
    with_neurons = [layer for layer in layers if layer.text("type") != "input" or "neuron" in layer]
    check_neurons(math.prod(shape) + sum(math.prod(layer.sizes("shape")) for layer in with_neurons))
    source = replace(_input(layers, shape, ours), bits=input_bits)
    previous: Input | Population = source
    nodes: list[Population] = []
    projections: list[Projection] = []
    images = ImageReader()
    for layer in with_neurons:
        kind, before, shape = layer.text("type"), shape, layer.sizes("shape")
        name = layer.text("name") if ours else f"{kind}_{layer.path.rpartition('/')[2]}"
        if kind == "input":
            node = Population(name, source.sites, source.channels, _neuron(layer))
            projections.append(Projection((source.name,), name, same_site(source.sites)))
        elif kind in IMAGE_KINDS:
            node = _population(layer, name, shape, math.prod(shape[1:]))
            projections.append(images.read_projection(layer, previous.name, name, before))
        else:
            shape = (math.prod(shape),)
            node = _population(layer, name, shape, _sites(layer, shape[0]) if ours else 1)
            projections += dense_projections(layer, previous, node, slayer_order=not ours or len(before) == 3)
        nodes.append(node)
        previous = node
    return Network(source, tuple(nodes), tuple(projections))


def _check_kinds(layers: list[Section]) -> None:
    for position, layer in enumerate(layers):
        kind = layer.text("type")
        if kind not in _KINDS:
            raise layer.refusal(
                f'is of type "{kind}", which cannot be run. The supported types are {", ".join(_KINDS)}. To '
                f"run only the layers before it, add --layers {position}"
            )
        if kind == "input" and position:
            raise layer.refusal("is an input layer, but not the first layer")


def _sites(layer: Section, neurons: int) -> int:
    sites = layer.integer("sites", low=1)
    if neurons % sites:
        raise layer.refusal(f"has {neurons} neurons, which do not divide into its {sites} sites")
    return sites


def _input_shape(first: Section, given: Shape | None) -> Shape:
    if first.text("type") == "input":
        return first.sizes("shape")
    if first.text("type") in IMAGE_KINDS:
        return given if given and len(given) == 3 else infer_input_shape(first)
    return (max(first.integers("weight").size // math.prod(first.sizes("shape")), 1),)


def _input(layers: list[Section], shape: Shape, ours: bool) -> Input:
    neurons = math.prod(shape)
    if ours:
        sites = _sites(layers[0], neurons)
        given = layers[0].sizes("slayer_shape") if "slayer_shape" in layers[0] else None
        if given and math.prod(given) != neurons:
            raise layers[0].refusal(f"has a slayer_shape of {given} for {neurons} inputs")
        return Input(layers[0].text("name"), sites, neurons // sites, shape=given)
    after_input = next((kind for layer in layers if (kind := layer.text("type")) != "input"), None)
    sites = math.prod(shape[1:]) if after_input in IMAGE_KINDS else 1
    return Input("input", sites, neurons // sites, shape=shape)


def _population(layer: Section, name: str, shape: Shape, sites: int) -> Population:
    neuron, channels = _neuron(layer), math.prod(shape) // sites
    if "bias" not in layer:
        return Population(name, sites, channels, neuron)
    if isinstance(neuron, SigmaDelta) and neuron.stage == "sigma":
        raise layer.refusal("has a bias, which Lava's Sigma neuron cannot take")
    return Population(name, sites, channels, neuron, _bias(layer, shape, sites, channels))


def _bias(layer: Section, shape: Shape, sites: int, channels: int) -> Integers:
    bias = layer.integers("bias", -(2**15), 2**15 - 1)
    if len(shape) == 3 and bias.shape == shape[::-1]:  # Lava's (W, H, C)
        bias = bias.swapaxes(0, 1)
    elif bias.ndim > 1 or bias.size not in (1, shape[0]):
        raise layer.refusal(f"has a bias of shape {bias.shape}, where ({shape[0]},) is expected")
    rows = np.resize(bias, (sites, channels))
    return rows[0] if (rows == rows[0]).all() else rows


def _neuron(layer: Section) -> Cuba | SigmaDelta:
    if "neuron" not in layer and layer.text("type") not in IMAGE_KINDS:
        return _WITHOUT_NEURON
    neuron = layer.section("neuron")
    kind = neuron.text("type")
    if kind not in ("CUBA", "LOIHI", "SDNN"):
        raise neuron.refusal(
            f'is of type "{kind}", which cannot be run. The types that can are CUBA, LOIHI, SDNN'
        )
    limit = 2**19 - 1 if kind == "SDNN" else 2**25 - 1  # so that it fits 32 bits once Lava has shifted it
    threshold = neuron.integer("vThMant", -limit, limit)
    if kind != "SDNN":
        if "gradedSpike" in neuron and neuron.integer("gradedSpike"):
            raise neuron.refusal("has gradedSpike set, which Lava's LIF lacks. Train with graded_spike=False")
        return Cuba(_decay(neuron, "iDecay"), _decay(neuron, "vDecay"), threshold)
    if layer.text("type") == "input":
        return SigmaDelta(threshold, "delta")
    if "sigma_output" in neuron:
        return SigmaDelta(threshold, "sigma")
    if "activation" in neuron and neuron.text("activation") != "relu":
        raise neuron.refusal(f'has the activation "{neuron.text("activation")}", but netx runs only relu')
    return SigmaDelta(threshold)


def _decay(neuron: Section, key: str) -> int:
    decays = np.unique(neuron.integers(key, 0, DECAY_UNIT))
    if len(decays) != 1:
        raise neuron.refusal(
            f'has {len(decays)} different values in "{key}", but Lava\'s LIF has one for the whole layer. '
            "Train with shared_param=True"
        )
    return int(decays[0])
