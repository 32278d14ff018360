"""From a user's `Architecture` to an untrained model."""

from msgspec import UnsetType

from lava_sgn.layers.block import Block
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.images import Convolved, Pool
from lava_sgn.layers.mixing import Flattened
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.readout import DenseReadout
from lava_sgn.layers.wire import Layer, Wire
from lava_sgn.models.architecture import (
    INPUT,
    Architecture,
    BlockRecord,
    ConvRecord,
    LayerRecord,
    PoolRecord,
    Shape,
)
from netx_export.convolution import Geometry
from netx_export.nodes import DELAY_MAX

_STREAM_SPREAD = 16
"""Where clips have no length, `delays=True` starts within this many steps."""


def build_graph(architecture: Architecture, style: Style, steps: int | None, unit: float, bits: int) -> Graph:
    """Inputs are integers of `bits` bits, `unit` of them to 1.0, or spikes if `bits` is 0.

    `steps` may be None, for clips of any length, if the readout has a leak.
    """
    shapes, source = architecture.shapes(), architecture.input
    graph = Graph(style, steps, source.sites, source.channels, unit if bits else 1.0, bits)
    wires = {INPUT: graph.input}
    for record in architecture.layers:
        sources = [
            wire for terms in record.sources for wire in _add_up([wires[name] for name in terms], bits)
        ]
        wires[record.name] = graph.add(
            record.name, _build_layer(graph, record, sources, shapes[record.sources[0][0]])
        )
    graph.calibrate()
    return graph


def _add_up(terms: list[Wire], bits: int) -> list[Wire]:
    """The sum of some wires. A graded input cannot be added to spikes, so it becomes a source of its own."""
    groups = [
        [wire for wire in terms if (bits > 0 and INPUT in wire.names) == graded] for graded in (True, False)
    ]
    return [sum(group[1:], group[0]) for group in groups if group]


def _build_layer(graph: Graph, record: LayerRecord, sources: list[Wire], image: Shape) -> Layer:
    style, size = graph.style, (image.height, image.width)
    if isinstance(record, PoolRecord):
        square = record.size, record.size
        return Pool(style, sources[0], Geometry(size, square, square))
    leak = None if isinstance(record.leak, UnsetType) else record.leak
    if isinstance(record, ConvRecord):
        geometry = Geometry(size, *((side, side) for side in (record.kernel, record.stride, record.padding)))
        feeds = [Convolved(source, geometry) for source in sources]
        return Block(
            style,
            record.channels,
            *feeds,
            bias=record.bias,
            separate=True,
            leak=leak,
            current_leak=record.current_leak,
        )
    if isinstance(record, BlockRecord):
        longest, spread = _delay_range(record.delays, graph.steps)
        return Block(
            style,
            record.channels,
            *map(Flattened, sources),
            bias=record.bias,
            separate=True,
            delays=longest,
            spread=spread,
            recurrent=record.recurrent,
            leak=leak,
            current_leak=record.current_leak,
        )
    return DenseReadout(style, record.outputs, graph.steps, *sources, dropout=record.dropout, leak=leak)


def _delay_range(delays: bool | int, steps: int | None) -> tuple[int, int]:
    """The longest delay that may be learned, and the longest to start with. None outlasts the clip."""
    longest = min(DELAY_MAX if delays is True else int(delays), DELAY_MAX if steps is None else steps - 1)
    if delays is True:
        return longest, min(_STREAM_SPREAD if steps is None else steps // 4, longest)
    return longest, longest if steps is None else min(longest, steps // 2)
