"""From settings to an untrained model."""

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.preprocess import INPUT_BITS, INPUT_UNIT
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.models.edge import add_edge
from lava_sgn.models.signal_sgn import add_signal_sgn


def build(config: Config, card: Card) -> Graph:
    style = Style(config.neurons, config.kernels, config.neuron.leak, config.neuron.surrogate_width)
    preprocess, layout = card.preprocess, card.layout
    graph = Graph(
        style, preprocess.steps, len(layout.joints), preprocess.channels(card.dims), INPUT_UNIT, INPUT_BITS
    )
    if config.model == "edge":
        add_edge(graph, layout, len(card.classes), config.edge)
    else:
        add_signal_sgn(graph, layout, len(card.classes), config.signal)
    graph.calibrate()
    return graph
