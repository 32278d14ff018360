"""Converting between a projection's taps and the full matrix of synapses that they stand for."""

import numpy as np

from netx_export.network import Network
from netx_export.nodes import Integers, Projection

MAX_SITE_PAIRS = 2**20
"""`fold` looks at each pair of sites in turn."""


def matrix_shape(network: Network, projection: Projection) -> tuple[int, int]:
    target, source = network[projection.target], network[projection.sources[0]]
    return target.sites * target.channels, source.sites * source.channels


def expand(network: Network, projection: Projection, parts: Integers) -> Integers:
    """(target neurons, source neurons), with each tap's part in its place. Taps must not share a place."""
    target, source = network[projection.target], network[projection.sources[0]]
    matrix = np.zeros((target.sites, target.channels, source.sites, source.channels), parts.dtype)
    part, to, origin = projection.taps.T
    matrix[to, :, origin, :] = parts[part]
    return matrix.reshape(matrix_shape(network, projection))


def fold(matrices: Integers, target_sites: int, source_sites: int) -> tuple[Integers, Integers]:
    """The taps and distinct parts of a stack of full matrices: weights, then delays if there are any.

    Blocks of zeros get no tap, and equal blocks share a part. Parts are (stack, parts, rows, columns).
    """
    stack, rows, _ = matrices.shape
    blocks = matrices.reshape(stack, target_sites, rows // target_sites, source_sites, -1)
    used = blocks[0].any(axis=(1, 3))
    used[0, 0] |= not used.any()
    numbers: dict[bytes, int] = {}
    taps = np.array(
        [
            (numbers.setdefault(blocks[:, to, :, origin].tobytes(), len(numbers)), to, origin)
            for to, origin in np.argwhere(used)
        ],
        np.int32,
    )
    taps = taps[np.argsort(taps[:, 0], kind="stable")]
    _, first = np.unique(taps[:, 0], return_index=True)
    return taps, np.ascontiguousarray(blocks[:, taps[first, 1], :, taps[first, 2]].swapaxes(0, 1))
