"""Weights and taps, laid out as the kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers, Projection
from sim.engine.kernels.ops import WIDE
from sim.engine.kernels.tile import BIT_POSITIONS, BLOCK, BYTE_PRODUCTS_PER_CYCLE, REGISTER_BYTES, ROWS
from sim.engine.program import WINDOW, Field, constant, round_up

MAX_ENTRIES = 2**28
"""The most weights of one projection, as they are laid out here."""

_BIT_POSITIONS = constant(BIT_POSITIONS.astype(np.uint8))


def _padded(values: Integers, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    padded = np.zeros(shape, dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded


def check_16_bits(values: Integers, layer: str) -> None:
    low, high = int(values.min(initial=0)), int(values.max(initial=0))
    if low < -(2**15) or high >= 2**15:
        raise InputError(
            f'Layer "{layer}" has weights or gains from {low} to {high}, and the engine takes 16 bits. '
            "Move their scale into the exponent."
        )


def check_size(network: Network, projection: Projection) -> None:
    """Refuse weights that padding, or a copy for each of their delays, would make too large."""
    parts = 1 if projection.weight is None else len(projection.weight)
    columns, depth = network[projection.target].channels, network[projection.sources[0]].channels
    delays = projection.delay_steps
    copies = 1 if delays is None else int(np.count_nonzero(np.bincount(delays.ravel())))
    weights = parts * round_up(columns, WIDE) * round_up(depth, 4)
    check_entries(copies * max(weights, 8 * len(projection.taps)), projection.target)


def check_entries(entries: int, layer: str) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(
            f'Layer "{layer}" would take {entries:,} weights in the engine, which keeps a copy for each '
            f"different delay. The limit is {MAX_ENTRIES:,}. Use a smaller layer or fewer different delays."
        )


def scaling(exponent: int, shift: int = 0) -> dict[str, Field]:
    """The shifts for sums whose weights were divided by 2^shift."""
    return {"left": shift + max(exponent, 0), "right": max(-exponent, 0)}


def byte_shift(weight: Integers, exponent: int) -> int | None:
    """The right shift that turns the weights into int8 and loses nothing, if there is one."""
    shift = max(max(int(weight.max()), -1 - int(weight.min())).bit_length() - 7, 0)
    exact = not np.bitwise_or.reduce(weight, axis=None) & ((1 << shift) - 1)
    return shift if exact and shift + exponent < 32 else None


def split_delays(
    taps: Integers, weight: Integers, delay_steps: Integers
) -> tuple[Integers, Integers, Integers]:
    """Taps, weights and each tap's delay, with a part for each delay that a part's synapses have."""
    pieces = [(0, 0, weight[0] * 0, taps[:0])]
    for part, delays in enumerate(delay_steps):
        own = taps[taps[:, 0] == part]
        for delay in np.unique(delays[weight[part] != 0]):
            pieces.append((len(pieces), int(delay), weight[part] * (delays == delay), own))
    return (
        np.concatenate([own * (0, 1, 1) + (part, 0, 0) for part, _, _, own in pieces]),
        np.stack([piece[2] for piece in pieces]),
        np.concatenate([np.full(len(own), delay) for _, delay, _, own in pieces]),
    )


def join_neighbours(taps: Integers, weight: Integers) -> tuple[Integers, Integers]:
    """Merge each sequence of taps with consecutive parts and source sites into one, if all are as long.

    Such a sequence is a row of a convolution's kernel, or all of a whole-body layer. Sites are
    adjacent in memory, so a merged part simply has the source channels of the whole sequence.
    """
    taps = taps[np.lexsort(taps.T[:2])]
    follows = (np.diff(taps, axis=0) == (1, 0, 1)).all(axis=1)
    firsts = np.flatnonzero(np.append(True, ~follows))
    length, *others = np.unique(np.diff(firsts, append=len(taps)))
    if others or length < 2 or len(weight) % length or (taps[firsts, 0] % length).any():
        return taps, weight
    parts, columns, depth = weight.shape
    joined = weight.reshape(-1, length, columns, depth).swapaxes(1, 2).reshape(parts // length, columns, -1)
    return taps[firsts] // (length, 1, 1), joined


def tap_lists(taps: Integers, offsets: Integers, sites: int) -> dict[str, Field]:
    """For each target site, a list of (offset of the source values in bytes, part)."""
    order = np.argsort(taps[:, 1], kind="stable")
    starts = np.searchsorted(taps[order, 1], np.arange(sites + 1))
    listed = np.stack([offsets, taps[:, 0]], axis=1)[order]
    return {"starts": constant(starts.astype(np.int32)), "taps": constant(listed.astype(np.int32))}


def dense_weights(weight: Integers, size: int) -> dict[str, Field]:
    """(column blocks, parts, words, BLOCK, a word's source channels), of `size` bytes each."""
    parts, columns, depth = weight.shape
    words = round_up(depth * size, 4) // 4
    padded = _padded(weight, (parts, round_up(columns, BLOCK), words * 4 // size), f"i{size}")
    blocks = padded.view(np.int32).reshape(parts, -1, BLOCK, words).transpose(1, 0, 3, 2)
    return {"weight": constant(blocks), "block_stride": blocks[0].nbytes, "words": words}


def excess(weight: Integers, taps: Integers, sites: int) -> dict[str, Field]:
    """(sites, columns): initial sums that cancel the 128 which the kernel adds to each signed byte."""
    sums = np.zeros((sites, round_up(weight.shape[1], BLOCK)), np.int64)
    np.add.at(sums[:, : weight.shape[1]], taps[:, 1], weight.sum(2, dtype=np.int64)[taps[:, 0]])
    return {"excess": constant((-128 * sums).astype(np.int32)), "excess_stride": 4 * sums.shape[1]}


def gain_matrix(gains: Integers) -> dict[str, Field]:
    """(target sites, products) as int16."""
    words = round_up(gains.shape[1], 2) // 2
    return {
        "weight": constant(_padded(gains, (round_up(len(gains), ROWS), 2 * words), np.int16)),
        "words": words,
    }


def _event_width(columns: int) -> int:
    """The columns that one event adds at once: as many as have their sums in half of the registers."""
    return min(4 * max(REGISTER_BYTES, 32), max(WIDE, 1 << (columns - 1).bit_length()))


def event_weights(weight: Integers) -> dict[str, Field]:
    """Blocks of columns, each (parts * source channels, width / 2, 2) bytes, paired as `events` says."""
    parts, columns, depth = weight.shape
    width, blocks = _event_width(columns), []
    for first in range(0, columns, width):
        own = _event_width(columns - first)
        padded = _padded(weight[:, first : first + own], (parts, own, depth), np.int8)
        halves = padded.view(np.uint8).reshape(parts, 2, own // 2, depth)
        halves[:, 0] ^= 0x80
        blocks.append(halves.transpose(0, 3, 2, 1).ravel())
    return {
        "event_weight": constant(np.concatenate(blocks)),
        "event_stride": parts * depth,
        "event_width": width,
        "source_channels": depth,
        "bit_positions": _BIT_POSITIONS,
    }


def event_spare_bytes(columns: int, fan_in: int) -> int:
    return (2 + 4 * WINDOW) * _event_width(columns) + 4 * (WINDOW + 1) + 4 * WINDOW * fan_in + WIDE


def break_even_rate(columns: int, depth: int, taps_per_site: float) -> float:
    """The firing rate below which events take fewer cycles than a dense product, by a rough model of both."""
    width = _event_width(columns)
    blocks, inputs = round_up(columns, width) // width, max(depth * taps_per_site, 1)
    dense = inputs * round_up(columns, max(BLOCK // 2, 8)) / BYTE_PRODUCTS_PER_CYCLE
    listing = taps_per_site * (6 + round_up(depth, 32) / 7) + 30 * blocks
    return (dense - listing) / (inputs * blocks * max(2, width / REGISTER_BYTES))
