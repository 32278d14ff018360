"""Pairing a detector's events with the labelled stretches of the same recordings."""

from collections import defaultdict
from collections.abc import Iterable

from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.whole import tracks_of
from lava_sgn.results import Score
from lava_sgn.tasks.detection.encoder import ASSUMED_FPS
from lava_sgn.tasks.detection.scoring import Judged, Stretch, score_detections
from lava_sgn.tasks.events import Detector, Event


def recordings_of(clips: Dataset) -> Dataset:
    """A trimmed clip counts as a recording that is all one stretch."""
    return clips if clips.recordings is None else clips.recordings


def true_stretches(clips: Dataset) -> dict[str, list[Stretch]]:
    """The labelled stretches, by the id of their recording."""
    truth = defaultdict(list)
    for name, *stretch in zip(
        *(column.tolist() for column in (clips.recording_ids, clips.labels, clips.starts, clips.ends)),
        strict=True,
    ):
        truth[name].append(Stretch(*stretch))
    return truth


def to_judged(
    recordings: Dataset, index: int, truth: list[Stretch], events: Iterable[Event], fps: float
) -> Judged:
    """Pair one recording's events with its labels. `fps` is used if the recording has none.

    A manifest does not say who acts, so one action that several people show at once is one detection.
    """
    found: list[Stretch] = []
    for event in sorted(events, key=lambda event: (event.label, event.start)):
        assert event.end is not None
        stretch = Stretch(event.label, event.start, event.end, event.announced)
        if found and found[-1].label == event.label and found[-1].end > event.start:
            last = found.pop()
            stretch = last._replace(
                end=max(last.end, stretch.end), announced=min(last.announced, stretch.announced)
            )
        found.append(stretch)
    rate = float((recordings.fps[index] or fps or ASSUMED_FPS) * recordings.frame_steps[index])
    return Judged(int(recordings.starts[index]), int(recordings.ends[index]), rate, truth, found)


def score_detector(detector: Detector, clips: Dataset, fps: float) -> Score:
    """Score on the whole recordings of `clips`. `fps` is the rate of the model's training data, or 0."""
    recordings, truth, judged = recordings_of(clips), true_stretches(clips), []
    with console.progress("Finding actions", len(recordings)) as advance:
        for index, name in enumerate(recordings.ids.tolist()):
            tracks = tracks_of(recordings, index)
            people = zip(
                tracks, detector.find(tracks, name, float(recordings.fps[index]) or None), strict=True
            )
            events = [event.renumbered(track) for track, own in people for event in own or ()]
            judged.append(to_judged(recordings, index, truth[name], events, fps))
            advance(1)
    score = score_detections(judged)
    if not fps and not recordings.fps.all():
        score["assumed_fps"] = ASSUMED_FPS
    return score
