"""The parts of a Network, each defined by its equation.

Every node emits integers of shape (steps, sites, channels). A site is a joint, a pixel, or the one site of a
dense layer. Flattened, a neuron's index is site * channels + channel. Nothing here has latency: what a node
emits at step t reaches its targets at step t. Sums are taken in 32 bits.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netx_export.convolution import Geometry

Integers = NDArray[np.integer[Any]]

DECAY_UNIT = 4096
STATE_SHIFT = 6
STATE_LIMIT = 2**23 - 1
WEIGHT_MIN, WEIGHT_MAX = -256, 254
BIAS_MAX = 2**12 - 1
DELAY_MAX = 62
SUM_MAX, THRESHOLD_MAX = 2**15 - 1, 2**17 - 1
"""The widths that Lava declares for Loihi: a neuron's drive in one step, and its threshold."""


@dataclass(frozen=True)
class Cuba:
    """Loihi's leaky integrate-and-fire neuron. With `tz` a right shift by 12 that rounds toward zero:

    u = tz(u * (4096 - current_decay)) + (drive << 6)                 wraps at 24 bits, once
    v = clip(tz(v * (4096 - voltage_decay)) + u + (bias << 6))        saturates at +-(2^23 - 1)
    spike = v > (threshold << 6), and then v = 0

    A readout has a threshold of THRESHOLD_MAX, which its weights cannot reach, so that it never fires.
    """

    current_decay: int
    voltage_decay: int
    threshold: int


@dataclass(frozen=True)
class SigmaDelta:
    """Lava's sigma-delta neuron, or one half of it, which emits graded events. In 32 bits:

    sigma = sigma + drive                        what "sigma" emits, and the voltage of every stage
    level = max(sigma + (bias << 12), 0)         for "delta", level = drive << 12
    change = level - sent
    if abs(change) >= (threshold << 12): emit change >> 6, and sent = level

    Lava cannot reset these neurons, so their biases emit events while the clip is still on its way to them.
    In a network that has any, every population therefore starts from rest `Network.lead_steps[name]` steps
    early, at t = -lead. The input is 0 before t = 0, a population emits 0 before its own start, and no
    equation changes. Only steps 0 to steps - 1 are counted and recorded: in Lava's time, the steps from when
    the data arrives.
    """

    threshold: int
    stage: Literal["delta", "sigma", "sigma-delta"] = "sigma-delta"


@dataclass(frozen=True)
class Relay:
    """No state and no threshold: emits drive + bias as a graded value."""


@dataclass(frozen=True)
class Input:
    """What the host presents each step: spikes if `bits` is 0, else signed values of that many bits.

    `shape` is SLAYER's (C, H, W) or (C,), for a network that was made elsewhere.
    """

    name: str
    sites: int
    channels: int
    bits: int = 0
    shape: tuple[int, ...] | None = None

    @property
    def value_range(self) -> tuple[int, int]:
        """The smallest and the largest input value."""
        return (-(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1) if self.bits else (0, 1)


@dataclass(frozen=True, eq=False)
class Population:
    """Neurons driven by the sum of the projections that end at them."""

    name: str
    sites: int
    channels: int
    neuron: Cuba | SigmaDelta | Relay
    bias: Integers | None = None  # (channels,) or (sites, channels)


@dataclass(frozen=True)
class Attention:
    """The graded product (Q K^T) V of three populations' spikes, within one step and without softmax.

    Channels are split into `heads` equal ranges and sites into `groups` equal ranges; nothing crosses either.
    """

    name: str
    sites: int
    channels: int
    query: str
    key: str
    value: str
    heads: int
    groups: int = 1


@dataclass(frozen=True, eq=False)
class ClipMap:
    """A fixed linear map over a whole clip, the same at each site, giving several bands of graded values.

    out[t, band * source sites + s, o] = floor(2^exponent * sum of matrix[band, t, o, u, i] * source[u, s, i])
    """

    name: str
    sites: int
    channels: int
    source: str
    matrix: Integers  # (bands, steps, channels, steps, source channels)
    exponent: int = 0


@dataclass(frozen=True, eq=False)
class Projection:
    """Synapses from x, the sum of `sources`, to the population `target`.

    Each row (part, to, from) of `taps` applies one part of the weights between a pair of sites:

        drive[t, to] = floor(2^exponent * sum over taps of gain * weight[part] @ x[t - delay, from])

    A dense layer has one tap, a convolution a part for each kernel position, and a layer that sees the whole
    body a part for each joint. Without `gains` the taps are wiring, so each is a set of synapses. With them
    the channel product comes first, once for each part and source site, and the taps are multiplications.
    Without `weight`, each channel goes straight to the same channel, negated if `negate` is set.
    A source that does not come before the target, as in a recurrent layer, needs delays of at least 1.
    """

    sources: tuple[str, ...]
    target: str
    taps: Integers  # (taps, 3)
    weight: Integers | None = None  # (parts, target channels, source channels)
    gains: Integers | None = None  # (taps,)
    exponent: int = 0
    negate: bool = False
    delay_steps: Integers | None = None  # the shape of `weight`
    geometry: Geometry | None = None  # where `taps` are a 2D convolution's, so that it can be written as one

    @property
    def tap_gains(self) -> Integers:
        """`gains`, or a 1 for each tap if there are none."""
        return np.ones(len(self.taps), np.int32) if self.gains is None else self.gains


Node = Population | Attention | ClipMap


def taps_of(mixing: NDArray[Any]) -> Integers:
    """The taps of a (parts, target sites, source sites) matrix, in the order of `mixing[mixing != 0]`."""
    return np.argwhere(mixing).astype(np.int32)


def same_site(sites: int) -> Integers:
    """Taps that apply one weight matrix at each site."""
    site = np.arange(sites, dtype=np.int32)
    return np.stack([np.zeros_like(site), site, site], axis=1)
