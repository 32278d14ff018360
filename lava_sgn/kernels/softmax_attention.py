"""Softmax attention with heads of four values, as in the gait backbones, in numba.

torch stores every head's matrix of weights, which is many times the size of its inputs. Here one query's
weights exist at a time, and each SIMD lane holds one head of one sequence.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from lava_sgn.kernels.scalars import as_array, exp_minus, kernel, like, load, pointer
from netx_export.compiled import cached_njit

f32 = np.float32
_fused = cached_njit(error_model="numpy", fastmath={"contract", "nnan", "nsz"})

HEAD_SIZE = 4
_LANES = 64
_SCALE = f32(HEAD_SIZE**-0.5)
# A token's scratch memory: eight quantities of HEAD_SIZE rows of lanes, and then three single rows.
_PART = HEAD_SIZE * _LANES
_QUERY, _KEY, _VALUE, _OUT, _D_QUERY, _D_KEY, _D_VALUE, _D_OUT, _WEIGHT = range(0, 9 * _PART, _PART)
_TOP, _TOTAL, _TOKEN = _WEIGHT + _LANES, _WEIGHT + 2 * _LANES, _WEIGHT + 3 * _LANES


@_fused
def _dot(left: Any, left_start: int, right: Any, right_start: int) -> Any:
    total = f32(0)
    for row in range(HEAD_SIZE):
        total += left[left_start + row * _LANES] * right[right_start + row * _LANES]
    return total


@_fused
def _add_scaled(target: Any, target_start: int, factor: Any, source: Any, source_start: int) -> None:
    for row in range(HEAD_SIZE):
        target[target_start + row * _LANES] += factor * source[source_start + row * _LANES]


@_fused
def _answer_query(own: Any, start: int, tokens: int, backward: bool) -> None:
    """The output of the token `own`, and if `backward`, the gradients that pass through it."""
    for lane in range(_LANES):
        own[_TOP + lane] = -np.inf
    for token in range(tokens):
        other = pointer(f32, start + 4 * _TOKEN * token)
        for lane in range(_LANES):
            other[_WEIGHT + lane] = score = _SCALE * _dot(own, _QUERY + lane, other, _KEY + lane)
            own[_TOP + lane] = max(own[_TOP + lane], score)
    for token in range(tokens):
        other = pointer(f32, start + 4 * _TOKEN * token)
        for lane in range(_LANES):
            other[_WEIGHT + lane] = weight = exp_minus(own[_TOP + lane] - other[_WEIGHT + lane])
            own[_TOTAL + lane] += weight
            _add_scaled(own, _OUT + lane, weight, other, _VALUE + lane)
    for lane in range(_LANES):
        own[_TOTAL + lane] = inverse = f32(1) / own[_TOTAL + lane]
        for row in range(HEAD_SIZE):
            own[_OUT + row * _LANES + lane] *= inverse
        own[_TOP + lane] = _dot(own, _D_OUT + lane, own, _OUT + lane)  # the mean gradient of the weights
    for token in range(tokens if backward else 0):
        other = pointer(f32, start + 4 * _TOKEN * token)
        for lane in range(_LANES):
            weight = other[_WEIGHT + lane] * own[_TOTAL + lane]
            d_score = _SCALE * weight * (_dot(own, _D_OUT + lane, other, _VALUE + lane) - own[_TOP + lane])
            _add_scaled(own, _D_QUERY + lane, d_score, other, _KEY + lane)
            _add_scaled(other, _D_KEY + lane, d_score, own, _QUERY + lane)
            _add_scaled(other, _D_VALUE + lane, weight, own, _D_OUT + lane)


@_fused
def _copy(stored: Any, start: int, quantity: int, inward: bool) -> None:
    """Between `stored` (sequences, tokens, quantities, heads x 4) and the scratch memory at `start`."""
    sequences, tokens, quantities, channels = stored.shape
    heads = channels // HEAD_SIZE
    for token in range(tokens):
        for part in range(quantities):
            rows = pointer(f32, start + 4 * (_TOKEN * token + quantity + part * _PART))
            for sequence in range(sequences):
                for channel in range(channels):
                    place = channel % HEAD_SIZE * _LANES + sequence * heads + channel // HEAD_SIZE
                    if inward:
                        rows[place] = load(stored[sequence, token, part, channel])
                    else:
                        stored[sequence, token, part, channel] = like(stored, rows[place])


@_fused
def _attend_group(qkv: Any, grad: Any, result: Any, scratch: Any) -> None:
    tokens, backward = qkv.shape[1], len(grad) > 0
    scratch[:] = 0
    start = (int(np.int64(scratch.ctypes.data)) + 63) // 64 * 64
    _copy(qkv, start, _QUERY, True)
    _copy(grad, start, _D_OUT, True)
    for token in range(tokens):
        _answer_query(pointer(f32, start + 4 * _TOKEN * token), start, tokens, backward)
    _copy(result, start, _D_QUERY if backward else _OUT, False)


@kernel
def _attend_all(qkv: Any, grad: Any, result: Any, parts: int) -> None:
    """`result` is the output if `grad` is empty, and otherwise the gradient of `qkv`."""
    group = _LANES * HEAD_SIZE // qkv.shape[3]
    for part in prange(parts):
        scratch = np.empty(qkv.shape[1] * _TOKEN + 16, f32)
        for first in range(part * group, len(qkv), parts * group):
            last = first + group
            _attend_group(qkv[first:last], grad[first:last], result[first:last], scratch)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor) -> Tensor:
        ctx.save_for_backward(qkv)
        output = qkv.new_empty(*qkv.shape[:2], 1, qkv.shape[3])
        _attend_all(as_array(qkv), as_array(output[:0]), as_array(output), torch.get_num_threads())
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (qkv,) = ctx.saved_tensors
        result = torch.empty_like(qkv)
        _attend_all(as_array(qkv), as_array(grad.contiguous()), as_array(result), torch.get_num_threads())
        return result


def self_attention(qkv: Tensor) -> Tensor:
    """(sequences, tokens, 3, channels) to (sequences, tokens, channels), for up to 256 channels.

    Only training takes the kernel, because `count_module` cannot see the products inside it. torch's own
    fused attention is slow on such small heads.
    """
    if qkv.requires_grad and qkv.is_cpu and qkv.dtype in (torch.float32, torch.bfloat16):
        attended: Tensor = _Attend.apply(qkv.contiguous())
        return attended.squeeze(2)
    query, key, value = qkv.unflatten(3, (-1, HEAD_SIZE)).permute(2, 0, 3, 4, 1).contiguous()
    attended = value @ (key.mT @ (query * float(_SCALE))).softmax(2)
    return attended.flatten(1, 2).mT
