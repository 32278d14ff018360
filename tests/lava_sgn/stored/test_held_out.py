"""Clips are known by their content, so a model is never scored on what it learned from."""

import shutil

import numpy as np
import pytest

import lava_sgn
from lava_sgn.stored import open_model
from tests.arrays import SMALL_SEQUENCE, bursts
from tests.models import SMALL_EDGE


def rewritten(actions, folder, change, rename=lambda name: name):
    data = shutil.copytree(actions, folder)
    for file in list(data.glob("*/*.npy")):
        poses = change(np.load(file))
        file.unlink()
        np.save(file.with_stem(rename(file.stem)), poses)
    return data


@pytest.mark.parametrize(
    ("change", "prefix"),
    [
        (lambda poses: poses[3:-5], "new"),
        (lambda poses: poses[len(poses) // 2 :], ""),
        (lambda poses: poses * 1000, ""),
    ],
    ids=["trimmed and renamed", "halved", "in another unit"],
)
def test_held_out_clips_are_found_after_an_edit(actions, edge_run, tmp_path, change, prefix):
    model = open_model(edge_run)
    tested = model.test_clips(rewritten(actions, tmp_path / "data", change, lambda name: prefix + name))
    assert {clip.replace(f"/{prefix}", "/") for clip in tested.ids} == set(model.card.test_ids)


def test_training_clips_alone_cannot_test_a_model(actions, edge_run, tmp_path):
    data = shutil.copytree(actions, tmp_path / "data")
    for clip in open_model(edge_run).card.test_ids:
        (data / f"{clip}.npy").unlink()
    with pytest.raises(lava_sgn.InputError, match="trained on all"):
        lava_sgn.evaluate(edge_run, data)


@pytest.mark.parametrize("spikes", [False, True])
def test_other_arrays_of_the_same_number_and_length_are_all_tested(tmp_path, spikes):
    first, other = (bursts(30, seed, spikes, lengths=(20, 21)) for seed in (0, 1))
    run = lava_sgn.train(first, tmp_path, epochs=1, settings=SMALL_SEQUENCE)
    assert (lava_sgn.evaluate(run, first).clips, lava_sgn.evaluate(run, other).clips) == (6, 30)


def test_resuming_refuses_other_values_under_the_same_names_and_lengths(actions, edge_run, tmp_path):
    run = shutil.copytree(edge_run, tmp_path / "run")
    with pytest.raises(lava_sgn.InputError, match="not the data"):
        lava_sgn.train(rewritten(actions, tmp_path / "data", lambda poses: poses[::-1]), run, resume=True)


def test_validation_never_scores_the_clips_that_any_seed_tests_on(actions, edge_run, tmp_path):
    run = lava_sgn.train(actions, tmp_path, protocol="validation", epochs=1, seed=3, settings=SMALL_EDGE)
    model = open_model(run)
    assert set(model.test_clips(actions).ids) == set(model.card.test_ids)
    assert not set(model.card.test_ids) & set(open_model(edge_run).card.test_ids)
    assert "validation_accuracy" in model.metrics()[0]
