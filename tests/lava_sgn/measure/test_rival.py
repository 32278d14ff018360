"""A spiking network beside a ReLU network that sees the clip once."""

import json
import shlex

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.cli.app import app
from lava_sgn.measure.rounding import round_to_8_bits
from lava_sgn.measure.workload import open_workload
from lava_sgn.report.rivalry import headline
from tests.arrays import bursts
from tests.models import SMALL_EDGE
from tests.netx_files import cuba, dense, save_layers
from tests.pages import Page

PROFILES = ["45nm", "45nm-int8", "45nm-memory"]


def invoke(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def rival(actions, edge_run, tmp_path_factory):
    """Trained by the command that the report gives."""
    run = tmp_path_factory.mktemp("rival") / "rival"
    words = shlex.split(lava_sgn.profile(edge_run, actions)["rival"]["command"])[1:]
    line = [{"DATA": actions, "runs/rival": run}.get(word, word) for word in words]
    invoke(*line, "--epochs", 20, "--set", "edge.encoder=6", "--set", "edge.body=[24]")
    return run


def test_a_loss_is_the_first_thing_said(actions, edge_run, rival, tmp_path):
    result = json.loads(invoke("profile", edge_run, actions, "--reference", rival, "--json"))
    assert list(result)[:2] == ["verdict", "rival"] and result["rival"]["spiking_loses"] == PROFILES
    own, other = (f"{100 * lava_sgn.evaluate(run, actions).accuracy:.1f} %" for run in (edge_run, rival))
    assert result["verdict"] == (
        "Spiking loses on energy. A network without spikes costs less under 45nm, 45nm-int8 and 45nm-memory. "
        f"Accuracy is {own} with spikes, and {other} without."
    )
    printed = invoke("profile", edge_run, actions, "--reference", rival, "--html", tmp_path / "page.html")
    assert printed.startswith(result["verdict"]) and "lava-sgn train" not in printed
    text = Page(tmp_path / "page.html").text
    assert text.index(result["verdict"]) < text.index("Energy a clip")


def test_the_rival_sees_every_frame_once_and_pays_for_no_zero(actions, edge_run, rival):
    result = lava_sgn.profile(edge_run, actions, reference=rival)
    model, inputs = lava_sgn.open_model(rival), open_workload(rival, actions).inputs(slice(None))
    assert inputs.shape[1] == 1
    assert model.card.preprocess.frames == lava_sgn.open_model(edge_run).card.preprocess.frames
    with torch.no_grad():
        emitted = model.graph.trace(torch.from_numpy(inputs))
    encoder, body = (model.graph.layers[name].synapse.weight.flatten(1) != 0 for name in ("encoder", "body1"))
    assert encoder.float().mean() == pytest.approx(0.3, abs=0.01)
    products = [
        (emitted["input"] != 0).float() @ encoder.float().T,
        (emitted["encoder"] != 0).flatten(2).float() @ body.float().T,
        (emitted["body1"] != 0) * 6,
    ]
    macs = sum(part.sum().item() for part in products) / len(inputs)
    assert result["rival"]["macs"] == pytest.approx(macs)
    assert result["rival"]["energy_uj"]["45nm-int8"] == pytest.approx(0.23e-6 * macs, rel=1e-3)


def test_the_rival_is_also_scored_at_8_bits(actions, edge_run, rival):
    model, inputs = lava_sgn.open_model(rival), open_workload(rival, actions).inputs(slice(None))
    before, rounded = model.outputs(inputs), round_to_8_bits(model, inputs)
    with torch.no_grad():
        values = [graph.trace(torch.from_numpy(inputs))["encoder"] for graph in (rounded.graph, model.graph)]
    assert len(values[0].unique()) <= 256 < len(values[1].unique())
    for weight in (
        rounded.graph.layers["body1"].synapse.weight.flatten(1),
        rounded.graph.readout.linear.weight,
    ):
        levels = (127 * weight / weight.abs().amax(1, keepdim=True)).detach()
        assert torch.allclose(levels, levels.round(), atol=1e-3)
    assert 0 < np.abs(rounded.outputs(inputs) - before).max() < 0.1 * np.abs(before).max()
    assert np.array_equal(model.outputs(inputs), before)
    found = lava_sgn.profile(edge_run, actions, reference=rival)["rival"]
    assert found.accuracy_8_bit == pytest.approx(found.accuracy, abs=0.15)


def test_each_profile_has_its_own_winner_and_an_unrounded_rival_is_named_so(
    actions, edge_run, rival, tmp_path
):
    own, stored = lava_sgn.profile(edge_run, actions), lava_sgn.profile(rival, actions)
    assert "rival" not in stored
    del stored["accuracy_8_bit"]
    # Between the MACs that the spiking network's energy buys at 8 bits and in floating point.
    macs = (own.energy_uj["45nm-int8"] / 0.23e-6 + own.energy_uj["45nm"] / 4.6e-6) / 2
    stored["layers"] = [
        {"name": "all", "kind": "relay", "work": [{"operation": "graded_synapse", "macs": macs}]}
    ]
    (tmp_path / "other.json").write_text(json.dumps(stored))
    printed = invoke("profile", edge_run, actions, "--reference", tmp_path / "other.json")
    assert "costs less under 45nm and 45nm-memory, and more under 45nm-int8." in printed
    assert "Its weights were not rounded" in printed


@pytest.mark.parametrize(("own", "outcome"), [(5, "wins on"), (9.5, "saves little")])
def test_a_small_saving_is_not_called_a_win(own, outcome):
    rival = {"model": "other", "spiking_loses": [], "energy_uj": {"45nm": 10}}
    assert headline({"energy_uj": {"45nm": own}}, rival) == f"Spiking {outcome} energy."


def test_a_relu_twin_of_many_steps_is_not_taken_for_the_rival(actions, edge_run, tmp_path):
    twin = lava_sgn.train(actions, tmp_path / "twin", neurons="relu", epochs=1)
    found = lava_sgn.profile(edge_run, actions, reference=twin)["rival"]
    assert found.model is None and "accuracy" not in found and "--config one-pass" in found.command


@pytest.mark.parametrize(("steps", "winner"), [(1, "wins"), (40, "loses")])
def test_the_estimate_without_a_reference(tmp_path, steps, winner):
    rng = np.random.default_rng(0)
    layers = [dense(rng, 7, 30, cuba(60), (-9, 9)), dense(rng, 30, 20, cuba(60), (-2, 3))]
    layers[1]["type"], layers[1]["weight_rec"] = "dense_rec", np.ones((20, 20), np.float32)
    inputs = (rng.random((3, 7, steps)) < 0.4).astype(np.int8)
    np.save(tmp_path / "inputs.npy", inputs)
    result = lava_sgn.profile(save_layers(tmp_path / "other.net", layers), tmp_path / "inputs.npy")
    additions = ((layers[0]["weight"] != 0).astype(int) @ inputs).sum() / 3
    macs = np.count_nonzero(layers[1]["weight"]) / 2
    assert (result["rival"].sops, result["rival"].macs) == pytest.approx((additions, macs))
    assert result["rival"].energy_uj["45nm"] == pytest.approx(0.9e-6 * additions + 4.6e-6 * macs)
    assert result["verdict"].startswith(f"Spiking {winner} on energy, by an estimate.")


def test_the_estimate_is_near_the_count_of_the_same_layers_trained(actions, edge_run, tmp_path):
    same = lava_sgn.train(actions, tmp_path / "same", config="one-pass", epochs=3, settings=SMALL_EDGE)
    trained, estimate = lava_sgn.profile(same, actions), lava_sgn.profile(edge_run, actions)["rival"]
    assert estimate.energy_uj == pytest.approx(trained.energy_uj, rel=0.25)


def test_arrays_have_a_one_pass_rival_too(tmp_path):
    data = lava_sgn.Arrays(train=bursts(), test=bursts(30, seed=1))
    result = lava_sgn.profile(lava_sgn.train(data, tmp_path / "run", config="one-pass", epochs=20), data)
    assert (result["steps"], result.spikes) == (1, 0) and result["accuracy_8_bit"] > 0.8
