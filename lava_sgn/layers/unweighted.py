"""Layers with nothing to learn: neurons on a sum, the attention product, and a fixed map over the clip."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lava_sgn.kernels.fused import backend, native
from lava_sgn.layers.neurons import DEFAULT_UNIT, Neurons, Style
from lava_sgn.layers.wire import Layer, Lowered, Read, Wire, integers
from netx_export import nodes


class Fire(Layer):
    """Neurons driven by `scale * (source - minus)`, channel to channel.

    With `scale` None the sources are relays that already emit this layer's drive, in its units.
    """

    def __init__(
        self,
        style: Style,
        source: Wire,
        minus: Wire | None = None,
        scale: float | None = 1.0,
        threshold: float = 1.0,
    ) -> None:
        super().__init__()
        self.source, self.minus, self.scale = source, minus, scale
        self.sites, self.channels = source.sites, source.channels
        self.gain, unit = 1.0 if scale is None else scale * (1 - style.dynamics.leak), DEFAULT_UNIT
        if style.integer and scale is not None:
            # A projection without weights can only shift, so the threshold makes up the rest of the gain.
            shifted = 2.0 ** max(round(math.log2(self.gain * unit)), 0)
            self.gain, unit = shifted, round(shifted / self.gain)
        self.neurons = Neurons(style, threshold, unit=unit)
        affine = torch.tensor([[self.gain], [0.0]]).repeat(1, self.channels)
        self.register_buffer("affine", affine, persistent=False)

    def run(self, read: Read) -> Tensor:
        z = read(self.source) if self.minus is None else read(self.source) - read(self.minus)
        emitted: Tensor = self.neurons(z, self.affine)
        return emitted

    def lower(self, name: str) -> Lowered:
        taps, exponent = nodes.same_site(self.sites), round(math.log2(self.gain))
        projections = [
            nodes.Projection(wire.names, name, taps, exponent=exponent, negate=negate)
            for wire, negate in ((self.source, False), (self.minus, True))
            if wire is not None
        ]
        return nodes.Population(name, self.sites, self.channels, self.neurons.lower()), projections


class Attention(Layer):
    """(Q K^T) V over the sites of each group, within a step and a head."""

    def __init__(self, query: Wire, key: Wire, value: Wire, heads: int, groups: int = 1) -> None:
        super().__init__()
        self.wires, self.heads, self.groups = (query, key, value), heads, groups
        self.sites, self.channels = query.sites, query.channels

    def run(self, read: Read) -> Tensor:
        frames = [read(wire).reshape(-1, self.sites // self.groups, self.channels) for wire in self.wires]
        return backend(frames[0]).attend(*frames, self.heads).reshape(read(self.wires[0]).shape)  # type: ignore[no-any-return]

    def lower(self, name: str) -> Lowered:
        query, key, value = (wire.names[0] for wire in self.wires)
        return nodes.Attention(
            name, self.sites, self.channels, query, key, value, self.heads, self.groups
        ), []


class ClipMap(Layer):
    """`matrix` (bands, steps, channels, steps, source channels) at each site. Bands are stacked as sites."""

    matrix: Tensor
    _BITS, _UNIT = 8, 32

    def __init__(self, style: Style, source: Wire, matrix: NDArray[Any]) -> None:
        super().__init__()
        self.source, self.integer, self.exponent = source, style.integer, 0
        self.sites, self.channels = len(matrix) * source.sites, matrix.shape[2]
        if style.integer:
            matrix = np.round(matrix * (1 << self._BITS))
            self.emitted_unit = self._UNIT
            self.exponent = round(math.log2(self._UNIT / source.unit)) - self._BITS
        self.register_buffer("matrix", torch.tensor(matrix, dtype=torch.float32), persistent=False)

    def run(self, read: Read) -> Tensor:
        x = read(self.source)
        floors = self.integer and not self.training
        dtype = torch.float64 if floors else native(x).dtype
        bands = torch.einsum("btoui,unsi->tnbso", (self.matrix * 2.0**self.exponent).to(dtype), x.to(dtype))
        return (bands.floor() if floors else bands).flatten(2, 3).to(x.dtype)

    def lower(self, name: str) -> Lowered:
        matrix = integers(self.matrix if self.integer else self.matrix.abs() > 1e-9)
        return nodes.ClipMap(name, self.sites, self.channels, self.source.names[0], matrix, self.exponent), []
