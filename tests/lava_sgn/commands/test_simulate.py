import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.cli.app import app
from lava_sgn.measure import workload
from lava_sgn.stored import open_model
from netx_export.errors import InputError
from netx_export.files import read, slayer_inputs, write
from tests import reference
from tests.netx_files import conv, cuba, dense, save_layers


def command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def foreign(tmp_path):
    """A netx file made elsewhere, whose last layer cannot run, and graded inputs for it."""
    rng = np.random.default_rng(0)
    layers = [
        {"type": "input", "shape": [2, 5, 7]},
        conv(rng, (2, 5, 7), 3, (2, 3), cuba(900)),
        {"type": "flatten", "shape": [60]},
        dense(rng, 60, 9, cuba(200)),
    ]
    save_layers(tmp_path / "averaged.net", [*layers, {"type": "average", "shape": [3]}])
    np.save(tmp_path / "inputs.npy", rng.integers(-30, 31, (5, 2, 5, 7, 11)))
    return save_layers(tmp_path / "theirs.net", layers), tmp_path / "inputs.npy"


def test_counts_and_saved_spikes_are_the_torch_models(edge_run, actions, tmp_path, monkeypatch):
    model = open_model(edge_run)
    expected = model.trace(lava_sgn.encode(model, actions, 7)).outputs
    net = lava_sgn.export(edge_run, tmp_path / "edge.net")["file"]
    monkeypatch.setattr(workload, "_CHUNK_BYTES", 30_000)
    assert len(list(workload.open_workload(net, actions, 7).chunks(record=True))) > 1

    done = command("simulate", net, actions, "--limit", 7, "--save-spikes", tmp_path / "spikes.npz", "--json")
    result = json.loads(done.stdout)
    assert result["clips"] == 7 and result["clips_per_s"] > 0
    counts = [(name, spikes[0, 0].size, spikes.sum()) for name, spikes in expected.items()]
    assert [(row["name"], row["neurons"], row["spikes"]) for row in result["layers"]] == counts
    with np.load(tmp_path / "spikes.npz") as saved:
        np.testing.assert_equal(dict(saved), expected)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edge.net", "spikes.npz"]
    assert f"{counts[0][2]:,}" in command("simulate", edge_run, actions, "--limit", 7).stdout


def test_both_back_ends_run_a_file_made_elsewhere(foreign):
    net, data = foreign
    network = read(net, 6)
    expected = reference.run(network, slayer_inputs(network, np.load(data)[:3])).outputs
    for backend in ("engine", "lava"):
        result = lava_sgn.simulate(net, data, backend=backend, limit=3, input_bits=6)
        assert [row["spikes"] for row in result["layers"]] == [spikes.sum() for spikes in expected.values()]
        assert all(row["spikes"] for row in result["layers"])


def test_a_file_can_be_run_up_to_a_layer_that_is_refused(foreign):
    net, data = foreign
    with pytest.raises(InputError, match="average"):
        lava_sgn.simulate(net.with_name("averaged.net"), data, input_bits=6)
    done = command(
        "simulate", net.with_name("averaged.net"), data, "--input-bits", 6, "--layers", 4, "--json"
    )
    assert json.loads(done.stdout)["layers"] == lava_sgn.simulate(net, data, input_bits=6)["layers"]


def test_bad_input_is_refused_and_leaves_an_earlier_file_alone(foreign, tmp_path):
    net, data = foreign
    kept = tmp_path / "spikes.npz"
    kept.write_text("earlier")
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(tmp_path / "scalar.npy", 3)
    np.save(tmp_path / "fractions.npy", np.load(data) / 7)
    (tmp_path / "truncated.npy").write_bytes(data.read_bytes()[:500])
    (tmp_path / "empty.npy").touch()
    before = set(tmp_path.iterdir())
    for name, message in {
        "inputs.npy": "--input-bits 6",
        "scalar.npy": "SLAYER's order",
        "fractions.npy": "whole numbers",
        **dict.fromkeys(["objects.npy", "truncated.npy", "empty.npy", "absent.npy"], "must be a .npy"),
    }.items():
        with pytest.raises(InputError, match=message):
            lava_sgn.simulate(net, tmp_path / name, save_spikes=kept)
    with pytest.raises(InputError, match=r"must be a \.npy"):
        lava_sgn.simulate(net, tmp_path)
    with pytest.raises(InputError, match=r"shape \(2, 5, 7, 11\)"):
        lava_sgn.simulate(net, np.load(data)[0])
    with pytest.raises(InputError, match=r"not the name of a \.npz"):
        lava_sgn.simulate(net, data, input_bits=6, save_spikes=data)
    assert kept.read_text() == "earlier" and set(tmp_path.iterdir()) == before


def test_verify_finds_the_twin_the_same_in_torch_the_engine_and_lava(sgn_run, actions):
    done = command("verify", sgn_run, actions, "--limit", 2, "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["backends"]) == (0, ["torch", "engine", "lava"])
    assert (result["spikes_differing"], result["scores_differing"], result["first_difference"]) == (
        0,
        0,
        None,
    )
    counted = lava_sgn.simulate(sgn_run, actions, limit=2)["layers"]
    assert result["spikes_compared"] == sum(row["spikes"] for row in counted) > 0


def test_verify_takes_a_file_made_elsewhere(foreign):
    done = command("verify", *foreign, "--input-bits", 6)
    assert done.exit_code == 0 and "engine, lava on 5 clips: 0 of" in done.stdout


def test_a_network_that_never_fires_is_not_verified(foreign, tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros((1, 2, 5, 7, 3), int))
    done = command("verify", foreign[0], tmp_path / "zeros.npy")
    assert done.exit_code == 1 and "never reached its threshold" in done.stdout


def test_verify_names_the_layer_and_step_where_one_changed_weight_shows(edge_run, actions, tmp_path):
    work = workload.open_workload(edge_run, actions, 3)
    network, inputs = work.network, next(work.chunks())
    (synapses,) = network.into("graph1")
    weight = synapses.weight.copy()
    busiest = reference.run(network, inputs).activity.events["encoder"].sum(0).argmax()
    weight[0, 1, busiest] = 254 if weight[0, 1, busiest] < 0 else -256
    projections = tuple(replace(p, weight=weight) if p is synapses else p for p in network.projections)
    changed = replace(network, projections=projections)
    write(changed, tmp_path / "changed.net")
    before, after = (reference.run(each, inputs).outputs for each in (network, changed))
    step = np.nonzero(before["graph1"] != after["graph1"])[1].min()

    done = command("verify", edge_run, actions, "--limit", 3, "--net", tmp_path / "changed.net")
    assert done.exit_code == 1
    assert f'layer "graph1" at step {step} ' in done.stdout and "channel 1)" in done.stdout
    assert f"{sum((before[name] != after[name]).sum() for name in before):,} of" in done.stdout


def test_verify_refuses_a_file_of_another_network(edge_run, actions, foreign):
    with pytest.raises(InputError, match="does not have the layers"):
        lava_sgn.verify(edge_run, actions, net=foreign[0])
