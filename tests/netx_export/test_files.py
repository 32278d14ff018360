import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

from netx_export.checksum import remove_checksum
from netx_export.errors import InputError
from netx_export.files import read, renew_checksum, slayer_inputs, write
from netx_export.lava_import import import_lava, install
from netx_export.nodes import Relay, SigmaDelta
from sim.simulate import simulate
from tests import reference
from tests.netx_files import conv, cuba, dense, image_chain, save_layers, sdnn, skeleton_chain
from tests.random_networks import random_inputs, random_network

METADATA = {"classes": ["wave", "sit ↓"], "scale": 0.25, "layout": {"parents": [-1, 0]}}


def with_projection(network, position, **changes):
    projections = list(network.projections)
    projections[position] = replace(projections[position], **changes)
    return replace(network, projections=tuple(projections))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.net"


@pytest.fixture
def chain(path):
    write(skeleton_chain(0), path)
    return path


@pytest.mark.parametrize("seed", range(3))
def test_a_graph_comes_back_field_for_field(path, seed):
    network = replace(random_network(seed), metadata=METADATA)
    assert write(network, path) == "graph"
    reference.assert_equal_records(read(path), network, ["geometry"])


def test_a_foreign_network_can_be_written_again(path):
    network = read(install() / "trained/gts/pilotnet_sdnn/network.net", input_bits=8)
    assert network.metadata == {}
    assert network.output.neuron == SigmaDelta(6, "sigma")
    assert write(network, path) == "graph"
    reference.assert_equal_records(read(path), network, ["geometry"])


@pytest.mark.parametrize("delays", [None, (0, 63)])
def test_a_chain_comes_back_with_its_blocks(path, delays):
    network = replace(skeleton_chain(0, delays), metadata=METADATA)
    assert write(network, path) == "netx"
    found = read(path)
    assert (found.input, found.steps, found.metadata) == (network.input, network.steps, METADATA)
    assert [(p.weight.shape, p.taps.shape) for p in found.projections] == [
        (p.weight.shape, p.taps.shape) for p in network.projections
    ]
    inputs = random_inputs(network)
    reference.assert_same(reference.run(found, inputs), reference.run(network, inputs))


def kinds_of_layer(path):
    with h5py.File(path) as file:
        return [file[f"layer/{index}/type"][0].decode() for index in range(len(file["layer"]))]


def assert_comes_back(network, path, form):
    assert write(network, path) == form
    inputs = random_inputs(network)
    expected = reference.run(network, inputs)
    assert all(expected.outputs[node.name].any() for node in network.populations[:-1])
    reference.assert_same(simulate(read(path), inputs, record=True), expected)


def test_convolutions_pooling_delays_and_recurrence_are_stock_layers(path):
    network = image_chain(0)
    assert_comes_back(network, path, "netx")
    kinds = ["input", "conv", "conv", "conv", "flatten", "dense", "dense_rec", "dense"]
    assert kinds_of_layer(path) == kinds
    assert_comes_back(read(path), path, "netx")
    assert kinds_of_layer(path) == kinds

    delays = np.arange(4 * 3 * 3).reshape(4, 3, 3) % 3
    assert_comes_back(with_projection(network, 1, delay_steps=delays), path, "netx")
    assert kinds_of_layer(path)[:5] == ["input", "conv", "flatten", "dense", "dense"]
    assert_comes_back(with_projection(network, 0, taps=network.projections[0].taps[1:]), path, "netx")
    assert kinds_of_layer(path)[:4] == ["input", "flatten", "dense", "dense"]


@pytest.mark.parametrize("position", [4, 5])
def test_a_recurrent_layer_with_delays_becomes_a_graph(path, position):
    network = image_chain(0)
    delays = np.random.default_rng(0).integers(1, 4, network.projections[position].weight.shape)
    assert_comes_back(with_projection(network, position, delay_steps=delays), path, "graph")


def test_a_graph_of_too_many_neurons_is_refused(path):
    write(random_network(0), path)
    with h5py.File(path, "r+") as file:
        for node in file["node"].values():
            node["sites"][()] = 2**17
    renew_checksum(path)
    with pytest.raises(InputError, match="inputs and neurons, and the limit"):
        read(path)


def test_an_edited_weight_is_read_even_between_sites_that_had_none(chain):
    with h5py.File(chain, "r+") as file:
        file["layer/1/weight"][4 * 6 + 2, 1 * 7 + 3] = 77
    with pytest.raises(InputError, match=r"checksum .* changed after it was written"):
        read(chain)
    renew_checksum(chain)
    encoder = read(chain).projections[0]
    ((part, _, _),) = [tap for tap in encoder.taps if tuple(tap[1:]) == (4, 1)]
    assert encoder.weight[part, 2, 3] == 77
    assert np.count_nonzero(encoder.weight[part]) == 1


def test_a_layer_of_zeros_loads_in_stock_netx_as_zeros(path):
    network = skeleton_chain(0)
    assert write(with_projection(network, 3, weight=0 * network.projections[3].weight), path) == "netx"
    assert not read(path).projections[3].weight.any()
    import_lava()
    from lava.lib.dl import netx

    assert not netx.hdf5.Network(str(path)).out_layer.synapse.weights.init.any()


@pytest.mark.parametrize(
    "change",
    [
        lambda net: with_projection(net, 1, exponent=1),
        lambda net: with_projection(net, 1, weight=2 * net.projections[1].weight),
        lambda net: with_projection(net, 0, gains=np.ones(5, int)),
        lambda net: with_projection(net, 0, taps=np.tile(net.projections[0].taps, (2, 1))),
        lambda net: replace(net, projections=(*net.projections, net.projections[1])),
        lambda net: replace(net, nodes=(*net.nodes[:-1], replace(net.output, neuron=Relay()))),
    ],
)
def test_what_stock_netx_would_run_differently_becomes_a_graph(path, change):
    network = change(skeleton_chain(0))
    assert write(network, path) == "graph"
    reference.assert_equal_records(read(path), network, ["geometry"])


def test_reading_imports_nothing_heavy(chain):
    code = "import sys; from netx_export.files import read; read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, chain], text=True).split()
    assert "h5py" in modules
    assert not {"lava", "torch", "scipy"} & set(modules)


def virtual(file, key):
    layout = h5py.VirtualLayout((30,), np.int16)
    layout[:] = h5py.VirtualSource("other.h5", "data", (30,))
    file.create_virtual_dataset(key, layout)


def long_fill_value(file, key):
    file.create_dataset(key, (10_000,), h5py.string_dtype(), fillvalue=b"x" * 10**6)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("lava_sgn/version", 3, "format version 3.*Upgrade"),
        ("lava_sgn/metadata", "{}", "checksum"),
        ("lava_sgn/metadata", lambda f, key: f.create_dataset(key, (10**6,), h5py.string_dtype()), "texts"),
        ("lava_sgn/metadata", long_fill_value, "texts"),
        ("lava_sgn/metadata", lambda f, key: f.create_dataset(key, (3,), h5py.vlen_dtype("i4")), "neither"),
        ("layer/1/weight", lambda f, key: f.create_dataset(key, (10**7,), "i2", chunks=(1,)), "limit"),
        ("lava_sgn/metadata", "{", "not JSON"),
        ("layer/1/weight", h5py.ExternalLink("other.h5", "/data"), 'link, "weight"'),
        ("layer/1/bias", virtual, "another file"),
        (
            "layer/1/bias",
            lambda f, key: f.create_dataset(key, (30,), "i2", external="other.bin"),
            "another file",
        ),
        ("layer/1/weight", lambda f, key: f.create_dataset(key, (10**6, 10**6), "i2", chunks=True), "limit"),
        ("layer/1/neuron", lambda f, key: f.__setitem__(key, f["layer"]), "levels of groups"),
        ("layer/1/shape", [10**9], "limits are"),
        ("layer/1/weight", np.ones((3, 3)), r"/layer/1 has \"weight\" of shape \(3, 3\)"),
        ("layer/1/weight", np.full((30, 35), np.nan), "from nan"),
        ("layer/1/weight", "text", "needs numbers"),
        ("layer/1/sites", 7, "do not divide"),
        ("layer/2/type", "unpool", '/layer/2 is of type "unpool"'),
        ("layer/2/type", "novel", '/layer/2 is of type "novel"'),
        ("layer/2/neuron/type", "ALIF", '/layer/2/neuron is of type "ALIF"'),
        ("layer/2/neuron/gradedSpike", True, "gradedSpike"),
        ("layer/2/neuron/vDecay", [1, 2], "2 different values.*shared_param"),
        ("layer/2", lambda f, key: None, 'no group "2"'),
    ],
)
def test_a_bad_entry_is_refused_by_name(chain, key, value, message):
    with h5py.File(chain, "r+") as file:
        del file[key]
        if callable(value):
            value(file, key)
        else:
            file[key] = value
    chain.write_bytes(remove_checksum(chain.read_bytes()))
    with pytest.raises(InputError, match=message):
        read(chain)


def test_damage_is_refused_as_bad_input(chain):
    whole = chain.read_bytes()
    for content in (b"", b"not a network", whole[: len(whole) // 2]):
        chain.write_bytes(content)
        with pytest.raises(InputError, match="truncated, damaged or not HDF5"):
            read(chain)
    with pytest.raises(InputError, match="no file"):
        read(chain.parent)


def test_any_flipped_bit_is_noticed(chain):
    whole, rng = chain.read_bytes(), np.random.default_rng(0)
    # The checksum's own line, and all of it cut off, lead to the version number that demands one.
    for byte in [*rng.integers(len(whole), size=200), *range(len(whole) - 82, len(whole), 4)]:
        damaged = bytearray(whole)
        damaged[byte] ^= 1 << rng.integers(8)
        chain.write_bytes(damaged)
        with pytest.raises(InputError, match=r"checksum .* damaged"):
            read(chain)
    chain.write_bytes(whole[:-1])
    with pytest.raises(InputError, match="checksum is missing"):
        read(chain)


def test_a_full_disk_leaves_the_old_file(chain):
    code = """
import resource, sys
from netx_export.files import read, write
network = read(sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
write(network, sys.argv[1])
"""
    before = chain.read_bytes()
    done = subprocess.run([sys.executable, "-Bc", code, chain], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(f"so this file was left as it was: '{chain}'\n")
    assert (chain.read_bytes(), list(chain.parent.iterdir())) == (before, [chain])


def test_input_bits_cannot_contradict_the_file(chain):
    assert read(chain, input_bits=8).input.bits == 8
    with pytest.raises(InputError, match="8 bits, not 4"):
        read(chain, input_bits=4)


def test_a_refused_layer_can_be_cut_off():
    path = install() / "trained/gts/ntidigits/ntidigits.net"
    with pytest.raises(InputError, match=r'"average".*--layers 5'):
        read(path)
    assert [node.channels for node in read(path, layers=5).nodes] == [256, 256, 242]


def test_what_stock_netx_would_drop_or_fail_on_is_refused(path):
    rng, shape = np.random.default_rng(0), (2, 5, 6)
    image, kernel = {"type": "input", "shape": shape}, conv(rng, shape, 4, (2, 3), cuba(5))
    spread = conv(rng, (1, 1024, 1024), 1, (1, 1), cuba(5))
    wide = conv(rng, (1, 1, 4096), 1, (2049, 1), cuba(5), padding=(1024, 0))
    for layers, message in [
        ([image, kernel | {"type": "pool", "weight": np.ones((1, 1, 2, 3)), "shape": (2, 4, 4)}], "mix its"),
        ([dense(rng, 3, 4, cuba(1)) | {"weight": np.arange(245, 257)}], "from 245 to 256.*turn into 0"),
        ([{"type": "input", "shape": (1, 1024, 1024)}, *[spread] * 5], "6,291,456 inputs and neurons"),
        ([{"type": "input", "shape": (1, 1, 4096)}, *[wide] * 3], "past 16,777,216 taps"),
        ([image, kernel | {"delay": [1, 2, 0, 0]}], "convolution with delays"),
        ([image, kernel | {"stride": (2, 1)}], "does not follow"),
        ([image, kernel | {"groups": 2}], "2 groups"),
        ([image], "must end in a layer of neurons"),
        ([dense(rng, 3, 4, sdnn(1, activation="tanh"))], '"tanh"'),
        ([dense(rng, 3, 4, sdnn(1, sigma_output=True), bias=np.ones(4))], "Sigma neuron"),
        ([dense(rng, 3, 4, cuba(1), delay=np.ones(5))], "delays of shape"),
        ([dense(rng, 3, 4, cuba(1), delay=1, weight_rec=np.eye(4)) | {"type": "dense_rec"}], "recurrent"),
    ]:
        with pytest.raises(InputError, match=message):
            read(save_layers(path, layers))


def test_slayer_inputs_put_each_value_at_its_pixel(path):
    shape = (2, 5, 6)
    kernel = conv(np.random.default_rng(0), shape, 4, (2, 3), cuba(5))
    network = read(save_layers(path, [{"type": "input", "shape": shape}, kernel]))
    array = np.zeros((3, *shape, 7))
    array[2, 1, 3, 4, 6] = 1
    assert np.argwhere(slayer_inputs(network, array)).tolist() == [[2, 6, 3 * 6 + 4, 1]]
    with pytest.raises(InputError, match=r"\(clips, 2, 5, 6, steps\)"):
        slayer_inputs(network, array[0])
    for bad in (array / 2, array * np.nan, array * 2**40, array.astype(str)):
        with pytest.raises(InputError, match="whole numbers"):
            slayer_inputs(network, bad)
