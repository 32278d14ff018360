"""Scoring a detector against the labelled stretches of recordings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lava_sgn.results import ClassScore, Score


class Stretch(NamedTuple):
    """Frames from `start` up to `end`. For a detection, `announced` is the frame that decided its label."""

    label: str
    start: int
    end: int
    announced: int = 0


class Judged(NamedTuple):
    """The true and the detected stretches of one recording, whose frames run from `start` up to `end`."""

    start: int
    end: int
    fps: float
    truth: Sequence[Stretch]
    found: Sequence[Stretch]


def score_detections(recordings: Sequence[Judged]) -> Score:
    """Score detections against the true stretches.

    A detection is right if it has the label of a true stretch that no other has taken, and their overlap is
    at least half of their union. It is a false alarm if under a tenth of its frames are in any stretch.
    """
    true, found, right = list[str](), list[str](), list[str]()
    delays: list[float] = []
    false_alarms, idle_minutes, frames, wrong_frames = 0, 0.0, 0, 0
    for recording in recordings:
        true += [stretch.label for stretch in recording.truth]
        found += [stretch.label for stretch in recording.found]
        pairs = _overlapping_pairs(recording)
        right += _match(recording, pairs)
        first_heard: dict[int, int] = {}
        for _, truth, detection in pairs:
            announced = recording.found[detection].announced
            first_heard[truth] = min(first_heard.get(truth, announced), announced)
        delays += [
            max(announced + 1 - recording.truth[truth].start, 0) / recording.fps
            for truth, announced in first_heard.items()
        ]
        alarms, idle, wrong = _count_frames(recording)
        false_alarms, wrong_frames = false_alarms + alarms, wrong_frames + wrong
        idle_minutes += idle / recording.fps / 60
        frames += recording.end - recording.start
    overall = _rates(len(right), len(true), len(found))
    return Score(
        f1=overall.f1,
        precision=overall.precision,
        recall=overall.recall,
        frame_accuracy=1 - wrong_frames / frames,
        false_alarms=false_alarms,
        false_alarms_per_minute=false_alarms / idle_minutes if idle_minutes else None,
        delay_s=float(np.median(delays)) if delays else None,
        clips=len(true),
        recordings=len(recordings),
        detections=len(found),
        by_class={
            name: _rates(right.count(name), true.count(name), found.count(name))
            for name in sorted({*true, *found})
        },
    )


def _rates(right: int, true: int, found: int) -> ClassScore:
    return ClassScore(
        precision=right / max(found, 1),
        recall=right / max(true, 1),
        f1=2 * right / max(true + found, 1),
        clips=true,
    )


def _overlapping_pairs(recording: Judged) -> list[tuple[float, int, int]]:
    """(overlap over union, true stretch, detection) for all that share a label and a frame."""
    pairs, unfinished = [], (list[int](), list[int]())
    sides = recording.truth, recording.found
    in_order = sorted((one.start, side, index) for side in (0, 1) for index, one in enumerate(sides[side]))
    for start, side, index in in_order:
        one, others = sides[side][index], sides[1 - side]
        unfinished[1 - side][:] = [other for other in unfinished[1 - side] if others[other].end > start]
        for other in unfinished[1 - side]:
            if others[other].label == one.label:
                first_end, last_end = sorted((one.end, others[other].end))
                share = (first_end - start) / (last_end - others[other].start)
                pairs.append((share, other, index) if side else (share, index, other))
        unfinished[side].append(index)
    return pairs


def _match(recording: Judged, pairs: list[tuple[float, int, int]]) -> list[str]:
    """The labels of the right detections. Pairs are matched greedily, from the largest overlap down."""
    taken: dict[int, int] = {}
    used = set()
    for share, truth, detection in sorted(pairs, reverse=True):
        if share >= 0.5 and truth not in taken and detection not in used:
            taken[truth] = detection
            used.add(detection)
    return [recording.truth[truth].label for truth in taken]


def _count_frames(recording: Judged) -> tuple[int, int, int]:
    """The false alarms, the frames in no true stretch, and the frames that are labelled wrongly."""
    stretches = [*recording.truth, *recording.found]
    edges = np.unique([recording.start, recording.end, *(edge for one in stretches for edge in one[1:3])])
    place = {edge: index for index, edge in enumerate(edges.tolist())}
    labels = {label: index for index, label in enumerate({one.label for one in stretches})}
    true, found = covered = np.zeros((2, len(labels), len(edges) - 1), bool)
    for side, some in zip(covered, (recording.truth, recording.found), strict=True):
        for one in some:
            side[labels[one.label], place[one.start] : place[one.end]] = True
    lengths, labelled = np.diff(edges.clip(recording.start, recording.end)), true.any(0)
    inside = np.append(0, np.cumsum(lengths * labelled))
    alarms = sum(
        10 * int(inside[place[one.end]] - inside[place[one.start]]) < one.end - one.start
        for one in recording.found
    )
    wrong = (labelled | found.any(0)) & ~(true & found).any(0)
    return alarms, int(lengths[~labelled].sum()), int(lengths[wrong].sum())
