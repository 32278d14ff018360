import csv
import json
from dataclasses import replace

import nir
import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.cli.app import app
from lava_sgn.data.synthetic import write_actions
from netx_export.files import write
from netx_export.network import Network
from netx_export.nodes import Cuba, Input, Population, Projection, same_site
from tests.arrays import bursts, two_branches
from tests.netx_files import cuba, dense, save_layers
from tests.pages import Page
from tests.random_networks import READOUT

MARKUP = "<img src=x onerror=alert(1)>"
SMALL = {"edge.encoder": 8, "edge.graph": [8], "edge.body": [24]}
COUNTED = ("accuracy", "spikes", "sops", "macs", "neuron_updates", "energy_uj", "paper_energy_uj", "fit")


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    data = write_actions(folder / "data", clips_per_class=8)
    (data / "wave").rename(data / MARKUP)
    for neurons in ("slayer", "float", "relu"):
        lava_sgn.train(data, folder / neurons, neurons=neurons, epochs=2, settings=SMALL)
    lava_sgn.export(folder / "slayer", folder / "edge.net")
    return folder


@pytest.fixture
def foreign(tmp_path):
    rng = np.random.default_rng(0)
    layers = [dense(rng, 7, 9, cuba(60)), dense(rng, 9, 4, cuba(60))]
    inputs = (rng.random((3, 7, 11)) < 0.4).astype(np.int8)
    np.save(tmp_path / "inputs.npy", inputs)
    return save_layers(tmp_path / "other.net", layers), tmp_path / "inputs.npy", layers[0]["weight"], inputs


def test_a_run_and_its_file_agree_with_each_other_and_with_the_other_commands(work):
    run, file = (lava_sgn.profile(work / name, work / "data") for name in ("slayer", "edge.net"))
    assert {key: run[key] for key in COUNTED} == {key: file[key] for key in COUNTED}
    assert file["accuracy"] == lava_sgn.evaluate(work / "slayer", work / "data")["accuracy"]
    simulated = lava_sgn.simulate(work / "edge.net", work / "data")
    assert [round(layer["spikes"] * file["clips"]) for layer in file["layers"]] == [
        layer["spikes"] for layer in simulated["layers"]
    ]
    assert file["sops"] > 0
    assert list(file["host_energy_uj"]["loihi"]) == ["graded_synapse"]
    assert (file["fit"]["loihi"]["chips"], file["fit"]["loihi2"]["on_host"]) == (1, {})


def test_float_and_relu_are_counted_by_the_same_rules(work):
    result = lava_sgn.profile(work / "edge.net", work / "data", reference=[work / "float", work / "relu"])
    spiking, relu = result["references"]
    assert spiking["accuracy"] == lava_sgn.evaluate(work / "float", work / "data")["accuracy"]
    assert (spiking["neuron_updates"], spiking["weight_bits"]) == (result["neuron_updates"], 32)
    assert spiking["sops"] > 0 and spiking["macs"] == spiking["layers"][0]["macs"]
    assert spiking["macs"] == pytest.approx(relu["layers"][0]["macs"], rel=0.1)
    assert (relu["sops"], relu["dense_ops"]) == (0, spiking["dense_ops"])
    assert relu["paper_energy_uj"] == pytest.approx(relu["dense_ops"] * 4.6e-6)
    encoder, *hidden, readout = (layer["macs"] / layer["dense_ops"] for layer in relu["layers"])
    assert 0.2 < encoder < 0.34 and all(0.02 < share < 0.29 for share in hidden) and 0.1 < readout < 0.97


def test_a_float_model_is_not_passed_off_as_deployable(work, tmp_path):
    result = lava_sgn.profile(work / "float", work / "data", hardware="loihi", html=tmp_path / "page.html")
    assert (result["fit"], list(result["energy_uj"])) == ({}, ["45nm", "45nm-int8", "45nm-memory"])
    assert "neither placed nor priced on a chip" in Page(tmp_path / "page.html").text
    with pytest.raises(lava_sgn.InputError, match="Lava cannot run"):
        lava_sgn.profile(work / "float", work / "data", backend="lava")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_printed_json_stands_in_for_a_reference(work, tmp_path, encoding):
    printed = CliRunner().invoke(app, ["profile", str(work / "float"), str(work / "data"), "--json"]).stdout
    (tmp_path / "float.json").write_text(printed, encoding=encoding)
    result = lava_sgn.profile(
        work / "edge.net", work / "data", reference=[work / "float", tmp_path / "float.json"], limit=100
    )
    assert result["references"][0] == result["references"][1]
    assert result["references"][1]["energy_uj"] == json.loads(printed)["energy_uj"]
    assert result["notes"] == []
    fewer = lava_sgn.profile(work / "edge.net", work / "data", reference=tmp_path / "float.json", limit=2)
    assert "and edge.net on 2 of data" in fewer["notes"][0]


def test_the_page_is_self_contained_and_keeps_class_names_as_text(work, tmp_path):
    path = tmp_path / "page.html"
    result = lava_sgn.profile(work / "edge.net", work / "data", reference=work / "relu", html=path)
    page = Page(path)
    assert MARKUP in page.text and not page.tags & {"img", "script"} and page.links == {"data:,"}
    assert page.text.index(f"{100 * result['accuracy']:.1f} %") < page.text.index("Side by side")
    assert np.sum(result["confusion"]["clips"]) == result["clips"]


def test_dead_and_saturated_layers_are_pointed_out_and_their_names_stay_text(tmp_path):
    names, biases = ["=1+1", MARKUP], [-5, 50]
    nodes = [Population(n, 1, 3, Cuba(4096, 0, 9), np.full(3, b)) for n, b in zip(names, biases, strict=True)]
    nodes.append(Population("out", 1, 3, READOUT))
    projections = tuple(Projection(("in",), node.name, same_site(1)) for node in nodes)
    write(Network(Input("in", 1, 3), tuple(nodes), projections), tmp_path / "odd.net")
    np.save(tmp_path / "in.npy", np.ones((1, 3, 4), np.int8))
    page, table = tmp_path / "page.html", tmp_path / "table.csv"
    result = lava_sgn.profile(tmp_path / "odd.net", tmp_path / "in.npy", html=page, csv=table)
    assert [layer["state"] for layer in result["layers"]] == ["dead", "saturated", None]
    assert f'"{MARKUP}" is saturated' in Page(page).text and "img" not in Page(page).tags
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["name"] for row in rows] == ["'=1+1", MARKUP, "out"]
    assert sum(float(row["energy_uj_loihi"]) for row in rows) == pytest.approx(result["energy_uj"]["loihi"])


def test_a_file_made_elsewhere_has_the_same_counts_in_both_back_ends(foreign):
    model, data, weight, inputs = foreign
    engine = lava_sgn.profile(model, data)
    assert engine["layers"][0]["sops"] == ((weight != 0).astype(int) @ inputs).sum() / 3
    assert engine["layers"][1]["sops"] > 0 and "accuracy" not in engine
    assert lava_sgn.profile(model, data, backend="lava") == engine
    assert lava_sgn.profile(model, data, input_bits=8)["macs"] == engine["layers"][0]["sops"]


def test_the_accuracy_of_a_file_made_elsewhere_is_that_of_its_spike_counts(tmp_path):
    rng = np.random.default_rng(1)
    layers = [dense(rng, 7, 9, cuba(90)), dense(rng, 9, 4, cuba(150), weights=(-100, 100))]
    spikes = inputs = (rng.random((60, 7, 11)) < rng.random((60, 7, 1))).astype(np.int8)
    for layer in layers:
        drives, voltage, fired = layer["weight"].astype(int) @ spikes, 0, []
        for step in range(11):
            voltage = np.trunc(0.75 * voltage) + 64 * drives[..., step]
            fired.append(voltage > 64 * layer["neuron"]["vThMant"])
            voltage[fired[-1]] = 0
        spikes = np.stack(fired, -1)
    answers = spikes.sum(-1).argmax(1)
    assert len(set(answers)) > 1
    np.save(tmp_path / "inputs.npy", inputs)
    np.save(tmp_path / "labels.npy", np.where(np.arange(60) < 45, answers, (answers + 1) % 4))
    arguments = [save_layers(tmp_path / "other.net", layers), tmp_path / "inputs.npy"]
    arguments += ["--labels", tmp_path / "labels.npy", "--html", tmp_path / "page.html"]
    printed = CliRunner().invoke(app, ["profile", *map(str, arguments)]).stdout
    # Wilson's interval for 45 of 60.
    assert "Accuracy 75.0 % (95 % interval 62.8 to 84.2 %)" in printed
    assert "95 % interval 62.8 to 84.2 %" in Page(tmp_path / "page.html").text


def test_the_page_of_a_users_graph_on_arrays_has_each_class_and_the_validation_curve(tmp_path):
    data = lava_sgn.Arrays(train=bursts(30), validation=bursts(12, seed=1), test=bursts(21, seed=2))
    run = lava_sgn.train(data, tmp_path / "run", model=two_branches(), epochs=3)
    result = lava_sgn.profile(run, data, html=tmp_path / "page.html")
    page, confusion = Page(tmp_path / "page.html"), np.array(result.confusion.clips)
    for index, right in enumerate(confusion.diagonal()):
        predicted = confusion[:, index].sum()
        shares = right / max(predicted, 1), right / 7, 2 * right / (predicted + 7)
        assert [str(index), *(f"{100 * share:.1f} %" for share in shares), "7"] in page.rows
    figures = [row["validation_accuracy"] for row in lava_sgn.open_model(run).metrics()]
    assert [1 - y / 100 for _, y in page.curves[0]] == pytest.approx(figures, abs=1e-3) and len(figures) == 3
    assert "--model sequence --config one-pass --layout none" in page.text


@pytest.mark.parametrize(("active", "verdict"), [(100, "1 chip"), (200, "does not fit")])
def test_a_file_fits_only_if_its_sums_on_the_clips_keep_to_16_bits(tmp_path, active, verdict):
    layer = dense(np.random.default_rng(0), 200, 3, cuba(60), weights=(250, 251))
    np.save(
        tmp_path / "in.npy", np.broadcast_to(np.arange(200)[:, None] < active, (2, 200, 4)).astype(np.int8)
    )
    arguments = [
        save_layers(tmp_path / "wide.net", [layer]),
        tmp_path / "in.npy",
        "--html",
        tmp_path / "p.html",
    ]
    printed = CliRunner().invoke(app, ["profile", *map(str, arguments)]).stdout
    assert f"Fit, loihi: {verdict}" in printed and f"Loihi 1: {verdict}" in Page(tmp_path / "p.html").text
    assert ("reaches 50,000 on these inputs" in printed) == (active == 200)


def test_a_nir_file_is_counted_at_its_own_step_and_its_drift_is_shown(tmp_path):
    neurons = nir.LIF(*(np.full(3, value) for value in (4e-3, 4.0, 0.0, 1.0)))
    nir.write(tmp_path / "theirs.nir", nir.NIRGraph.from_list(nir.Linear(np.full((3, 2), 0.6)), neurons))
    np.save(tmp_path / "in.npy", np.ones((4, 2, 5), np.int8))
    arguments = [tmp_path / "theirs.nir", tmp_path / "in.npy", "--dt", 0.001, "--html", tmp_path / "p.html"]
    printed = CliRunner().invoke(app, ["profile", *map(str, arguments)]).stdout
    assert "dt = 0.001" in printed and "on 0 of 4 clips" in Page(tmp_path / "p.html").text
    # Each step adds dt / tau * r * 1.2 = 1.2 to the voltage, so each neuron fires at every step.
    assert lava_sgn.profile(*arguments[:2], dt=0.001).spikes == 15 > lava_sgn.profile(*arguments[:2]).spikes


def test_a_model_trained_from_videos_says_what_pose_estimation_costs(work, tmp_path):
    clips = replace(lava_sgn.load(work / "data"), estimator="blazepose-full")
    run = lava_sgn.train(clips, tmp_path / "run", epochs=1, settings=SMALL)
    result = lava_sgn.profile(run, clips, html=tmp_path / "page.html")
    assert result.notes == [
        "Pose estimation is not in these figures, and costs far more: 351,214,336 MACs for each frame of "
        f"video, against this network's {result.sops + result.macs:,.0f} operations for a whole clip."
    ]
    assert result.notes[0] in Page(tmp_path / "page.html").text


def test_the_terminal_shows_a_users_own_chip(foreign, tmp_path):
    (tmp_path / "tiny.toml").write_text(
        'source = "Our lab"\nprocess = "28 nm"\nleaves_out = []\nnative = ["lif", "synapse"]\n'
        "energy_pj = {sop = 0, neuron_update = 1e6}\n"
        "chip = {mesh = [1, 1], cores_per_tile = 2, neurons = 4, memory_bytes = 1000}\n"
    )
    arguments = [*foreign[:2], "--hardware", tmp_path / "tiny.toml", "--reference", foreign[0]]
    printed = (
        CliRunner().invoke(app, ["profile", *map(str, arguments), "--html", str(tmp_path / "p.html")]).stdout
    )
    assert f"Energy, tiny: {13 * 11} uJ" in printed
    assert "Fit, tiny: 2 chips, 4 cores, limited by neurons" in printed


def test_bad_input_loses_nothing(foreign, tmp_path):
    model, data = foreign[:2]
    before = model.read_bytes()
    (tmp_path / "other.json").write_text('{"accuracy": 0.5}')
    (tmp_path / "loihi.toml").write_text(
        'source = ""\nprocess = ""\nleaves_out = []\nenergy_pj = {sop = 1, mac = 1, neuron_update = 1}'
    )
    for options, message in [
        ({"html": model}, "also an input"),
        ({"html": tmp_path / "both", "csv": tmp_path / "both"}, "another output"),
        ({"csv": tmp_path}, "is a folder"),
        ({"reference": tmp_path / "other.json"}, "not what `profile --json` prints"),
        ({"reference": tmp_path / "absent.json"}, "does not exist"),
        ({"hardware": tmp_path / "loihi.toml"}, "`name` of its own"),
    ]:
        with pytest.raises(lava_sgn.InputError, match=message):
            lava_sgn.profile(model, data, **options)
    assert model.read_bytes() == before
