"""Feeds: how the sites of a source, such as joints, connect to those of a block."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.kernels.fused import mix, rounded
from lava_sgn.layers import stock
from lava_sgn.layers.widths import reach
from lava_sgn.layers.wire import Wire, integers
from netx_export.convolution import Geometry
from netx_export.nodes import Integers, same_site, taps_of

GAIN_BITS = 7


@dataclass(frozen=True)
class Taps:
    taps: Integers
    gains: Integers | None = None
    exponent: int = 0
    geometry: Geometry | None = None


class Feed(nn.Module):
    """The connection from a `source` to a block's `sites`, with `parts` weight matrices between channels."""

    graded = False
    is_linear = True
    """Whether `product` is a plain matrix product."""

    def __init__(self, source: Wire, parts: int, sites: int) -> None:
        super().__init__()
        self.source, self.parts, self.sites = source, parts, sites

    @property
    def inputs(self) -> int:
        return self.parts * self.source.channels

    def weight_factor(self) -> Tensor | float:
        """What the weights are multiplied by, to make up for the units of the mixed values."""
        return 1 / self.source.unit

    def product(self, mixed: Tensor, weight: Tensor, exact: bool) -> Tensor:
        """The drive from what `forward` returned, and weights (channels, parts * source channels)."""
        return functional.linear(mixed, weight)

    def stock_product(self, mixed: Tensor, weight: Tensor) -> Tensor:
        return stock.dense(mixed, weight)

    def reach(self, weight: Tensor) -> Tensor:
        """(2, channels): the furthest that any input can push the drive of a channel, up and down."""
        return reach(weight, self.source)

    def lower(self) -> Taps:
        raise NotImplementedError

    def by_part(self, matrix: Tensor) -> Tensor:
        """(channels, parts * source channels) in the shape of a Projection's weights."""
        return matrix.reshape(len(matrix), self.parts, -1).transpose(0, 1).contiguous()


class Flattened(Feed):
    """A fully connected feed: one target site, with separate weights for every source site."""

    def __init__(self, source: Wire) -> None:
        super().__init__(source, parts=source.sites, sites=1)

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(2)[:, :, None]

    def lower(self) -> Taps:
        return Taps(same_site(self.parts)[:, [1, 0, 2]])


class SiteMixing(Feed):
    """A 0/1 matrix (parts, target sites, source sites): each part has its own weights between those sites.

    Mixing joints and mixing channels commute. Training mixes joints first, so that all parts are one matrix
    product; a Network does it the other way round, so that the channel product sees spikes.
    """

    matrix: Tensor

    def __init__(self, source: Wire, matrix: NDArray[Any]) -> None:
        super().__init__(source, *matrix.shape[:2])
        self.pattern = matrix != 0
        rows = matrix.transpose(1, 0, 2).reshape(-1, source.sites)
        self.is_reshape = np.array_equal(rows, np.eye(source.sites))
        self.register_buffer("matrix", torch.tensor(rows, dtype=torch.float32), persistent=False)

    def current(self) -> Tensor:
        return self.matrix

    def reach(self, weight: Tensor) -> Tensor:
        pushes = reach(weight.unflatten(1, (self.parts, -1)), self.source)
        matrix = self.current().view(self.sites, self.parts, -1)
        along, against = matrix.clamp_min(0).sum(2), -matrix.clamp_max(0).sum(2)
        return (pushes @ along.T + pushes.flip(0) @ against.T).amax(2)

    def forward(self, x: Tensor) -> Tensor:
        """(steps, clips, source sites, channels) to (steps, clips, sites, parts * channels)."""
        if self.is_reshape:
            return x if self.parts == 1 else x.reshape(*x.shape[:2], self.sites, -1)
        return mix(self.current(), x.flatten(0, 1)).reshape(*x.shape[:2], self.sites, -1)

    def lower(self) -> Taps:
        return Taps(taps_of(self.pattern))


class Gains(SiteMixing):
    """Real factors within +-1 between sites, after a window over the source sites if one is given."""

    graded = True

    def __init__(
        self, source: Wire, matrix: NDArray[Any], integer: bool, window: nn.Module | None = None
    ) -> None:
        super().__init__(source, matrix)
        self.integer, self.window, self.is_reshape = integer, window, False

    def _peak(self) -> Tensor | float:
        return self.window().detach().abs().max() if self.integer and self.window is not None else 1.0

    def current(self) -> Tensor:
        matrix = self.matrix if self.window is None else self.matrix * (self.window() / self._peak())
        steps = 1 << GAIN_BITS
        return rounded(matrix * steps, steps) / steps if self.integer else matrix

    def weight_factor(self) -> Tensor | float:
        return self._peak() / self.source.unit

    def lower(self) -> Taps:
        matrix = self.current().view(self.sites, self.parts, -1).transpose(0, 1)
        gains = integers(matrix * (1 << GAIN_BITS) if self.integer else matrix != 0)
        return Taps(taps_of(gains), gains[gains != 0], -GAIN_BITS)


def each_site(source: Wire) -> SiteMixing:
    """The same weights at every site."""
    return SiteMixing(source, np.eye(source.sites)[None])


def whole_body(source: Wire) -> SiteMixing:
    """The same connections as `Flattened`, as a matrix between sites."""
    return SiteMixing(source, np.eye(source.sites)[:, None])
