"""Our counts against SpikingJelly's and NeuroBench's, wherever their rules are ours."""

import numpy as np
import pytest
import torch
from neurobench.metrics.workload import SynapticOperations
from neurobench.models import TorchModel

from hardware_profiles.counts import count
from netx_export.network import Network
from netx_export.nodes import Cuba, Input, Population, Projection
from tests import reference
from tests.random_networks import random_inputs, random_network


def run(network, inputs):
    result = reference.run(network, inputs)
    emitted = {name: torch.tensor(x).float() for name, x in {"input": inputs, **result.outputs}.items()}
    return count(network, result.activity, clips=1), emitted


def spikingjelly(function):
    from spikingjelly.activation_based import op_counter

    sops, macs = op_counter.SynOpCounter(), op_counter.MACCounter()
    with op_counter.DispatchCounterMode([sops, macs]):
        function()
    return sops.get_total(), macs.get_total()


def neurobench(layer, inputs):
    model = TorchModel(torch.nn.Sequential(layer))
    model.register_hooks()
    counts = SynapticOperations()(model, model(inputs), (inputs[:1], None))
    return counts["Effective_ACs"], counts["Effective_MACs"], counts["Dense"]


def convolution(bits, sparsity):
    """A strided, padded convolution along the sites, as a Network and as a torch layer with its input."""
    rng = np.random.default_rng(bits)
    weight = rng.integers(2, 100, (5, 4, 3)) * (rng.random((5, 4, 3)) >= sparsity)
    taps = np.array([(k, to, 2 * to + k - 1) for k in range(3) for to in range(4) if 0 < 2 * to + k <= 7])
    synapses = Projection(("input",), "out", taps, weight.transpose(2, 0, 1))
    network = Network(Input("input", 7, 4, bits), (Population("out", 4, 5, Cuba(4096, 0, 50)),), (synapses,))
    inputs = random_inputs(network, steps=6)
    counts, emitted = run(network, inputs.clip(min=0))  # as after a ReLU
    layer = torch.nn.Conv1d(4, 5, 3, stride=2, padding=1, bias=False)
    layer.weight.data = torch.tensor(weight).float()
    return counts, layer, emitted["input"].flatten(0, 1).mT


@pytest.mark.parametrize("bits", [0, 8])
def test_neurobench_on_a_convolution_with_zero_weights(bits):
    counts, layer, inputs = convolution(bits, sparsity=0.3)
    assert 0 < counts.sops + counts.macs < counts.dense_ops
    assert (counts.sops, counts.macs, counts.dense_ops) == neurobench(layer, inputs)


@pytest.mark.parametrize("seed", range(3))
def test_neurobench_on_graph_and_whole_body_layers(seed):
    network = random_network(seed, features=frozenset())
    counts, emitted = run(network, random_inputs(network))
    for projection in network.projections[1:]:
        source, target = network[projection.sources[0]], network[projection.target]
        matrix = np.zeros((target.sites, target.channels, source.sites, source.channels), np.float32)
        total = 0
        for part in range(len(projection.weight)):
            matrix[:] = 0
            for _, to, origin in projection.taps[projection.taps[:, 0] == part]:
                matrix[to, :, origin] = projection.weight[part]
            layer = torch.nn.Linear(source.sites * source.channels, target.sites * target.channels)
            layer.weight.data = torch.tensor(matrix).reshape(layer.weight.shape)
            total += neurobench(layer, emitted[source.name].flatten(2))[0]
        assert counts[target.name].sops == total > 0


def test_spikingjelly_on_a_convolution_of_spikes():
    counts, layer, inputs = convolution(bits=0, sparsity=0)
    assert (counts.sops, 0) == spikingjelly(lambda: layer(inputs))


@pytest.mark.parametrize("seed", range(3))
def test_spikingjelly_on_attention(seed):
    network = random_network(seed, features={"attention"})
    counts, emitted = run(network, random_inputs(network))
    node = network["product"]
    q, k, v = (
        emitted[name].unflatten(3, (node.heads, -1)).unflatten(2, (node.groups, -1)).transpose(3, 4)
        for name in ("query", "key", "value")
    )
    assert (q @ k.mT).max() > 1
    assert (counts["product"].sops, 0) == spikingjelly(lambda: q @ k.mT @ v)


def test_spikingjelly_on_a_channel_product_and_the_mixing_after_it():
    rng = np.random.default_rng(0)
    weight, mixing = rng.integers(2, 100, (1, 5, 4)), rng.integers(2, 100, (1, 3, 7))
    synapses = Projection(("input",), "out", np.argwhere(mixing), weight, mixing.ravel())
    network = Network(Input("input", 7, 4), (Population("out", 3, 5, Cuba(4096, 0, 50)),), (synapses,))
    counts, emitted = run(network, random_inputs(network, steps=6))
    channels, joints = torch.tensor(weight[0]).float(), torch.tensor(mixing[0]).float()
    assert (counts.sops, counts.macs) == spikingjelly(lambda: joints @ (emitted["input"] @ channels.T))
