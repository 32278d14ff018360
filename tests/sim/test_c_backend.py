from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from netx_export.c.writer import network_code
from netx_export.errors import InputError, RunError
from netx_export.files import read
from netx_export.nodes import Cuba, Input, Projection, Relay, SigmaDelta, same_site
from sim.simulate import simulate
from tests import reference
from tests.c_tools import needs_compiler, strict  # noqa: F401
from tests.random_networks import FEATURES, READOUT, Builder, random_inputs, random_network

pytestmark = [needs_compiler, pytest.mark.usefixtures("strict")]
ZOO = sorted((Path(__file__).parents[2] / "zoo").glob("*.net"))


def assert_exact(network, inputs):
    expected = reference.run(network, inputs)
    reference.assert_same(simulate(network, inputs, "c", record=True), expected)
    return expected


@pytest.mark.parametrize(("seed", "features"), [(0, FEATURES), (1, FEATURES), (2, FEATURES - {"clip_map"})])
def test_random_networks(seed, features):
    network = random_network(seed, features, widest=12 + 14 * seed)
    assert_exact(network, random_inputs(network))


def test_wide_layers_long_delays_and_weights_of_any_size():
    source = Input("input", 11, 37, bits=8)
    grow = Builder(0, source, steps=70)
    first = grow.layer("lanes", [source], 11, 5, "site", delays=(0, 2))
    wide = grow.layer("tiles", [first], 1, 600, "body")
    late = grow.layer("late", [wide], 1, 7, "site", delays=(60, 63))
    synapses = grow.synapses([late], "large", 1, 6, "site")
    large = replace(synapses, weight=grow.rng.integers(-(2**30), 2**30, synapses.weight.shape))
    silent = replace(synapses, weight=0 * synapses.weight)
    grow.add(
        "large", 1, 6, Relay(), [large, silent, replace(large, exponent=-3), replace(synapses, exponent=31)]
    )
    grow.add("alone", 2, 3, Cuba(4096, 0, threshold=-(2**20)), [], np.full(3, -(2**18)))
    grow.add("saturating", 1, 6, READOUT, [grow.synapses([wide], "saturating", 1, 6, "site", exponent=4)])
    network = grow.network()
    inputs = random_inputs(network, passes=2)
    inputs[0, :3], inputs[0, 3:6] = -128, 127
    expected = assert_exact(network, inputs)
    assert all(expected.outputs[name].any() for name in ("lanes", "tiles", "late", "large", "alone"))
    assert np.abs(expected.voltages).max() == 2**23 - 1
    np.testing.assert_array_equal(simulate(network, inputs, "c").voltages, expected.voltages)


def test_spikes_that_are_carried_over_to_the_next_step():
    source = Input("input", 3, 60)
    grow = Builder(1, source, steps=7)
    first = grow.layer("first", [source], 1, 170, "body")
    second = grow.neurons(
        "second", 1, 160, [grow.synapses([node], "second", 1, 160, "body") for node in (first, source)]
    )
    grow.add("readout", 1, 3, READOUT, [grow.synapses([second], "readout", 1, 3, "site")])
    network = grow.network()
    assert network_code(network).files["network_data.c"].count("carry_offset") == 2
    assert_exact(network, random_inputs(network))


def test_currents_that_wrap_and_voltages_that_saturate():
    """Neurons of every extreme, on drives from nothing to many times the limit."""
    source = Input("input", 1, 1, bits=20)
    grow = Builder(2, source, steps=40)
    extremes = product((4096, 1), (0, 1700, 4096), (-(2**18), -9, 4000, 2**17 - 2, 2**17), (0, 5000, 2**17))
    for index, (*neuron, bias) in enumerate(extremes):
        synapses = Projection(("input",), f"n{index}", same_site(1), np.array([1, -1, 3]).reshape(1, 3, 1))
        grow.add(f"n{index}", 1, 3, Cuba(*neuron), [synapses], np.array([bias, -bias, 0]))
    network = grow.network()
    inputs = random_inputs(network, passes=20) >> grow.rng.integers(0, 5, (20, 40, 1, 1))
    inputs[0, :6, 0, 0] = [2**17, 0, -(2**17), 2**17 + 1, 2**17 - 1, 1 - 2**17]
    assert_exact(network, inputs)


@pytest.mark.parametrize("path", ZOO, ids=lambda path: path.stem)
def test_the_zoo(path):
    network = read(path)
    inputs = random_inputs(network, passes=1, steps=network.steps or 50) // 2
    expected = simulate(network, inputs, record=True)
    assert expected.outputs[network.populations[-2].name].any()
    reference.assert_same(simulate(network, inputs, "c", record=True), expected)


def test_pruned_weights_take_no_flash():
    source = Input("input", 1, 100)
    grow = Builder(0, source, steps=4)
    synapses = grow.synapses([source], "out", 1, 200, "site")
    grow.add("out", 1, 200, READOUT, [synapses])
    network = grow.network()
    pruned = replace(synapses, weight=synapses.weight * (np.arange(200) % 4 == 0)[:, None])
    saved = (
        network_code(network).data_bytes - network_code(replace(network, projections=(pruned,))).data_bytes
    )
    assert saved == pytest.approx(2 * np.count_nonzero(synapses.weight - pruned.weight), abs=200)


def test_sigma_delta_neurons_are_refused_by_name():
    network = random_network(0, set())
    network = replace(network, nodes=(replace(network.nodes[0], neuron=SigmaDelta(3)), *network.nodes[1:]))
    with pytest.raises(InputError, match='"encoder" is made of sigma-delta'):
        simulate(network, random_inputs(network), "c")


@pytest.mark.parametrize(
    ("variable", "error", "message"), [("CC", InputError, "no C compiler"), ("CFLAGS", RunError, "Compiling")]
)
def test_a_compiler_that_is_missing_or_fails(variable, error, message, monkeypatch):
    monkeypatch.setenv(variable, "--no-such-thing")
    network = random_network(0, set())
    with pytest.raises(error, match=message):
        simulate(network, random_inputs(network), "c")
