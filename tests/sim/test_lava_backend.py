from dataclasses import replace

import numpy as np
import pytest

from netx_export.errors import InputError
from netx_export.files import read, slayer_inputs
from netx_export.nodes import Input, Relay
from sim.lava_run import schedule
from sim.simulate import simulate
from tests import reference
from tests.netx_files import conv, cuba, dense, image_chain, save_layers, sdnn, skeleton_chain
from tests.random_networks import Builder, random_inputs, random_network


def assert_lava_matches_engine(network, inputs):
    finished = []
    result = simulate(network, inputs, "lava", record=True, advance=finished.append)
    reference.assert_same(result, simulate(network, inputs, "engine", record=True))
    assert sum(finished) == len(inputs)
    assert all(result.outputs[node.name].any() for node in network.populations[:-1])
    return result


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(seed):
    network = random_network(seed)
    assert_lava_matches_engine(network, random_inputs(network, passes=4))


def test_our_synapses_equal_the_stock_ones(monkeypatch):
    network = skeleton_chain(0)
    inputs = random_inputs(network)
    assert schedule.plan(network, network.steps).stock == {0, 1, 2, 3}
    stock = assert_lava_matches_engine(network, inputs)
    monkeypatch.setattr(schedule, "_stock_serves", lambda *_: False)
    reference.assert_same(simulate(network, inputs, "lava", record=True), stock)


def test_delay_lines_start_each_clip_empty():
    network = skeleton_chain(2, delays=(0, 14))
    inputs = random_inputs(network, passes=2)[[0, 1, 0]]
    for values in assert_lava_matches_engine(network, inputs).outputs.values():
        np.testing.assert_array_equal(values[2], values[0])


def test_feedback_across_layers_and_a_relay_as_output():
    grow = Builder(3, Input("input", 3, 4), steps=8)
    first = grow.layer("first", [grow.input], 3, 5)
    second = grow.layer("second", [first], 3, 5)
    last = grow.add("last", 2, 3, Relay(), [grow.synapses([second], "last", 2, 3)])
    grow.projections.append(grow.synapses([second, first], "first", 3, 5, delays=(1, 3), exponent=-1))
    grow.projections.append(grow.synapses([last], "last", 2, 3, delays=(1, 2), exponent=-9))
    network = grow.network()
    assert assert_lava_matches_engine(network, random_inputs(network)).voltages.any()


@pytest.mark.parametrize("layers", [None, 1])
def test_sigma_delta_networks_start_each_clip_afresh(tmp_path, layers):
    rng, shape = np.random.default_rng(0), (2, 4, 5)
    groups = [
        {"type": "input", "shape": shape, "neuron": sdnn(5)},
        conv(rng, shape, 3, (2, 2), sdnn(7), bias=rng.integers(5, 40, 3)),
        dense(rng, 36, 9, cuba(9000), weights=(-9, 12), bias=rng.integers(0, 3000, 9)),
        dense(rng, 9, 6, sdnn(0), bias=rng.integers(1, 9, 6), delay=rng.integers(0, 3, 6)),
        dense(rng, 6, 4, sdnn(0, sigma_output=True)),
    ]
    network = read(save_layers(tmp_path / "sdnn.net", groups), input_bits=8, layers=layers)
    assert_lava_matches_engine(network, slayer_inputs(network, rng.integers(-40, 40, (3, *shape, 6))))


def test_a_bias_that_lava_would_wrap_is_refused():
    network = skeleton_chain(0)
    network = replace(network, nodes=(*network.nodes[:-1], replace(network.output, bias=np.full(4, 2**15))))
    with pytest.raises(InputError, match="beyond the 16 bits"):
        simulate(network, random_inputs(network), "lava")


def test_convolutions_pooling_delays_and_recurrence():
    network = image_chain(0)
    assert_lava_matches_engine(network, random_inputs(network))


def test_one_long_clip():
    network = replace(random_network(2, {"delays", "recurrence"}, widest=4), steps=None)
    assert_lava_matches_engine(network, random_inputs(network, passes=1, steps=150))


def test_windows_is_refused_at_once(monkeypatch):
    monkeypatch.delattr("os.fork")
    network = skeleton_chain(0)
    with pytest.raises(InputError, match="Windows"):
        simulate(network, random_inputs(network), "lava")
