"""Signal-SGN with one of our departures from its paper undone. Each is a patch for float neurons only."""

from unittest.mock import patch

import numpy as np
import torch
from numpy.polynomial import legendre

from lava_sgn.layers.block import Block
from lava_sgn.layers.unweighted import Fire
from lava_sgn.models import multiwavelets, signal_sgn


def add_blocks_as_in_the_equations(graph, x, layout, settings):
    """An FSC opens with neurons alone, and a residual that changes the width is one pointwise layer."""
    for index, channels in enumerate(settings.channels, 1):
        out = signal_sgn.add_sgc(graph, f"sgc{index}", x, channels, layout, settings.heads)
        spikes = graph.add(f"fsc{index}_spikes", Fire(graph.style, out))
        out += signal_sgn.add_spectral(graph, f"fsc{index}", spikes, channels, settings.fsc, settings.window)
        if channels != x.channels:
            out += graph.add(f"res{index}", Block(graph.style, channels, x))
        elif index > 1:
            out += x
        x = out
    return x


def add_blocks_with_residuals_of_the_sgc(graph, x, layout, settings):
    """Eq. 12 to the letter: the residual is of the previous SGC's output."""
    before = None
    for index, channels in enumerate(settings.channels, 1):
        own = signal_sgn.add_sgc(graph, f"sgc{index}", x, channels, layout, settings.heads)
        x = own + signal_sgn.add_fsc(graph, f"fsc{index}", own, channels, settings.fsc, settings.window)
        if before and channels != before.channels:
            x += signal_sgn.add_fsc(graph, f"res{index}", before, channels, "full", settings.window)
        elif before:
            x += before
        before = own
    return x


def filters_as_in_the_equations(order):
    """Eq. 26 to 29, divided by one factor, since they reach 10^4. The layers after them are normalised."""
    u, sizes = np.linspace(0, 1, order), np.sqrt(2 * np.arange(order) + 1)
    low = np.hstack([(legendre.legvander(at, order - 1) * sizes).T for at in (2 * u - 1, 2 * u)])
    low /= np.linalg.norm(low, 2)
    return low, np.sqrt(2) * low


def attend_without_neurons(graph, name, attention):
    """The scale is left out, since the next layer's norm would undo it."""
    return graph.add(f"{name}_product", attention)


class FireWithLearnedScale(Fire):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.factor = torch.nn.Parameter(torch.ones(()))

    def run(self, read):
        return self.neurons(read(self.source), self.affine * self.factor)


def add_mwtf_with_learned_scale(graph, x, settings, add_mwtf=signal_sgn.add_mwtf):
    with patch.object(signal_sgn, "Fire", FireWithLearnedScale):
        return add_mwtf(graph, x, settings)


PLAIN_NORMS = patch.multiple(signal_sgn, _START=(1.0, 0.0), _QUIET_START=(1.0, 0.0))
EQUATIONS_ONLY = patch.object(signal_sgn, "add_blocks", add_blocks_as_in_the_equations)
RESIDUAL_OF_THE_SGC = patch.object(signal_sgn, "add_blocks", add_blocks_with_residuals_of_the_sgc)
PAPERS_FILTERS = patch.object(multiwavelets, "filters", filters_as_in_the_equations)
NO_ATTENTION_NEURONS = patch.object(signal_sgn, "_attend", attend_without_neurons)
LEARNED_SCALE = patch.object(signal_sgn, "add_mwtf", add_mwtf_with_learned_scale)
