"""Units of length, and clips that are no walk, for a new model and for one of format version 1."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn import InputError
from lava_sgn.cli.app import app
from lava_sgn.data.load import load
from lava_sgn.data.synthetic import LAYOUT
from lava_sgn.stored import open_model
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.task import GaitTask
from lava_sgn.tasks.gait.units import find_factor
from lava_sgn.tasks.gait.windows import even_windows

V1 = Path(__file__).parents[3] / "fixtures/v1"
PER_METRE = (1, 1 / 0.0254, 100, 1000)
TINY = {"gait.body": [16], "recognition.windows": 1, "gait.scales": 2}


@pytest.fixture(params=["new", "format 1"])
def model(request, edge_net):
    return edge_net if request.param == "new" else V1 / "gait.net"


@pytest.fixture
def walk(walks):
    return np.load(walks / "gallery/person009/walk1.npy")


def copy_changed(walks, target, change, pattern="*/*/*.npy"):
    for file in shutil.copytree(walks, target).glob(pattern):
        np.save(file, change(np.load(file)))
    return target


def distance(model, first, second):
    return np.linalg.norm(np.subtract(*unit_length(lava_sgn.outputs(model, np.stack([first, second])))))


@pytest.mark.parametrize("size", [0.6, 1, 1.25])
@pytest.mark.parametrize("own", PER_METRE)
def test_a_child_and_a_giant_keep_their_size_between_any_two_units(size, own):
    for given in PER_METRE:
        assert find_factor(0.5 * size * given, 0.5 * own, 3) == pytest.approx(own / given)


def test_the_unit_changes_no_embedding_and_size_does(model, walk):
    assert max(distance(model, walk, walk * unit) for unit in PER_METRE) < 0.02
    assert distance(model, walk, walk * 850) > 0.15


def test_evaluate_and_simulation_convert_each_walk(model, walks, tmp_path):
    mixed = copy_changed(walks, tmp_path / "mixed", lambda poses: 1000 * poses, "probe/*/*.npy")
    found, expected = lava_sgn.evaluate(model, mixed), lava_sgn.evaluate(model, walks)
    assert found.map == pytest.approx(expected.map, abs=0.05) and found.bone_lengths == expected.bone_lengths
    assert abs(lava_sgn.encode(model, mixed).astype(int) - lava_sgn.encode(model, walks)).max() <= 1


def test_training_converts_to_the_unit_of_most_walks_or_of_the_model_it_starts_from(
    edge_run, walks, tmp_path
):
    expected = open_model(edge_run).card
    mixed = load(copy_changed(walks, tmp_path / "mixed", lambda poses: 100 * poses, "train/*/walk1.npy"))
    card = GaitTask().describe(mixed.split("train"), open_model(edge_run).config, None)
    assert card.preprocess.signals.means == pytest.approx(expected.preprocess.signals.means, abs=1e-5)
    millimetres = copy_changed(walks, tmp_path / "millimetres", lambda poses: 1000 * poses)
    tuned = lava_sgn.train(millimetres, tmp_path / "run", init=edge_run, epochs=1, device="cpu")
    assert tuned.rank1 >= 0.7
    assert open_model(tuned).card.task_data["body"]["radius"] == pytest.approx(
        expected.task_data["body"]["radius"]
    )


def test_in_an_image_size_is_only_distance(walks, walk, tmp_path):
    pixels = copy_changed(walks, tmp_path / "pixels", lambda poses: 200 * poses[..., :2])
    run = lava_sgn.train(pixels, tmp_path / "run", epochs=1, settings=TINY, device="cpu")
    image = 200 * walk[..., :2]
    assert "refused" not in run and max(distance(run, image, image * zoom) for zoom in (0.004, 0.8, 3)) < 0.05


def longer(walk, joints, factor):
    changed = walk.copy()
    for name in joints:
        joint = LAYOUT.joints.index(name)
        parent = LAYOUT.parents[joint]
        changed[:, joint] = changed[:, parent] + factor * (walk[:, joint] - walk[:, parent])
    return changed


def non_walks(walk):
    rng = np.random.default_rng(0)
    frozen, waving = np.tile(walk[0], (80, 1, 1)), walk.copy()
    waving[:, 8:] = walk[0, 8:]
    return [
        (frozen, "no steps"),
        (frozen + rng.normal(0, 0.015, walk.shape), "no steps"),
        (frozen + np.linspace(0, 3, 80)[:, None, None] * [1, 0, 0], "no steps"),
        (waving, "no steps"),
        (rng.normal(2, 0.3, walk.shape), "noise"),
        (walk + rng.normal(0, 0.1, walk.shape), "noise"),
        (longer(walk, ["left_knee", "right_knee", "left_foot", "right_foot"], 2), "proportions"),
        (longer(walk, ["head"], 4), "proportions"),
        (walk[..., [0, 2, 1]], "not upright"),
        (walk * [1, -1, 1], "not upright"),
        (walk * 4, "times the size"),
        (np.ones_like(walk), "one point"),
        (walk[:29], "29 frames"),
    ]


def test_what_is_no_walk_gets_no_name_and_the_other_clips_are_not_lost(model, walks, walk, tmp_path):
    gallery = lava_sgn.enrol(model, walks, gallery=tmp_path / "people.json").gallery
    clips, reasons = zip(*non_walks(walk), strict=True)
    *refused, sound = lava_sgn.identify(model, [*clips, walk], gallery=gallery, threshold=2).matches
    for match, reason in zip(refused, reasons, strict=True):
        assert reason in match.refused and match.person is match.distance is None
    assert sound.person == "person009" and "refused" not in sound
    files = [tmp_path / f"{index}.npy" for index in range(len(clips) + 1)]
    for file, clip in zip(files, [*clips, walk], strict=True):
        np.save(file, clip)
    found = lava_sgn.identify(model, files, gallery=gallery, threshold=2).matches
    assert [match.clip for match in found if "refused" in match] == list(map(str, files[:-1]))
    assert found[-1].person == "person009"
    with pytest.raises(InputError, match="no steps"):
        lava_sgn.identify(model, clips[0], gallery=gallery)


def test_enrol_leaves_it_out_and_evaluate_counts_it_as_wrong(edge_net, walks, walk, tmp_path):
    data = copy_changed(walks, tmp_path / "data", lambda poses: poses[[0] * 80], "*/person009/walk[134].npy")
    enrolled = CliRunner().invoke(app, ["enrol", edge_net, str(data), "--gallery", str(tmp_path / "people")])
    assert "person009/walk1: refused, because the legs" in enrolled.stdout and "added: 15." in enrolled.stdout
    score = lava_sgn.evaluate(edge_net, data)
    assert len(score.refused) == 3 and score.clips == 16 and score.rank5 <= 14 / 16


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_walks_that_were_enrolled_in_the_wrong_unit_are_noticed_and_replaced(walks, walk, tmp_path, factor):
    model, gallery = open_model(V1 / "gait.net"), tmp_path / "people.gallery"
    other = load(walks).split("train").take(slice(1))
    windows = even_windows(replace(other, poses=other.poses * np.float32(factor)), 60, 2)
    stored = json.loads((V1 / "people.gallery").read_text())
    stored["people"]["Ada"] = unit_length(GaitTask().embed_windows(model, windows)).tolist()
    gallery.write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"another unit of length.*1 name \(Ada\)"):
        lava_sgn.identify(model, walk, gallery=gallery)
    assert lava_sgn.enrol(model, other, gallery=gallery, person="Ada").people["Ada"] == 1
    found = lava_sgn.identify(model, other, gallery=gallery)
    assert found.matches[0].person == "Ada" and found.false_accept_rate is None
    assert found.threshold < 0.9 * model.card.task_data["unknown_distance"]
