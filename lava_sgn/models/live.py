"""`live`: dense layers and a leaky readout, which give scores at every step of a stream of any length."""

from lava_sgn.models.architecture import Architecture
from lava_sgn.models.sketch import Block, Graph, Readout
from lava_sgn.settings import Live


def live_architecture(channels: int, outputs: int, settings: Live) -> Architecture:
    graph = Graph(channels=channels)
    x = graph.input
    for index, width in enumerate(settings.body, 1):
        x = graph.add(f"body{index}", Block(width, x))
    graph.add("readout", Readout(outputs, x, dropout=settings.dropout, leak=settings.readout_leak))
    return graph.architecture()
