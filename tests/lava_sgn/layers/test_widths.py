"""No input can overflow what Lava declares for Loihi: sums of 16 bits, thresholds of 17, and states of 24."""

import numpy as np
import pytest
import torch

from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.unweighted import Fire
from netx_export.blocks import expand
from netx_export.headroom import readout_headroom
from tests.lava_sgn.layers.sketches import SKETCHES, assert_exact, chain, draw_inputs, prime
from tests.models import SMALL_EDGE, primed


def worst_drives(network, name):
    """For each neuron, the largest size of a step's sum, from the full matrices of synapses."""
    up = down = 0
    for projection in network.into(name):
        matrix = expand(network, projection, projection.weight) * 2.0**projection.exponent
        for source in projection.sources:
            least, most = (0, 1) if network.emits_spikes(source) else (-128, 127)
            up += np.maximum(matrix * least, matrix * most).sum(1)
            down += np.floor(np.minimum(matrix * least, matrix * most).sum(1))
    return np.maximum(up, -down)


def held(decay, steps):
    return min(4096 / decay if decay else np.inf, steps or np.inf)


MODELS = {name: lambda sketch=sketch: prime(sketch()) for name, sketch in SKETCHES.items()} | {
    "edge": lambda: primed({}),
    "edge of 1 step": lambda: primed({"preprocess.steps": 1}),
    "edge of 1,024 steps": lambda: primed(SMALL_EDGE | {"preprocess.steps": 1024}, clips=1),
    "wide": lambda: prime(chain(700, [4000, 30]), steps=4),
    "stream": lambda: prime(
        chain(300, [256, 64], 0.8, leak=29 / 30, current_leak=0.9, recurrent=True), steps=None
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_worst_input_overflows_nothing(name):
    graph, inputs = MODELS[name]()
    network = graph.lower()
    for node in network.populations:
        drive, neuron = worst_drives(network, node.name), node.neuron
        current = drive * held(neuron.current_decay, network.steps) + np.abs(np.tile(node.bias, node.sites))
        assert drive.max() < 2**15, node.name
        assert current.max() * held(neuron.voltage_decay, network.steps) <= 2**17 - 1, node.name
        assert neuron.threshold < 2**17, node.name
        weight = np.concatenate([projection.weight.ravel() for projection in network.into(node.name)])
        assert np.abs(weight[weight != 0]).mean() > 1.5, f"the weights of {node.name} have rounded away"
    for projection in network.projections:
        assert np.abs(projection.weight).max() <= (128 if (projection.weight % 2).any() else 256)
    assert readout_headroom(network) >= 1
    assert_exact(graph, inputs)


def test_edge_has_only_the_whole_numbers_that_stock_netx_holds():
    assert not any(projection.exponent for projection in primed({})[0].lower().projections)


@pytest.mark.parametrize("leak", [0.0, 0.3, 0.5, 0.83])
@pytest.mark.parametrize(("scale", "threshold"), [(1.5, 1.0), (0.9, 0.3)])
def test_fire_lowers_the_gain_that_it_trains_with(leak, scale, threshold):
    torch.manual_seed(0)
    graph = Graph(Style(leak=leak), 40, 3, 5, unit=1, bits=3)
    x = graph.add("fire", Fire(graph.style, graph.input, scale=scale, threshold=threshold))
    graph.add("readout", Readout(graph.style, 2, 40, x))
    graph.calibrate()
    assert_exact(graph, draw_inputs(graph, 4, 40).div(32).round().clamp(-4, 3).to(torch.int8))
    network = graph.lower()
    gain = 2.0 ** network.into("fire")[0].exponent / (network["fire"].neuron.threshold + 1)
    assert gain == pytest.approx(scale * (1 - leak) / threshold, rel=0.01)


def test_weights_without_divisors_load_as_even_integers():
    graph, _ = prime(SKETCHES["slow"]())
    assert any(projection.exponent for projection in graph.lower().projections)
    graph.load_state_dict({key: value for key, value in graph.state_dict().items() if "divisor" not in key})
    for projection in graph.lower().projections:
        assert not projection.exponent and not (projection.weight % 2).any()
