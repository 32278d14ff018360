"""Ids that cannot be trusted, and poses that cannot be a moving body."""

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from lava_sgn.data.tracking import Tracker
from tests.pose_files import dump, flat, save, waver, wide_rows, write_ntu, write_rows

COCO = get_layout("coco17").joints
HEADER = wide_rows(waver(), COCO)[0][1:]
PAIR = [waver(), waver(at=330)[::-1]]


def assert_people(data, expected):
    np.testing.assert_array_equal(sorted(data.tracks(0), key=lambda poses: poses[0, 0, 0]), expected)


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        (["frame", "person"], lambda frame, place, who: [frame, place]),
        (["frame_idx", "track"], lambda frame, place, who: [frame, ""]),
        (["frame"], lambda frame, place, who: [frame]),
        (["timestamp", "track_id"], lambda frame, place, who: [f"2020-01-01 10:00:00.{40 * frame:03}", who]),
        (["time"], lambda frame, place, who: [f"9:59:{frame + 1}"]),
    ],
    ids=["list position", "no ids", "no column", "clock and ids", "clock"],
)
def test_two_people_in_a_table_stay_themselves(tmp_path, titles, cells):
    rows = [
        [*cells(frame, place, who), *PAIR[who][frame].ravel()]
        for frame in range(20)
        for place, who in enumerate([0, 1] if frame % 5 < 3 else [1, 0])
    ]
    assert_people(load(write_rows(tmp_path / "a.csv", [[*titles, *HEADER], *rows])), PAIR)


def test_one_track_that_flips_between_two_people_is_taken_apart(tmp_path):
    poses = np.where(np.arange(40)[:, None, None] // 2 % 2, waver(40, at=900), waver(40))
    data = load(save(tmp_path / "a.npy", poses), "coco17")
    assert sorted(np.ptp(track[:, 0, 0]) for track in data.tracks(0)) == [37, 37]
    assert any("tracked by position" in problem for problem in data.problems)


def test_a_fast_mover_and_a_cut_in_the_video_stay_one_person(tmp_path):
    for shift in (np.minimum(np.arange(20), 5) * 400, (np.arange(20) > 9) * 900):
        poses = waver() + np.float32([1, 0]) * shift[:, None, None]
        assert_people(load(save(tmp_path / "a.npy", poses), "coco17"), [poses])


def test_a_change_of_id_and_a_passer_by_leave_one_whole_person(tmp_path):
    entries = [{"image_id": t, "keypoints": flat(pose), "idx": t // 30} for t, pose in enumerate(waver(90))]
    entries += [
        {"image_id": 40 + t, "keypoints": flat(waver(1, 700 + 40 * t)[0]), "idx": 9} for t in range(9)
    ]
    assert_people(load(dump(tmp_path / "a.json", entries)), [waver(90)])


def test_somebody_who_comes_long_after_another_has_left_is_a_second_person(tmp_path):
    entries = [
        {"image_id": 300 * who + t, "keypoints": flat(pose), "idx": who}
        for who in (0, 1)
        for t, pose in enumerate(PAIR[who])
    ]
    assert_people(load(dump(tmp_path / "a.json", entries)), PAIR)


def test_a_crowd_of_strangers_is_not_remembered_without_limit():
    tracker, crowd = Tracker(), waver(1) + 1000 * np.arange(256, dtype=np.float32)[:, None, None]
    for frame in range(6):
        assert min(tracker.follow(frame, crowd + np.float32([0, 500 * frame]))) == 256 * frame
    assert len(tracker.last) == 3 * 256


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda poses, rng: rng.permuted(poses, axis=1), "bones change length wildly"),
        (lambda poses, rng: poses + rng.uniform(0, 150, (len(poses), 1, 2)), "unrelated stills"),
    ],
    ids=["joints in any order", "stills"],
)
def test_what_is_no_moving_body_is_left_out_or_refused_with_a_cause(tmp_path, spoil, cause):
    spoilt = save(tmp_path / "a/spoilt.npy", spoil(waver(30), np.random.default_rng(0)))
    with pytest.raises(InputError, match=cause):
        load(spoilt, "coco17")
    for clip in range(4):
        save(tmp_path / f"a/{clip}.npy", waver(30 + clip))
        if clip < 3:
            with pytest.raises(InputError, match=f"a/spoilt cannot be used.*({cause})"):
                load(tmp_path, "coco17")
    data = load(tmp_path, "coco17")
    assert len(data) == 4 and "Left out 1 clip (a/spoilt)" in data.problems[0]


@pytest.mark.parametrize("mark", [-1, -999])
def test_a_placeholder_is_no_position(tmp_path, mark):
    poses = waver()
    poses[4:7, 10] = mark
    data = load(save(tmp_path / "a.npy", poses), "coco17")
    assert_people(data, [waver()])
    assert "filled in: 3" in data.problems[0]


def test_a_clip_centred_on_a_joints_first_place_is_unchanged(tmp_path):
    poses = waver() - waver()[0, 11]
    data = load(save(tmp_path / "a.npy", poses), "coco17")
    assert_people(data, [poses])
    assert not data.problems


def test_ntus_furniture_and_incomplete_samples_are_left_out(tmp_path):
    rng = np.random.default_rng(0)
    person = rng.uniform(0, (0.5, 1.7, 0.2), (25, 3)) + np.linspace(1, 1.05, 20)[:, None, None]
    table = rng.uniform(2, (2.9, 3, 2.4), (25, 3)) + rng.normal(0, 0.03, (20, 25, 3))
    write_ntu(
        tmp_path / "S001C001P001R001A001.skeleton",
        [[(1, a), (2, b)] for a, b in zip(person, table, strict=True)],
    )
    write_ntu(tmp_path / "S001C001P001R002A001.skeleton", [[(1, pose)] for pose in person[:3]] + [[]] * 17)
    data = load(tmp_path)
    assert_people(data, [np.float32(person)])
    assert len(data) == 1 and "R002A001): its skeleton is incomplete" in data.problems[0]
