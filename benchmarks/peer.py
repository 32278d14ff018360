"""Our models rebuilt from SpikingJelly's neurons and torch's own layers, as its users would write them.

The peer keeps our channels-last layout, since that is also its fastest.
"""

import copy

import torch
from spikingjelly.activation_based import functional, surrogate
from torch import nn
from torch._inductor import config as inductor

from lava_sgn.kernels.dynamics import LINEAR
from lava_sgn.layers.block import Block
from lava_sgn.layers.mixing import Flattened
from lava_sgn.layers.readout import DenseReadout, Readout
from lava_sgn.layers.unweighted import Attention, ClipMap, Fire

_FEW_LAYERS = 8


class Lif(nn.Module):
    """h = leak * h + x, from rest.

    Voltages are float32, as ours are. SpikingJelly has its Triton and CUDA kernels only for those, and then
    picks the fastest by itself. With a `dtype` of None they have the drive's type, as in its LIFNode.
    """

    dtype = torch.float32

    def __init__(self, dynamics):
        super().__init__()
        self.settings = 1 / (1 - dynamics.leak), False, dynamics.threshold, 0.0
        self.surrogate = surrogate.Sigmoid(4.0 / dynamics.width)

    def advance(self, x, voltage):
        return functional.lif_multi_step(x, voltage, *self.settings, self.surrogate, True)[:2]

    def forward(self, x, feedback=None):
        voltage = torch.zeros_like(x[0], dtype=self.dtype)
        if feedback is None:
            return self.advance(x, voltage)[0]
        spikes = [torch.zeros_like(x[:1])]
        for drive in x.split(1):
            fired, voltage = self.advance(drive + feedback(spikes[-1]), voltage)
            spikes.append(fired)
        return torch.cat(spikes[1:])


class Mixing(nn.Module):
    """A feed's matrix between sites, or only a reshape."""

    def __init__(self, feed):
        super().__init__()
        self.sites, self.window = feed.sites, copy.deepcopy(getattr(feed, "window", None))
        reshapes = isinstance(feed, Flattened) or feed.is_reshape
        self.register_buffer("matrix", None if reshapes else feed.matrix.clone())

    def current(self):
        return self.matrix if self.window is None else self.matrix * self.window()

    def forward(self, x):
        mixed = x
        if self.matrix is not None:
            frames = x.flatten(0, 1)
            mixed = torch.bmm(self.current().to(x.dtype).expand(len(frames), -1, -1), frames)
        return mixed.reshape(*x.shape[:2], self.sites, -1)


def linear(weight, bias=None):
    layer = nn.Linear(weight.shape[1], len(weight), bias=bias is not None)
    layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
    return layer


def batch_norm(block, kind, magnified=1.0):
    """The block's norm and the gain after it, for weights that are `magnified`."""
    norm = kind(block.channels, eps=1e-5 * magnified**2)
    norm.weight.data, norm.bias.data = (row * block.input_gain for row in block.norm.affine.detach())
    norm.running_mean, norm.running_var = (block.norm.running[n] * magnified ** (n + 1) for n in (0, 1))
    return norm


class PeerBlock(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.wires = [feed.source for feed in block.feeds]
        self.feeds = nn.ModuleList(map(Mixing, block.feeds))
        weight, (scale, shift) = block.synapse.weight.flatten(1), block.norm.affine
        self.linear = linear(weight * scale[:, None], shift) if block.plain else linear(weight)
        self.norm = nn.Identity() if block.plain else batch_norm(block, nn.BatchNorm1d)
        self.feedback = block.feedback and linear(block.feedback.weight * block.feedback_gain)
        dynamics = block.neurons.dynamics
        self.neuron = None if dynamics.kind == LINEAR else Lif(dynamics)

    def forward(self, *sources):
        mixed = [feed(x) for feed, x in zip(self.feeds, sources, strict=True)]
        z = self.linear(sum(mixed[1:], mixed[0]))
        z = self.norm(z.flatten(0, 2)).view_as(z)
        return z if self.neuron is None else self.neuron(z, self.feedback)


class PeerFire(nn.Module):
    def __init__(self, fire):
        super().__init__()
        self.wires = [wire for wire in (fire.source, fire.minus) if wire]
        dynamics = fire.neurons.dynamics
        self.gain = 1 if fire.scale is None else fire.scale * (1 - dynamics.leak)
        self.neuron = self.build_neuron(dynamics)

    build_neuron = Lif

    def forward(self, x, minus=None):
        x = x if minus is None else x - minus
        return self.neuron(x if self.gain == 1 else x * self.gain)


class PeerAttention(nn.Module):
    def __init__(self, attention):
        super().__init__()
        self.wires, heads = attention.wires, attention.heads
        self.shape = -1, attention.sites // attention.groups, heads, attention.channels // heads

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
        self.linear = linear(readout.linear.weight, readout.linear.bias)
        self.beta, self.leak = copy.deepcopy(readout.beta), readout.leak
        self.held_steps = readout.held_steps

    def forward(self, *spikes):
        if self.leak is not None:
            return self.follow(spikes[0].flatten(2))
        means = [x.mean((0, 2)) for x in spikes]
        last = self.dropout(means[-1])
        return self.linear(last if self.beta is None else means[0] + self.beta * last)

    def follow(self, x):
        """A running mean of the scores, as one product."""
        scores = self.linear(x * self.dropout(torch.ones_like(x[0])))
        steps = torch.arange(len(x), device=x.device)
        shares = (self.leak ** (steps[:, None] - steps).abs()).tril() / self.held_steps
        return torch.einsum("tu,unc->ntc", shares, scores)


class Rebuilt(nn.Module):
    """A graph's wiring and weights, with other layers. It takes the same integer inputs."""

    def __init__(self, graph, kinds):
        super().__init__()
        self.layers = nn.ModuleDict()
        for name, layer in graph.named_layers():
            self.layers[name] = kinds[Readout if type(layer) is DenseReadout else type(layer)](layer)
        self.input = graph.input
        self.train(graph.training)

    def lay_out(self, x):
        """From (clips, steps, sites, channels)."""
        return x.transpose(0, 1)

    def forward(self, inputs):
        x = inputs.reshape(*inputs.shape[:2], self.input.sites, self.input.channels)
        values = {self.input.names: self.lay_out(x).contiguous().float() / self.input.unit}

        def read(wire):
            if wire.names not in values:
                values[wire.names] = read(wire.terms[0]) + read(wire.terms[1])
            return values[wire.names]

        for name, layer in self.layers.items():
            values[name,] = layer(*[read(wire) for wire in layer.wires])
        return values[name,]


KINDS = {
    Block: PeerBlock,
    Fire: PeerFire,
    Attention: PeerAttention,
    ClipMap: PeerClipMap,
    Readout: PeerReadout,
}


def spikingjelly_model(graph, compiled=False, folded=False, voltages=torch.float32):
    """For inference, the norms can be `folded` into the weights.

    A small model is compiled whole, and a deep one layer by layer. Layers of one shape then share their code,
    and compiling takes minutes and not hours.
    """
    peer = Rebuilt(graph, KINDS)
    for neurons in (module for module in peer.modules() if isinstance(module, Lif)):
        neurons.dtype = voltages
    for layer in peer.layers.values():
        if folded and isinstance(getattr(layer, "norm", None), nn.BatchNorm1d):
            layer.linear, layer.norm = nn.utils.fuse_linear_bn_eval(layer.linear, layer.norm), nn.Identity()
    if compiled:
        whole = len(peer.layers) <= _FEW_LAYERS
        # Left to itself, Inductor inlines each step's voltage into later steps, and takes minutes a layer.
        inductor.realize_reads_threshold, inductor.realize_opcount_threshold = 1, 4
        inductor.cpp.threads = torch.get_num_threads()  # so that its cache keeps thread counts apart
        inductor.freezing = folded and whole
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 1024
        for part in [peer] if whole else peer.layers.values():
            part.compile(dynamic=False, fullgraph=True)
    return peer
