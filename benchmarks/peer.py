"""Our models rebuilt from SpikingJelly's neurons and torch's own layers, as its users would write them.

The peer keeps our channels-last layout, since that is also its fastest.
"""

import copy

import torch
from spikingjelly.activation_based import neuron, surrogate
from torch import nn
from torch._inductor import config as inductor

from lava_sgn.kernels.dynamics import LINEAR
from lava_sgn.layers.block import Block
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.unweighted import Attention, ClipMap, Fire


def lif(dynamics, decay_input):
    return neuron.LIFNode(
        tau=1 / (1 - dynamics.leak),
        decay_input=decay_input,
        v_threshold=dynamics.threshold,
        surrogate_function=surrogate.Sigmoid(4.0),
        detach_reset=True,
        step_mode="m",
    )


class PeerBlock(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.wires = [feed.source for feed in block.feeds]
        self.feeds = copy.deepcopy(block.mixing)
        weight = block.synapse.weight.detach().flatten(1)
        self.linear = nn.Linear(weight.shape[1], len(weight), bias=block.plain)
        self.norm = nn.Identity() if block.plain else nn.BatchNorm1d(len(weight))
        scale, shift = block.norm.affine.detach()
        self.linear.weight.data = weight * (scale[:, None] if block.plain else 1)
        if block.plain:
            self.linear.bias.data = shift.clone()
        else:
            self.norm.weight.data, self.norm.bias.data = scale.clone(), shift.clone()
            self.norm.running_mean, self.norm.running_var = (row.clone() for row in block.norm.running)
        dynamics = block.neurons.dynamics
        self.neuron = nn.Identity() if dynamics.kind == LINEAR else lif(dynamics, decay_input=True)
        for feed in self.feeds:
            feed.integer = False

    def forward(self, *sources):
        mixed = [feed(x) for feed, x in zip(self.feeds, sources, strict=True)]
        z = self.linear(sum(mixed[1:], mixed[0]))
        return self.neuron(self.norm(z.flatten(0, 2)).view_as(z))


class PeerFire(nn.Module):
    def __init__(self, fire):
        super().__init__()
        self.wires = [wire for wire in (fire.source, fire.minus) if wire]
        self.scale, self.neuron = fire.scale or 1, lif(fire.neurons.dynamics, decay_input=True)

    def forward(self, x, minus=None):
        x = x if minus is None else x - minus
        return self.neuron(x if self.scale == 1 else x * self.scale)


class PeerAttention(nn.Module):
    def __init__(self, attention):
        super().__init__()
        self.wires = attention.wires
        self.shape = (
            -1,
            attention.sites // attention.groups,
            attention.heads,
            attention.channels // attention.heads,
        )

    def forward(self, *spikes):
        query, key, value = (x.reshape(self.shape).transpose(1, 2) for x in spikes)
        return (query @ key.mT @ value).transpose(1, 2).reshape(spikes[0].shape)


class PeerClipMap(nn.Module):
    def __init__(self, clip_map):
        super().__init__()
        self.wires = [clip_map.source]
        self.register_buffer("matrix", clip_map.matrix / (256 if clip_map.integer else 1))

    def forward(self, x):
        return torch.einsum("btoui,unsi->tnbso", self.matrix.to(x.dtype), x).flatten(2, 3)


class PeerReadout(nn.Module):
    def __init__(self, readout):
        super().__init__()
        self.wires, self.dropout = readout.wires, nn.Dropout(readout.dropout)
        self.linear, self.beta = copy.deepcopy(readout.linear), copy.deepcopy(readout.beta)

    def forward(self, *spikes):
        means = [x.mean((0, 2)) for x in spikes]
        last = self.dropout(means[-1])
        return self.linear(last if self.beta is None else means[0] + self.beta * last)


PEERS = {
    Block: PeerBlock,
    Fire: PeerFire,
    Attention: PeerAttention,
    ClipMap: PeerClipMap,
    Readout: PeerReadout,
}


class Peer(nn.Module):
    def __init__(self, graph):
        super().__init__()
        self.layers = nn.ModuleDict({name: PEERS[type(layer)](layer) for name, layer in graph.named_layers()})
        self.neurons = [module for module in self.modules() if isinstance(module, neuron.LIFNode)]
        self.input = graph.input

    def forward(self, inputs):
        for node in self.neurons:
            node.reset()
        values = {self.input.names: inputs.transpose(0, 1).contiguous().float() / self.input.unit}

        def read(wire):
            if wire.names not in values:
                values[wire.names] = read(wire.terms[0]) + read(wire.terms[1])
            return values[wire.names]

        for name, layer in self.layers.items():
            values[name,] = layer(*(read(wire) for wire in layer.wires))
        return values[name,]


def spikingjelly_model(graph, compiled=False):
    """`graph`'s architecture and weights, and so its spike rates. It takes the same integer inputs.

    Layers are compiled one by one: layers of one shape then share their code, and compiling takes minutes
    and not hours.
    """
    peer = Peer(graph)
    if compiled:
        # Left to itself, Inductor inlines each step's voltage into later steps, and takes minutes a layer.
        inductor.realize_reads_threshold, inductor.realize_opcount_threshold = 1, 4
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1024
        for layer in peer.layers.values():
            layer.compile(dynamic=False)
    return peer.train(graph.training)
