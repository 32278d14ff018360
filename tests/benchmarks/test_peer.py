"""The benchmarks' rivals compute what our models do."""

import numpy as np
import pytest
import torch

from benchmarks import cases, peer
from benchmarks.stock_slayer import StockModel
from lava_sgn.data.synthetic import LAYOUT
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.norm import Norm
from lava_sgn.models.custom import build_graph
from lava_sgn.models.edge import add_edge
from lava_sgn.models.live import live_architecture
from lava_sgn.models.signal_sgn import add_signal_sgn
from lava_sgn.settings import Edge, Live, SignalSgn

MODELS = ["edge", "signal-sgn", "live", "recurrent"]
STEPS, UNIT = 16, 32.0


def build(model):
    """Our model with float neurons, and its inputs."""
    torch.manual_seed(0)
    style = Style("float", leak=0.5625)
    graph = Graph(style, STEPS, len(LAYOUT.joints), 3, UNIT)
    if model == "edge":
        add_edge(graph, LAYOUT, 5, Edge(encoder=6, graph=(7,), body=(20,), dropout=0))
    elif model == "signal-sgn":
        add_signal_sgn(graph, LAYOUT, 5, SignalSgn(channels=(8, 16), heads=2, dropout=0))
        for norm in (module for module in graph.modules() if isinstance(module, Norm) and module.adapt):
            norm.start_at(2.0, 0.7)  # so that the attention fires
    elif model == "live":
        graph = build_graph(live_architecture(9, 5, Live(body=(20,), dropout=0)), style, None, UNIT, 8)
    else:
        graph = build_graph(cases.recurrent_graph().architecture(), style, STEPS, UNIT, 8)
        graph.readout.dropout = 0
    shape = 3, STEPS, graph.input.sites, graph.input.channels
    inputs = torch.from_numpy(np.random.default_rng(0).integers(-99, 99, shape, np.int16))
    graph.prime(inputs)
    return graph, inputs


def check_each_layer(graph, inputs, rival, turn, differing):
    """Each of the rival's layers is given our inputs, so that one spike on the threshold does not spread."""
    values = {name: x.detach().float() for name, x in graph.trace(inputs).items()}
    values["input"] = values["input"] / UNIT
    for name, layer in rival.layers.items():
        theirs = layer(*[turn(sum(values[term] for term in wire.names)) for wire in layer.wires])
        ours = values[name] if name == READOUT else turn(values[name])
        assert ours.count_nonzero() > 0, name
        wrong = (theirs - ours).abs() > max(differing, 1e-4) * ours.abs().max()
        assert wrong.sum() <= differing * ours.count_nonzero(), name


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_each_layer_of_the_peer_emits_what_ours_does(model, training):
    graph, inputs = build(model)
    rival = peer.spikingjelly_model(graph.train(training), folded=not training)
    check_each_layer(graph, inputs, rival, lambda x: x, 0.002)


@pytest.mark.parametrize("model", ["edge", "live"])  # in a deep one, a spike on the threshold would spread
def test_the_peer_has_our_scores_and_gradients(model):
    graph, inputs = build(model)
    rival = peer.spikingjelly_model(graph)
    ours, theirs = graph(inputs), rival(inputs)
    torch.testing.assert_close(theirs, ours, atol=0.05 * ours.abs().max().item(), rtol=0)
    (ours.square().sum() + theirs.square().sum()).backward()
    first, layer = next(graph.named_layers())
    gradients = layer.synapse.weight.grad.flatten(), rival.layers[first].linear.weight.grad.flatten()
    assert torch.dist(*gradients) < 0.1 * gradients[0].norm()


@pytest.mark.parametrize("model", MODELS)
def test_stock_slayer_emits_what_we_do_but_for_its_rounded_weights(model):
    graph, inputs = build(model)
    check_each_layer(graph.eval(), inputs, StockModel(graph), lambda x: x.permute(1, 3, 2, 0), 0.15)
