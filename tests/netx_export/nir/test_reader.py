from dataclasses import replace

import h5py
import nir
import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch.nn import functional

from netx_export import files
from netx_export.errors import InputError
from netx_export.nir.inputs import integer_inputs
from netx_export.nir.reader import read_nir
from netx_export.nir.writer import write_nir
from netx_export.nodes import Cuba
from sim.quantisation import measure_drift
from sim.simulate import simulate
from tests.nir_peers import PEERS, run_in
from tests.pose_files import real_data

DT = 1e-4


def normal(rng, *shape, size=1.0):
    return (size * rng.standard_normal(shape)).astype(np.float32)


def lif(shape, steps=4.0, threshold=1.0, **more):
    values = {"tau": steps * DT, "r": steps, "v_leak": 0.0, "v_threshold": threshold} | more
    return nir.LIF(**{key: np.ones(shape) * value for key, value in values.items()})


def cuba(size):
    return nir.CubaLIF(*(np.full(size, value) for value in (3 * DT, 5 * DT, 5.0, 0.0, 1.0)), w_in=3.0)


def save(folder, shape, *nodes, edges=(), **metadata):
    """A chain whose nodes are called n0, n1 and so on, with any more `edges`."""
    named = {"input": nir.Input(np.array(shape))} | {f"n{i}": node for i, node in enumerate(nodes)}
    named["output"] = nir.Output(np.array([1]))
    chain = list(zip(list(named), list(named)[1:], strict=False))
    nir.write(folder / "a.nir", nir.NIRGraph(named, [*chain, *edges], metadata, type_check=False))
    return folder / "a.nir"


def drift_of(path, inputs, **options):
    imported = read_nir(path, inputs, **options)
    return measure_drift(imported.circuit, imported.network, inputs)


def assert_close(drift, share):
    assert drift.layers
    for layer in drift.layers:
        assert layer.nir_spikes > 100
        assert layer.differing < share * layer.nir_spikes, layer
        assert layer.spikes == pytest.approx(layer.nir_spikes, rel=0.03)


@pytest.mark.parametrize("peer", PEERS)
def test_the_equations_are_those_of_the_peers_and_quantising_moves_them_little(peer, tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        nir.Conv2d((9, 9), normal(rng, 4, 2, 3, 3, size=0.3), 1, 1, 1, 1, normal(rng, 4, size=0.1) + 0.3),
        nir.AvgPool2d(np.array([3, 3]), np.array([2, 2]), np.array([0, 0])),
        lif((4, 4, 4)),
        nir.Flatten({"input": np.array([4, 4, 4])}, start_dim=-3),
        nir.Affine(normal(rng, 6, 64, size=0.1), normal(rng, 6, size=0.1) + 0.1),
        cuba(6),
    ]
    nir.write(tmp_path / "a.nir", nir.NIRGraph.from_list(*nodes))
    inputs = normal(rng, 10, 2, 9, 9, 20)
    imported = read_nir(tmp_path / "a.nir", inputs)
    ours, _ = imported.circuit.run(inputs.reshape(10, 2, 81, 20).transpose(0, 3, 2, 1).astype(float))
    theirs, _ = run_in(peer, tmp_path / "a.nir", np.moveaxis(inputs, -1, 1), ["lif", "cubalif"])
    for name, spikes in theirs.items():
        assert np.mean(ours[name].swapaxes(2, 3).reshape(spikes.shape) != spikes) < 1e-3
    assert (imported.network.input.bits, imported.network.nodes[0].name) == (8, "always")
    assert_close(measure_drift(imported.circuit, imported.network, inputs), share=0.25)


@pytest.mark.parametrize("padding", [(2, 1), "same", "valid"])
def test_linear_nodes_compose_as_in_torch(padding, tmp_path):
    rng = np.random.default_rng(1)
    kernel, bias, stride = normal(rng, 6, 2, 3, 2), normal(rng, 6), (1, 1) if padding == "same" else (2, 1)
    x = normal(rng, 3, 4, 9, 7)
    expected = functional.conv2d(*map(torch.from_numpy, (x, kernel, bias)), stride, padding, (1, 2), 2)
    factors = normal(rng, *expected.shape[1:])
    expected = functional.avg_pool2d(expected * torch.from_numpy(factors), (2, 3), (1, 2), (1, 0)) * 6
    matrix = normal(rng, 5, expected[0].numel())
    path = save(
        tmp_path,
        x.shape[1:],
        nir.Conv2d((9, 7), kernel, stride, padding, (1, 2), 2, bias),
        nir.Scale(factors),
        nir.SumPool2d(np.array([2, 3]), np.array([1, 2]), np.array([1, 0])),
        nir.Flatten(np.array(expected.shape[1:]), 0),
        nir.Linear(matrix),
        nir.I(np.ones(5)),
    )
    imported = read_nir(path, x)
    _, voltages = imported.circuit.run(x.reshape(3, 1, 4, 63).swapaxes(2, 3).astype(float))
    np.testing.assert_allclose(voltages, expected.flatten(1).numpy() @ matrix.T, rtol=1e-3, atol=1e-2)
    network = imported.network
    whole = files.slayer_inputs(network, integer_inputs(network, x[..., None]))
    scores = simulate(network, whole).voltages / network.metadata["nir"]["output_scale"]
    np.testing.assert_allclose(scores, voltages, atol=0.05 * np.abs(voltages).max())


def test_a_trace_worked_out_by_hand(tmp_path):
    """A Conv1d, a delay for each input, a reset to -1 and a threshold for each neuron, with dt = 1."""
    conv = nir.Conv1d(2, np.ones((1, 1, 1)), 1, 0, 1, 1, np.zeros(1))
    neurons = nir.IF(np.ones((1, 2)), np.array([[0.5, 1.5]]), v_reset=np.full((1, 2), -1.0))
    network = read_nir(save(tmp_path, (1, 2), conv, nir.Delay(np.array([[0.0, 2.0]])), neurons)).network
    spikes = simulate(network, np.ones((1, 8, 2, 1), int), record=True).outputs["n2"][0, :, :, 0].T
    assert spikes.tolist() == [[0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 0, 0, 1, 0, 0, 1]]


def test_a_nested_recurrent_layer_and_a_last_linear_node(tmp_path):
    rng = np.random.default_rng(2)
    ports = {"input": nir.Input(np.array([8])), "output": nir.Output(np.array([8]))}
    inner = ports | {
        "lif": lif(8, v_leak=0.3),
        "back": nir.Affine(normal(rng, 8, 8, size=0.3), np.full(8, 0.1)),
    }
    loop = nir.NIRGraph(inner, [("input", "lif"), ("lif", "back"), ("back", "lif"), ("lif", "output")])
    path = save(tmp_path, (5,), nir.Linear(normal(rng, 8, 5, size=0.5)), loop, nir.Linear(normal(rng, 3, 8)))
    inputs = rng.random((30, 5, 10)) < 0.4
    network = read_nir(path, inputs).network
    assert [node.name for node in network.nodes] == ["n1.lif", "output"]
    assert [p.delay_steps.max() for p in network.into("n1.lif") if p.sources == ("n1.lif",)] == [1]
    assert_close(drift_of(path, inputs), share=0.2)


def test_neurons_with_time_constants_of_their_own(tmp_path):
    rng = np.random.default_rng(6)
    steps, weight = rng.uniform(2, 20, 40), np.abs(normal(rng, 40, 5, size=0.3))
    inputs = rng.random((20, 5, 30)) < 0.3
    voltages, expected = np.zeros((20, 40)), []
    for step in inputs.transpose(2, 0, 1):
        voltages = voltages * (1 - 1 / steps) + step @ weight.T
        expected.append(voltages > 1)
        voltages[expected[-1]] = 0
    network = read_nir(save(tmp_path, (5,), nir.Linear(weight), lif(40, steps))).network
    assert len(network.nodes) == 16 + 1
    outputs = simulate(network, files.slayer_inputs(network, inputs), record=True).outputs["n1#all"]
    differing = (outputs[:, :, 0] != 0) != np.stack(expected, axis=1)
    assert differing.sum() < 0.15 * np.sum(expected)


def test_a_chain_becomes_stock_netx(tmp_path):
    rng = np.random.default_rng(3)
    path = save(
        tmp_path,
        (5,),
        nir.Affine(normal(rng, 8, 5), normal(rng, 8)),
        lif(8),
        nir.Linear(normal(rng, 3, 8)),
        lif(3),
    )
    network = read_nir(path).network
    assert files.write(network, tmp_path / "a.net") == "netx"
    spikes = (rng.random((4, 9, 1, 5)) < 0.5).astype(int)
    np.testing.assert_array_equal(
        simulate(files.read(tmp_path / "a.net"), spikes).voltages, simulate(network, spikes).voltages
    )


def test_drift_counts_what_coarse_inputs_change(tmp_path):
    rng = np.random.default_rng(4)
    path, inputs = save(tmp_path, (5,), nir.Linear(normal(rng, 8, 5)), lif(8)), normal(rng, 50, 5, 10)
    fine, coarse = drift_of(path, inputs), drift_of(path, inputs, input_bits=3)
    assert fine.input_scale == pytest.approx(127 / np.abs(inputs).max())
    assert coarse.layers[0].differing > 5 * fine.layers[0].differing
    assert coarse.answers_differing > fine.answers_differing


@pytest.mark.parametrize(
    ("values", "bits", "scale"), [([0.0, 1.0], 0, 1), ([0, 5], 4, 1), ([-1, 1], 2, 1), ([0.25, -0.5], 8, 254)]
)
def test_the_input_follows_the_examples(values, bits, scale, tmp_path):
    network = read_nir(save(tmp_path, (2,), lif(2)), np.array([values])).network
    assert (network.input.bits, network.metadata["nir"]["input_scale"]) == (bits, scale)


@pytest.mark.parametrize(
    ("neurons", "metadata", "given", "decay"),
    [
        (lif(2, tau=4e-4), {}, None, 1024),
        (lif(2, tau=8.0), {}, None, 512),
        (lif(2, tau=4e-3), {"dt": 1e-3}, None, 1024),
        (lif(2, tau=4e-3), {"dt": 1e-3}, 2e-3, 2048),
        (lif(2, steps=np.inf), {}, None, 0),
    ],
)
def test_the_step(neurons, metadata, given, decay, tmp_path):
    network = read_nir(save(tmp_path, (2,), neurons, **metadata), dt_s=given).network
    assert network.output.neuron.voltage_decay == decay


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        ([nir.Linear(np.ones((3, 4))), lif(3)], [], r'"n0" \(Linear\) has weights of shape \(3, 4\)'),
        ([nir.Linear(np.full((2, 2), np.nan)), lif(2)], [], "not finite"),
        ([lif(3)], [], r"of shape \(3,\), but its input has \(2,\)"),
        ([lif(2, tau=1e-5)], [], "--dt"),
        ([nir.Delay(np.full(2, 63 * DT)), lif(2)], [], "delays by 63"),
        ([nir.I(np.ones(2)), lif(2)], [], '"n0" passes its voltage on'),
        ([nir.LI(np.array([2, 5.0]), np.ones(2), np.zeros(2))], [], "several time constants"),
        ([nir.Scale(np.ones(2))], [], "no neurons"),
        ([nir.Scale(np.ones(2)), lif(2)], [("n0", "n0")], "loop that passes through no neurons"),
        ([lif(2)], [("n0", "nowhere")], '"nowhere"'),
        ([lif(2), nir.Output(np.array([2]))], [], "2 Output nodes"),
        (
            [
                nir.SumPool2d(*np.full((3, 2), 2**15 - 1)),
                nir.SumPool2d(*np.ones((3, 2), int) * [[2**15], [1], [2**15]]),
                lif(2),
            ],
            [],
            "limits",
        ),
    ],
)
def test_what_loihi_cannot_run_is_refused(nodes, edges, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_nir(save(tmp_path, (2,), *nodes, edges=edges))


def test_damaged_and_oversized_files_are_refused(tmp_path):
    path = save(tmp_path, (2,), nir.Linear(np.ones((2, 2))), lif(2))
    whole = path.read_bytes()
    with h5py.File(path) as file:
        keys = []
        file["node"].visit(keys.append)
    for key in keys:
        for value in (None, "text", np.zeros((0, 3)), np.full((3, 3, 3), -7)):
            path.write_bytes(whole)
            with h5py.File(path, "r+") as file:
                del file["node"][key]
                if value is not None:
                    file["node"][key] = value
            if not (key.endswith("output/shape") or (value is None and key.endswith("v_reset"))):
                with pytest.raises(InputError, match="Cannot import"):
                    read_nir(path)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        read_nir(path)
    with h5py.File(path, "w") as file:
        file.create_dataset("node/nodes/n0/weight", (2**20, 2**20), "f4", chunks=(64, 64))
    with pytest.raises(InputError, match="limit"):
        read_nir(path)


@pytest.mark.parametrize(
    ("name", "shape", "rate"),
    [("cnn_sinabs", (2, 34, 34), 0.03), ("braille_noDelay_noBias_subtract", (12,), 0.2)],
)
def test_published_networks_run(name, shape, rate):
    inputs = np.random.default_rng(0).random((4, *shape, 40)) < rate
    drift = drift_of(real_data("nir") / f"{name}.nir", inputs)
    for layer in drift.layers:
        assert layer.nir_spikes > 0
        assert layer.spikes == pytest.approx(layer.nir_spikes, rel=0.1, abs=10)


def test_the_neuron_that_ran_on_a_loihi():
    folder = real_data("nir")
    inputs, voltages, spikes = np.loadtxt(folder / "lif_lava_loihi_fixed.csv", delimiter=",").T
    inputs = inputs.astype(int).reshape(1, -1, 1, 1)
    network = read_nir(folder / "lif_norse.nir").network
    ours = simulate(network, inputs, record=True).outputs["1"].ravel()
    assert spikes.sum() == 4
    np.testing.assert_array_equal(ours[:-1], spikes[1:])  # the chip's synapse takes a step

    # With the integers that the chip was given, its voltage after each step. Run r is the first r steps.
    chip = replace(
        network,
        nodes=(replace(network.output, neuron=Cuba(4096, voltage_decay=163, threshold=25)),),
        projections=(replace(network.projections[0], weight=np.full((1, 1, 1), 10), exponent=0),),
    )
    first_steps = sliding_window_view(np.pad(inputs.ravel(), (len(spikes), 0)), len(spikes))[:-1]
    ours = simulate(chip, first_steps[..., None, None]).voltages.ravel()
    np.testing.assert_array_equal(ours, np.where(spikes, 0, voltages))


@pytest.mark.parametrize("side", [8, 9])
def test_pooling_and_convolution_become_one_stock_convolution_where_they_are_one(side, tmp_path):
    """Of an odd side, pooling drops the last row, which a single wider convolution would see."""
    rng = np.random.default_rng(5)
    pool = nir.SumPool2d(np.array([2, 2]), np.array([2, 2]), np.array([0, 0]))
    conv = nir.Conv2d((4, 3), normal(rng, 3, 2, 3, 3, size=0.15) + 0.03, 1, 1, 1, 1, np.zeros(3))
    last = nir.Linear(normal(rng, 4, 36, size=0.2) + 0.12)
    path = save(tmp_path, (2, side, 6), pool, conv, lif((3, 4, 3)), last, lif(4))
    inputs = rng.random((20, 2, side, 6, 10)) < 0.3
    assert_close(drift_of(path, inputs), share=0.15)
    network = read_nir(path).network
    assert files.write(network, tmp_path / "a.net") == "netx"
    assert (network.projections[0].geometry is None) == (side == 9)
    ours, back = (
        simulate(n, files.slayer_inputs(n, inputs)) for n in (network, files.read(tmp_path / "a.net"))
    )
    np.testing.assert_array_equal(back.voltages, ours.voltages)
    write_nir(network, tmp_path / "b.nir")
    assert read_nir(tmp_path / "b.nir").network.projections[0].geometry == network.projections[0].geometry


def export_from_snntorch(path, inputs):
    snn = pytest.importorskip("snntorch")
    from snntorch.export_nir import export_to_nir

    def each(size, value):
        return torch.full((size,), value)

    settings = {"reset_mechanism": "zero", "reset_delay": False, "init_hidden": True}
    net = torch.nn.Sequential(
        torch.nn.Linear(5, 8),
        snn.Synaptic(each(8, 0.5), each(8, 0.8), each(8, 1.0), **settings),
        torch.nn.Linear(8, 6),
        snn.Leaky(each(6, 0.9), each(6, 0.3), **settings),
    )
    spikes = torch.stack([net(step) for step in inputs])
    nir.write(path, export_to_nir(net, inputs[0, 0]))
    return spikes


def export_from_spikingjelly(path, inputs):
    pytest.importorskip("spikingjelly")
    from spikingjelly.activation_based import functional, layer, neuron, nir_exchange

    net = torch.nn.Sequential(
        layer.Linear(5, 8),
        neuron.IFNode(),
        layer.Linear(8, 6),
        neuron.LIFNode(tau=3.0, v_threshold=0.1, v_reset=-0.1),
    )
    spikes = torch.stack([net(step) for step in inputs])
    functional.reset_net(net)
    nir_exchange.export_to_nir(net, inputs[0], path)
    return spikes


@pytest.mark.parametrize("export", [export_from_snntorch, export_from_spikingjelly])
def test_what_the_peers_export_runs_as_it_does_there(export, tmp_path):
    torch.manual_seed(0)
    inputs = 2 * torch.randn(12, 30, 5)
    with torch.no_grad():
        theirs = export(tmp_path / "a.nir", inputs).transpose(0, 1).numpy()
    imported = read_nir(tmp_path / "a.nir", inputs.numpy())
    emitted, _ = imported.circuit.run(inputs.transpose(0, 1)[:, :, None].double().numpy())
    assert np.mean(emitted[imported.network.output.name][:, :, 0] != theirs) < 1e-3
    assert_close(
        measure_drift(imported.circuit, imported.network, inputs.permute(1, 2, 0).numpy()), share=0.25
    )
