"""How netx and Lava's Dense Process rescale, clip and truncate the weights of a dense layer."""

import math

import numpy as np

from netx_export.nodes import WEIGHT_MAX, WEIGHT_MIN, Integers

STANDS_FOR_ZERO = 256
"""netx cannot load a matrix of zeros. But it turns a matrix with only this one non-zero entry into zeros."""


def as_lava_uses(*matrices: Integers) -> list[tuple[Integers, int]]:
    """The weights and exponent that take effect, for matrices that netx rescales together.

    netx shifts them to fill 8 bits, and each Process then clips and truncates its own. Weights of both signs
    within -256 to 254, and others from 0 to 255, come through unchanged.
    """
    least, most = min(int(m.min()) for m in matrices), max(int(m.max()) for m in matrices)
    if least == most == 0:
        return [(matrix, 0) for matrix in matrices]
    if (most > WEIGHT_MAX and least < 0) or (least < WEIGHT_MIN and most > 0):
        return as_lava_uses(*(matrix.clip(WEIGHT_MIN, WEIGHT_MAX) for matrix in matrices))
    signed = least < 0 <= most
    if signed:
        scale = min(127 / most if most else math.inf, -128 / least)
    else:
        scale = -256 / least if least < 0 else 255 / most
    shift = math.floor(math.log2(scale)) + signed
    if shift < 0:  # numpy's shift by a negative count, which netx then makes, gives 0
        return [(np.zeros_like(matrix), 0) for matrix in matrices]
    low_zeros = min(_common_low_zeros(matrix) for matrix in matrices)
    unused_bits = shift + low_zeros - signed
    return [_in_process(matrix.astype(np.int16) << shift, unused_bits, shift) for matrix in matrices]


def _common_low_zeros(matrix: Integers) -> int:
    bits = int(np.bitwise_or.reduce(matrix, axis=None)) | 256
    return (bits & -bits).bit_length() - 1


def _in_process(shifted: Integers, unused_bits: int, shift: int) -> tuple[Integers, int]:
    mixed = int(shifted.min() < 0 < shifted.max())
    sign = -1 if shifted.max() <= 0 else 1
    dropped = unused_bits + mixed
    kept = sign * ((sign * shifted).clip(-256, 255) >> dropped << dropped)
    exact = min(shift, _common_low_zeros(kept))
    return kept >> exact, exact - shift
