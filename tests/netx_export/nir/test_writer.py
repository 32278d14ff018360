from dataclasses import replace
from pathlib import Path

import nir
import numpy as np
import pytest

import lava_sgn
from netx_export.errors import InputError
from netx_export.nir import writer
from netx_export.nir.reader import read_nir
from netx_export.nir.writer import nir_graph, write_nir
from netx_export.nodes import Cuba, Input, SigmaDelta
from tests import reference
from tests.nir_peers import PEERS, run_in
from tests.pose_files import real_data
from tests.random_networks import READOUT, Builder, random_inputs, random_network

HELD_BY_NIR = {"delays", "recurrence", "gains", "skips", "overflow"}


def network_without_floors(seed, delays=None, feedback=(1, 2)):
    """Lasting currents with biases, recurrence, a skip, and both extremes of the voltage's decay."""
    source = Input("input", 3, 5, bits=4)
    grow = Builder(seed, source, steps=12)
    first = grow.layer("first", [source], 3, 7, "site")
    grow.nodes[-1] = replace(first, neuron=Cuba(1500, 4096, first.neuron.threshold))
    second = grow.layer("second", [first], 2, 9, delays=delays)
    grow.projections.append(grow.synapses([second], "second", 2, 9, delays=feedback))
    both = [grow.synapses([node], "third", 1, 11, "body") for node in (first, second)]
    third = grow.neurons("third", 1, 11, both)
    grow.nodes[-1] = replace(third, neuron=Cuba(4096, 0, third.neuron.threshold))
    grow.add("readout", 1, 4, READOUT, [grow.synapses([third], "readout", 1, 4, "site")])
    return grow.network()


def assert_alike(spikes, result, share):
    for name, values in spikes.items():
        expected = result.outputs[name].reshape(values.shape)
        assert name == "readout" or 0.02 < expected.mean() < 0.9
        assert np.count_nonzero(values != expected) <= share * expected.sum(), name


@pytest.mark.parametrize("seed", range(2))
def test_our_own_file_comes_back_identical(seed, tmp_path):
    network = replace(random_network(seed, HELD_BY_NIR), metadata={"card": {"classes": ["ü", "1"]}})
    write_nir(network, tmp_path / "a.nir")
    nir.write(tmp_path / "copy.nir", nir.read(tmp_path / "a.nir"))
    for name in ("a.nir", "copy.nir"):
        imported = read_nir(tmp_path / name)
        assert (imported.circuit, imported.edited) == (None, False)
        reference.assert_equal_records(imported.network, network)


def test_an_edited_graph_is_read_as_it_now_stands(tmp_path):
    network = replace(network_without_floors(0), metadata={"card": {}})
    write_nir(network, tmp_path / "a.nir")
    graph = nir.read(tmp_path / "a.nir")
    graph.nodes["third_weights"].bias[2] = -1e5
    nir.write(tmp_path / "a.nir", graph)
    imported = read_nir(tmp_path / "a.nir", input_bits=4)
    assert imported.edited
    assert "card" not in imported.network.metadata
    inputs = random_inputs(network, passes=8)
    assert reference.run(network, inputs).outputs["third"][..., 2].any()
    assert not reference.run(imported.network, inputs.reshape(8, -1, 1, 15)).outputs["third"][..., 2].any()


@pytest.mark.parametrize("peer", PEERS)
def test_peers_emit_the_same_spikes(peer, tmp_path):
    network = network_without_floors(1)
    write_nir(network, tmp_path / "a.nir")
    inputs = random_inputs(network, passes=40)
    result = reference.run(network, inputs)
    spikes, voltages = run_in(peer, tmp_path / "a.nir", inputs.reshape(40, 12, -1), list(result.outputs))
    assert_alike(spikes, result, share=0.002)
    assert np.mean(voltages.argmax(1) == result.voltages.argmax(1)) > 0.9


def test_delays_follow_nirs_equations(tmp_path):
    network = network_without_floors(2, delays=(0, 4), feedback=(1, 4))
    nir.write(tmp_path / "a.nir", nir_graph(network))
    inputs = random_inputs(network, passes=20)
    spikes, _ = read_nir(tmp_path / "a.nir").circuit.run(inputs.reshape(20, 12, 1, -1).astype(float))
    del spikes["started"]
    assert_alike(spikes, reference.run(network, inputs), share=0.002)


def test_a_delay_for_each_source_is_one_delay_node():
    source = Input("input", 1, 3)
    grow = Builder(0, source, steps=4)
    synapses = grow.synapses([source], "layer", 1, 5, "site")
    grow.add("layer", 1, 5, READOUT, [replace(synapses, delay_steps=np.tile([2, 0, 7], (1, 5, 1)))])
    graph = nir_graph(grow.network())
    assert sorted(type(node).__name__ for node in graph.nodes.values())[:2] == ["Affine", "Delay"]
    assert len(graph.nodes) == 5
    np.testing.assert_allclose(graph.nodes["layer_delay"].delay, [2e-4, 0, 7e-4])


def test_any_layer_name_will_do(tmp_path):
    source = Input("output", 1, 3)
    grow = Builder(0, source, steps=4)
    grow.layer("metadata", [grow.layer("a/b", [source], 1, 5)], 1, 4)
    write_nir(grow.network(), tmp_path / "a.nir")
    assert {"output", "output_", "a_b", "metadata_"} < nir.read(tmp_path / "a.nir").nodes.keys()
    reference.assert_equal_records(read_nir(tmp_path / "a.nir").network, grow.network())


@pytest.mark.parametrize(
    ("feature", "message"), [("attention", '"product" is attention'), ("clip_map", '"bands" is a map')]
)
def test_what_nir_cannot_hold_is_refused_by_name(feature, message, tmp_path):
    with pytest.raises(InputError, match=message):
        write_nir(random_network(0, {feature}), tmp_path / "a.nir")
    assert not list(tmp_path.iterdir())


def test_sigma_delta_and_too_many_weights_are_refused(monkeypatch):
    network = random_network(0, set())
    first = replace(network.nodes[0], neuron=SigmaDelta(3))
    with pytest.raises(InputError, match='"encoder" is made of sigma-delta'):
        nir_graph(replace(network, nodes=(first, *network.nodes[1:])))
    monkeypatch.setattr(writer, "MAX_WEIGHTS", 100)
    with pytest.raises(InputError, match="more than 100 weights"):
        nir_graph(network)


@pytest.mark.parametrize("peer", PEERS)
def test_peers_predict_kards_test_clips_as_we_do(peer, tmp_path):
    model = lava_sgn.open_model(Path(__file__).parents[3] / "zoo/kard-edge.net")
    inputs = lava_sgn.encode(model, real_data("kard"))
    write_nir(model.network(), tmp_path / "a.nir")
    result = lava_sgn.run_network(model.network(), inputs, record=True)
    spikes, voltages = run_in(
        peer, tmp_path / "a.nir", inputs.reshape(*inputs.shape[:2], -1), list(result.outputs)
    )
    assert_alike(spikes, result, share=1e-4)
    np.testing.assert_array_equal(voltages.argmax(1), result.voltages.argmax(1))
