"""What each of NIR's nodes without state does to the signal that passes through it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from netx_export.hdf5 import MAX_NEURONS
from netx_export.nir.graph import JUNCTION, NirNode, Reals
from netx_export.nir.maps import Extent, LinearMap, check_size, dense, identity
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

    def through(self, after: LinearMap, shape: Shape) -> "Signal":
        terms = {key: term.then(after) if term else after for key, term in self.terms.items()}
        return Signal(shape, after.target, dict(terms))

    def scaled(self, factors: Reals) -> "Signal":
        return replace(self, terms={key: term.scaled(factors) for key, term in self.maps().items()})

    def split_as(self, extent: Extent) -> "Signal":
        if extent == self.extent:
            return self
        check_size(0, extent.size**2)
        return self.through(dense(np.eye(extent.size), self.extent, extent), self.shape)

    def plus(self, other: "Signal") -> "Signal":
        terms = dict(self.terms)
        for key, term in other.split_as(self.extent).terms.items():
            terms[key] = self.maps()[key].plus(term or identity(self.extent)) if key in terms else term
        return replace(self, terms=terms)

    def plus_constant(self, values: Reals) -> "Signal":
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
    delayed = replace(signal, terms={})
    for delay in np.unique(steps):
        terms = (signal if (steps == delay).all() else signal.scaled((steps == delay) * 1.0)).terms
        later = {(source, ago + int(delay)): term for (source, ago), term in terms.items()}
        delayed = delayed.plus(replace(signal, terms=later))
    return delayed


def _convolution(node: NirNode, signal: Signal) -> Signal:
    kernel, groups = node.reals("weight"), node.fields.integer("groups", low=1)
    axes = 1 if node.kind == "Conv1d" else 2
    before = _image_shape(node, signal, axes)
    if kernel.ndim != 2 + axes or kernel.shape[1] * groups != before[0] or len(kernel) % groups:
        raise node.refusal(f"has a kernel {kernel.shape} in {groups} groups, but its input has {before}")
    check_size(0, kernel.size * groups)
    taps, after = _windows(node, before[1:], kernel.shape[2:], _per_axis(node, "dilation", axes, 1))
    positions, shape = math.prod(kernel.shape[2:]), (len(kernel), *after)
    if math.prod(shape) > MAX_NEURONS:
        raise node.refusal(f"has more than {MAX_NEURONS:,} outputs")
    parts = np.zeros((positions, groups, len(kernel) // groups, groups, kernel.shape[1]))
    for group, own in enumerate(np.split(kernel.reshape(*kernel.shape[:2], positions), groups)):
        parts[:, group, :, group] = own.transpose(2, 0, 1)
    out = _slide(signal, taps, parts.reshape(positions, len(kernel), before[0]), shape)
    return out.plus_constant(np.repeat(node.each("bias", shape[:1], default=0), math.prod(after)))


def _pooling(node: NirNode, signal: Signal) -> Signal:
    before, window = _image_shape(node, signal, 2), _per_axis(node, "kernel_size", 2, 1)
    taps, after = _windows(node, before[1:], window, (1, 1))
    check_size(0, before[0] ** 2)
    part = np.eye(before[0]) / (math.prod(window) if node.kind == "AvgPool2d" else 1)
    return _slide(signal, taps * np.array([0, 1, 1]), part[None], (before[0], *after))


def _slide(signal: Signal, taps: NDArray[np.int64], parts: Reals, shape: Shape) -> Signal:
    source = Extent(signal.extent.size // parts.shape[2], parts.shape[2])
    return signal.split_as(source).through(LinearMap(source.sites, math.prod(shape[1:]), taps, parts), shape)


def _image_shape(node: NirNode, signal: Signal, axes: int) -> Shape:
    shape = (1,) * (1 + axes) + signal.shape
    if math.prod(shape[: -1 - axes]) > 1:
        raise node.refusal(f"needs channels and {axes} more axes, but its input has {signal.shape}")
    return shape[-1 - axes :]


def _per_axis(node: NirNode, key: str, axes: int, low: int) -> Shape:
    return tuple(np.resize(node.fields.integers(key, low, 2**15), axes).tolist())


def _windows(node: NirNode, before: Shape, kernel: Shape, dilation: Shape) -> tuple[NDArray[np.int64], Shape]:
    """The taps (kernel position, output site, input site) outside the padding, and the output's extents."""
    spans = [step * (size - 1) for size, step in zip(kernel, dilation, strict=True)]
    if getattr(node.fields.entries.get("padding"), "dtype", np.dtype(int)).kind in "SO":
        padding = [span * (node.fields.text("padding") == "same") for span in spans]
    else:
        padding = [2 * side for side in _per_axis(node, "padding", len(before), 0)]
    taps, after = np.zeros((1, 3), np.int64), []
    for axis, stride in enumerate(_per_axis(node, "stride", len(before), 1)):
        size = (before[axis] + padding[axis] - spans[axis] - 1) // stride + 1 if stride else 0
        if size < 1:
            raise node.refusal(f"has a window of {kernel}, which does not fit its input of {before}")
        check_size(max(len(taps), 1) * kernel[axis] * size, 0)
        position, to = np.indices((kernel[axis], size)).reshape(2, -1)
        origin = to * stride - padding[axis] // 2 + position * dilation[axis]
        along = np.stack([position, to, origin], axis=1)[(origin >= 0) & (origin < before[axis])]
        taps = (taps[:, None] * np.array([kernel[axis], size, before[axis]]) + along).reshape(-1, 3)
        after.append(size)
    return taps, tuple(after)
