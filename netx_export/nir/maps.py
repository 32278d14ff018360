"""Real linear maps between layers, in the shared form of a Projection, so that a convolution stays small.

NIR flattens (C, H, W) in that order, so its index is channel * sites + site for any split into the two.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from netx_export.convolution import Geometry
from netx_export.errors import InputError
from netx_export.nir.graph import Reals

MAX_TAPS = 2**22
MAX_WEIGHTS = 2**25
MAX_VALUES = 2**26


class Extent(NamedTuple):
    sites: int
    channels: int

    @property
    def size(self) -> int:
        return self.sites * self.channels


def check_size(taps: int, weights: int) -> None:
    if taps > MAX_TAPS or weights > MAX_WEIGHTS:
        raise InputError(
            f"A layer joins {taps:,} pairs of positions with {weights:,} weights, "
            f"and the limits are {MAX_TAPS:,} and {MAX_WEIGHTS:,}."
        )


def check_total(values: int) -> None:
    """Limit the size of all maps together, since a small file can imply many large ones."""
    if values > MAX_VALUES:
        raise InputError(
            f"Its layers' weights and wiring come to more than {MAX_VALUES:,} numbers, which is the limit."
        )


@dataclass(frozen=True, eq=False)
class LinearMap:
    """out[to] = the sum, over the rows (part, to, from) of `taps`, of parts[part] @ x[from]."""

    source_sites: int
    target_sites: int
    taps: NDArray[np.int64]
    parts: Reals  # (parts, target channels, source channels)
    geometry: Geometry | None = None
    """Set if the map may be a convolution. `as_convolution` checks that."""

    @property
    def target(self) -> Extent:
        return Extent(self.target_sites, self.parts.shape[1])

    def apply(self, x: Reals) -> Reals:
        """(passes, source sites, channels) to (passes, target sites, channels)."""
        out = np.zeros((len(x), *self.target))
        taps = self.taps[np.argsort(self.taps[:, 0], kind="stable")]
        for rows in np.split(taps, np.flatnonzero(np.diff(taps[:, 0])) + 1) if len(taps) else ():
            product = x[:, rows[:, 2]] @ self.parts[rows[0, 0]].T
            if len(np.unique(rows[:, 1])) == len(rows):
                out[:, rows[:, 1]] += product
            else:
                np.add.at(out.swapaxes(0, 1), rows[:, 1], product.swapaxes(0, 1))
        return out

    def then(self, after: LinearMap) -> LinearMap:
        """This map, followed by another."""
        ours = self.taps[np.argsort(self.taps[:, 1], kind="stable")]
        starts = np.searchsorted(ours[:, 1], np.arange(self.target_sites + 1))
        counts = np.diff(starts)[after.taps[:, 2]]
        check_size(int(counts.sum()), 0)
        second = np.repeat(after.taps, counts, axis=0)
        first = ours[
            starts[second[:, 2]] + np.arange(len(second)) - np.repeat(counts.cumsum() - counts, counts)
        ]
        pairs, part = np.unique(second[:, 0] * len(self.parts) + first[:, 0], return_inverse=True)
        shape = after.parts.shape[1], self.parts.shape[2]
        check_size(len(part), len(pairs) * shape[0] * shape[1])
        parts = np.zeros((max(len(pairs), 1), *shape))
        for index, (outer, inner) in enumerate(zip(*np.divmod(pairs, len(self.parts)), strict=True)):
            parts[index] = after.parts[outer] @ self.parts[inner]
        taps = np.stack([part, second[:, 1], first[:, 2]], axis=1)
        merged = LinearMap(self.source_sites, after.target_sites, taps, parts)._merged()
        return replace(merged, geometry=_composed(self.geometry, after.geometry))

    def plus(self, other: LinearMap) -> LinearMap:
        taps = np.concatenate([self.taps, other.taps + np.array([len(self.parts), 0, 0])])
        parts = np.concatenate([self.parts, other.parts])
        return LinearMap(self.source_sites, self.target_sites, taps, parts)._merged()

    def _merged(self) -> LinearMap:
        """The same map, with at most one tap between any two sites."""
        pairs, pair = np.unique(self.taps[:, 1] * self.source_sites + self.taps[:, 2], return_inverse=True)
        if len(pairs) == len(self.taps):
            return self
        uses = sparse.csr_matrix((np.ones(len(pair)), (pair, self.taps[:, 0])), (len(pairs), len(self.parts)))
        # Pairs of sites that add up the same parts have the same sum of those parts' random tags.
        tags = np.zeros(len(pairs), np.uint64)
        tag = np.random.default_rng(0).integers(2**64, size=len(self.parts), dtype=np.uint64)
        np.add.at(tags, pair, tag[self.taps[:, 0]])
        _, examples, part = np.unique(tags, return_index=True, return_inverse=True)
        check_size(len(pairs), len(examples) * self.parts[0].size)
        parts = (uses[examples] @ self.parts.reshape(len(self.parts), -1)).reshape(-1, *self.parts.shape[1:])
        taps = np.stack([part, *np.divmod(pairs, self.source_sites)], axis=1)
        return LinearMap(self.source_sites, self.target_sites, taps, parts)

    def scaled(self, factors: Reals) -> LinearMap:
        """Each output multiplied by its factor, of which there is one for each, in NIR's order."""
        rows, row = np.unique(by_site(factors, self.target), axis=0, return_inverse=True)
        pairs, part = np.unique(
            row.ravel()[self.taps[:, 1]] * len(self.parts) + self.taps[:, 0], return_inverse=True
        )
        if not len(pairs):
            return self
        check_size(len(part), len(pairs) * self.parts[0].size)
        parts = rows[pairs // len(self.parts), :, None] * self.parts[pairs % len(self.parts)]
        return replace(self, taps=np.column_stack([part, self.taps[:, 1:]]), parts=parts)

    def as_convolution(self) -> LinearMap:
        """The same map with a part for each kernel position or, if it is no convolution, no geometry."""
        geometry, plain = self.geometry, replace(self, geometry=None)
        if geometry is None or math.prod(geometry.output_size) != self.target_sites or not len(self.taps):
            return plain
        positions = math.prod(geometry.kernel)
        if positions * self.target_sites > MAX_TAPS or positions * self.parts[0].size > MAX_WEIGHTS:
            return plain
        taps = geometry.taps().astype(np.int64)
        # One more than the part between each tap's sites, and 0 where there is none.
        between = sparse.csr_matrix(
            (self.taps[:, 0] + 1, tuple(self.taps[:, 1:].T)), (self.target_sites, self.source_sites)
        )
        found = np.asarray(between[taps[:, 1], taps[:, 2]]).ravel()
        of_position = np.zeros(positions, np.int64)
        of_position[taps[:, 0]] = found
        if np.count_nonzero(found) != len(self.taps) or (of_position[taps[:, 0]] != found).any():
            return plain
        parts = np.concatenate([0 * self.parts[:1], self.parts])[of_position]
        return replace(self, taps=taps, parts=parts)


def _composed(first: Geometry | None, second: Geometry | None) -> Geometry | None:
    if first is None or second is None:
        return None
    axes = [
        (
            first.dilation[axis] * (first.kernel[axis] - 1)
            + second.dilation[axis] * (second.kernel[axis] - 1) * stride
            + 1,
            stride * second.stride[axis],
            first.padding[axis] + stride * second.padding[axis],
        )
        for axis, stride in enumerate(first.stride)
    ]
    kernel, stride, padding = zip(*axes, strict=True)
    return Geometry(first.size, kernel, stride, padding)


def by_site(values: Reals, extent: Extent) -> Reals:
    """Values in NIR's order as (sites, channels)."""
    return values.reshape(extent.channels, extent.sites).T


def identity(extent: Extent) -> LinearMap:
    check_size(extent.sites, extent.channels**2)
    site = np.arange(extent.sites)
    return LinearMap(
        extent.sites, extent.sites, np.stack([0 * site, site, site], 1), np.eye(extent.channels)[None]
    )


def dense(matrix: Reals, source: Extent, target: Extent) -> LinearMap:
    """A matrix whose rows and columns are in NIR's order."""
    check_size(source.sites * target.sites, matrix.size)
    blocks = matrix.reshape(target.channels, target.sites, source.channels, source.sites).transpose(
        1, 3, 0, 2
    )
    pairs = np.indices(blocks.shape[:2]).reshape(2, -1)
    taps = np.stack([np.arange(pairs.shape[1]), *pairs], axis=1)
    return LinearMap(source.sites, target.sites, taps, blocks.reshape(-1, *blocks.shape[2:]))
