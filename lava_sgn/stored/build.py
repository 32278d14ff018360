"""Building a run's untrained torch model from its settings and its card."""

import torch
from torch import nn

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.kernels import forks  # noqa: F401 (whatever builds a model may start threads)
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.models.custom import build_graph
from lava_sgn.models.edge import add_edge
from lava_sgn.models.gait import BACKBONES, Embedder
from lava_sgn.models.gait_edge import add_gait_edge
from lava_sgn.models.live import live_architecture
from lava_sgn.models.sequence import sequence_architecture
from lava_sgn.models.signal_sgn import add_signal_sgn


def build(config: Config, card: Card) -> nn.Module:
    model = _assemble(config, card)
    if isinstance(model, Graph) and torch.get_default_dtype() == torch.float32:
        model.compact = config.kernels == "fused" and config.precision != "fp32"
    return model


def _assemble(config: Config, card: Card) -> nn.Module:
    shape, outputs = card.inputs, len(card.classes)
    style = Style(config.neurons, config.kernels, config.neuron.leak, config.neuron.surrogate_width)
    if config.graph or config.model == "sequence":
        architecture = config.graph or sequence_architecture(shape.channels, outputs, config.sequence)
        return build_graph(architecture, style, shape.steps, shape.unit, shape.bits)
    if config.model == "live":
        architecture = live_architecture(shape.channels, outputs, config.live)
        return build_graph(architecture, style, shape.steps, shape.unit, shape.bits)
    if config.model in BACKBONES:
        return Embedder(config.model, card.layout, card.dims, card.preprocess, config.gait)
    graph = Graph(style, card.preprocess.steps, shape.sites, shape.channels, shape.unit, shape.bits)
    if config.model == "edge":
        add_edge(graph, card.layout, outputs, config.edge)
    elif config.model == "gait-edge":
        add_gait_edge(graph, card.preprocess.signals, card.dims, config.gait)
    else:
        add_signal_sgn(graph, card.layout, outputs, config.signal)
    graph.calibrate()
    return graph


def build_to_load(config: Config, card: Card) -> nn.Module:
    """Like `build`, but leaves the caller's random state unchanged. Use it when weights will be loaded."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        return build(config, card)
