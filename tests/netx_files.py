"""netx files as SLAYER would write them, made with h5py alone, and chains that export as stock netx."""

import h5py
import numpy as np

from netx_export.nodes import READOUT, Input, Projection, taps_of
from tests.random_networks import Builder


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
