"""Pace, direction and a partner: their values, and when training finds that it needs them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from lava_sgn.config import resolve
from lava_sgn.data.augment import Augment, random_distortion
from lava_sgn.data.cues import Cues
from lava_sgn.data.load import load
from lava_sgn.data.memory import from_arrays
from lava_sgn.data.needed_cues import find_cues
from lava_sgn.data.preprocess import Preprocess, encode, poses_and_cues, with_scales
from lava_sgn.data.stretches import cut
from tests.changed_clips import changed, meetings, paced, stretch, turn, turned

DEFAULTS = resolve({}).preprocess


@pytest.fixture(scope="module")
def clips(actions):
    return load(actions)


def values(cue, arrays, layout, fps=0.0, trained_fps=0.0):
    settings = Preprocess(
        cues=Cues(shown=(cue,), fps=trained_fps), landmarks=(0, 2, 4, 7, 11, 14), face=cue != "partner"
    )
    return poses_and_cues(from_arrays(arrays, layout=layout, fps=fps), settings)[2][cue]


def bone_length(pose, layout):
    return sum(np.linalg.norm(pose[a] - pose[b]) for a, b in layout.bones) / len(pose)


def gliding(clips, metres):
    return clips.tracks(0)[0][0] + np.multiply.outer(metres, [0.6, 0, 0.8])[:, None]


def test_pace_is_in_seconds_and_bone_lengths_at_any_frame_rate(clips):
    poses = gliding(clips, np.linspace(0, 3, 61))
    expected = [2, 1.5 / bone_length(poses[0], clips.layout)]
    for arrays, fps in ((poses, 30), (poses[::3], 10), (poses * 1000, 0)):
        assert np.exp(values("pace", [arrays], clips.layout, fps, 30).ravel()) == pytest.approx(
            expected, rel=0.01
        )
    in_frames = np.exp(values("pace", [poses], clips.layout, fps=30).ravel())
    assert in_frames == pytest.approx([60, expected[1] / 30], rel=0.01)


def test_speed_is_the_same_however_a_clip_is_cut(clips):
    poses = gliding(clips, np.linspace(0, 3, 121).clip(1, 2))
    whole, tight = values("pace", [poses, poses[50:70]], clips.layout)[:, 0, 0, 1]
    assert whole == pytest.approx(tight, abs=0.1)


def test_a_still_pose_and_a_single_frame_have_a_pace(clips):
    still = replace(
        clips.take(slice(2)), spans=np.array([[[0, 1]], [[0, 9]]]), poses=np.ones_like(clips.poses)
    )
    settings = Preprocess(cues=Cues(shown=("pace", "direction")))
    assert all(np.isfinite(value).all() for value in poses_and_cues(still, settings)[2].values())


def test_direction_follows_a_turn(clips):
    first, second = values("direction", [turn(clips.tracks(0)[0], by) for by in (0, 50)], clips.layout)[
        :, 0, 0
    ]
    assert np.angle(complex(*second) / complex(*first), deg=True) == pytest.approx(50, abs=0.01)


def test_no_distortion_changes_pace_or_direction(clips):
    settings = Preprocess(cues=Cues(shown=("pace", "direction")))
    distortion = random_distortion(clips, settings.frames, Augment(glitch=0.1), np.random.default_rng(0))
    np.testing.assert_equal(
        poses_and_cues(clips, settings, None, distortion)[2], poses_and_cues(clips, settings)[2]
    )


def test_a_partner_is_seen_at_the_same_moment_even_if_they_come_late(clips):
    own, other = (
        stretch(clips.tracks(80)[0][:2], 15) + gliding(clips, np.arange(16) / 4),
        gliding(clips, 9 - np.arange(16) / 9),
    )
    pair = np.stack([own, other], axis=1)
    pair[:5, 1] = np.nan
    other[:5] = other[5]
    size = np.mean([bone_length(pose, clips.layout) for pose in own])
    way, distances, bone, motion = np.split(
        size * values("partner", [pair], clips.layout)[0], [3, 9, 12], axis=2
    )
    np.testing.assert_allclose(way, other - own, atol=1e-4)
    np.testing.assert_allclose(distances[9], cdist(own[9], other[9, [0, 2, 4, 7, 11, 14]]), atol=1e-4)
    np.testing.assert_allclose(bone[:, 0], other[:, 0] - other[:, clips.layout.parents[0]], atol=1e-4)
    np.testing.assert_allclose(motion[1:], np.diff(other, axis=0), atol=1e-4)


def test_order_place_and_view_of_a_pair_do_not_matter(clips):
    pair = np.stack([clips.tracks(0)[0][:25], clips.tracks(20)[0][:25] + 1], axis=1)
    data = from_arrays([pair, pair[:, ::-1], turn(pair, 70, centre=5)], layout=clips.layout)
    inputs = encode(data, with_scales(data, Preprocess(cues=Cues(shown=("partner",))))).inputs.astype(int)
    first, *others = (sorted(passes, key=np.std) for passes in inputs.reshape(3, 2, -1))
    assert abs(np.array(others) - first).max() <= 1


def test_who_stands_by_takes_no_pass_and_one_person_has_zeros(clips):
    walker = gliding(clips, np.linspace(0, 2, 40))
    data = from_arrays([np.stack([walker[[-1] * 40] + 1, walker], axis=1), walker], layout=clips.layout)
    settings = with_scales(data, Preprocess(cues=Cues(shown=("partner",))))
    (beside, alone), plain = encode(data, settings).inputs, settings.stream_channels(3)
    np.testing.assert_array_equal(beside[..., :plain], alone[..., :plain])
    assert beside[..., plain:].any() and not alone[..., plain:].any()
    part = cut(data, np.array([0]), np.array([20]), np.array([40]))
    way = [poses_and_cues(own, settings)[2]["partner"][0, -1] for own in (data, part)]
    np.testing.assert_allclose(*way, atol=1e-3)


def test_only_the_cues_that_the_labels_need_are_found(clips):
    rng = np.random.default_rng(0)
    by_chance = {
        "cut": lambda poses: poses[: int(len(poses) * rng.uniform(0.5, 1))],
        "stretched": lambda poses: stretch(poses, rng.uniform(1, 3)),
        "turned": lambda poses: turn(poses, rng.uniform(0, 360)),
    }
    for data in (clips, *(changed(clips, {"": change}) for change in by_chance.values())):
        assert find_cues(data, DEFAULTS) == ()
    assert find_cues(paced(clips), DEFAULTS) == ("pace",)
    assert find_cues(turned(clips), DEFAULTS) == ("direction",)
    assert find_cues(meetings(clips), DEFAULTS) == ("partner",)
    assert find_cues(paced(clips), Preprocess()) == ()


@pytest.mark.parametrize(("change", "cue"), [(paced, "pace"), (turned, "direction")])
def test_one_pair_of_classes_among_others_is_enough(clips, change, cue):
    twins = change(clips.take(clips.labels == "squat"))
    twins = twins.take(np.arange(len(twins)) % 4 % 3 == 0)  # no movement is in both classes
    parts = [clips.take(clips.labels != "squat"), twins]
    arrays = [part.tracks(clip)[0] for part in parts for clip in range(len(part))]
    data = from_arrays(arrays, np.concatenate([part.labels for part in parts]), layout=clips.layout)
    assert find_cues(data, DEFAULTS) == (cue,)
