"""A Projection as the runtime's `sgn_synapses`: rows of the weights that are not zero, a byte each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers, Projection, same_site

TILE, SITES_AT_ONCE = 256, 8
_LANE_LIMIT = 2**22
_MOST_SHARED = 4096
"""The most weights that are stored as `Shared`, in which each takes 8 bytes instead of 2."""


@dataclass(frozen=True, eq=False)
class Rows:
    """The synapses that share a delay. Their weights are 2^shift times those in `pairs`."""

    delay_steps: int
    shift: int
    starts: NDArray[np.int64]
    pairs: NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class Shared:
    """The synapses that share a delay, where one matrix is applied to each site of an 8-bit input."""

    delay_steps: int
    weights: Integers  # (entries, 2): the runtime's sgn_shared_weight


def reduced_weights(network: Network, projection: Projection) -> tuple[NDArray[np.int64], int]:
    """The weights with their common trailing zero bits shifted out, and the number of those bits."""
    weight = network.weight_of(projection)
    bits = int(np.bitwise_or.reduce(weight, axis=None))
    zeros = (bits & -bits).bit_length() - 1 if bits else 0
    return weight.astype(np.int64) >> zeros, zeros


def bundles(network: Network, projection: Projection, sets_drive: bool) -> Iterator[Rows | Shared]:
    """Yield the synapses in groups of equal delay. A weight wider than a byte becomes one synapse per byte.

    `sets_drive` says that these are the layer's first synapses and need no shift, which `Shared` requires.
    """
    weight, _ = reduced_weights(network, projection)
    delays = np.zeros(weight.shape, np.int8) if projection.delay_steps is None else projection.delay_steps
    shift, tile = 0, min(weight.shape[1], TILE)
    while weight.any() and len(projection.taps):
        byte = weight.astype(np.int8)
        for delay in np.unique(delays[byte != 0]).tolist():
            own = np.where(delays == delay, byte, 0)
            if sets_drive and not shift and _suits_lanes(network, projection, own):
                yield Shared(delay, _shared_weights(own[0]))
            else:
                tiles = np.pad(own, [(0, 0), (0, -own.shape[1] % tile), (0, 0)]).reshape(
                    -1, tile, own.shape[2]
                )
                yield Rows(delay, shift, *_rows(tiles.swapaxes(1, 2).reshape(-1, tile)))
            sets_drive = False
        weight, shift = (weight - byte) >> 8, shift + 8


def tap_items(projection: Projection) -> list[str]:
    """Each tap as a C initialiser of `sgn_tap`."""
    if projection.taps.max() >= 2**16:
        raise InputError(
            f'Layer "{projection.target}" joins more than 65,536 sites, the limit in C. Make it smaller.'
        )
    rows = np.column_stack([projection.taps, projection.tap_gains.astype(np.int64) % 2**32]).tolist()
    return ["{{{}, {}, {}, {}u}}".format(*row) for row in rows]


def _suits_lanes(network: Network, projection: Projection, weight: Integers) -> bool:
    """Whether `Shared` applies: one small matrix at each of several sites of an 8-bit input."""
    source = network.input
    return bool(
        projection.sources == (source.name,)
        and 0 < source.bits <= 8
        and source.sites == network[projection.target].sites >= SITES_AT_ONCE // 2
        and len(weight) == 1
        and np.count_nonzero(weight) <= _MOST_SHARED
        and projection.gains is None
        and np.array_equal(projection.taps, same_site(source.sites))
        and 128 * np.abs(weight.astype(np.int64)).sum(axis=2).max() < _LANE_LIMIT
    )


def _shared_weights(matrix: Integers) -> Integers:
    """Each row's weights that are not zero, and then a zero."""
    target, source = np.nonzero(np.pad(matrix, [(0, 0), (0, 1)], constant_values=1))
    weights = np.pad(matrix.astype(np.int32), [(0, 0), (0, 1)])[target, source]
    starts_row = np.diff(target, prepend=-1) > 0
    return np.stack([weights * 512, np.where(starts_row, source, np.diff(source, prepend=0))], 1)


def _rows(matrix: Integers) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """The starts of the rows, and their words. A row of odd length ends in a weight of zero."""
    row, column = np.nonzero(matrix)
    counts = np.bincount(row, minlength=len(matrix))
    starts = np.concatenate([[0], np.cumsum((counts + 1) // 2)])
    place = 2 * starts[row] + np.arange(len(row)) - (np.cumsum(counts) - counts)[row]
    weights, channels = np.zeros((2, 2 * starts[-1]), np.uint32)
    weights[place], channels[place] = matrix[row, column].astype(np.uint8), column
    return starts, weights[::2] | channels[::2] << 8 | channels[1::2] << 16 | weights[1::2] << 24
