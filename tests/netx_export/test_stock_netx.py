"""What we read from a file, run in the engine, against the same file in stock `netx.hdf5.Network`."""

import subprocess
import sys
from functools import partial
from itertools import accumulate
from pathlib import Path

import h5py
import numpy as np
import pytest

from netx_export.files import read, slayer_inputs, write
from netx_export.lava_import import import_lava, install
from netx_export.stock_weights import as_lava_uses
from sim.lava_run.supervisor import supervised
from sim.simulate import simulate
from tests import stock_lava
from tests.netx_files import conv, cuba, dense, image_chain, save_layers, sdnn, skeleton_chain
from tests.random_networks import random_inputs, random_network


def convolutions(rng):
    first = conv(
        rng, (4, 9, 12), 6, (3, 2), cuba(90), stride=(2, 1), padding=(1, 2), dilation=(1, 3), groups=2
    )
    first["bias"] = rng.integers(-9, 20, 6)
    second = conv(rng, first["shape"], 128, (2, 3), cuba(120, 2000), stride=(3, 4), dilation=(2, 1))
    second["bias"] = rng.integers(-9, 20, second["shape"][::-1])
    last = dense(rng, int(np.prod(second["shape"])), 7, cuba(900), weights=(-300, 320))
    layers = [{"type": "input", "shape": (4, 9, 12)}, first, second, {"type": "flatten"}, last]
    return layers, rng.random((4, 9, 12, 10)) < 0.3, 0


def delays(rng):
    layers = [
        dense(rng, 13, 9, cuba(150), delay=rng.integers(0, 5, 9)),
        dense(rng, 9, 11, cuba(80), delay=rng.integers(0, 4, 9)),
        dense(rng, 11, 8, cuba(300), weights=(0, 200), delay=rng.integers(0, 70, (8, 11))),
        dense(rng, 8, 6, cuba(30, 3000), delay=2, bias=rng.integers(-5, 9, 6)),
    ]
    return layers, rng.random((13, 70)) < 0.3, 0


def recurrent(rng):
    loop = dense(rng, 10, 12, cuba(400), weight_rec=rng.integers(-256, 255, (12, 12))) | {"type": "dense_rec"}
    inhibited = dense(rng, 12, 9, cuba(60), weights=(-20, 1), bias=rng.integers(30, 60, 9))
    return [loop, inhibited], rng.integers(-4, 4, (10, 30)), 3


def overflow(rng):
    """Currents that wrap, some so far that Lava's one correction leaves them out of range."""
    layers = [dense(rng, 12, 20, cuba(2**17 - 2, 100, 50), weights=(-256, 255)), dense(rng, 20, 5, cuba(200))]
    return layers, rng.integers(-512, 512, (12, 40)), 10


def sigma_delta(rng):
    shape = (2, 5, 7)
    first = conv(rng, shape, 3, (2, 3), sdnn(9), padding=(1, 0), bias=rng.integers(-9, 30, 3))
    layers = [
        {"type": "input", "shape": shape, "neuron": sdnn(6)},
        first,
        {"type": "flatten"},
        dense(rng, int(np.prod(first["shape"])), 9, sdnn(4), weights=(-12, 14), bias=rng.integers(0, 40, 9)),
        dense(rng, 9, 8, sdnn(2), weights=(-9, 12), delay=rng.integers(0, 3, 8), bias=rng.integers(0, 40, 8)),
        dense(rng, 8, 4, sdnn(0, sigma_output=True)),
    ]
    return layers, rng.integers(-30, 30, (*shape, 12)), 8


MADE = {make.__name__: make for make in (convolutions, delays, recurrent, overflow, sigma_delta)}
TRAINED = ("mnist", "pilotnet_lif", "pilotnet_sdnn", "ntidigits")


def trained_cases(rng):
    folder = install() / "trained"
    image = np.load(folder / "gts/pilotnet_lif/image.npy").T
    frame = np.load(folder / "gts/pilotnet_sdnn/input.npy")[..., 0].T
    sound = np.load(folder / "gts/ntidigits/input.npy")
    start = int(sound.any(axis=0).argmax()) + 100
    return {
        "mnist": (folder / "mnist.net", np.repeat(rng.integers(-12, 140, (784, 1)), 16, axis=1), 9, None),
        "pilotnet_lif": (folder / "gts/pilotnet_lif/network.net", np.stack([image] * 6, axis=-1), 9, None),
        "pilotnet_sdnn": (
            folder / "gts/pilotnet_sdnn/network.net",
            np.stack([frame, frame // 2, -frame], axis=-1),
            8,
            None,
        ),
        "ntidigits": (folder / "gts/ntidigits/ntidigits.net", sound[:, start : start + 120], 0, 5),
    }


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """Each case with what stock Lava emitted, from one launch."""
    folder, rng = tmp_path_factory.mktemp("netx"), np.random.default_rng(5)
    cases = trained_cases(rng)
    for name, make in MADE.items():
        layers, clip, bits = make(rng)
        cases[name] = (save_layers(folder / f"{name}.net", layers), clip, bits, None)
    emitted = supervised(partial(stock_lava.run_files, cases))
    return {name: (*case, emitted[name]) for name, case in cases.items()}


@pytest.mark.parametrize("name", [*MADE, *TRAINED])
def test_engine_matches_stock_netx_in_every_layer(stock, name):
    path, clip, bits, layers, expected = stock[name]
    network = read(path, bits, layers)
    outputs = simulate(network, slayer_inputs(network, clip[None]), record=True).outputs
    for (layer, ours), theirs in zip(outputs.items(), expected, strict=True):
        np.testing.assert_array_equal(ours[0].T.reshape(theirs.shape), theirs, err_msg=layer)
    # The last layer of a trained network may be a readout that never fires.
    for theirs in expected[: -1 if name in TRAINED else None]:
        assert len(np.unique(theirs)) > 1


@pytest.mark.parametrize("network", [skeleton_chain(1, delays=(0, 4)), image_chain(0)])
def test_the_documented_script_gives_the_engines_scores(tmp_path, network):
    inputs = random_inputs(network, passes=4)
    assert write(network, tmp_path / "model.net") == "netx"
    np.save(tmp_path / "inputs.npy", inputs)
    script = Path(__file__).parents[2] / "docs/examples/stock_netx.py"
    subprocess.run(
        [sys.executable, script, "model.net", "inputs.npy", "scores.npy"],
        cwd=tmp_path,
        check=True,
        timeout=300,
    )
    scores = np.load(tmp_path / "scores.npy")
    np.testing.assert_array_equal(scores, simulate(network, inputs).voltages)
    assert len(np.unique(scores, axis=0)) == len(inputs)


@pytest.mark.parametrize("first", ["conv", "pool"])
def test_slayers_own_exports_with_pooling_and_no_input_layer_run_as_in_slayer(tmp_path, first):
    import torch

    import_lava()
    from lava.lib.dl.slayer.block import cuba as blocks

    torch.manual_seed(0)
    neuron, now = {"threshold": 1.0, "current_decay": 0.5, "voltage_decay": 0.1}, {"delay_shift": False}
    model = [
        blocks.Conv(neuron, 2, 2, (3, 2), stride=(2, 1), weight_scale=4, **now),
        blocks.Pool(neuron, 2, weight_scale=0.5, **now),  # of an odd height
        blocks.Flatten(),
        blocks.Dense(neuron, 2 * (3 if first == "conv" else 6) * 4, 5, weight_scale=3, **now),
    ][first == "pool" :]
    clips = (torch.rand(3, 2, 11, 8, 13) < 0.3).float()
    emitted = list(accumulate(model, lambda x, block: block(x), initial=clips))[1:]
    with h5py.File(tmp_path / "slayer.net", "w") as file:
        for index, block in enumerate(model):
            block.export_hdf5(file.create_group(f"layer/{index}"))
    network = read(tmp_path / "slayer.net", input_shape=(2, 11, 8))
    assert read(tmp_path / "slayer.net").input.shape == (2, 12, 8)
    outputs = simulate(network, slayer_inputs(network, clips.numpy()), record=True).outputs
    del emitted[-2]
    for ours, theirs in zip(outputs.values(), emitted, strict=True):
        assert 0 < theirs.mean() < 1
        np.testing.assert_array_equal(ours.transpose(0, 3, 2, 1).reshape(theirs.shape), theirs.detach())


def test_stock_netx_fails_on_the_graph_form(tmp_path):
    import_lava()
    from lava.lib.dl import netx

    assert write(random_network(0), tmp_path / "graph.net") == "graph"
    with pytest.raises(KeyError, match="layer"):
        netx.hdf5.Network(str(tmp_path / "graph.net"))


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_weights_take_effect_as_in_lava():
    import_lava()
    from lava.lib.dl.netx.utils import optimize_weight_bits
    from lava.utils.weightutils import clip_weights, determine_sign_mode, truncate_weights

    rng = np.random.default_rng(0)
    ends = [-400, -257, -256, -255, -128, -64, -3, -1, 0, 1, 2, 64, 127, 128, 254, 255, 256, 400]
    changed = 0
    for low in ends:
        for high in (end for end in ends if end >= low and (low, end) != (0, 0)):
            for unit in (1, 2, 16):
                weight = np.array([[low, high], rng.integers(low, high + 1, 2)]) // unit * unit
                if not weight.any():
                    continue
                shifted, bits, exponent, _ = optimize_weight_bits(weight)
                mode = determine_sign_mode(shifted)
                expected = truncate_weights(clip_weights(shifted, mode, 8), mode, bits) * 2.0**exponent
                ((used, our_exponent),) = as_lava_uses(weight)
                np.testing.assert_array_equal(used * 2.0**our_exponent, expected, err_msg=str(weight))
                changed += (expected != weight).any()
    assert changed
