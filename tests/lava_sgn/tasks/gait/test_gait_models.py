import shutil

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from scipy.spatial.distance import pdist

import lava_sgn
from lava_sgn import InputError
from lava_sgn.data.synthetic import write_actions
from lava_sgn.models.wavelets import causal_filters
from lava_sgn.stored import open_model
from lava_sgn.stored.transfer import module_of
from lava_sgn.tasks.gait import task
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.whitening import last_features

SMALL = {
    "preprocess.steps": 32,
    "optimiser.batch": 8,
    "recognition.windows": 3,
    "gait.scales": 2,
    "gait.channels": 2,
}


def test_gait_data_trains_gait_edge_which_knows_strangers(edge_run, edge_net, walks):
    result, run = lava_sgn.evaluate(edge_net, walks), open_model(edge_run)
    assert run.card.model == "gait-edge" and result.interval[0] < result.rank1 <= result.interval[1] + 1e-9
    assert result == lava_sgn.evaluate(edge_run, walks)
    assert (result["clips"], result["people"]) == (16, 8) and result["rank1"] >= 0.7
    losses = [row["loss"] for row in run.folder.metrics()]
    assert losses[-1] < 0.9 * losses[0]


def test_the_rounding_of_the_integer_readout_does_not_draw_everybody_together(edge_net, walks):
    embeddings = unit_length(lava_sgn.outputs(edge_net, sorted(walks.glob("probe/*/walk3.npy"))))
    assert np.median(pdist(embeddings)) > 0.95  # under 0.8 without the correction of its bias


def test_torch_the_engine_and_lava_agree(edge_run, walks):
    result = lava_sgn.verify(edge_run, walks, limit=1)
    assert (result["spikes_differing"], result["scores_differing"]) == (0, 0)
    assert all(layer["spikes"] for layer in result["layers"] if layer["name"] != "readout")


def test_the_wavelets_stay_fixed_and_are_counted_as_macs_of_one_window(edge_run, edge_net, walks):
    run = open_model(edge_run)
    filters = causal_filters("morl", run.config.gait.wavelet_scales, 16)
    weight = run.graph.layers["wavelets"].synapse.weight.reshape(3, 3, 16, 3)  # scale, axis, frame, axis
    np.testing.assert_allclose(weight[:, 1, :, 1], filters, atol=1e-6)
    assert not weight[:, 1, :, 0].any()
    result = lava_sgn.profile(edge_net, walks)
    layer = next(layer for layer in result["layers"] if layer["name"] == "wavelets")
    # Of a walk's three windows the central one counts, and in it each non-zero input and weight.
    inputs, (projection,) = lava_sgn.encode(edge_net, walks)[1::3], run.network().into("wavelets")
    macs = ((inputs != 0) * np.count_nonzero(projection.weight[0], axis=0)).sum() / len(inputs)
    assert layer["macs"] == pytest.approx(macs) and macs > 0 == layer["sops"]
    assert result["rank1"] == lava_sgn.evaluate(edge_net, walks)["rank1"]


def test_the_torch_model_is_recovered_from_the_file(edge_net, walks):
    net = open_model(edge_net)
    inputs = lava_sgn.encode(net, walks, limit=3)
    model = module_of(net).eval()
    model.calibrate()
    with torch.no_grad():
        recovered = model(torch.from_numpy(inputs)).numpy()
    assert (unit_length(recovered) * unit_length(net.outputs(inputs))).sum(1).min() > 0.9


def test_evaluate_needs_only_gallery_and_probe(edge_net, walks, tmp_path):
    data = shutil.copytree(walks, tmp_path / "data", ignore=shutil.ignore_patterns("train"))
    result = lava_sgn.evaluate([edge_net, edge_net], data)
    assert result["map"] == pytest.approx(lava_sgn.evaluate(edge_net, walks)["map"])
    shutil.rmtree(data / "gallery/person009")
    with pytest.raises(InputError, match="none in the gallery"):
        lava_sgn.evaluate(edge_net, data)


def test_the_baseline_knows_size_and_nothing_else(edge_net, walks, tmp_path):
    walk = np.load(walks / "probe/person009/walk3.npy")
    sizes = {"gallery/a": 1, "gallery/b": 1.2, "gallery/c": 1.5, "probe/a": 1.05, "probe/b": 1.4}
    for folder, size in sizes.items():
        (tmp_path / folder).mkdir(parents=True)
        np.save(tmp_path / folder / "walk.npy", size * walk)
    assert lava_sgn.evaluate(edge_net, tmp_path)["bone_lengths"] == {"rank1": 0.5, "rank5": 1, "map": 0.75}


@pytest.mark.parametrize(
    ("model", "wavelet", "shrinkage"),
    [("gaitmixer", "shan", 0), ("gaitformer", "none", 1), ("gaitgraph", "morl", 1)],
)
def test_backbones_train_and_are_costed_beside_gait_edge(
    edge_net, walks, tmp_path, model, wavelet, shrinkage
):
    settings = SMALL | {"recognition.shrinkage": shrinkage}
    trained = lava_sgn.train(
        walks, tmp_path, model=model, wavelet=wavelet, epochs=1, settings=settings, device="cpu"
    )
    assert trained["rank1"] >= 0.4  # chance is 1 in 8
    # With stale statistics in its norms, a backbone's output differed by a thousandth between walks.
    run = open_model(tmp_path)
    with torch.no_grad():
        features = last_features(run.module, torch.from_numpy(lava_sgn.encode(run, walks, limit=8)))[:, :128]
    assert features.std(0).mean() > 0.01 * features.abs().mean()
    result = lava_sgn.profile(edge_net, walks, reference=tmp_path, limit=2)
    (backbone,) = result["references"]
    assert backbone["sops"] == 0 and backbone["macs"] > 10 * result["macs"]
    assert any(layer["name"].endswith("cwt") for layer in backbone["layers"]) == (wavelet != "none")
    with pytest.raises(InputError, match="not a spiking network"):
        lava_sgn.export(tmp_path, tmp_path / "model.net")


def test_a_folder_named_casia_b_is_scored_like_any_other(walks, tmp_path):
    data = shutil.copytree(walks, tmp_path / "casia-b")
    settings = {"gait.body": [16], "recognition.windows": 1, "gait.scales": 2}
    trained = lava_sgn.train(data, tmp_path / "run", epochs=1, settings=settings, device="cpu")
    assert trained.clips == 16 and "by_condition" not in trained


def test_validation_people_calibrate_and_each_epoch_is_scored_without_baselines(walks, tmp_path, monkeypatch):
    scored, real = [], task.score_embeddings
    monkeypatch.setattr(task, "score_embeddings", lambda *given: scored.append(1) or real(*given))
    settings = {
        "gait.body": [16],
        "recognition.shrinkage": 0,
        "recognition.validation": 0.5,
        "gait.scales": 2,
    }
    run = open_model(
        lava_sgn.train(walks, tmp_path, epochs=2, protocol="validation", settings=settings, device="cpu")
    )
    assert ["validation_rank1" in row for row in run.metrics()] == [True, True] and len(scored) == 1
    assert run.card.task_data["strangers"]["shares"][-1] == 1


def test_explain_draws_scalograms_and_wavelet_spikes(edge_net, walks, tmp_path):
    lava_sgn.explain(edge_net, walks / "probe/person009/walk3.npy", tmp_path)
    assert all(imread(tmp_path / name).std() > 0.1 for name in ("scalograms.png", "wavelet-spikes.png"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "edge"}, "holds gait data"),
        ({"model": "gaitmixer", "neurons": "slayer"}, "does not spike"),
        ({"model": "gaitmixer", "settings": {"preprocess.steps": 30}}, "31 or more"),
        ({"settings": {"preprocess.signals.means": [1.0]}}, "105 preprocess.signals.means"),
        ({"wavelet": "haar"}, "no continuous wavelet"),
        ({"stream": "bone"}, "preprocess.streams is not a setting of gait-edge"),
    ],
)
def test_settings_that_do_not_fit_are_refused_before_anything_is_written(walks, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        lava_sgn.train(walks, tmp_path / "run", device="cpu", **options)
    assert not (tmp_path / "run").exists()


def test_action_data_is_refused(edge_net, tmp_path):
    data = write_actions(tmp_path / "actions", clips_per_class=3)
    with pytest.raises(InputError, match="gallery/PERSON"):
        lava_sgn.train(data, tmp_path / "run", model="gait-edge")
    with pytest.raises(InputError, match="wavelet is not a setting of edge"):
        lava_sgn.train(data, tmp_path / "run", wavelet="morl")
    with pytest.raises(InputError, match="holds action data"):
        lava_sgn.evaluate(edge_net, data)
