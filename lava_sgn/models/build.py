"""From settings to an untrained model."""

from torch import nn

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.preprocess import INPUT_BITS, INPUT_UNIT
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.models.edge import add_edge
from lava_sgn.models.gait import Embedder
from lava_sgn.models.gait_edge import add_gait_edge
from lava_sgn.models.signal_sgn import add_signal_sgn


def build(config: Config, card: Card) -> nn.Module:
    if config.task == "gait" and config.model != "gait-edge":
        return Embedder(config, card)
    style = Style(config.neurons, config.kernels, config.neuron.leak, config.neuron.surrogate_width)
    preprocess, layout = card.preprocess, card.layout
    graph = Graph(
        style, preprocess.steps, len(layout.joints), preprocess.channels(card.dims), INPUT_UNIT, INPUT_BITS
    )
    if config.model == "edge":
        add_edge(graph, layout, len(card.classes), config.edge)
    elif config.model == "gait-edge":
        add_gait_edge(graph, card, config.gait)
    else:
        add_signal_sgn(graph, layout, len(card.classes), config.signal)
    graph.calibrate()
    return graph
