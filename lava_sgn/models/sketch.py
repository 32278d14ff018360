"""How a user writes an `Architecture`, without torch: by adding layers to a `Graph`."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from lava_sgn.models.architecture import (
    INPUT,
    Architecture,
    LayerRecord,
    Shape,
    Size,
    check_layers,
)
from netx_export.errors import InputError


@dataclass(frozen=True)
class Wire:
    """What `graph.input` or a layer emits. `a + b` adds two of one shape, which then share their weights."""

    graph: Graph
    names: tuple[str, ...]

    def __add__(self, other: Wire) -> Wire:
        if not isinstance(other, Wire) or other.graph is not self.graph:
            raise InputError("A wire adds only to another wire of the same graph.")
        return Wire(self.graph, self.names + other.names)


class Layer:
    """A layer that is not in a graph yet."""

    def __init__(self, kind: str, sources: tuple[Wire, ...], **settings: Any) -> None:
        if not sources or not all(isinstance(source, Wire) for source in sources):
            found = ", ".join(type(source).__name__ for source in sources) or "nothing"
            raise InputError(
                f"A {type(self).__name__} reads {found}. Give it graph.input, or what graph.add returned."
            )
        self.sources = sources
        self.settings = {"kind": kind} | {key: value for key, value in settings.items() if value is not None}


class Block(Layer):
    """`channels` neurons, each with a synapse from everything in its `sources`.

    `delays`: each synapse learns a delay, of up to that many steps. True allows Loihi's 62.
    `recurrent`: each neuron also has a synapse from every neuron of the layer, one step late.
    `leak`: the share of its voltage that a neuron keeps each step. By default it is the run's `neuron.leak`.
    `current_leak`: the share of its current that it keeps.
    `bias`: the mean drive before training, in thresholds. A lower one starts with fewer spikes.
    """

    def __init__(
        self,
        channels: int,
        *sources: Wire,
        delays: bool | int = False,
        recurrent: bool = False,
        leak: float | None = None,
        current_leak: float = 0.0,
        bias: float = 0.5,
    ) -> None:
        neurons = {"leak": leak, "current_leak": current_leak, "bias": bias}
        super().__init__("block", sources, channels=channels, delays=delays, recurrent=recurrent, **neurons)


class Conv(Layer):
    """A 2D convolution into `channels` neurons at each site. The neurons' settings are those of a `Block`.

    By default the `padding` is (kernel - 1) // 2, which keeps the image's size if the kernel is odd.
    """

    def __init__(
        self,
        channels: int,
        *sources: Wire,
        kernel: int = 3,
        stride: int = 1,
        padding: int | None = None,
        leak: float | None = None,
        current_leak: float = 0.0,
        bias: float = 0.5,
    ) -> None:
        if padding is None:
            padding = (_checked(kernel, Size, "The kernel of a Conv") - 1) // 2
        window = {"kernel": kernel, "stride": stride, "padding": padding}
        neurons = {"leak": leak, "current_leak": current_leak, "bias": bias}
        super().__init__("conv", sources, channels=channels, **window, **neurons)


class Pool(Layer):
    """A neuron for each channel and square of `size` x `size` sites, driven by the square's sum.

    Rows and columns that do not fill a square are dropped.
    """

    def __init__(self, source: Wire, size: int = 2) -> None:
        super().__init__("pool", (source,), size=size)


class Readout(Layer):
    """The scores: a linear map of the mean, over the clip, of everything in its `sources`.

    With a `leak` the mean is a running one, which keeps that share each step, and every step has scores.
    """

    def __init__(self, outputs: int, *sources: Wire, dropout: float = 0.1, leak: float | None = None) -> None:
        super().__init__("readout", sources, outputs=outputs, dropout=dropout, leak=leak)


class Graph:
    """A network that takes `channels` values a step, at each of `height` x `width` pixels or `sites` joints.

    A clip is (steps, sites * channels), with channels last and site = row * width + column.
    """

    def __init__(self, channels: int, *, height: int = 1, width: int = 1, sites: int = 1) -> None:
        given = {"channels": channels, "height": height, "width": width, "sites": sites}
        channels, height, width, sites = (_checked(n, Size, f"The graph's {key}") for key, n in given.items())
        if sites > 1 and height * width > 1:
            raise InputError("The graph has both sites and an image. Give sites, or height and width.")
        self._shape = Shape(height, width * sites, channels)
        self._layers: tuple[LayerRecord, ...] = ()
        check_layers(self._shape, ())
        self.input = Wire(self, (INPUT,))

    def add(self, name: str, layer: Layer) -> Wire:
        """Append a layer, and return what it emits. The last layer is a `Readout` named "readout"."""
        if not isinstance(layer, Layer):
            raise InputError(
                f"Layer {name!r} is a {type(layer).__name__}. Give a Block, Conv, Pool or Readout."
            )
        if any(source.graph is not self for source in layer.sources):
            raise InputError(f"Layer {name!r} reads a wire of another graph. Use this graph's own wires.")
        table = layer.settings | {"name": name, "sources": [source.names for source in layer.sources]}
        record: LayerRecord = _checked(table, LayerRecord, f"Layer {name!r}")
        check_layers(self._shape, (*self._layers, record))
        self._layers += (record,)
        return Wire(self, (name,))

    def architecture(self) -> Architecture:
        """The finished graph as data."""
        return Architecture(self._shape.channels, self._layers, self._shape.height, self._shape.width)

    def __repr__(self) -> str:
        shapes = check_layers(self._shape, self._layers)
        return f"Graph({', '.join(f'{name}: {shape}' for name, shape in shapes.items())})"


def _checked(value: Any, kind: Any, what: str) -> Any:
    """`value` as a `kind`, within its limits. numpy's numbers count as Python's."""
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=_number), kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"{what} cannot be used: {str(error).replace('$.', '')}.") from error


def _number(value: Any) -> Any:
    if not isinstance(value, np.generic):
        raise TypeError(f"expected a number, and got a {type(value).__name__}")
    return value.item()
