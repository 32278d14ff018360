"""What `accelerate` puts in place of the convolution in SLAYER's Dense synapse: a sum over the spikes.

It sums SLAYER's float32 weights exactly. `kernels.product` rounds its factors, so it cannot serve here.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from lava_sgn.kernels import time_last
from lava_sgn.kernels.scalars import as_array

_MOST_FIRING = 0.4
"""Above this rate the dense product is as fast."""
_GRID, _STRIP = 1 << 12, 64


class Lists(NamedTuple):
    """Lists of indices in CSR form: list i is members[starts[i] : starts[i + 1]]."""

    members: Tensor
    starts: Tensor

    def add_up(self, rows: Tensor) -> Tensor:
        """For each list, the sum of the rows that it names. Columns go in strips that fit the cache."""
        add = partial(functional.embedding_bag, offsets=self.starts, mode="sum", include_last_offset=True)
        out = rows.new_empty(len(self.starts) - 1, rows.shape[1])
        for strip, sums in zip(rows.split(_STRIP, 1), out.split(_STRIP, 1), strict=True):
            sums.copy_(add(self.members, strip.contiguous()))
        return out


def _list_spikes(x: Tensor) -> tuple[Lists, Lists] | None:
    """List the spikes of (clips, channels, steps) by step and by channel. None if x is dense or graded."""
    clips, channels, steps = x.shape
    rows = torch.empty(int(x.numel() * _MOST_FIRING) + steps, dtype=torch.int32)
    starts, row_starts = (torch.zeros(count + 1, dtype=torch.int32) for count in (channels, clips * steps))
    if x.numel() >= 2**31 or not time_last.list_by_channel(*map(as_array, (x.contiguous(), rows, starts))):
        return None
    by_channel = Lists(rows[: starts[-1]].clone(), starts)
    by_step = Lists(torch.empty_like(by_channel.members), row_starts)
    time_last.list_by_row(*map(as_array, (*by_channel, *by_step)))
    return by_step, by_channel


def _sums_exactly(weight: Tensor) -> bool:
    """Whether float32 holds every sum of a neuron's weights, so that their order cannot change a spike."""
    sizes = weight.detach().abs()
    return sizes.sum(1).max().item() < 2**24 / _GRID and not sizes.mul_(_GRID).frac_().max().item()


def _multiply(rows: Tensor, weight: Tensor) -> Tensor:
    """(rows @ weight).mT. As oneDNN's convolution it is up to twice as fast as MKL's product."""
    if not torch.backends.mkldnn.is_available():
        return (rows @ weight).mT
    images, kernel = rows[:, None].permute(0, 3, 1, 2), weight.T[..., None, None]
    return torch.mkldnn_convolution(images, kernel, None, (0, 0), (1, 1), (1, 1), 1)[:, :, 0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, by_step: Lists, by_channel: Lists) -> Tensor:
        ctx.save_for_backward(weight)
        ctx.by_channel = by_channel
        return by_step.add_up(weight.detach().T).view(len(x), x.shape[-1], -1).mT

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (weight,), rows = ctx.saved_tensors, grad.mT.contiguous()
        at_x = _multiply(rows, weight) if ctx.needs_input_grad[0] else None
        at_weight = ctx.by_channel.add_up(rows.flatten(0, 1)).T if ctx.needs_input_grad[1] else None
        return at_x, at_weight, None, None


def conv3d(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    """torch's conv3d, as SLAYER's Dense synapse calls it. The result may be channels-last in memory."""
    whole = x.ndim == 5 and x.shape[1:-1] == weight.shape[1:-1] and bias is None
    if whole and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
        inputs, matrix = x.flatten(1, 3), weight.flatten(1)
        if _sums_exactly(matrix) and (lists := _list_spikes(inputs)):
            drive: Tensor = _Product.apply(inputs, matrix, *lists)
            return drive[:, :, None, None]
    return functional.conv3d(x, weight, bias, *geometry)
