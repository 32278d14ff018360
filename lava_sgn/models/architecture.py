"""A user's network as data. A run stores it, and so opens without the user's script."""

import re
from dataclasses import dataclass
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from netx_export.errors import InputError
from netx_export.nodes import DELAY_MAX

INPUT, READOUT = "input", "readout"
LEAK_MAX = 0.99
MAX_LAYERS, MAX_NEURONS, MAX_WEIGHTS = 128, 1 << 22, 1 << 26
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")

Size = Annotated[int, Meta(ge=1, le=65536)]
Width = Annotated[int, Meta(ge=1, le=8192)]
Kernel = Annotated[int, Meta(ge=1, le=32)]
Leak = Annotated[float, Meta(ge=0, le=LEAK_MAX)]
Sum = Annotated[tuple[str, ...], Meta(min_length=1, max_length=16)]
"""The names of the layers whose outputs are added up."""


@dataclass(frozen=True)
class Shape:
    """What a layer emits each step. A site is row * width + column."""

    height: int
    width: int
    channels: int

    @property
    def sites(self) -> int:
        return self.height * self.width

    @property
    def size(self) -> int:
        return self.sites * self.channels

    def __str__(self) -> str:
        return f"{self.channels} channels" + (f" of {self.height} x {self.width}" if self.sites > 1 else "")


class _Layer(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    name: str
    sources: Annotated[tuple[Sum, ...], Meta(min_length=1, max_length=16)]

    def refusal(self, problem: str) -> InputError:
        return InputError(f'Layer "{self.name}" {problem}')

    def slide(self, sources: list[Shape], channels: int, kernel: int, stride: int, padding: int) -> Shape:
        """The shape that a window leaves as it moves over the sources."""
        if len({(source.height, source.width) for source in sources}) > 1:
            raise self.refusal(f"reads {' and '.join(map(str, sources))}. Give it images of one size.")
        sides = sources[0].height, sources[0].width
        if sources[0].sites == 1 or min(sides) + 2 * padding < kernel:
            raise self.refusal(
                f"has a window of {kernel} x {kernel}, but reads {sides[0]} x {sides[1]} sites. It needs a "
                "larger image: the input of Graph(channels, height=, width=), or a Conv or Pool of it."
            )
        height, width = ((side + 2 * padding - kernel) // stride + 1 for side in sides)
        return Shape(height, width, channels)


class BlockRecord(_Layer, frozen=True, tag="block"):
    channels: Width
    delays: bool | Annotated[int, Meta(ge=0, le=DELAY_MAX)] = False
    recurrent: bool = False
    leak: Leak | UnsetType = UNSET
    current_leak: Leak = 0.0
    bias: Annotated[float, Meta(ge=-10, le=10)] = 0.5

    def measure(self, sources: list[Shape]) -> tuple[Shape, int]:
        """The shape that the layer emits, and its number of weights."""
        inputs = sum(source.size for source in sources) + self.recurrent * self.channels
        return Shape(1, 1, self.channels), inputs * self.channels


class ConvRecord(_Layer, frozen=True, tag="conv"):
    channels: Width
    kernel: Kernel = 3
    stride: Kernel = 1
    padding: Annotated[int, Meta(ge=0, le=31)] = 1
    leak: Leak | UnsetType = UNSET
    current_leak: Leak = 0.0
    bias: Annotated[float, Meta(ge=-10, le=10)] = 0.5

    def measure(self, sources: list[Shape]) -> tuple[Shape, int]:
        if self.padding >= self.kernel:
            raise self.refusal(f"has a padding of {self.padding}. Keep it below the kernel, {self.kernel}.")
        shape = self.slide(sources, self.channels, self.kernel, self.stride, self.padding)
        return shape, sum(source.channels for source in sources) * self.kernel**2 * self.channels


class PoolRecord(_Layer, frozen=True, tag="pool"):
    size: Kernel = 2

    def measure(self, sources: list[Shape]) -> tuple[Shape, int]:
        if len(self.sources) > 1 or (INPUT in self.sources[0] and len(set(self.sources[0])) > 1):
            raise self.refusal("pools one source: the input, a layer, or a sum of layers.")
        channels = sources[0].channels
        return self.slide(sources, channels, self.size, self.size, 0), channels**2


class ReadoutRecord(_Layer, frozen=True, tag="readout"):
    outputs: Size
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    leak: Leak | UnsetType = UNSET

    def measure(self, sources: list[Shape]) -> tuple[Shape, int]:
        return Shape(1, 1, self.outputs), sum(source.size for source in sources) * self.outputs


LayerRecord = BlockRecord | ConvRecord | PoolRecord | ReadoutRecord


class Architecture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The shape of the input, and the layers in order. The last is the readout, and is named "readout"."""

    channels: Size
    layers: Annotated[tuple[LayerRecord, ...], Meta(max_length=MAX_LAYERS)]
    height: Size = 1
    width: Size = 1

    def __post_init__(self) -> None:
        if not self.layers or not isinstance(self.layers[-1], ReadoutRecord):
            raise InputError(
                'The graph has no readout. End it with graph.add("readout", Readout(classes, x)).'
            )
        self.shapes()
        read = {name for layer in self.layers for terms in layer.sources for name in terms}
        for layer in self.layers[:-1]:
            if layer.name not in read:
                raise layer.refusal("is read by nothing. Make it a source of a later layer, or remove it.")

    @property
    def input(self) -> Shape:
        return Shape(self.height, self.width, self.channels)

    @property
    def readout(self) -> ReadoutRecord:
        last = self.layers[-1]
        assert isinstance(last, ReadoutRecord)
        return last

    def shapes(self) -> dict[str, Shape]:
        return check_layers(self.input, self.layers)


def check_layers(source: Shape, layers: tuple[LayerRecord, ...]) -> dict[str, Shape]:
    """The shape of the input and of each layer, by name. Whatever could not be built is refused."""
    if source.size > MAX_NEURONS:
        raise InputError(f"The input has {source}, above the limit of {MAX_NEURONS:,} values a step.")
    if len(layers) > MAX_LAYERS:
        raise InputError(f"The graph has more than {MAX_LAYERS} layers, which is the limit.")
    shapes, weights = {INPUT: source}, 0
    for layer in layers:
        _check_name(layer, shapes)
        shape, count = layer.measure([_shape_of_sum(layer, terms, shapes) for terms in layer.sources])
        shapes[layer.name], weights = shape, weights + count
        if (neurons := sum(each.size for each in shapes.values())) > MAX_NEURONS:
            raise layer.refusal(
                f"brings the graph to {neurons:,} neurons, above the limit of {MAX_NEURONS:,}."
            )
        if weights > MAX_WEIGHTS:
            raise layer.refusal(
                f"brings the graph to {weights:,} weights, above the limit of {MAX_WEIGHTS:,}. "
                "Choose narrower layers, or pool before it."
            )
    return shapes


def _check_name(layer: LayerRecord, shapes: dict[str, Shape]) -> None:
    if not _NAME.fullmatch(layer.name):
        raise InputError(
            f"{layer.name!r} cannot name a layer. Use a letter, and then up to 63 letters, digits, _ or -."
        )
    if READOUT in shapes:
        raise layer.refusal("comes after the readout. A graph has one readout, which is its last layer.")
    if layer.name in (*shapes, "training"):  # every torch module has an attribute of that name
        raise layer.refusal("has a name that is taken. Give each layer a name of its own.")
    if isinstance(layer, ReadoutRecord) != (layer.name == READOUT):
        raise layer.refusal(f'is misnamed: the Readout, and no other layer, is named "{READOUT}".')


def _shape_of_sum(layer: LayerRecord, terms: tuple[str, ...], shapes: dict[str, Shape]) -> Shape:
    for name in terms:
        if name not in shapes:
            raise layer.refusal(f"reads {name!r}, which is neither the input nor a layer before it.")
        if shapes[name] != shapes[terms[0]]:
            raise layer.refusal(
                f'adds "{terms[0]}" ({shapes[terms[0]]}) to "{name}" ({shapes[name]}). '
                "Only equal shapes add up: give them as two sources instead."
            )
    return shapes[terms[0]]
