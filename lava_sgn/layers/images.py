"""Convolution and pooling as feeds of a block. An image's site is row * width + column."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from lava_sgn.kernels.fused import native
from lava_sgn.layers import stock
from lava_sgn.layers.block import Block
from lava_sgn.layers.mixing import Feed, Taps
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.wire import Wire
from netx_export.convolution import Geometry


def _as_images(x: Tensor, geometry: Geometry) -> Tensor:
    """(steps, clips, sites, channels) seen as torch's (images, channels, height, width), without a copy."""
    return x.reshape(-1, *geometry.size, x.shape[3]).permute(0, 3, 1, 2)


def _as_sites(images: Tensor, like: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).reshape(*like.shape[:2], -1, images.shape[1])


class Convolved(Feed):
    """A 2D convolution: a part for each position in the kernel."""

    is_linear = False

    def __init__(self, source: Wire, geometry: Geometry) -> None:
        super().__init__(source, math.prod(geometry.kernel), math.prod(geometry.output_size))
        self.geometry = geometry

    def forward(self, x: Tensor) -> Tensor:
        return native(x)

    def _kernel(self, weight: Tensor) -> Tensor:
        return weight.reshape(len(weight), *self.geometry.kernel, -1).permute(0, 3, 1, 2)

    def product(self, mixed: Tensor, weight: Tensor, exact: bool) -> Tensor:
        images, kernel, geometry = _as_images(mixed, self.geometry), self._kernel(weight), self.geometry
        if not exact:
            return _as_sites(
                functional.conv2d(images, kernel, None, geometry.stride, geometry.padding), mixed
            )
        # A library may convolve by a transform, which rounds. A matrix product of integers does not.
        patches = functional.unfold(images, geometry.kernel, 1, geometry.padding, geometry.stride)
        return (patches.mT @ kernel.flatten(1).T).view(*mixed.shape[:2], self.sites, -1)

    def stock_product(self, mixed: Tensor, weight: Tensor) -> Tensor:
        return stock.convolve(mixed, self._kernel(weight), self.geometry)

    def lower(self) -> Taps:
        return Taps(self.geometry.taps(), geometry=self.geometry)


class Pooled(Feed):
    """The sum over each window, which then has one set of weights."""

    def __init__(self, source: Wire, geometry: Geometry) -> None:
        super().__init__(source, 1, math.prod(geometry.output_size))
        self.geometry, self.area = geometry, math.prod(geometry.kernel)

    def forward(self, x: Tensor) -> Tensor:
        window = self.geometry.kernel, self.geometry.stride
        return _as_sites(functional.avg_pool2d(_as_images(x, self.geometry), *window, divisor_override=1), x)

    def reach(self, weight: Tensor) -> Tensor:
        return super().reach(weight) * self.area

    def lower(self) -> Taps:
        return Taps(self.geometry.taps(), geometry=self.geometry)

    def by_part(self, matrix: Tensor) -> Tensor:
        return matrix.repeat(self.area, 1, 1)


class Pool(Block):
    """A neuron without a leak for each channel and window. The norm learns how many spikes make it fire."""

    def __init__(self, style: Style, source: Wire, geometry: Geometry) -> None:
        super().__init__(style, source.channels, Pooled(source, geometry), bias=0.5, leak=0.0)
        self.synapse.weight.requires_grad_(False).flatten(1).copy_(torch.eye(source.channels))
