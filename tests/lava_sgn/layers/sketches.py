"""Small networks of a user's, and the check that torch and a back end agree on one."""

import numpy as np
import torch

from lava_sgn.layers.neurons import Style
from lava_sgn.models.custom import build_graph
from lava_sgn.models.sketch import Block, Conv, Graph, Pool, Readout
from sim.simulate import simulate


def chain(inputs=11, widths=(14, 9), readout_leak=None, **settings):
    graph = Graph(inputs)
    x = graph.input
    for index, channels in enumerate(widths):
        x = graph.add(f"layer{index}", Block(channels, x, **settings))
    graph.add("readout", Readout(4, x, dropout=0, leak=readout_leak))
    return graph


def images():
    graph = Graph(2, height=9, width=7)
    x = graph.add("wide", Conv(5, graph.input, current_leak=0.5))
    x = graph.add("pool", Pool(x))
    x = graph.add("strided", Conv(6, x, kernel=2, stride=2, padding=1))
    graph.add("readout", Readout(4, graph.add("dense", Block(12, x)), dropout=0))
    return graph


def branches():
    graph = Graph(3, height=4, width=5)
    left = graph.add("values", Conv(3, graph.input))
    right = graph.add("right", Conv(3, left, graph.input, kernel=1))
    pooled = graph.add("pooled", Pool(graph.input))
    x = graph.add(
        "all", Block(10, left + right + graph.input, pooled, delays=3, recurrent=True, current_leak=0.3)
    )
    graph.add("readout", Readout(4, x, left + right, graph.input, dropout=0))
    return graph


SKETCHES = {
    "delays": lambda: chain(delays=True),
    "recurrent": lambda: chain(recurrent=True),
    "current": lambda: chain(current_leak=0.8),
    "slow": lambda: chain(leak=29 / 30, current_leak=0.6, recurrent=True, delays=5, readout_leak=0.8),
    "images": images,
    "branches": branches,
}


def draw_inputs(graph, clips, steps):
    shape = (clips, steps, graph.input.sites, graph.input.channels)
    values = (torch.randn(shape) * 32).round().clamp(-127, 127) if graph.bits else torch.rand(shape) < 0.15
    return values.to(torch.int8)


def prime(sketch, style=None, steps=20, bits=8, clips=5):
    """An untrained model whose statistics fit some random inputs, and those inputs."""
    torch.manual_seed(0)
    graph = build_graph(sketch.architecture(), style or Style(leak=0.4), steps, 32, bits)
    inputs = draw_inputs(graph, clips, steps or 30)
    graph.prime(inputs)
    return graph, inputs


def assert_exact(graph, inputs, backend="engine"):
    with torch.no_grad():
        emitted = {name: values.cpu() for name, values in graph.eval().trace(inputs).items()}
    result = simulate(graph.lower(), inputs.cpu().numpy(), backend=backend, record=True)
    for name, output in result.outputs.items():
        assert output.any() == (name != "readout"), f"{name} is silent, or the readout fires"
        if name != "readout":
            np.testing.assert_array_equal(emitted[name].transpose(0, 1), output, err_msg=name)
    scores = emitted["readout"] if graph.readout.leak is None else emitted["readout"][:, -1]
    np.testing.assert_array_equal(scores, result.voltages * graph.readout.score_per_volt)
