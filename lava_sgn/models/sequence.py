"""`sequence`: dense layers with learned delays, for arrays without a skeleton."""

from lava_sgn.models.architecture import Architecture
from lava_sgn.models.sketch import Block, Graph, Readout
from lava_sgn.settings import Sequence


def sequence_architecture(channels: int, outputs: int, settings: Sequence) -> Architecture:
    graph = Graph(channels=channels)
    x = graph.input
    for index, width in enumerate(settings.body, 1):
        x = graph.add(f"body{index}", Block(width, x, delays=settings.delay_steps))
    graph.add("readout", Readout(outputs, x, dropout=settings.dropout))
    return graph.architecture()
