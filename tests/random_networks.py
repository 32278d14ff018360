"""Seeded random small networks, whose thresholds are set so that every layer fires."""

from dataclasses import replace

import numpy as np

from netx_export.network import Network
from netx_export.nodes import (
    Attention,
    ClipMap,
    Cuba,
    Input,
    Population,
    Projection,
    Relay,
    same_site,
    taps_of,
)
from tests import reference

READOUT = Cuba(current_decay=4096, voltage_decay=0, threshold=2**18 - 1)
"""A neuron whose threshold is out of reach, so that its last voltage is the sum of its drive."""
FEATURES = frozenset({"delays", "recurrence", "gains", "skips", "attention", "clip_map", "overflow"})
"""Each adds its part to the network. With none, it is a chain of CUBA layers."""


def random_inputs(network, passes=3, seed=0, steps=None):
    rng = np.random.default_rng(seed)
    source = network.input
    shape = (passes, steps or network.steps, source.sites, source.channels)
    if source.bits == 0:
        return (rng.random(shape) < 0.3).astype(np.int8)
    return rng.integers(-(2 ** (source.bits - 1)), 2 ** (source.bits - 1), shape, dtype=np.int32)


class Builder:
    """Grows a network a node at a time."""

    def __init__(self, seed, source, steps):
        self.rng = np.random.default_rng(seed)
        self.input, self.steps = source, steps
        self.nodes, self.projections = [], []

    def network(self):
        return Network(self.input, tuple(self.nodes), tuple(self.projections), self.steps)

    def weight(self, parts, channels, source):
        """Even, as SLAYER's are, and a tenth of them zero."""
        shape = (parts, channels, source.channels)
        return (2 * self.rng.integers(-100, 128, shape) * (self.rng.random(shape) < 0.9)).astype(np.int16)

    def synapses(self, sources, name, sites, channels, wiring="graph", delays=None, **settings):
        """`wiring` is "site" (pointwise), "graph", "gains" or "body" (a part for each source site)."""
        source, gains = sources[0], None
        if wiring == "site":
            mixing = np.eye(sites, dtype=int)[None]
        elif wiring == "body":
            mixing = np.eye(source.sites, dtype=int)[:, None]
        else:
            mixing = (self.rng.random((3, sites, source.sites)) < 0.4).astype(int)
            mixing[0, np.arange(sites), np.arange(sites) % source.sites] = 1
        if wiring == "gains":
            mixing = mixing * self.rng.integers(-127, 128, mixing.shape)
            gains = mixing[mixing != 0].astype(np.int16)
        weight = self.weight(len(mixing), channels, source)
        delay_steps = None if delays is None else self.rng.integers(*delays, weight.shape).astype(np.int16)
        names = tuple(node.name for node in sources)
        return Projection(names, name, taps_of(mixing), weight, gains, delay_steps=delay_steps, **settings)

    def add(self, name, sites, channels, neuron, projections, bias=None):
        self.nodes.append(Population(name, sites, channels, neuron, bias))
        self.projections += projections
        return self.nodes[-1]

    def neurons(self, name, sites, channels, projections, feedback=()):
        """CUBA neurons whose threshold is an upper quantile of the drive that they really get."""
        self.add(name, sites, channels, Relay(), projections)
        network = self.network()
        drive = reference.run(network, random_inputs(network)).outputs[name]
        threshold = int(np.clip(np.quantile(np.abs(drive), 0.6), 1, 2**16))
        decays = int(self.rng.choice([4096, 4096, 3000])), int(self.rng.choice([2048, 1024, 777, 4096]))
        shape = [(channels,), (sites, channels)][self.rng.integers(2)]
        bias = self.rng.integers(0, min(threshold // 2, 4095) + 1, shape) - min(threshold // 8, 4095)
        self.nodes[-1] = replace(self.nodes[-1], neuron=Cuba(*decays, threshold), bias=bias.astype(np.int16))
        self.projections += feedback
        return self.nodes[-1]

    def layer(self, name, sources, sites, channels, wiring="graph", **settings):
        return self.neurons(
            name, sites, channels, [self.synapses(sources, name, sites, channels, wiring, **settings)]
        )


def random_network(seed, features=FEATURES, widest=12):
    """A network with the given `features`, of up to about `widest` channels a layer."""
    rng = np.random.default_rng(seed)

    def width():
        return int(rng.integers(3, widest + 1))

    groups = int(rng.integers(1, 3))
    sites = groups * int(rng.integers(2, 5))
    source = Input("input", int(rng.integers(2, 6)), width(), bits=int(rng.choice([0, 8, 8, 12])))
    grow = Builder(seed, source, steps=int(rng.integers(6, 10)))
    last = grow.layer("encoder", [source], source.sites, width(), "site", exponent=-4 * (source.bits > 0))
    last = grow.layer("graph", [last], sites, width())
    if "delays" in features:
        last = grow.layer("delayed", [last], sites, width(), delays=(0, 4))
    if "recurrence" in features:
        own = Population("recurrent", sites, width(), Relay())
        ahead = grow.synapses([last], own.name, sites, own.channels)
        back = grow.synapses([own], own.name, sites, own.channels, delays=(1, 3), exponent=-1)
        last = grow.neurons(own.name, sites, own.channels, [ahead], feedback=[back])
    if "skips" in features:
        branch = grow.layer("branch", [last], sites, last.channels, "site")
        channels = width()
        summed = grow.synapses([last, branch], "summed", sites, channels, exponent=1)
        skip = grow.synapses([source], "summed", sites, channels, exponent=-source.bits)
        last = grow.neurons("summed", sites, channels, [summed, skip])
    if "gains" in features:
        channels = width()
        parts = []
        for name in ("real", "imaginary"):
            mixed = grow.synapses([last], name, sites, channels, "gains", exponent=-7)
            bias = rng.integers(-50, 50, channels).astype(np.int16)
            parts.append(grow.add(name, sites, channels, Relay(), [mixed], bias))
        plus = Projection(("real",), "mixed", same_site(sites))
        minus = Projection(("imaginary",), "mixed", same_site(sites), exponent=-1, negate=True)
        last = grow.neurons("mixed", sites, channels, [plus, minus])
    if "attention" in features:
        heads = int(rng.integers(1, 4))
        channels = heads * max(2, width() // heads)
        for name in ("query", "key", "value"):
            grow.layer(name, [last], sites, channels, "site")
        grow.nodes.append(Attention("product", sites, channels, "query", "key", "value", heads, groups))
        scaled = Projection(("product",), "attended", same_site(sites), exponent=3)
        last = grow.neurons("attended", sites, channels, [scaled])
    if "clip_map" in features:
        narrow = grow.add("narrow", sites, 3, Relay(), [grow.synapses([last], "narrow", sites, 3, "site")])
        matrix = rng.integers(-127, 128, (2, grow.steps, 4, grow.steps, narrow.channels)).astype(np.int16)
        grow.nodes.append(ClipMap("bands", 2 * sites, 4, narrow.name, matrix, exponent=-8))
        last = grow.layer("wavelet", [grow.nodes[-1]], 2 * sites, width(), "site", exponent=-6)
    if "overflow" in features:
        loud = grow.synapses([last], "overflowing", last.sites, last.channels, exponent=7)
        neuron = Cuba(current_decay=300, voltage_decay=100, threshold=2**17 - 2)
        last = grow.add("overflowing", last.sites, last.channels, neuron, [loud])
    last = grow.layer("body", [last], 1, 2 * width(), "body")
    classes = width()
    grow.add("readout", 1, classes, READOUT, [grow.synapses([last], "readout", 1, classes, "site")])
    return grow.network()
