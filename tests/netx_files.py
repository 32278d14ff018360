"""netx files as SLAYER would write them, made with h5py alone, and chains that export as stock netx."""

import math
from dataclasses import replace

import h5py
import numpy as np

from netx_export.convolution import Geometry
from netx_export.nodes import Input, Projection, taps_of
from tests.random_networks import READOUT, Builder


def save_layers(path, layers):
    with h5py.File(path, "w") as file:
        for index, layer in enumerate(layers):
            for key, value in layer.items():
                if key == "neuron":
                    for name, setting in value.items():
                        file[f"layer/{index}/neuron/{name}"] = setting
                else:
                    file[f"layer/{index}/{key}"] = np.array([value], "S10") if key == "type" else value
    return path


def cuba(threshold, current_decay=4096, voltage_decay=1024):
    return {"type": "CUBA", "iDecay": current_decay, "vDecay": voltage_decay, "vThMant": threshold}


def sdnn(threshold, **more):
    return {"type": "SDNN", "activation": "relu", "vThMant": threshold, **more}


def dense(rng, inputs, outputs, neuron, weights=(-90, 120), **more):
    weight = rng.integers(*weights, (outputs, inputs)).astype(np.float32)
    return {"type": "dense", "shape": [outputs], "weight": weight, "neuron": neuron, **more}


def conv(
    rng, before, channels, kernel, neuron, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1, **more
):
    reach = np.array(dilation) * (np.array(kernel) - 1) + 1
    size = (np.array(before[1:]) + 2 * np.array(padding) - reach) // stride + 1
    weight = rng.integers(-40, 50, (channels, before[0] // groups, *kernel)).astype(np.float32)
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return {
        "type": "conv",
        "shape": [channels, *size],
        "weight": weight,
        "neuron": neuron,
        **geometry,
        **more,
    }


def skeleton_chain(seed, delays=None):
    """Shaped like the default model: an encoder, a graph of three parts, a whole-body layer and a readout."""
    source = Input("joints", 5, 7, bits=8)
    grow = Builder(seed, source, steps=9)
    encoder = grow.layer("encoder", [source], 5, 6, "site")
    taps = taps_of(np.stack([np.eye(5, k=offset) for offset in (0, 1, -1)]))
    weight = grow.weight(3, 8, encoder) + 1
    delay_steps = None if delays is None else grow.rng.integers(*delays, weight.shape)
    graph = grow.neurons(
        "graph",
        5,
        8,
        [Projection(("encoder",), "graph", taps, weight.clip(max=253), delay_steps=delay_steps)],
    )
    body = grow.layer("whole bödy", [graph], 1, 11, "body", delays=delays)
    grow.add("readout", 1, 4, READOUT, [grow.synapses([body], "readout", 1, 4, "site")])
    return grow.network()


def image_chain(seed):
    """A convolution, pooling, one with odd weights, delays, and a recurrent layer with a lasting current."""
    grow = Builder(seed, Input("image", 7 * 10, 2, bits=8), steps=9)

    def convolve(name, source, geometry, weight):
        projection = Projection((source.name,), name, geometry.taps(), weight, geometry=geometry)
        return grow.neurons(name, math.prod(geometry.output_size), weight.shape[1], [projection])

    edges = Geometry((7, 10), (3, 2), stride=(1, 2), padding=(1, 2), dilation=(2, 1))
    last = convolve("edges", grow.input, edges, grow.weight(6, 3, grow.input))
    pool = Geometry(edges.output_size, (2, 2), stride=(2, 2))
    last = convolve("pool", last, pool, np.stack([64 * np.eye(3, dtype=np.int16)] * 4))
    last = convolve("odd", last, Geometry(pool.output_size, (1, 2)), grow.weight(2, 5, last) // 2)
    grow.nodes[-1] = replace(last, bias=grow.rng.integers(0, 20, (last.sites, 5)))
    last = grow.layer("delayed", [last], 1, 12, "body", delays=(0, 4))
    last = grow.layer("recurrent", [last], 2, 6)
    grow.projections[-1] = Projection(
        ("delayed",), "recurrent", taps_of(np.eye(2)[:, :, None]), grow.weight(2, 6, grow.nodes[-2])
    )
    grow.nodes[-1] = replace(last, neuron=replace(last.neuron, current_decay=2500), bias=np.full(6, 60))
    grow.projections.append(grow.synapses([last], "recurrent", 2, 6, "site", delays=(1, 2)))
    grow.add("readout", 1, 4, READOUT, [grow.synapses([last], "readout", 1, 4, "body")])
    return grow.network()
