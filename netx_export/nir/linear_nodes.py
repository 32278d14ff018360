"""What each of NIR's nodes without state does to the signal that passes through it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from netx_export.convolution import Geometry, Pair, kernel_parts
from netx_export.hdf5 import check_neurons
from netx_export.nir.graph import JUNCTION, NirNode, Reals
from netx_export.nir.maps import Extent, LinearMap, check_size, check_total, dense, identity
from netx_export.nodes import DELAY_MAX

Shape = tuple[int, ...]
CONSTANT = "/constant"
"""The source of every bias: one value, which is 1 at every step. No node can have this name."""
SPATIAL_KINDS = ("Conv1d", "Conv2d", "SumPool2d", "AvgPool2d")
LINEAR_KINDS = ("Affine", "Linear", "Scale", "Delay", "Flatten", "Output", JUNCTION, *SPATIAL_KINDS)


@dataclass(frozen=True)
class Signal:
    """A sum of linear maps of what layers emitted, by (layer, steps ago). None is the identity."""

    shape: Shape
    extent: Extent
    terms: dict[tuple[str, int], LinearMap | None]

    def maps(self) -> dict[tuple[str, int], LinearMap]:
        return {key: term or identity(self.extent) for key, term in self.terms.items()}

    @property
    def stored_values(self) -> int:
        return sum(term.parts.size + term.taps.size for term in self.terms.values() if term)

    def through(self, after: LinearMap, shape: Shape) -> Signal:
        out = Signal(shape, after.target, {})
        for key, term in self.terms.items():
            out.terms[key] = term.then(after) if term else after
            check_total(out.stored_values)
        return out

    def scaled(self, factors: Reals) -> Signal:
        return replace(self, terms={key: term.scaled(factors) for key, term in self.maps().items()})

    def split_as(self, extent: Extent) -> Signal:
        if extent == self.extent:
            return self
        check_size(0, extent.size**2)
        return self.through(dense(np.eye(extent.size), self.extent, extent), self.shape)

    def plus(self, other: Signal) -> Signal:
        terms = dict(self.terms)
        for key, term in other.split_as(self.extent).terms.items():
            terms[key] = self.maps()[key].plus(term or identity(self.extent)) if key in terms else term
        return replace(self, terms=terms)

    def plus_constant(self, values: Reals) -> Signal:
        constant = dense(values[:, None], Extent(1, 1), self.extent)
        return self.plus(replace(self, terms={(CONSTANT, 0): constant})) if values.any() else self


def pass_through(node: NirNode, signal: Signal, dt_s: float) -> Signal:
    match node.kind:
        case "Affine" | "Linear":
            return _affine(node, signal)
        case "Conv1d" | "Conv2d":
            return _convolution(node, signal)
        case "SumPool2d" | "AvgPool2d":
            return _pooling(node, signal)
        case "Scale":
            return signal.scaled(node.each("scale", signal.shape))
        case "Delay":
            return _delay(node, signal, dt_s)
    # Flatten keeps NIR's order, and nothing that follows it looks at more than the number of values.
    return replace(signal, shape=(signal.extent.size,)) if node.kind == "Flatten" else signal


def _affine(node: NirNode, signal: Signal) -> Signal:
    weight = node.reals("weight")
    if weight.ndim < 2 or weight.shape[-1] != signal.extent.size or math.prod(weight.shape[:-2]) > 1:
        raise node.refusal(f"has weights of shape {weight.shape}, but its input has {signal.shape}")
    shape = weight.shape[-2:-1]
    out = signal.through(dense(weight, signal.extent, Extent(1, *shape)), shape)
    return out.plus_constant(node.each("bias", shape, default=0))


def _delay(node: NirNode, signal: Signal, dt_s: float) -> Signal:
    steps = np.rint(node.each("delay", signal.shape) / dt_s)
    longest = steps.max() + max((ago for _, ago in signal.terms), default=0)
    if steps.min() < 0 or longest > DELAY_MAX:
        raise node.refusal(
            f"delays by {steps.min():.0f} to {longest:.0f} steps of {dt_s:g} s, and Loihi by at most "
            f"{DELAY_MAX}. If the step is another, give it with --dt"
        )
    if np.ptp(steps):
        check_size(0, len(np.unique(steps)) * sum(term.parts.size for term in signal.maps().values()))
    delayed = replace(signal, terms={})
    for delay in np.unique(steps):
        terms = (signal if (steps == delay).all() else signal.scaled((steps == delay) * 1.0)).terms
        later = {(source, ago + int(delay)): term for (source, ago), term in terms.items()}
        delayed = delayed.plus(replace(signal, terms=later))
    return delayed


def _convolution(node: NirNode, signal: Signal) -> Signal:
    kernel, groups = node.reals("weight"), node.fields.integer("groups", low=1)
    axes = 1 if node.kind == "Conv1d" else 2
    channels, size = _image_shape(node, signal, axes)
    if kernel.ndim != 2 + axes or kernel.shape[1] * groups != channels or len(kernel) % groups:
        raise node.refusal(
            f"has a kernel {kernel.shape} in {groups} groups, but its input has {signal.shape}"
        )
    check_size(0, kernel.size * groups)
    window = (1 if axes == 1 else kernel.shape[2]), kernel.shape[-1]
    geometry = Geometry(size, window, dilation=_pair(node, "dilation", low=1))
    out = _slide(node, signal, geometry, kernel_parts(kernel, groups))
    bias = node.each("bias", (len(kernel),), default=0)
    return out.plus_constant(np.repeat(bias, out.extent.sites))


def _pooling(node: NirNode, signal: Signal) -> Signal:
    (channels, size), window = _image_shape(node, signal, 2), _pair(node, "kernel_size", low=1)
    check_size(0, channels**2)
    part = np.eye(channels) / (math.prod(window) if node.kind == "AvgPool2d" else 1)
    return _slide(node, signal, Geometry(size, window), part[None])


def _slide(node: NirNode, signal: Signal, geometry: Geometry, parts: Reals) -> Signal:
    """With the node's stride and padding. `parts` has one for each position of the kernel, or one for all."""
    geometry = replace(geometry, stride=_pair(node, "stride", low=1))
    padding = node.fields.entries.get("padding")
    if not (isinstance(padding, np.ndarray) and padding.dtype.kind in "SO"):
        geometry = replace(geometry, padding=_pair(node, "padding", low=0))
        size = geometry.output_size
    elif node.fields.text("padding") == "same" and geometry.stride == (1, 1):
        rows, columns = ((geometry.kernel[axis] - 1) * geometry.dilation[axis] // 2 for axis in (0, 1))
        geometry, size = replace(geometry, padding=(rows, columns)), geometry.size
    elif node.fields.text("padding") == "valid":
        size = geometry.output_size
    else:
        raise node.refusal('needs as its padding a number, "valid" or, with a stride of 1, "same"')
    if min(size) < 1:
        raise node.refusal(
            f"has a window of {geometry.kernel}, which does not fit its input of {signal.shape}"
        )
    check_size(math.prod(geometry.kernel) * math.prod(size), 0)
    check_neurons(math.prod(size) * parts.shape[1])
    shape = parts.shape[1], *size[node.kind == "Conv1d" :]
    if not signal.terms:
        return Signal(shape, Extent(math.prod(size), shape[0]), {})
    taps = geometry.taps(size).astype(np.int64)
    taps[:, 0] %= len(parts)
    source = Extent(math.prod(geometry.size), parts.shape[2])
    return signal.split_as(source).through(
        LinearMap(source.sites, math.prod(size), taps, parts, geometry), shape
    )


def _image_shape(node: NirNode, signal: Signal, axes: int) -> tuple[int, Pair]:
    """The channels, and the rows and columns. A sequence is one row."""
    shape = (1,) * (1 + axes) + signal.shape
    if math.prod(shape[: -1 - axes]) > 1:
        raise node.refusal(f"needs channels and {axes} more axes, but its input has {signal.shape}")
    return shape[-1 - axes], (1 if axes == 1 else shape[-2], shape[-1])


def _pair(node: NirNode, key: str, low: int) -> Pair:
    values = node.fields.integers(key, low, 2**15).ravel().tolist()
    if len(values) not in (1, 2):
        raise node.refusal(f'has {len(values)} values in "{key}", where one for each axis is expected')
    return low if node.kind == "Conv1d" else values[0], values[-1]
