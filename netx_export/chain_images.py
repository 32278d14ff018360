"""The convolution and pooling layers of a netx file as projections. Images have shape (C, H, W)."""

import math

import numpy as np

from netx_export.convolution import Geometry, Pair, kernel_parts
from netx_export.hdf5 import MAX_BYTES, Section
from netx_export.nodes import Integers, Projection

Shape = tuple[int, ...]
IMAGE_KINDS = ("conv", "pool")
MAX_TAPS = 2**24


class ImageReader:
    """Reads one file's image layers, and limits their total size, since a small file can imply many taps."""

    def __init__(self) -> None:
        self._taps = self._weight_bytes = 0

    def read_projection(self, layer: Section, source: str, target: str, before: Shape) -> Projection:
        if "delay" in layer and layer.integers("delay").any():
            raise layer.refusal("is a convolution with delays, which netx would silently ignore")
        after, (kernel, groups) = layer.sizes("shape"), _read_kernel(layer)
        if len(before) != 3 or before[0] != kernel.shape[1] * groups:
            raise layer.refusal(
                f"has a kernel {kernel.shape} in {groups} groups, which cannot turn {before} into {after}"
            )
        geometry = _read_geometry(layer, (before[1], before[2]), kernel)
        size = _size_pooled(layer, geometry) if layer.text("type") == "pool" else geometry.output_size
        if size != after[1:]:
            raise layer.refusal(
                "has a shape that does not follow from its kernel, stride, padding and dilation"
            )
        self._taps += math.prod(geometry.kernel) * math.prod(size)
        self._weight_bytes += kernel.nbytes * groups
        if self._taps > MAX_TAPS or self._weight_bytes > MAX_BYTES:
            raise layer.refusal(
                f"takes the convolutions past {MAX_TAPS:,} taps, or {MAX_BYTES:,} bytes of ungrouped weights"
            )
        parts = kernel_parts(kernel, groups)
        return Projection((source,), target, geometry.taps(size), parts, geometry=geometry)


def infer_input_shape(layer: Section) -> Shape:
    """Infer the input image's shape. If several fit, take the one whose sides are multiples of the stride."""
    kernel, groups = _read_kernel(layer)
    geometry, shape = _read_geometry(layer, (1, 1), kernel), [kernel.shape[1] * groups]
    for axis, outputs in enumerate(layer.sizes("shape")[1:]):
        stride, reach = geometry.stride[axis], geometry.dilation[axis] * (geometry.kernel[axis] - 1) + 1
        least = max((outputs - 1) * stride + reach - 2 * geometry.padding[axis], 1)
        shape.append(-(-least // stride) * stride)
    return tuple(shape)


def _read_kernel(layer: Section) -> tuple[Integers, int]:
    """The kernel (out channels, in channels of a group, rows, columns), and the number of groups."""
    kernel, after = layer.integers("weight"), layer.sizes("shape")
    pools = layer.text("type") == "pool"
    groups = after[0] if pools else layer.integer("groups", low=1)
    shaped = len(after) == 3 and kernel.ndim >= 4 and kernel.shape[4:] in ((), (1,)) and kernel.size
    if shaped and pools and kernel.shape[:2] == (1, 1):
        kernel = np.broadcast_to(kernel, (groups, *kernel.shape[1:]))
    if not shaped or len(kernel) != after[0] or after[0] % groups:
        raise layer.refusal(
            f"has a kernel {kernel.shape} in {groups} groups, which cannot give shape {after}"
        )
    return kernel, groups


def _read_geometry(layer: Section, size: Pair, kernel: Integers) -> Geometry:
    def read_pair(key: str, low: int) -> Pair:
        values = layer.integers(key, low).ravel()
        if not values.size:
            raise layer.refusal(f'has no value in "{key}"')
        return int(values[0]), int(values[:2][-1])

    extent = kernel.shape[2], kernel.shape[3]
    return Geometry(size, extent, read_pair("stride", 1), read_pair("padding", 0), read_pair("dilation", 1))


def _size_pooled(layer: Section, geometry: Geometry) -> Pair:
    """SLAYER pads each side by its remainder, and pools the channels stacked one below the other."""
    rows, columns = (
        size + size % kernel for size, kernel in zip(geometry.size, geometry.kernel, strict=True)
    )
    if geometry != Geometry(geometry.size, geometry.kernel, geometry.kernel) or rows % geometry.kernel[0]:
        raise layer.refusal(
            "pools in a way that makes SLAYER mix its channels. It needs a stride equal to its kernel, no "
            "padding or dilation, and a kernel of 2 or one that divides the height"
        )
    return rows // geometry.kernel[0], columns // geometry.kernel[1]
