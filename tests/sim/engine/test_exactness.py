"""The engine against the plain equations, on cases that reach each of its kernels and their edges."""

from dataclasses import replace

import numpy as np
import pytest

from netx_export.network import Network
from netx_export.nodes import (
    STATE_LIMIT,
    Attention,
    Cuba,
    Input,
    Population,
    Projection,
    Relay,
    SigmaDelta,
    same_site,
    taps_of,
)
from sim.simulate import simulate
from tests import reference
from tests.random_networks import READOUT, Builder, random_inputs, random_network


def check(network, inputs=None):
    inputs = random_inputs(network) if inputs is None else inputs
    result = simulate(network, inputs, record=True)
    reference.assert_same(result, reference.run(network, inputs))
    for name, emitted in result.outputs.items():
        assert emitted.any() or network[name].neuron == READOUT, f"{name} is silent"
    return result


def one_neuron(neuron, drives):
    network = Network(
        Input("x", 1, 1, bits=24), (Population("y", 1, 1, neuron),), (Projection(("x",), "y", same_site(1)),)
    )
    result = simulate(network, np.reshape(drives, (1, -1, 1, 1)), record=True)
    return result.outputs["y"].ravel().tolist(), result.voltages.item()


def test_a_trace_worked_out_on_paper():
    # v: 640, which is not above the threshold; 480 + 192 = 672, which is; -64; -48; -36; -27; -20.25.
    spikes, voltage = one_neuron(Cuba(4096, 1024, threshold=10), [10, 3, -1, 0, 0, 0, 0])
    assert (spikes, voltage) == ([0, 1, 0, 0, 0, 0, 0], -20)


@pytest.mark.parametrize(
    ("drives", "voltage"),
    [
        ([2**17], STATE_LIMIT),
        ([2**17 + 1], 64 - 2**23),
        ([-(2**17)], STATE_LIMIT),
        ([2**19], STATE_LIMIT),  # wrapped once, it is still out of range
        ([-(2**16)] * 3 + [1], 64 - STATE_LIMIT),
    ],
)
def test_current_wraps_and_voltage_saturates(drives, voltage):
    assert one_neuron(READOUT, drives)[1] == voltage


@pytest.mark.parametrize("seed", range(9))
def test_random_graphs(seed):
    check(random_network(seed, widest=(12, 40, 90)[seed % 3]))


@pytest.mark.parametrize("seed", range(3))
def test_clips_of_several_windows(seed):
    network = replace(
        random_network(seed, {"delays", "recurrence", "gains", "skips", "overflow"}), steps=None
    )
    for steps in (1, 41):
        inputs = random_inputs(network, steps=steps)
        reference.assert_same(simulate(network, inputs, record=True), reference.run(network, inputs))


@pytest.mark.parametrize("columns", [60, 100, 300, 350])
@pytest.mark.parametrize("extreme", [-256, 254])
def test_sparse_and_dense_spikes_with_bursts_that_overflow_16_bits(columns, extreme):
    source = Input("x", 7, 150)
    grow = Builder(0, source, steps=20)
    synapses = grow.synapses([source], "y", 1, columns, "body")
    synapses.weight[:, ::7] = extreme
    grow.add("y", 1, columns, Relay(), [synapses])
    rates = np.array([0.0, 0.02, 0.1, 0.9])[:, None, None, None]
    inputs = grow.rng.random((4, 20, 7, 150)) < rates
    inputs[:, 3] = True
    check(grow.network(), inputs)


@pytest.mark.parametrize("bits", [0, 8, 16, 17, 32])
@pytest.mark.parametrize("wiring", ["graph", "gains"])
def test_16_bit_weights_and_inputs_of_any_width(bits, wiring):
    source = Input("x", 3, 35, bits)
    grow = Builder(bits, source, steps=19)
    synapses = grow.synapses([source, source], "y", 9, 37, wiring, delays=(0, 3), exponent=-3)
    synapses.weight[:] = grow.rng.integers(-(2**15), 2**15, synapses.weight.shape)
    grow.add("y", 9, 37, Relay(), [synapses])
    inputs = random_inputs(grow.network())
    inputs[0, :17] %= 2  # values outgrow int16 only in the second window
    inputs[2] %= 2
    check(grow.network(), inputs)


@pytest.mark.parametrize("steps", [1, 17])
@pytest.mark.parametrize("delays", [None, (0, 3)])
@pytest.mark.parametrize("wiring", ["graph", "gains", "body"])
def test_the_extremes_of_8_bit_inputs_and_weights(wiring, delays, steps):
    source, sites = Input("x", 3, 35, bits=8), 1 if wiring == "body" else 4
    grow = Builder(7, source, steps=steps)
    synapses = grow.synapses([source], "y", sites, 37, wiring, delays=delays, exponent=-3)
    synapses.weight[:] = grow.rng.choice([-256, 0, 254], synapses.weight.shape)
    grow.add("y", sites, 37, Relay(), [synapses])
    check(grow.network(), grow.rng.choice([-128, 0, 127], (3, steps, 3, 35)).astype(np.int8))


@pytest.mark.parametrize("voltage_decay", [0, 1, 123, 2048, 4096])
def test_voltages_that_leave_the_quick_range_and_come_back(voltage_decay):
    source = Input("x", 3, 70, bits=24)
    grow = Builder(1, source, steps=50)
    neuron = Cuba(4096, voltage_decay, threshold=40_000)
    grow.add("y", 3, 70, neuron, [Projection(("x",), "y", same_site(3))], np.arange(70) - 30)
    inputs = grow.rng.integers(-300, 300, (3, 50, 3, 70))
    inputs[:, 15] *= 2 ** grow.rng.integers(0, 15, (3, 3, 1))
    check(grow.network(), inputs)


@pytest.mark.parametrize(
    ("sites", "channels", "heads", "groups"), [(70, 10, 2, 2), (5, 150, 2, 1), (12, 64, 8, 3)]
)
@pytest.mark.parametrize("negate", [False, True])
def test_attention_over_many_sites_and_wide_heads(sites, channels, heads, groups, negate):
    source = Input("x", sites, channels)
    grow = Builder(2, source, steps=5)
    for name in "qk":
        grow.layer(name, [source], sites, channels, "site")
    grow.nodes.append(Attention("product", sites, channels, "q", "k", "x", heads, groups))
    plain = Projection(("product",), "y", same_site(sites), exponent=-1, negate=negate)
    grow.add("y", sites, channels, Relay(), [grow.synapses([source], "y", sites, channels, "site"), plain])
    assert check(grow.network()).activity.coincidences["product"] > 0


@pytest.mark.parametrize(("sites", "sources"), [(6, 2), (70, 2), (130, 1)])
def test_sites_that_share_their_weights(sites, sources):
    source = Input("x", sites, 21)
    grow = Builder(3, source, steps=18)
    taps = taps_of(np.ones((2, 3, sites)) * (np.arange(sites) >= np.arange(3)[:, None]))
    grow.add("y", 3, 40, Relay(), [Projection(("x",) * sources, "y", taps, grow.weight(2, 40, source))])
    inputs = random_inputs(grow.network())
    inputs[0] = 1
    check(grow.network(), inputs)


def test_wiring_without_weights_and_layers_without_synapses():
    source = Input("x", 4, 5, bits=12)
    grow = Builder(4, source, steps=6)
    grow.add("pacemaker", 3, 5, Cuba(4096, 0, threshold=9), [], np.arange(5) + 2)
    nowhere = Projection(
        ("x",), "y", taps_of(np.zeros((1, 3, 4))), grow.weight(1, 5, source), np.zeros(0, int)
    )
    shuffled = Projection(("x",), "y", taps_of(grow.rng.random((1, 3, 4)) < 0.6), exponent=-2, negate=True)
    halved = Projection(("pacemaker",) * 3, "y", same_site(3), exponent=-1)
    grow.add("y", 3, 5, Relay(), [nowhere, shuffled, halved])
    check(grow.network())


def test_sigma_delta_layers_start_before_the_clip():
    source = Input("x", 3, 7, bits=8)
    grow = Builder(5, source, steps=21)
    last = grow.add("delta", 3, 7, SigmaDelta(20, "delta"), [Projection(("x",), "delta", same_site(3))])
    for name, neuron in (("a", SigmaDelta(9)), ("b", SigmaDelta(0)), ("sum", SigmaDelta(0, "sigma"))):
        synapses = grow.synapses([last], name, 2, 11, delays=(0, 3), exponent=-2)
        last = grow.add(name, 2, 11, neuron, [synapses], grow.rng.integers(-20, 90, 11))
    assert grow.network().lead_steps["sum"] == 3
    check(grow.network())


@pytest.mark.parametrize("bits", [0, 8])
@pytest.mark.parametrize(("parts", "padding"), [(3, 0), (6, 0), (4, 0), (3, 1)])
def test_taps_that_run_along_neighbouring_sites(bits, parts, padding):
    source = Input("x", 9, 7, bits)
    grow = Builder(6, source, steps=5)
    # Rows of three taps, as a convolution has; the fourth part of four makes a shorter row.
    offsets = np.array([0, 1, 2, 4, 5, 6][:parts]) - padding
    taps = taps_of(np.stack([np.eye(3, 9, k=offset) for offset in offsets]))
    grow.add("y", 3, 70, Relay(), [Projection(("x",), "y", taps, grow.weight(parts, 70, source))])
    check(grow.network())
