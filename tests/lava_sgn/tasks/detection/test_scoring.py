"""The detector's score, on cases worked out on paper."""

import pytest

from lava_sgn.tasks.detection.scoring import Judged, Stretch, score_detections


def score(truth, found, frames=1200, fps=10):
    return score_detections(
        [Judged(0, frames, fps, [Stretch(*one) for one in truth], [Stretch(*one) for one in found])]
    )


def test_a_recording_with_one_of_everything():
    truth = [("wave", 100, 200), ("sit", 300, 400), ("wave", 500, 600), ("sit", 700, 800), ("sit", 900, 1100)]
    found = [
        ("wave", 110, 210, 119),  # right, after 2 s
        ("wave", 300, 400, 310),  # the wrong label
        ("wave", 500, 530, 504),  # too short, but announced after 0.5 s
        ("sit", 700, 800, 709),  # right, after 1 s
        ("sit", 820, 860, 830),  # a false alarm
    ]
    result = score(truth, found + [("wave", 0, 10, 5)])  # noqa: RUF005 (another false alarm)
    assert (result.precision, result.recall, result.f1) == pytest.approx((2 / 6, 2 / 5, 4 / 11))
    assert (result.false_alarms, result.false_alarms_per_minute) == (2, 2)  # 600 frames are unlabelled
    assert result.delay_s == 1
    assert result.frame_accuracy == pytest.approx(1 - (10 + 10 + 100 + 70 + 40 + 200 + 10) / 1200)
    assert result.by_class["sit"] == {"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5, "clips": 3}


@pytest.mark.parametrize(
    ("start", "end", "f1"),
    [(100, 150, 1), (100, 149, 0), (50, 250, 1), (49, 250, 0), (133, 233, 1), (134, 234, 0)],
)
def test_the_overlap_must_be_half_of_the_union(start, end, f1):
    assert score([("a", 100, 200)], [("a", start, end)]).f1 == f1


def test_a_stretch_is_taken_once_and_so_is_a_detection():
    twice = score([("a", 100, 200)], [("a", 100, 150), ("a", 150, 200)])
    assert (twice.precision, twice.recall, twice.false_alarms) == (0.5, 1, 0)
    joined = score([("a", 100, 150), ("a", 150, 200)], [("a", 100, 200)])
    assert (joined.precision, joined.recall) == (1, 0.5)


@pytest.mark.parametrize(("start", "alarms"), [(190, 0), (191, 1)])
def test_a_false_alarm_has_under_a_tenth_in_stretches_of_any_label(start, alarms):
    assert score([("a", 100, 200), ("b", 150, 200)], [("c", start, start + 100)]).false_alarms == alarms


def test_overlapping_stretches_both_count():
    result = score([("a", 0, 600), ("b", 300, 600)], [("a", 0, 300), ("b", 300, 600)])
    assert (result.f1, result.frame_accuracy) == (1, 1)


def test_recordings_are_pooled_each_at_its_own_rate_and_do_not_match_one_another():
    first = Judged(0, 700, 10, [Stretch("a", 0, 100)], [])
    second = Judged(0, 1800, 30, [], [Stretch("a", 0, 100)])
    result = score_detections([first, second])
    assert (result.f1, result.false_alarms_per_minute, result.delay_s) == (0, 0.5, None)


def test_without_unlabelled_time_there_is_no_rate_of_false_alarms():
    assert score([("a", 0, 1200)], []).false_alarms_per_minute is None
