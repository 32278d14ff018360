"""The weights of a dense netx layer as projections."""

import numpy as np

from netx_export.blocks import MAX_SITE_PAIRS, fold
from netx_export.hdf5 import Section
from netx_export.nodes import (
    DELAY_MAX,
    WEIGHT_MAX,
    WEIGHT_MIN,
    Input,
    Integers,
    Population,
    Projection,
    SigmaDelta,
)
from netx_export.stock_weights import STANDS_FOR_ZERO, as_lava_uses


def dense_projections(
    layer: Section, source: Input | Population, target: Population, slayer_order: bool
) -> list[Projection]:
    """With `slayer_order`, a column is channel * sites + site, as after SLAYER's flatten."""
    neurons = target.sites * target.channels
    matrices = [_matrix(layer, "weight", neurons, source.sites * source.channels)]
    if layer.text("type") == "dense_rec":
        if "delay" in layer or isinstance(target.neuron, SigmaDelta):
            raise layer.refusal("is recurrent and has delays or sigma-delta neurons, which netx cannot run")
        matrices.append(_matrix(layer, "weight_rec", neurons, neurons))
    (weight, exponent), *recurrent = as_lava_uses(*matrices)
    if not weight.any():
        _refuse_lost_weights(layer, matrices)
    stack = weight[None]
    if "delay" in layer:
        if exponent:
            raise layer.refusal("has delays, and weights that Lava turns into fractions")
        stack = np.stack([weight, _delays(layer, weight.shape)])
    if slayer_order:
        stack = stack.reshape(-1, neurons, source.channels, source.sites).swapaxes(2, 3).reshape(stack.shape)
    if target.sites * max(source.sites, target.sites if recurrent else 1) > MAX_SITE_PAIRS:
        raise layer.refusal(f"joins more than {MAX_SITE_PAIRS:,} pairs of sites")
    taps, parts = fold(stack, target.sites, source.sites)
    delays = parts[1] if len(parts) > 1 else None
    projections = [
        Projection((source.name,), target.name, taps, parts[0], None, exponent, delay_steps=delays)
    ]
    for back, exponent in recurrent:
        taps, (parts,) = fold(back[None], target.sites, target.sites)
        projections.append(
            Projection(
                (target.name,), target.name, taps, parts, None, exponent, delay_steps=np.ones_like(parts)
            )
        )
    return projections


def _refuse_lost_weights(layer: Section, matrices: list[Integers]) -> None:
    """Refuse a layer whose weights are not 0 in the file, but all become 0 when netx rescales them."""
    values = matrices[0][matrices[0] != 0]
    if values.size and values[:2].tolist() != [STANDS_FOR_ZERO]:
        least, most = min(int(m.min()) for m in matrices), max(int(m.max()) for m in matrices)
        raise layer.refusal(
            f"has weights from {least} to {most}, which netx's rescaling to 8 bits would all turn into 0. "
            f"Keep them within {WEIGHT_MIN} to {WEIGHT_MAX}, with at least one above 0, and export it again"
        )


def _matrix(layer: Section, key: str, rows: int, columns: int) -> Integers:
    weight = layer.integers(key)
    if weight.shape not in ((rows, columns), (rows * columns,)):
        raise layer.refusal(f'has "{key}" of shape {weight.shape} for {columns} inputs and {rows} neurons')
    return weight.reshape(rows, columns)


def _delays(layer: Section, shape: tuple[int, ...]) -> Integers:
    """One delay per synapse. As in netx, a vector is per neuron if its length allows, and else per input."""
    delays = layer.integers("delay", low=0).clip(max=DELAY_MAX).astype(np.int16)
    if delays.shape == shape[:1]:
        delays = delays[:, None]
    elif delays.shape not in ((), shape[1:], shape):
        raise layer.refusal(f"has delays of shape {delays.shape} for weights of shape {shape}")
    return np.broadcast_to(delays, shape)
