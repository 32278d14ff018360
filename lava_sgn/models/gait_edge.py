"""`gait-edge`: a spiking backbone and a spiking wavelet stream, of only what Loihi has."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lava_sgn.data.signals import Signals
from lava_sgn.layers.block import Block
from lava_sgn.layers.embedding import Embedding
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.layers.mixing import SiteMixing, each_site, whole_body
from lava_sgn.layers.wire import Lowered, Read, Wire
from lava_sgn.models.wavelet_stream import EMBEDDING
from lava_sgn.models.wavelets import causal_filters
from lava_sgn.settings import Gait


class InputBlock(Block):
    """A block that has synapses from only some of the input's channels."""

    def __init__(
        self,
        graph: Graph,
        channels: int,
        wiring: Callable[[Wire], SiteMixing],
        first: int,
        end: int,
        bias: float,
    ) -> None:
        super().__init__(graph.style, channels, wiring(replace(graph.input, channels=end - first)), bias=bias)
        self.seen, self.unseen = slice(first, end), (first, graph.input.channels - end)

    def run(self, read: Read) -> Tensor:
        return super().run(lambda wire: read(wire)[..., self.seen])

    def lower(self, name: str) -> Lowered:
        node, (projection,) = super().lower(name)
        assert projection.weight is not None
        return node, [replace(projection, weight=np.pad(projection.weight, [(0, 0), (0, 0), self.unseen]))]


def add_gait_edge(graph: Graph, signals: Signals, dims: int, settings: Gait) -> None:
    """Layers that see the whole body's shape, and a neuron for each joint, axis and scale of the velocities.

    A wavelet neuron's weights are fixed, and it fires on the crests of its filter's output, so its rate
    stands for the magnitude. Its norm is the per-scale normalisation, and the readout is pooling and fusion.
    """
    style, bias, first = graph.style, settings.initial_bias, signals.shape_channels(dims)
    widths = iter(settings.body)
    pooled = [graph.add("body1", InputBlock(graph, next(widths), whole_body, 0, first, bias))]
    for index, channels in enumerate(widths, 2):
        pooled.append(graph.add(f"body{index}", Block(style, channels, pooled[-1], bias=bias)))
    if settings.wavelet != "none":
        scales = settings.wavelet_scales
        filters = np.kron(causal_filters(settings.wavelet, scales, signals.velocities), np.eye(dims))
        wavelets = InputBlock(graph, len(filters), each_site, first, graph.input.channels, bias)
        wavelets.synapse.weight.requires_grad_(False).copy_(torch.from_numpy(filters)[..., None, None, None])
        pooled.append(graph.add("wavelets", wavelets))
    graph.add(READOUT, Embedding(style, EMBEDDING, graph.steps, *pooled))
