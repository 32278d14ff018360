"""The MACs of each torch operation: one for each product of two values of which neither is 0.

Sums, comparisons and copies are free, as a bias and a ReLU are in a Network. A function such as GELU or exp
is one MAC for each value other than 0. Both choices favour the network that does not spike.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Macs(NamedTuple):
    effective: int
    dense: int
    """The count if no value were 0."""


Rule = Callable[[Sequence[Any], Tensor], Macs]
"""Gives the MACs from an operation's positional arguments and its first result."""


def _for_values(values: Tensor, macs: int) -> Macs:
    return Macs(macs and macs * int(torch.count_nonzero(values)), macs * values.numel())


def _each_input(macs: int) -> Rule:
    return lambda args, out: _for_values(args[0], macs)


def _each_result(macs: int) -> Rule:
    return lambda args, out: _for_values(out, macs)


def _count_pairs(left: Tensor, right: Tensor) -> int:
    """The products in `left @ right` that have no factor of 0."""
    columns = torch.count_nonzero(torch.atleast_2d(left), -2)
    return int((columns * (torch.count_nonzero(right, -1) if right.ndim > 1 else right != 0)).sum())


def _product(left: int) -> Rule:
    def rule(args: Sequence[Any], out: Tensor) -> Macs:
        macs = 4 if out.is_complex() else 1
        return Macs(macs * _count_pairs(*args[left : left + 2]), macs * args[left].shape[-1] * out.numel())

    return rule


def _convolution(args: Sequence[Any], out: Tensor) -> Macs:
    source, weight, _, *geometry = args
    transposed, groups = args[6], args[8]
    # The count is linear in both, so clips and a group's output channels are added up first.
    present = torch.count_nonzero(source, 0)[None]
    synapses = (
        torch.count_nonzero(weight, 1)[:, None]
        if transposed
        else torch.count_nonzero(weight.unflatten(0, (groups, -1)), 1)
    )
    reached = torch.convolution(present.cpu().double(), synapses.cpu().double(), None, *geometry)
    return Macs(int(reached.sum()), (source if transposed else out).numel() * math.prod(weight.shape[1:]))


def _attention(args: Sequence[Any], out: Tensor) -> Macs:
    query, key, value = args[:3]
    shared_by = query.shape[-3] // key.shape[-3]
    key, value = key.repeat_interleave(shared_by, -3), value.repeat_interleave(shared_by, -3)
    scores = math.prod(query.shape[:-1]) * key.shape[-2]
    products = _count_pairs(query, key.mT) + query.shape[-2] * int(torch.count_nonzero(value))
    # As when it is written out: the scale, and the softmax's two.
    return Macs(products + 3 * scores, scores * (query.shape[-1] + value.shape[-1] + 3))


_GROUPS: dict[str, Rule] = {
    "mm bmm mv dot": _product(0),
    "addmm baddbmm addmv": _product(1),
    "convolution": _convolution,
    "scaled_dot_product_flash_attention scaled_dot_product_flash_attention_for_cpu "
    "scaled_dot_product_efficient_attention scaled_dot_product_cudnn_attention": _attention,
    # With its statistics frozen, a batch norm is a scale and a shift.
    "native_batch_norm native_batch_norm_legit_no_training cudnn_batch_norm": _each_input(1),
    # The square for the variance, the division by it, and the learned scale.
    "native_layer_norm native_group_norm": _each_input(3),
    "softmax safe_softmax log_softmax hypot": _each_result(2),
    "mul div pow addcmul lerp reciprocal sqrt rsqrt exp log log1p sin cos erf": _each_result(1),
    "gelu silu elu leaky_relu hardswish softplus sigmoid tanh": _each_input(1),
    "mean avg_pool2d adaptive_avg_pool2d": _each_result(1),
    "linalg_vector_norm var var_mean std std_mean": _each_input(1),
    "abs": lambda args, out: _for_values(out, 2 * args[0].is_complex()),
    "add sub rsub neg sum cumsum relu hardtanh clamp clamp_min clamp_max maximum minimum max min amax amin "
    "max_pool2d_with_indices adaptive_max_pool2d where masked_fill eq ne gt ge lt le": _each_result(0),
    "clone copy to_copy cat stack repeat roll flip index index_select gather unsafe_view complex fill zero "
    "constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d im2col "
    "empty_like zeros_like ones_like full_like new_empty new_zeros new_ones new_full": _each_result(0),
}
RULES = {name: rule for names, rule in _GROUPS.items() for name in names.split()}
"""By the name of the ATen operation, without underscores at either end."""
