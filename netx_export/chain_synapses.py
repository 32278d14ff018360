"""The weights of a stock netx layer as projections."""

import math

import numpy as np

from netx_export.blocks import MAX_SITE_PAIRS, fold
from netx_export.hdf5 import MAX_BYTES, MAX_NEURONS, Section
from netx_export.nodes import DELAY_MAX, Input, Integers, Population, Projection, SigmaDelta, same_site
from netx_export.stock_weights import as_lava_uses

Shape = tuple[int, ...]


def dense_projections(
    layer: Section, source: Input | Population, target: Population, slayer_order: bool
) -> list[Projection]:
    """With `slayer_order`, a column is channel * sites + site, as after SLAYER's flatten."""
    neurons = target.sites * target.channels
    matrices = [_matrix(layer, "weight", neurons, source.sites * source.channels)]
    if layer.text("type") == "dense_rec":
        if "delay" in layer or isinstance(target.neuron, SigmaDelta) or target.sites > 1:
            raise layer.refusal(
                "is recurrent and has delays, sites or sigma-delta neurons, which netx cannot run"
            )
        matrices.append(_matrix(layer, "weight_rec", neurons, neurons))
    (weight, exponent), *recurrent = as_lava_uses(*matrices)
    stack = weight[None]
    if "delay" in layer:
        if exponent:
            raise layer.refusal("has delays, and weights that Lava turns into fractions")
        stack = np.stack([weight, _delays(layer, weight.shape)])
    if slayer_order:
        stack = stack.reshape(-1, neurons, source.channels, source.sites).swapaxes(2, 3).reshape(stack.shape)
    if target.sites * source.sites > MAX_SITE_PAIRS:
        raise layer.refusal(f"joins more than {MAX_SITE_PAIRS:,} pairs of sites")
    taps, parts = fold(stack, target.sites, source.sites)
    delays = parts[1] if len(parts) > 1 else None
    projections = [
        Projection((source.name,), target.name, taps, parts[0], None, exponent, delay_steps=delays)
    ]
    for back, exponent in recurrent:
        one_step = np.ones_like(back[None])
        projections.append(
            Projection(
                (target.name,), target.name, same_site(1), back[None], None, exponent, delay_steps=one_step
            )
        )
    return projections


def _matrix(layer: Section, key: str, rows: int, columns: int) -> Integers:
    weight = layer.integers(key)
    if weight.shape not in ((rows, columns), (rows * columns,)):
        raise layer.refusal(f'has "{key}" of shape {weight.shape} for {columns} inputs and {rows} neurons')
    return weight.reshape(rows, columns)


def _delays(layer: Section, shape: Shape) -> Integers:
    """One for each synapse. As in netx, a vector is the neurons' if it can be, else the inputs'."""
    delays = layer.integers("delay", low=0).clip(max=DELAY_MAX).astype(np.int16)
    if delays.shape == shape[:1]:
        delays = delays[:, None]
    elif delays.shape not in ((), shape[1:], shape):
        raise layer.refusal(f"has delays of shape {delays.shape} for weights of shape {shape}")
    return np.broadcast_to(delays, shape)


def conv_projection(layer: Section, source: str, target: str, before: Shape, after: Shape) -> Projection:
    """A part for each kernel position, between images of shape (C, H, W), whose site is row * W + column."""
    if "delay" in layer and layer.integers("delay").any():
        raise layer.refusal("is a convolution with delays, which netx would drop in silence")
    kernel, groups = layer.integers("weight"), layer.integer("groups", low=1)
    shaped = len(before) == len(after) == 3 and kernel.ndim >= 4 and kernel.shape[4:] in ((), (1,))
    channels = shaped and (len(kernel), kernel.shape[1] * groups) == (after[0], before[0])
    if not channels or after[0] % groups or not kernel.size:
        raise layer.refusal(
            f"has a kernel {kernel.shape} in {groups} groups, which cannot turn {before} into {after}"
        )
    positions = math.prod(kernel.shape[2:])
    if positions * math.prod(after[1:]) > MAX_NEURONS or kernel.nbytes * groups > MAX_BYTES:
        raise layer.refusal(
            f"has more than {MAX_NEURONS:,} taps, or {MAX_BYTES:,} bytes of ungrouped weights"
        )
    rows, columns = (
        _reach(layer, axis, kernel.shape[2 + axis], before[1 + axis], after[1 + axis]) for axis in (0, 1)
    )
    extents = np.array([kernel.shape[3], after[2], before[2]])
    taps = (rows[:, None] * extents + columns).reshape(-1, 3).astype(np.int32)
    weight = np.zeros((positions, groups, after[0] // groups, groups, kernel.shape[1]), kernel.dtype)
    for group, part in enumerate(np.split(kernel.reshape(*kernel.shape[:2], positions), groups)):
        weight[:, group, :, group] = part.transpose(2, 0, 1)
    return Projection(
        (source,), target, taps[np.lexsort(taps.T[::-1])], weight.reshape(positions, after[0], before[0])
    )


def _reach(layer: Section, axis: int, kernel: int, before: int, after: int) -> Integers:
    """Along one axis, each (kernel position, output position, input position) that is not in the padding."""
    stride, padding, dilation = (
        int(np.resize(layer.integers(key, low), 2)[axis])
        for key, low in (("stride", 1), ("padding", 0), ("dilation", 1))
    )
    if not stride or (before + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1 != after:
        raise layer.refusal("has a shape that does not follow from its kernel, stride, padding and dilation")
    position, to = np.indices((kernel, after)).reshape(2, -1)
    origin = to * stride - padding + position * dilation
    return np.stack([position, to, origin], axis=1)[(origin >= 0) & (origin < before)]
