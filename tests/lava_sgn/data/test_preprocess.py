from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from lava_sgn.data.augment import Augment, random_distortion, random_times
from lava_sgn.data.landmarks import find_landmarks
from lava_sgn.data.load import load
from lava_sgn.data.preprocess import Preprocess, encode, mean_by_clip, normalised_poses, with_scales
from netx_export.errors import InputError

STILL = Augment(**dict.fromkeys(Augment.__struct_fields__, 0) | {"crop": 1})


@pytest.fixture
def clips(actions):
    return load(actions).take(slice(None, None, 9))


def resampled(clips, frames):
    """The first clip, interpolated by numpy."""
    start, length = clips.spans[0, 0]
    at = np.linspace(0, length - 1, frames)
    return np.apply_along_axis(
        lambda x: np.interp(at, np.arange(length), x), 0, clips.poses[start : start + length]
    )


def test_minmax_is_the_paper_s_equation_2(clips):
    x = resampled(clips, 11)
    settings = Preprocess(steps=11, frames_per_step=1, normalisation="minmax", face=False)
    expected = (x - x.min((0, 1))) / np.ptp(x, axis=(0, 1))
    np.testing.assert_allclose(normalised_poses(clips, settings)[0][0], expected, atol=1e-5)


def test_streams_and_history(clips):
    names = ("joint", "bone", "joint-motion", "bone-motion")
    settings = Preprocess(
        5, 2, 1, normalisation="centre", face=False, streams=names, scales=(100, 200, 300, 400)
    )
    joint = resampled(clips, 10)
    joint -= joint.mean((0, 1))
    bone = (
        joint - joint[:, [own if parent < 0 else parent for own, parent in enumerate(clips.layout.parents)]]
    )
    streams = [joint, bone, *(np.diff(x, axis=0, prepend=x[:1]) for x in (joint, bone))]
    frames = np.concatenate([x * scale for x, scale in zip(streams, settings.scales, strict=True)], -1)
    expected = [np.concatenate(frames[[max(2 * t - 1, 0), 2 * t, 2 * t + 1]], -1) for t in range(5)]
    np.testing.assert_allclose(encode(clips, settings).inputs[0], np.clip(expected, -127, 127), atol=0.51)


def test_units_place_and_facing_do_not_matter(clips):
    settings = with_scales(clips, Preprocess())
    turned = Rotation.from_euler("y", 130, degrees=True).apply(clips.poses.reshape(-1, 3).astype(float))
    moved = replace(clips, poses=(turned * 1000 + 50).reshape(clips.poses.shape).astype(np.float32))
    difference = encode(clips, settings).inputs.astype(int) - encode(moved, settings).inputs
    assert np.abs(difference).max() <= 1
    assert (difference != 0).mean() < 0.01


@pytest.mark.parametrize("normalisation", ["body", "minmax", "centre"])
def test_one_frame_and_a_motionless_axis(clips, normalisation):
    flat = replace(
        clips, poses=clips.poses * np.float32([1, 1, 0]), spans=np.minimum(clips.spans, [10**9, 1])
    )
    settings = with_scales(flat, Preprocess(normalisation=normalisation, streams=("joint", "joint-motion")))
    assert np.isfinite(normalised_poses(flat, settings)[0]).all()
    inputs = encode(flat, settings).inputs.reshape(-1, 2, 3)
    assert inputs[:, 0].any()
    assert not inputs[:, 1].any()


def test_an_absent_person_is_no_run(clips):
    second = np.zeros_like(clips.spans)
    second[1] = clips.spans[0]
    encoded = encode(replace(clips, spans=np.hstack([clips.spans, second])), with_scales(clips, Preprocess()))
    assert encoded.owners[:4].tolist() == [0, 1, 1, 2]
    assert mean_by_clip(np.arange(len(clips) + 1)[:, None], encoded.owners)[:3, 0].tolist() == [0, 1.5, 3]


def distorted(clips, **changes):
    settings, rng = Preprocess(normalisation="centre", face=False), np.random.default_rng(0)
    augment = msgspec.structs.replace(STILL, **changes)
    times = random_times(len(clips), settings.frames, augment, rng)
    distortion = random_distortion(clips, settings.frames, augment, rng)
    return (
        normalised_poses(clips, settings)[0],
        normalised_poses(clips, settings, times, distortion)[0],
        distortion,
    )


def bone_lengths(poses, layout):
    joints, parents = np.array(layout.bones).T
    return np.linalg.norm(poses[:, :, joints] - poses[:, :, parents], axis=-1)


def test_no_augmentation_changes_nothing(clips):
    np.testing.assert_allclose(*distorted(clips)[:2], atol=1e-5)


def test_a_turn_keeps_heights_and_bones(clips):
    before, after, _ = distorted(clips, turn_degrees=90)
    assert np.abs(after - before).max() > 0.1
    np.testing.assert_allclose(after[..., 1], before[..., 1], atol=1e-5)
    np.testing.assert_allclose(
        bone_lengths(after, clips.layout), bone_lengths(before, clips.layout), atol=1e-5
    )


def test_each_bone_is_stretched_by_its_own_factor(clips):
    before, after, distortion = distorted(clips, bones=0.2)
    factors = distortion.bone_scales[:, None, [joint for joint, _ in clips.layout.bones]]
    np.testing.assert_allclose(
        bone_lengths(after, clips.layout), bone_lengths(before, clips.layout) * factors, atol=1e-5
    )


def test_a_mirror_swaps_the_sides(clips):
    before, after, _ = distorted(clips, mirror=1)
    left, right = clips.layout.indices(clips.layout.mirror[0])
    np.testing.assert_allclose(after[:, :, left], before[:, :, right] * [-1, 1, 1], atol=1e-5)


def test_wrapped_history_starts_with_the_end_of_the_clip(clips):
    single = with_scales(clips, Preprocess(steps=6, history=0, streams=("distance", "bone")))
    frames = encode(clips, single).inputs
    wrapped = msgspec.structs.replace(single, steps=3, frames_per_step=2, history=7, wrap=True)
    expected = np.concatenate([np.roll(frames, back, 1) for back in range(8, -1, -1)], -1)[:, 1::2]
    np.testing.assert_array_equal(encode(clips, wrapped).inputs, expected)


def test_distances_are_to_the_torso_head_hands_and_feet(clips):
    settings = with_scales(clips, Preprocess(steps=5, history=0, streams=("distance",)))
    names = {clips.layout.joints[joint] for joint in settings.landmarks}
    assert names == {"torso", "head", "left_hand", "right_hand", "left_foot", "right_foot"}
    poses = normalised_poses(clips, settings)[0][0]
    distances = np.stack([cdist(pose, pose[list(settings.landmarks)]) for pose in poses])
    inputs = encode(clips, settings).inputs
    np.testing.assert_allclose(inputs[0], (distances - distances.mean()) * settings.scales[0], atol=0.51)
    assert np.sqrt(np.square(inputs, dtype=float).mean()) == pytest.approx(32, abs=0.1)


@pytest.mark.parametrize(
    ("parents", "expected"), [([0], {0}), ([0, 0, 1], {0, 1, 2}), ([0, 1, 1, 1, 4, 4], {*range(6)})]
)
def test_landmarks_of_small_or_loose_skeletons(parents, expected):
    poses = np.random.default_rng(0).normal(size=(1, 2, len(parents), 2))
    found = find_landmarks(poses, np.array(parents))
    assert (len(found), set(found)) == (6, expected)


@pytest.mark.parametrize("landmarks", [(0, 1), (0, 1, 2, 3, 4, 15), (0, 1, 2, 3, 4, -1)])
def test_landmarks_outside_the_skeleton_are_refused(clips, landmarks):
    with pytest.raises(InputError, match="6 joints from 0 to 14"):
        encode(clips, Preprocess(streams=("distance",), scales=(1,), landmarks=landmarks))


def test_a_glitch_moves_single_joints_in_single_frames(clips):
    noise = distorted(clips, glitch=0.2)[2].noise
    lost = noise.any(-1)
    assert lost.mean() == pytest.approx(0.2, abs=0.03) and not lost.all(1).any()
    assert noise[lost].std() == pytest.approx(0.6, abs=0.05)
