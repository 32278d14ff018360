"""The geometry of a 2D convolution, and the taps that it stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int]


@dataclass(frozen=True)
class Geometry:
    """Each field is (rows, columns), as in torch's Conv2d. `size` is the source image's."""

    size: Pair
    kernel: Pair
    stride: Pair = (1, 1)
    padding: Pair = (0, 0)
    dilation: Pair = (1, 1)

    @property
    def output_size(self) -> Pair:
        return self._outputs(0), self._outputs(1)

    def _outputs(self, axis: int) -> int:
        reach = self.dilation[axis] * (self.kernel[axis] - 1) + 1
        return (self.size[axis] + 2 * self.padding[axis] - reach) // self.stride[axis] + 1

    def taps(self, output_size: Pair | None = None) -> NDArray[np.integer[Any]]:
        """Sorted rows (part, to, from). Parts count along the kernel's rows, and sites along the image's.

        A larger `output_size` than the geometry's own reads further padding below and to the right.
        """
        size = output_size or self.output_size
        rows, columns = self._reach(0, size[0]), self._reach(1, size[1])
        extents = np.array([self.kernel[1], size[1], self.size[1]], np.int32)
        taps = (rows[:, None] * extents + columns).reshape(-1, 3)
        ordered: NDArray[np.integer[Any]] = taps[np.argsort(taps[:, 0], kind="stable")]
        return ordered

    def _reach(self, axis: int, outputs: int) -> NDArray[np.int32]:
        """Along one axis, each (kernel position, output position, input position) outside the padding."""
        position, to = np.indices((self.kernel[axis], outputs)).reshape(2, -1)
        origin = to * self.stride[axis] - self.padding[axis] + position * self.dilation[axis]
        inside = (origin >= 0) & (origin < self.size[axis])
        return np.asarray(np.stack([position, to, origin], axis=1)[inside], np.int32)


def kernel_parts(kernel: NDArray[Any], groups: int) -> NDArray[Any]:
    """A kernel (out channels, in channels of a group, ...) as (kernel positions, out channels, in channels).

    The weights between different groups are 0.
    """
    outputs, inputs = kernel.shape[:2]
    flat = kernel.reshape(outputs, inputs, -1)
    parts = np.zeros((flat.shape[2], groups, outputs // groups, groups, inputs), kernel.dtype)
    for group, own in enumerate(np.split(flat, groups)):
        parts[:, group, :, group] = own.transpose(2, 0, 1)
    return parts.reshape(len(parts), outputs, groups * inputs)
