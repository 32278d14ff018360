"""Synapses, norm and neurons: the layer that models are mostly made of."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.kernels.fused import quantise, rounded
from lava_sgn.layers.mixing import Wiring, each_site
from lava_sgn.layers.neurons import UNIT_MAX, Neurons, Style, slayer
from lava_sgn.layers.norm import Norm
from lava_sgn.layers.wire import Layer, Lowered, Read, Wire, integers
from netx_export.errors import InputError
from netx_export.nodes import BIAS_MAX, WEIGHT_MAX, Population, Projection

_MOST_WEIGHTS = 1 << 26
_OUTLIER = 8
"""Weights beyond this many times the layer's typical one are clipped, not allowed to coarsen the rest."""


class Block(Layer):
    """Neurons driven by the normalised product of one set of weights with the sum of `feeds`.

    With SLAYER neurons this is a CUBA block made of SLAYER's Dense synapse and CUBA neuron, and it can be
    called among stock blocks. The norm's scale is folded into the weights before they are rounded, and its
    shift is the 13-bit bias. While the norm still follows the batch, it corrects what that rounding and the
    lag of the running statistics leave.

    A `relay` has no neurons and emits its drive. A `plain` one is an ordinary linear layer with a bias.
    """

    def __init__(
        self,
        style: Style,
        channels: int,
        *feeds: Wire | Wiring,
        relay: bool = False,
        plain: bool = False,
        bias: float = 0.0,
    ) -> None:
        super().__init__()
        self.style, self.plain = style, plain
        self.feeds: list[Wiring] = [each_site(feed) if isinstance(feed, Wire) else feed for feed in feeds]
        self.mixing = nn.ModuleList(self.feeds)
        self.sites, self.channels = self.feeds[0].sites, channels
        inputs = self.feeds[0].parts * self.feeds[0].source.channels
        if inputs * channels > _MOST_WEIGHTS:
            raise InputError(
                f"A layer would have {inputs * channels:,} parameters, above the limit of {_MOST_WEIGHTS:,}. "
                "Choose narrower layers."
            )
        if style.integer:
            self.synapse = slayer().synapse.Dense(inputs, channels)
        else:
            self.synapse = nn.Conv3d(inputs, channels, 1, bias=False)
        self.norm = Norm(channels, adapt=not plain)
        self.norm.start_at(1.0, bias)
        self.neurons = Neurons(style, relay=relay or plain)
        self.input_gain = 1.0 if plain else 1 - style.dynamics.leak
        self.emitted_unit = self.neurons.unit.item() if plain else 1.0

    def _folded(self) -> tuple[Tensor, Tensor]:
        """The frozen norm as a factor for each row of weights and a bias, in the neurons' units."""
        unit = self.neurons.unit * self.input_gain
        scale, bias = self.norm.folded()
        return scale * unit, rounded(bias * unit, BIAS_MAX) if self.style.integer else bias * unit

    def _weight(self, factor: Tensor | None, dtype: torch.dtype) -> Tensor:
        weight: Tensor = self.synapse.weight.flatten(1)
        per_input = self.feeds[0].weight_factor()
        if factor is None:
            return weight if per_input == 1 else weight * per_input
        if self.style.integer:
            return quantise(weight, factor * per_input, dtype)
        return weight * (factor * per_input)[:, None]

    def run(self, read: Read) -> Tensor:
        # Gains leave fractions, whose sum needs more than float32's 24 bits to be floored exactly.
        floors = self.style.integer and self.feeds[0].graded and not self.training
        mixed = [feed(read(feed.source).double() if floors else read(feed.source)) for feed in self.feeds]
        x = sum(mixed[1:], mixed[0])
        factor: Tensor | None = None
        if self.norm.uses_batch:
            affine = self.norm.affine * (self.neurons.unit * self.input_gain)
            if self.style.integer:
                with torch.no_grad():
                    factor = (affine[0] / self.norm.deviation()).abs().clamp_min(1e-6)
            standardise = partial(self.norm.standardise, magnified=1.0 if factor is None else factor)
        else:
            factor, bias = self._folded()
            affine, standardise = torch.stack([torch.ones_like(bias), bias]), None
        weight = self._weight(factor, torch.bfloat16 if x.dtype == torch.bfloat16 else torch.float32)
        if floors:
            z = functional.linear(x, weight.double()).floor().float()
        elif self.neurons.stock:
            self.synapse.pre_hook_fx = lambda _: weight[..., None, None, None]
            z = from_slayer(self.synapse(to_slayer(x)))
            self.synapse.pre_hook_fx = None
        else:
            z = functional.linear(x, weight)
        emitted: Tensor = self.neurons(z, affine, standardise)
        return emitted

    def forward(self, spikes: Tensor) -> Tensor:
        """Run on SLAYER's (clips, channels, joints, 1, steps) or (clips, channels, steps)."""
        emitted = to_slayer(self.run(lambda _: from_slayer(spikes)))
        return emitted.flatten(1, 3) if spikes.ndim == 3 else emitted

    @torch.no_grad()
    def prune(self, share: float) -> None:
        """Zero that share of each neuron's weights, the smallest. Training may grow them again."""
        weight = self.synapse.weight.flatten(1)
        if count := int(share * weight.shape[1]):
            sizes = weight.abs()
            # numpy finds these ten times as fast as torch.kthvalue.
            largest_pruned = np.partition(sizes.cpu().numpy(), count - 1)[:, [count - 1]]
            weight.mul_(sizes.gt_(weight.new_tensor(largest_pruned)))

    @torch.no_grad()
    def finest_unit(self) -> Tensor:
        """The largest unit at which the weights and biases still fit Loihi's integers."""
        scale, bias = self.norm.folded()
        weight = self.synapse.weight.flatten(1) * (scale * self.feeds[0].weight_factor())[:, None]
        largest = weight.abs().max().minimum(_OUTLIER * weight.square().mean(1).median().sqrt())
        unit = (WEIGHT_MAX / largest).minimum(BIAS_MAX / bias.abs().max()) / self.input_gain
        finest: Tensor = unit.floor().clamp(2, UNIT_MAX)
        return finest

    @torch.no_grad()
    def lower(self, name: str) -> Lowered:
        factor, bias = self._folded()
        weight = (
            self._weight(factor, torch.float32).view(self.channels, self.feeds[0].parts, -1).transpose(0, 1)
        )
        parts = np.ascontiguousarray(integers(weight if self.style.integer else weight != 0))
        projections = [
            Projection(feed.source.names, name, taps.taps, parts, taps.gains, taps.exponent)
            for feed in self.feeds
            for taps in [feed.lower()]
        ]
        return Population(name, self.sites, self.channels, self.neurons.lower(), integers(bias)), projections


def to_slayer(x: Tensor) -> Tensor:
    """(steps, clips, sites, channels) seen as SLAYER's (clips, channels, sites, 1, steps), without a copy."""
    return x.permute(1, 3, 2, 0).unsqueeze(3)


def from_slayer(x: Tensor) -> Tensor:
    return x.reshape(*x.shape[:2], -1, x.shape[-1]).permute(3, 0, 2, 1)
