"""The MACs of each torch operation: one for each product with a graded value.

Sums, comparisons and copies are free, as a bias and a ReLU are in a Network. A function such as GELU or exp
is one MAC a value. Both choices favour the network that does not spike.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

Rule = Callable[[Sequence[Any], Tensor], int]
"""From an operation's positional arguments and its first result."""


def _each(macs: int) -> Rule:
    return lambda args, out: macs * out.numel()


def _product(left: int) -> Rule:
    return lambda args, out: int(args[left].shape[-1]) * out.numel() * (4 if out.is_complex() else 1)


def _convolution(args: Sequence[Any], out: Tensor) -> int:
    source, weight, transposed = args[0], args[1], args[6]
    return int((source if transposed else out).numel() * math.prod(weight.shape[1:]))


def _attention(args: Sequence[Any], out: Tensor) -> int:
    query, key, value = args[:3]
    scores = math.prod(query.shape[:-1]) * key.shape[-2]
    # As when it is written out: the scale, and the softmax's two.
    return int(scores * (query.shape[-1] + value.shape[-1] + 3))


_GROUPS: dict[str, Rule] = {
    "mm bmm mv dot": _product(0),
    "addmm baddbmm addmv": _product(1),
    "convolution": _convolution,
    "scaled_dot_product_flash_attention scaled_dot_product_flash_attention_for_cpu "
    "scaled_dot_product_efficient_attention scaled_dot_product_cudnn_attention": _attention,
    # With its statistics frozen, a batch norm is a scale and a shift.
    "native_batch_norm native_batch_norm_legit_no_training cudnn_batch_norm": _each(1),
    # The square for the variance, the division by it, and the learned scale.
    "native_layer_norm native_group_norm": _each(3),
    "softmax safe_softmax log_softmax hypot": _each(2),
    "mul div pow addcmul lerp reciprocal sqrt rsqrt exp log log1p sin cos erf": _each(1),
    "gelu silu elu leaky_relu hardswish softplus sigmoid tanh": _each(1),
    "mean avg_pool2d adaptive_avg_pool2d": _each(1),
    "linalg_vector_norm var var_mean std std_mean": lambda args, out: int(args[0].numel()),
    "abs": lambda args, out: 2 * out.numel() * bool(args[0].is_complex()),
    "add sub rsub neg sum cumsum relu hardtanh clamp clamp_min clamp_max maximum minimum max min amax amin "
    "max_pool2d_with_indices adaptive_max_pool2d where masked_fill eq ne gt ge lt le": _each(0),
    "clone copy to_copy cat stack repeat roll flip index index_select gather unsafe_view complex fill zero "
    "constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d im2col "
    "empty_like zeros_like ones_like full_like new_empty new_zeros new_ones new_full": _each(0),
}
RULES = {name: rule for names, rule in _GROUPS.items() for name in names.split()}
"""By the name of the ATen operation, without underscores at either end."""
