import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from netx_export.errors import InputError
from netx_export.files import read
from netx_export.nodes import Cuba, Input, Relay
from sim.simulate import simulate
from sim.stream import Stream
from tests import reference
from tests.netx_files import cuba, dense, save_layers, sdnn, skeleton_chain
from tests.random_networks import FEATURES, Builder, random_inputs, random_network


def every_causal_feature(folder):
    return replace(random_network(3, FEATURES - {"clip_map"}), steps=None)


def longest_delays(folder):
    """Feedback of up to 63 steps into lasting currents, and values too wide for 16 bits in a delay line."""
    grow = Builder(1, Input("x", 1, 37, bits=12), steps=70)
    wide = grow.add("wide", 1, 5, Relay(), [grow.synapses([grow.input], "wide", 1, 5, "site")])
    loop = grow.layer("loop", [wide], 1, 70, "site", delays=(60, 63), exponent=-16)
    grow.nodes[-1] = replace(loop, neuron=Cuba(2000, 500, loop.neuron.threshold))
    grow.projections.append(grow.synapses([loop], "loop", 1, 70, "site", delays=(61, 64), exponent=-2))
    grow.add("last", 1, 3, Relay(), [grow.synapses([loop], "last", 1, 3, "site")])
    return replace(grow.network(), steps=None)


def sigma_delta(folder):
    rng = np.random.default_rng(0)
    layers = [
        {"type": "input", "shape": [7], "neuron": sdnn(5)},
        dense(rng, 7, 9, cuba(9000), weights=(-9, 12), bias=rng.integers(0, 3000, 9)),
        dense(rng, 9, 6, sdnn(0), bias=rng.integers(1, 9, 6), delay=rng.integers(0, 5, 6)),
        dense(rng, 6, 4, sdnn(0, sigma_output=True)),
    ]
    return read(save_layers(folder / "sdnn.net", layers), input_bits=8)


@pytest.mark.parametrize("make", [every_causal_feature, longest_delays, sigma_delta])
def test_any_split_of_the_steps_gives_what_the_equations_give(make, tmp_path):
    network = make(tmp_path)
    inputs = random_inputs(network, passes=2, steps=150)
    expected = reference.run(network, inputs)
    assert all(expected.outputs[node.name][:, 130:].any() for node in network.populations[:-1])
    reference.assert_same(simulate(network, inputs, record=True), expected)

    whole = Stream(network).advance(inputs[0])
    np.testing.assert_array_equal(whole[-1], expected.voltages[0])
    for steps in (1, 64, 65):
        np.testing.assert_array_equal(whole[steps - 1], simulate(network, inputs[:1, :steps]).voltages[0])
    for cuts in (range(1, 150), [0, 3, 3, 4, 63, 64, 131]):
        streams = [Stream(network), Stream(network)]
        parts = [
            [stream.record(frames) for stream, frames in zip(streams, piece, strict=True)]
            for piece in np.split(inputs, cuts, axis=1)
        ]
        np.testing.assert_array_equal(np.concatenate([first[0] for first, _ in parts]), whole)
        for name, values in expected.outputs.items():
            for run in range(2):
                np.testing.assert_array_equal(np.concatenate([p[run][1][name] for p in parts]), values[run])
        first, second = (stream.activity for stream in streams)
        assert (first.passes, first.steps) == (1, 150)
        for name, events in expected.activity.events.items():
            np.testing.assert_array_equal(first.events[name] + second.events[name], events)
        for name, pairs in expected.activity.coincidences.items():
            assert first.coincidences[name] + second.coincidences[name] == pairs


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_does_not_grow_with_the_steps():
    network = replace(skeleton_chain(0, delays=(0, 3)), steps=None)
    inputs, stream = random_inputs(network, passes=1, steps=40_000), Stream(network)
    simulate(network, inputs[:, :100])

    def feed():
        for frames in inputs.reshape(-1, 100, 5, 7):
            stream.advance(frames)

    assert peak_bytes(feed) < 50_000
    assert peak_bytes(lambda: simulate(network, inputs)) < 300_000


def test_streams_share_the_weights():
    grow = Builder(0, Input("x", 1, 1000, bits=8), steps=1)
    grow.add("y", 1, 1000, Cuba(4096, 100, 9000), [grow.synapses([grow.input], "y", 1, 1000, "site")])
    network = grow.network()
    assert peak_bytes(lambda: Stream(network)) > 2_000_000 > 2 * peak_bytes(lambda: Stream(network))


def test_what_cannot_be_streamed_is_refused_and_changes_nothing():
    with pytest.raises(InputError, match='"bands" needs a whole clip'):
        Stream(random_network(0, features={"clip_map"}))
    stream = Stream(skeleton_chain(0))
    for frames, message in [
        (np.zeros((5, 7), int), r"shape \(5, 7\).*\(steps, 5, 7\)"),
        (np.zeros((1, 5, 7)), "float64"),
        (np.full((1, 5, 7), 128, np.uint8), "from 128 to 128"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.advance(frames)
    assert stream.steps == 0
