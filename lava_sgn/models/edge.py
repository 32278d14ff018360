"""`edge`: a small Signal-SGN of only what Loihi has, in a chain that stock netx loads."""

from lava_sgn.data.layout import Layout
from lava_sgn.layers.block import Block
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.layers.mixing import SiteMixing, whole_body
from lava_sgn.layers.readout import Readout
from lava_sgn.models.skeleton_graph import relations
from lava_sgn.settings import Edge


def add_edge(graph: Graph, layout: Layout, outputs: int, settings: Edge) -> None:
    """An encoder at each joint, any graph convolutions, layers that see the whole body, and the readout.

    Weights that joints do not share cost a chip memory, which it has, and no more synaptic operations.
    """
    style, bias = graph.style, settings.initial_bias
    graph.least_weight = 1.0  # whole numbers for as long as they will do, since stock netx has no others
    x = graph.add("encoder", Block(style, settings.encoder, graph.input, bias=bias))
    for index, channels in enumerate(settings.graph, 1):
        x = graph.add(f"graph{index}", Block(style, channels, SiteMixing(x, relations(layout)), bias=bias))
    for index, channels in enumerate(settings.body, 1):
        x = graph.add(f"body{index}", Block(style, channels, whole_body(x), bias=bias))
    graph.add(READOUT, Readout(style, outputs, graph.steps, x, dropout=settings.dropout))
