import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import lava_sgn
from lava_sgn.config import read_settings
from lava_sgn.data.load import load
from lava_sgn.data.preprocess import encode
from lava_sgn.data.synthetic import write_actions
from lava_sgn.stored import open_model
from lava_sgn.stored.folder import RunFolder
from lava_sgn.stored.transfer import module_of
from lava_sgn.training import health
from tests.models import SMALL_EDGE, SMALL_SGN, command, primed


def test_a_run_and_its_file_score_alike(actions, edge_run, sgn_run, tmp_path):
    for run, form in ((edge_run, "netx"), (sgn_run, "graph")):
        assert lava_sgn.export(run, tmp_path / "model.net")["format"] == form
        clips = load(actions)
        file = open_model(tmp_path / "model.net")
        inputs = encode(clips, file.card.preprocess).inputs
        with torch.no_grad():
            np.testing.assert_array_equal(
                open_model(run).module(torch.from_numpy(inputs)), file.outputs(inputs)
            )
        scored = lava_sgn.evaluate(tmp_path / "model.net", actions)
        assert scored["clips"] == 18
        assert scored == lava_sgn.evaluate(run, actions)
        losses = [row["loss"] for row in RunFolder(run).metrics()]
        assert losses[-1] < 0.95 * losses[0]  # 0.67 to 0.80 over three seeds and both precisions


@pytest.mark.parametrize(
    "options",
    [{"neurons": "float"}, {"neurons": "relu"}, {"kernels": "stock"}, {"stream": "bone,Joint_Motion"}],
    ids=str,
)
def test_every_build_learns(actions, tmp_path, options):
    assert lava_sgn.train(actions, tmp_path, epochs=15, settings=SMALL_EDGE, **options)["accuracy"] > 0.5


def test_the_test_split_does_not_reach_the_weights(actions, edge_run, tmp_path):
    data = shutil.copytree(actions, tmp_path / "actions")
    held_out = open_model(edge_run).card.test_ids
    for file in data.glob("*/*.npy"):
        if any(f"{file.parent.name}/{file.stem}" == clip.removesuffix(".npy") for clip in held_out):
            np.save(file, np.load(file)[::-1] * 3)
    assert not np.array_equal(load(data).poses, load(actions).poses)
    lava_sgn.train(data, tmp_path / "run", epochs=30, settings=SMALL_EDGE, device="cpu")
    assert (tmp_path / "run/weights.safetensors").read_bytes() == (
        edge_run / "weights.safetensors"
    ).read_bytes()


def test_held_out_clips_are_found_again_and_only_in_their_own_data(actions, edge_run, tmp_path):
    data = shutil.copytree(actions, tmp_path / "renamed")
    (data / open_model(edge_run).card.test_ids[0]).with_suffix(".npy").unlink()
    assert lava_sgn.evaluate(edge_run, data)["clips"] == 17
    assert lava_sgn.evaluate(edge_run, write_actions(tmp_path / "actions", 15, seed=1))["clips"] == 90


def test_fusion_goes_by_clip_id_and_class_name(actions, edge_run, sgn_run):
    models, clips = [open_model(edge_run), open_model(sgn_run)], open_model(edge_run).load(actions)
    test = models[0].test_clips(clips)
    summed = lava_sgn.outputs(models[0], test) + lava_sgn.outputs(models[1], test)
    expected = np.mean(np.array(models[0].card.classes)[summed.argmax(1)] == test.labels)
    assert (
        lava_sgn.ActionTask().score(models, [clips, clips.take(slice(None, None, -1))])["accuracy"]
        == expected
    )
    assert lava_sgn.evaluate([edge_run, sgn_run], actions)["accuracy"] == expected


def test_models_with_other_test_clips_are_not_fused(actions, edge_run, tmp_path):
    lava_sgn.train(actions, tmp_path, epochs=1, protocol="validation", settings=SMALL_EDGE)
    with pytest.raises(lava_sgn.InputError, match="cannot be fused"):
        lava_sgn.evaluate([edge_run, tmp_path], actions)


def test_a_twin_starts_as_its_float_reference(actions, tmp_path):
    lava_sgn.train(actions, tmp_path / "float", epochs=8, neurons="float", settings=SMALL_SGN)
    standing = {"optimiser.learning_rate": 1e-9, "optimiser.freeze_norm": 1}
    lava_sgn.train(actions, tmp_path / "twin", init=tmp_path / "float", epochs=1, settings=standing)
    reference, twin = (open_model(tmp_path / name) for name in ("float", "twin"))
    assert (twin.card.model, twin.card.neurons) == ("signal-sgn", "slayer")
    for name, weight in reference.module.named_parameters():
        if name.endswith("weight"):
            torch.testing.assert_close(twin.module.get_parameter(name), weight)
    inputs = torch.from_numpy(lava_sgn.encode(twin, actions))
    first, second = (model.module.trace(inputs)["sgc1_graph"] for model in (reference, twin))
    assert first.mean() > 0.1 and (first != second).float().mean() < 0.3 * first.mean()
    # Each rounded spike changes later ones: 0.92 to 0.98 over three seeds and both precisions.
    scores = (lava_sgn.outputs(model, load(actions)).ravel() for model in (reference, twin))
    assert np.corrcoef(*scores)[0, 1] > 0.75
    assert str(tmp_path) not in json.dumps(dict(twin.network().metadata))
    with pytest.raises(lava_sgn.InputError, match="--neurons slayer --init"):
        lava_sgn.export(tmp_path / "float", tmp_path / "float.net")


@pytest.mark.parametrize("which", ["edge_run", "sgn_run"])
def test_a_file_gives_its_model_back(actions, tmp_path, which, request):
    lava_sgn.export(request.getfixturevalue(which), tmp_path / "model.net")
    file = open_model(tmp_path / "model.net")
    inputs = encode(load(actions), file.card.preprocess).inputs
    recovered = module_of(file)
    recovered.prime(torch.from_numpy(inputs), trained=True)
    scores = recovered.eval()(torch.from_numpy(inputs)).detach()
    assert np.corrcoef(scores.ravel(), file.outputs(inputs).ravel())[0, 1] > 0.8


def test_other_classes_get_a_new_head(actions, edge_run, tmp_path, capsys):
    data = shutil.copytree(actions, tmp_path / "fewer", ignore=shutil.ignore_patterns("wave"))
    lava_sgn.train(
        data, tmp_path / "run", init=edge_run, epochs=1, settings={"optimiser.learning_rate": 1e-9}
    )
    assert "new head" in capsys.readouterr().err
    old, new = (open_model(run).module.layers for run in (edge_run, tmp_path / "run"))
    torch.testing.assert_close(new["body1"].synapse.weight, old["body1"].synapse.weight)
    assert (old["readout"].channels, new["readout"].channels) == (6, 5)


def test_divergence_names_the_layer(actions, tmp_path):
    plain = {"optimiser.sparsity": 0, "loss.consistency": 0}
    with pytest.raises(lava_sgn.RunError, match='finite in epoch 1, first in layer "encoder"'):
        lava_sgn.train(
            actions, tmp_path, epochs=2, settings=SMALL_EDGE | plain | {"optimiser.learning_rate": 1e30}
        )
    assert not (tmp_path / "weights.safetensors").exists()
    graph, _ = primed(SMALL_EDGE)
    for name in ("body2", "graph1"):
        graph.layers[name].synapse.weight.data[0] = torch.nan
        assert f'first in layer "{name}"' in str(health.not_finite(graph, 1))


def test_pruning_leaves_each_neuron_its_share_of_synapses(edge_run):
    network = open_model(edge_run).network()
    for name in ("encoder", "body1", "body2"):
        (projection,) = network.into(name)
        assert (projection.weight != 0).mean((0, 2)) == pytest.approx(0.28, abs=0.05)


def test_a_changed_input_keeps_the_landmarks_that_the_weights_know(actions, edge_run, tmp_path):
    source = shutil.copytree(edge_run, tmp_path / "source")
    card = json.loads((source / "card.json").read_text())
    card["preprocess"]["landmarks"].reverse()
    (source / "card.json").write_text(json.dumps(card))
    lava_sgn.train(actions, tmp_path / "run", init=source, epochs=1, settings={"preprocess.steps": 6})
    assert list(open_model(tmp_path / "run").card.preprocess.landmarks) == card["preprocess"]["landmarks"]


def test_a_run_s_own_config_keeps_what_it_measured(actions, edge_run, tmp_path):
    fewer = shutil.copytree(actions, tmp_path / "fewer", ignore=shutil.ignore_patterns("wave"))
    run = lava_sgn.train(fewer, tmp_path / "run", init=edge_run, config=edge_run / "config.toml", epochs=1)
    assert open_model(run).card.preprocess == open_model(edge_run).card.preprocess
    assert not {"signal", "gait", "recognition"} & set(read_settings(edge_run / "config.toml"))


def test_a_model_of_other_joints_cannot_be_started_from(edge_run, tmp_path):
    clips = np.random.default_rng(0).random((4, 1, 17, 2)).repeat(5, 1)
    with pytest.raises(lava_sgn.InputError, match=r"15 joints .* 17 joints"):
        lava_sgn.train((clips, [0, 1, 0, 1]), tmp_path, layout="coco17", init=edge_run)


def test_bad_data_is_refused_before_torch_is_imported(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from lava_sgn.cli.app import main; main()"
    line = [sys.executable, "-c", script, "train", tmp_path, "--out", tmp_path / "run"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "holds no clips" in done.stderr


def test_silence_names_the_layer():
    graph, inputs = primed(SMALL_EDGE)
    health.check_fires(graph, inputs, 1)
    for name in ("body1", "body2"):
        graph.layers[name].norm.affine.data = torch.tensor([[0.0], [-1.0]]).repeat(
            1, graph.layers[name].channels
        )
    with pytest.raises(lava_sgn.RunError, match='silent in epoch 1, from layer "body1"'):
        health.check_fires(graph, inputs, 1)


def test_nothing_is_overwritten_unasked(actions, edge_run, tmp_path):
    run = shutil.copytree(edge_run, tmp_path / "run")
    with pytest.raises(lava_sgn.InputError, match="already holds a run"):
        lava_sgn.train(actions, run)
    with pytest.raises(lava_sgn.InputError, match="not a run"):
        lava_sgn.train(actions, tmp_path, overwrite=True)
    with pytest.raises(lava_sgn.InputError):
        lava_sgn.train(tmp_path / "missing", run, overwrite=True)
    assert (run / "weights.safetensors").read_bytes() == (edge_run / "weights.safetensors").read_bytes()
    assert lava_sgn.train(actions, run, overwrite=True, epochs=1, settings=SMALL_EDGE)["epochs"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"edge.bodi": [8]}}, "bodi.*body"),
        ({"settings": {"optimiser.batch": 0}}, "optimiser.batch"),
        ({"settings": {"optimiser.learning_rate": float("inf")}}, "learning_rate"),
        ({"model": "egde"}, "egde.*edge"),
        ({"stream": "bones"}, "bones"),
        ({"config": "nowhere.toml"}, "paper-nw-ucla"),
        ({"model": "signal-sgn", "settings": {"signal.heads": 7}}, "7 heads"),
        ({"settings": {"edge.encoder": 8000, "edge.graph": [], "edge.body": [8000]}}, "parameters"),
        ({"device": "tpu"}, "tpu"),
    ],
)
def test_bad_settings_write_nothing(actions, tmp_path, options, message):
    with pytest.raises(lava_sgn.InputError, match=message):
        lava_sgn.train(actions, tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:999], "damaged"),
        ("card.json", lambda content: content[:99], "damaged"),
        (
            "card.json",
            lambda content: content.replace(b'"format_version": 2', b'"format_version": 3'),
            "Upgrade",
        ),
        ("config.toml", lambda content: content.replace(b"encoder = 12", b"encoder = 13"), "does not fit"),
    ],
)
def test_a_damaged_run_is_refused(actions, edge_run, tmp_path, file, damage, message):
    run = shutil.copytree(edge_run, tmp_path / "run")
    (run / file).write_bytes(damage((run / file).read_bytes()))
    with pytest.raises(lava_sgn.InputError, match=message):
        lava_sgn.evaluate(run, actions)


def test_an_energy_budget_is_kept_or_refused(actions, tmp_path):
    options = {"epochs": 8, "settings": SMALL_EDGE}
    lava_sgn.train(actions, tmp_path / "run", energy_budget=0.1, **options)
    assert 0.02 < lava_sgn.profile(tmp_path / "run", actions)["energy_uj"]["45nm"] <= 0.1
    assert lava_sgn.train(actions, tmp_path / "run", resume=True, **options).energy_uj["45nm"] <= 0.1
    with pytest.raises(lava_sgn.InputError, match="not the ones"):
        lava_sgn.train(actions, tmp_path / "run", resume=True, energy_budget=0.05)
    with pytest.raises(lava_sgn.RunError, match="the smallest costs"):
        lava_sgn.train(actions, tmp_path / "none", energy_budget=1e-4, **options)
    assert not (tmp_path / "none").exists()


def test_the_command_line(actions, tmp_path):
    (tmp_path / "own.toml").write_text("\ufeffEPOCHS = 2\r\n[Edge]\r\nBody = [16]\r\n", encoding="utf-8")
    line = [
        "train",
        actions,
        "--out",
        tmp_path / "run",
        "--config",
        tmp_path / "own.toml",
        "--set",
        "edge.graph=[8]",
    ]
    assert json.loads(command(*line, "--json").stdout)["epochs"] == 2
    edge = open_model(tmp_path / "run").config.edge
    assert (edge.graph, edge.body) == ((8,), (16,))
    again = command(*line)
    said = [text for text in again.stderr.splitlines() if not re.fullmatch(r"Starting train \(\d+ s\)", text)]
    assert (again.returncode, again.stdout, len(said)) == (2, "", 1)


def test_a_bad_config_file_is_named(actions, tmp_path):
    (tmp_path / "own.toml").write_text('epochs = "many"')
    with pytest.raises(lava_sgn.InputError, match=r"own\.toml.*epochs"):
        lava_sgn.train(actions, tmp_path / "run", config=tmp_path / "own.toml")
