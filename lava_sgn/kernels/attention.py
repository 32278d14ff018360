"""Q (K^T V) for each head of each frame, in numba.

These are thousands of tiny products on interleaved heads, on which torch spends its time copying.
Tensors are (frames, sites, channels), float32 or bfloat16, and contiguous.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from lava_sgn.kernels.scalars import as_array, compiled, kernel, like, load, pointer
from lava_sgn.kernels.small_product import ROWS, multiply

f32 = np.float32


@compiled
def _attend_frames(inputs: Any, outputs: Any, shape: Any, products: Any, first: int, last: int) -> None:
    """For each (a, b, c, d) of `products`, slot d = a (b^T c) in each head. The inputs come first."""
    sites, channels, heads = shape
    size = channels // heads
    # Rows are padded to whole cache lines, an odd number of them, so that a column spreads over the cache.
    frame = np.zeros((len(inputs) + len(outputs), sites + ROWS, (channels // 32 + 1) * 32 + 16), f32)
    square = np.zeros((size + ROWS + 16, size), f32)
    start, slot, pitch = _aligned(frame), frame.strides[0], frame.strides[1]
    between = (_aligned(square), square.strides[0])
    for index in range(first, last):
        for place in range(len(inputs)):
            stored = inputs[place]
            for site in range(sites):
                wide = pointer(f32, start + place * slot + site * pitch)
                for channel in range(channels):
                    wide[channel] = load(stored[index, site, channel])
        for head in range(start, start + 4 * channels, 4 * size):
            for product in range(len(products)):
                a, b, c, d = products[product]
                multiply((head + b * slot, 4, pitch), (head + c * slot, pitch), between, (size, sites, size))
                multiply((head + a * slot, pitch, 4), between, (head + d * slot, pitch), (sites, size, size))
        for place in range(len(outputs)):
            stored = outputs[place]
            for site in range(sites):
                wide = pointer(f32, start + (len(inputs) + place) * slot + site * pitch)
                for channel in range(channels):
                    stored[index, site, channel] = like(stored, wide[channel])
    square[0, 0] = frame[0, 0, 0]  # keeps their memory alive until here


@compiled
def _aligned(scratch: Any) -> int:
    return (int(np.int64(scratch.ctypes.data)) + 63) // 64 * 64


@kernel
def _attend_all(inputs: Any, outputs: Any, heads: int, products: Any, parts: int) -> None:
    frames, sites, channels = inputs[0].shape
    for part in prange(parts):
        first, last = part * frames // parts, (part + 1) * frames // parts
        _attend_frames(inputs, outputs, (sites, channels, heads), products, first, last)


def _run(inputs: list[Tensor], heads: int, products: list[tuple[int, int, int, int]]) -> list[Tensor]:
    outputs = [torch.empty_like(inputs[0]) for _ in products]
    given, made = (tuple(as_array(tensor) for tensor in group) for group in (inputs, outputs))
    _attend_all(given, made, heads, np.array(products), torch.get_num_threads())
    return outputs


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.heads = heads
        return _run([query, key, value], heads, [(0, 1, 2, 3)])[0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # With G the gradient: dQ = G (V^T K), dK = V (G^T Q), dV = K (Q^T G).
        products = [(3, 2, 1, 4), (2, 3, 0, 5), (1, 0, 3, 6)]
        return *_run([*ctx.saved_tensors, grad.contiguous()], ctx.heads, products), None


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    attended: Tensor = _Attend.apply(query.contiguous(), key.contiguous(), value.contiguous(), heads)
    return attended
