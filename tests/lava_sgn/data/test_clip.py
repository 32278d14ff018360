"""Gaps, confidences and people."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lava_sgn.data.clip import clean
from lava_sgn.data.layout import get_layout, named_layouts
from lava_sgn.data.load import load
from lava_sgn.data.recording import from_array
from tests.pose_files import save, walker, write_openpose

LAYOUT = get_layout("openpose18")


def gliding(frames=9, joints=18, dims=2):
    """A rigid body at a steady speed, which any sound filling restores."""
    return walker(1, joints, dims) + np.arange(frames, dtype=np.float32)[:, None, None] * 8


def cleaned(poses, layout=LAYOUT):
    return clean(from_array(np.float32(poses)[None]), layout)


@settings(max_examples=60)
@given(st.sampled_from(list(named_layouts())), st.integers(0, 2**32), st.sampled_from([0, np.nan, np.inf]))
def test_any_gaps_are_filled_and_counted(name, seed, blank):
    layout = get_layout(name)
    poses = gliding(joints=len(layout.joints), dims=3)
    lost = np.random.default_rng(seed).random(poses.shape[:2]) < 0.3
    lost[[0, -1]], lost[4] = False, True
    clip = cleaned(np.where(lost[..., None], blank, poses), layout)
    np.testing.assert_allclose(clip.tracks[0].poses, poses, atol=1e-3)
    assert clip.repairs == {"empty_frames": 1, "undetected_joints": lost.sum() - lost.shape[1]}


def test_a_hidden_hand_travels_with_its_arm_and_an_absent_ear_sits_on_its_eye():
    poses = walker(1) + np.float32([0, 50, 10, 90])[:, None, None]
    gappy = poses.copy()
    gappy[1:, 4] = gappy[:, 17] = 0
    poses[:, 17] = poses[:, 15]
    clip = cleaned(gappy)
    np.testing.assert_allclose(clip.tracks[0].poses, poses)
    assert clip.repairs["absent_joints"] == 1


def test_padding_is_cut():
    clip = cleaned(np.pad(walker(), ((2, 3), (0, 0), (0, 0))))
    np.testing.assert_array_equal(clip.tracks[0].poses, walker())
    assert clip.repairs == {"cut_frames": 5} and clip.tracks[0].numbers[0] == 2


@pytest.mark.parametrize(
    "poses",
    [walker(1), walker() - walker()[:, 1:2], walker(dims=3) * [1, 1, 0]],
    ids=["one frame", "centred on a joint", "motionless axis"],
)
def test_odd_but_sound_poses_are_left_alone(poses):
    clip = cleaned(poses)
    np.testing.assert_array_equal(clip.tracks[0].poses, poses)
    assert not clip.repairs


def test_a_confidence_is_not_a_coordinate():
    confidence = np.random.default_rng(0).uniform(0.3, 1, (9, 18, 1))
    confidence[3, 5] = 0.02
    for poses in (gliding(), gliding(dims=3)):
        wild = np.concatenate([np.where(confidence < 0.1, 999, poses), confidence], axis=2)
        np.testing.assert_allclose(cleaned(wild).tracks[0].poses, poses)
    shares = np.concatenate([gliding() / 1000, confidence], axis=2)
    assert "read_as_z" in cleaned(shares).repairs
    told = cleaned(shares, msgspec.structs.replace(LAYOUT, third_value="confidence"))
    np.testing.assert_allclose(told.tracks[0].poses, gliding() / 1000, atol=1e-6)


@pytest.mark.parametrize("unit", [1, 1 / 1024])
def test_people_are_followed_as_they_cross_whatever_their_order_and_the_units(tmp_path, unit):
    steps = np.arange(40, dtype=np.float32)[:, None, None] * np.float32([1, 0])
    fast, slow = (
        (walker(1, seed=1, at=100) + 12 * steps) * unit,
        (walker(1, seed=2, at=100) + 300 * (steps[1] > 0) - 4 * steps) * unit,
    )
    rng = np.random.default_rng(0)
    frames = [list(rng.permutation([a, b])) for a, b in zip(fast, slow, strict=True)]
    frames[7], frames[8] = [slow[7]], [fast[8]]
    frames[30].append(walker(1, at=900)[0] * unit)
    data = load(write_openpose(tmp_path, frames))
    np.testing.assert_allclose(data.tracks(0), [fast, slow], rtol=1e-5)
    assert any("People left out" in problem for problem in data.problems)


def test_a_stray_limb_or_a_double_detection_does_not_take_over_a_track(tmp_path):
    poses = gliding(20)
    frames = [[pose] for pose in poses]
    frames[5].insert(0, np.where(np.arange(18)[:, None] < 3, poses[4], 0))
    frames[12].append(poses[12] + 6)
    np.testing.assert_array_equal(load(write_openpose(tmp_path, frames)).tracks(0), [poses])


def test_an_absent_second_person_has_no_track(tmp_path):
    save(tmp_path / "a/one.npy", np.stack([np.zeros((6, 18, 2)), walker()]))
    save(tmp_path / "a/two.npy", np.stack([walker(), walker(seed=1)], axis=1))
    assert load(tmp_path).spans[..., 1].tolist() == [[6, 0], [6, 6]]
