"""Synapses, norm and neurons: the layer that models are mostly made of."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from lava_sgn.kernels.fused import backend, is_compact, quantise, rounded, weigh
from lava_sgn.layers import widths
from lava_sgn.layers.delays import Delays
from lava_sgn.layers.mixing import Feed, Flattened, each_site
from lava_sgn.layers.neurons import UNIT_MAX, Neurons, Style
from lava_sgn.layers.norm import Norm
from lava_sgn.layers.stock import from_slayer, slayer, to_slayer
from lava_sgn.layers.wire import Layer, Lowered, Read, Wire, integers
from netx_export.errors import InputError
from netx_export.nodes import BIAS_MAX, WEIGHT_MAX, Population, Projection

_MOST_WEIGHTS, _FEW_INPUTS = 1 << 26, 32


@dataclass(frozen=True)
class _Bank:
    """Weights that are rounded together, and the feeds that share them. Feedback has no `columns`."""

    feeds: list[Feed]
    columns: slice | None


class Block(Layer):
    """Neurons driven by the normalised product of one set of weights with the sum of `feeds`.

    With SLAYER neurons this is a CUBA block made of SLAYER's Dense synapse and CUBA neuron, and it can be
    called among stock blocks. The norm's scale is folded into the weights before they are rounded, and its
    shift is the 13-bit bias. While the norm still follows the batch, it corrects what that rounding and the
    lag of the running statistics leave.

    A `relay` has no neurons and emits its drive. A `plain` one is an ordinary linear layer with a bias.
    With `separate`, each feed has weights of its own. `delays` is the longest delay that a synapse may learn,
    and they start within `spread` steps. A `recurrent` block has one site, and feeds its spikes back.
    `leak` and `current_leak` replace the style's.
    """

    divisor: Tensor

    def __init__(
        self,
        style: Style,
        channels: int,
        *feeds: Wire | Feed,
        relay: bool = False,
        plain: bool = False,
        bias: float = 0.0,
        separate: bool = False,
        delays: int = 0,
        spread: int | None = None,
        recurrent: bool = False,
        leak: float | None = None,
        current_leak: float = 0.0,
    ) -> None:
        super().__init__()
        self.style = replace(style, leak=style.leak if leak is None else leak, current_leak=current_leak)
        self.plain, self.relay = plain, relay
        self.feeds: list[Feed] = [each_site(feed) if isinstance(feed, Wire) else feed for feed in feeds]
        self.mixing = nn.ModuleList(self.feeds)
        self.sites, self.channels = self.feeds[0].sites, channels
        self._banks, inputs = [], 0
        for group in [[feed] for feed in self.feeds] if separate else [self.feeds]:
            self._banks.append(_Bank(group, slice(inputs, inputs + group[0].inputs)))
            inputs += group[0].inputs
        if inputs * channels > _MOST_WEIGHTS:
            raise InputError(
                f"A layer would have {inputs * channels:,} parameters, above the limit of {_MOST_WEIGHTS:,}. "
                "Choose narrower layers."
            )
        if style.integer:
            self.synapse = slayer().synapse.Dense(inputs, channels)
        else:
            self.synapse = nn.Conv3d(inputs, channels, 1, bias=False)
        self.delays = (
            Delays(channels, inputs, delays, delays if spread is None else spread) if delays else None
        )
        self.feedback = nn.Linear(channels, channels, bias=False) if recurrent else None
        if recurrent:
            self._banks.append(_Bank([Flattened(Wire((), 1, channels))], None))
        self.register_buffer("divisor", torch.ones(len(self._banks)))
        self.norm = Norm(channels, adapt=not plain)
        self.norm.start_at(1.0, bias)
        self.neurons = Neurons(self.style, relay=relay or plain)
        own, usual = self.style.dynamics, style.dynamics
        # A slow neuron averages its input away, so it gets more of it than 1 - leak, or it would never fire.
        slowness = max((1 - usual.leak) / (1 - own.leak), 1)
        self.input_gain = 1.0 if plain else (1 - own.leak) * slowness**0.75
        # The gain around the loop is then that of the weights, whatever the time constants.
        self.feedback_gain = (1 - own.leak) * (1 - own.current_leak)
        self.emitted_unit = self.neurons.unit.item() if plain else 1.0

    def _folded(self) -> tuple[Tensor, Tensor]:
        """The frozen norm as a factor for each row of weights and a bias, in the neurons' units."""
        unit = self.neurons.unit * self.input_gain
        scale, bias = self.norm.folded()
        return scale * unit, rounded(bias * unit, BIAS_MAX) if self.style.integer else bias * unit

    def _learned(self, bank: _Bank, factor: Tensor) -> tuple[Tensor, Tensor]:
        """A bank's parameters (channels, ...), and each channel's multiplier, if the norm's is `factor`."""
        if self.feedback is not None and bank.columns is None:
            return self.feedback.weight, (self.neurons.unit * self.feedback_gain).expand(self.channels)
        weight, multiple = self.synapse.weight, bank.feeds[0].weight_factor()
        if bank.feeds[0].inputs < weight.shape[1]:
            weight = weight[:, bank.columns]
        return weight, factor if isinstance(multiple, float) and multiple == 1 else factor * multiple

    def _scaled(self, index: int, factor: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """A bank's `_learned`, and its divisor if its weights are rounded. Float ones need no `factor`."""
        factor = torch.ones_like(self.norm.running[0]) if factor is None else factor
        return *self._learned(self._banks[index], factor), self.divisor[index] if self.style.integer else None

    def _weight(self, index: int, factor: Tensor | None, dtype: torch.dtype = torch.float32) -> Tensor:
        """The weights of a bank as they take effect."""
        parameters, scale, divisor = self._scaled(index, factor)
        weight = parameters.flatten(1)
        return (
            (weight * scale[:, None]).to(dtype)
            if divisor is None
            else quantise(weight, scale, dtype, divisor)
        )

    def _weights(self, factor: Tensor) -> list[Tensor]:
        return [self._weight(index, factor) for index in range(len(self._banks))]

    def _unclipped(self, factor: Tensor) -> Tensor:
        """Limit `factor` so that the weights of a neuron with few inputs are not clipped.

        If all were clipped, the norm would measure too small a variance, and keep raising the factor.
        """
        for index, bank in enumerate(self._banks):
            few = bank.feeds[0].inputs <= _FEW_INPUTS or not self.synapse.weight.requires_grad
            if few and bank.columns is not None:
                weight, scale = self._learned(bank, self.divisor[index])
                factor = factor.minimum(WEIGHT_MAX / (weight.abs().flatten(1).amax(1) * scale).detach())
        return factor

    def _drive(self, index: int, factor: Tensor | None, read: Read) -> Tensor:
        bank = self._banks[index]
        if self.style.integer and not self.training:
            # Gains leave fractions, whose sum needs more than float32's 24 bits to be floored exactly.
            weight = self._weight(index, factor).to(torch.float64 if bank.feeds[0].graded else torch.float32)
            mixed = [feed(read(feed.source).to(weight.dtype)) for feed in bank.feeds]
            drives = [self._product(bank, x, weight, exact=True).floor().float() for x in mixed]
            return sum(drives[1:], drives[0])
        mixed = [feed(read(feed.source)) for feed in bank.feeds]
        x = sum(mixed[1:], mixed[0])
        if is_compact(x) and bank.feeds[0].is_linear and self.delays is None and not self.neurons.stock:
            return weigh(x, *self._scaled(index, factor))
        return self._product(bank, x, self._weight(index, factor, x.dtype), exact=False)

    def _product(self, bank: _Bank, x: Tensor, weight: Tensor, exact: bool) -> Tensor:
        if self.delays is not None:
            delayed: Tensor = self.delays(x, weight, bank.columns, self.neurons.stock)
            return delayed
        if self.neurons.stock and not (exact and x.is_cuda):  # cuDNN, which SLAYER's synapses call, may round
            return bank.feeds[0].stock_product(x, weight)
        return bank.feeds[0].product(x, weight, exact)

    def run(self, read: Read) -> Tensor:
        factor: Tensor | None = None
        if self.norm.uses_batch:
            affine: Tensor = self.norm.affine
            if self.style.integer:
                factor = backend(affine).magnify(
                    affine, self.norm.running, self.neurons.unit, self.input_gain
                )
                factor = self._unclipped(factor)
            norm = self.norm.of_batch(self.input_gain, factor)
        else:
            factor, bias = self._folded()
            affine, norm = torch.stack([torch.ones_like(bias), bias]), None
        forward_banks = len(self._banks) - (self.feedback is not None)
        feedback = None if self.feedback is None else self._weight(forward_banks, factor)
        drives = [self._drive(index, factor, read) for index in range(forward_banks)]
        emitted: Tensor = self.neurons(sum(drives[1:], drives[0]), affine, norm, feedback)
        return emitted

    def forward(self, spikes: Tensor) -> Tensor:
        """Run on SLAYER's (clips, channels, joints, 1, steps) or (clips, channels, steps)."""
        emitted = to_slayer(self.run(lambda _: from_slayer(spikes)))
        return emitted.flatten(1, 3) if spikes.ndim == 3 else emitted

    @torch.no_grad()
    def prune(self, share: float) -> None:
        """Zero that share of each neuron's weights, the smallest. Training may grow them again."""
        for synapse in filter(None, (self.synapse, self.feedback)):
            weight = synapse.weight.flatten(1)
            if count := int(share * weight.shape[1]):
                sizes = weight.abs()
                # numpy finds these ten times as fast as torch.kthvalue.
                largest_pruned = np.partition(sizes.cpu().numpy(), count - 1)[:, [count - 1]]
                weight.mul_(sizes.gt_(weight.new_tensor(largest_pruned)))

    def _load(self, weights: list[Tensor], bias: Tensor, steps: int | None, rounding: int) -> float:
        """The share of Loihi's ranges that the worst input fills, if each floor adds `rounding`."""
        pushes = [
            feed.reach(w) + rounding
            for bank, w in zip(self._banks, weights, strict=True)
            for feed in bank.feeds
        ]
        # The neurons behind a relay add up two of them.
        drive = torch.stack(pushes).sum(0) + bias.abs() * self.relay
        return widths.measure_load(drive * (1 + self.relay), bias, self.style.dynamics, steps)

    @torch.no_grad()
    def calibrate(self, steps: int | None, least_weight: float) -> None:
        """Take the largest unit at which weights and biases fit, and no clip of `steps` can overflow."""
        self.neurons.unit.fill_(1)
        scale, bias = (part * self.input_gain for part in self.norm.folded())
        real = [
            weight.flatten(1) * factor[:, None]
            for bank in self._banks
            for weight, factor in [self._learned(bank, scale)]
        ]
        sizes = [widths.measure_sizes(weight, not self.synapse.weight.requires_grad) for weight in real]
        kept = [weight.clamp(-largest, largest) for weight, (_, largest) in zip(real, sizes, strict=True)]
        loads = [self._load(kept, bias, steps, 0), bias.abs().max().item() / BIAS_MAX]
        loads += [largest / WEIGHT_MAX for _, largest in sizes]
        if not math.isfinite(sum(loads)):  # training has diverged, which its loop reports
            return
        unit = 1 / max(*loads, 1 / UNIT_MAX)
        while True:  # rounding can carry the worst case over the limit
            unit = max(math.floor(unit), 2)
            self.neurons.unit.fill_(unit)
            for divisor, (typical, largest) in zip(self.divisor, sizes, strict=True):
                divisor.fill_(widths.choose_divisor(typical * unit, largest * unit, least_weight))
            factor, bias = self._folded()
            load = self._load(self._weights(factor), bias, steps, 1)
            if load <= 1 or unit == 2:
                return
            unit /= max(load, 1.01)

    @torch.no_grad()
    def lower(self, name: str) -> Lowered:
        factor, bias = self._folded()
        projections = []
        for bank, weight, divisor in zip(self._banks, self._weights(factor), self.divisor, strict=True):
            weight, exponent = (
                widths.split_exponent(weight, divisor) if self.style.integer else (weight != 0, 0)
            )
            delays = None
            if bank.columns is None:
                delays = torch.ones_like(weight)
            elif self.delays is not None:
                delays = self.delays.steps()[:, bank.columns] * (weight != 0)
            parts = integers(bank.feeds[0].by_part(weight))
            for feed in bank.feeds:
                taps = feed.lower()
                projections.append(
                    Projection(
                        feed.source.names or (name,),
                        name,
                        taps.taps,
                        parts,
                        taps.gains,
                        taps.exponent + exponent,
                        delay_steps=None if delays is None else integers(feed.by_part(delays)),
                        geometry=taps.geometry,
                    )
                )
        return Population(name, self.sites, self.channels, self.neurons.lower(), integers(bias)), projections
