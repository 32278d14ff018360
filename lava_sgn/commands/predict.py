"""`predict`: a label for a clip, timed segments for a long recording, or labels as a live feed arrives."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.console import note
from lava_sgn.data import limits
from lava_sgn.data.catalogue import NOBODY
from lava_sgn.data.clip import Track
from lava_sgn.data.given import Data, clip_paths, open_clips
from lava_sgn.data.listing import list_clips
from lava_sgn.data.parse import Parser
from lava_sgn.data.problems import repair_notes
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.windows import live_windows, stretches, window_starts
from lava_sgn.results import Prediction, Predictions
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.tasks import task_of
from netx_export.errors import InputError

LIVE = "-"


def predict(
    model: ModelChoice,
    clips: Data | Sequence[str | PathLike[str]],
    window: int | None = None,
    hop: int | None = None,
    fps: float | None = None,
) -> Predictions:
    """Label each clip; or, given `window` or `hop` in frames, each person's stretches of each recording.

    `fps` adds times in seconds. The clip "-" is standard input, read to its end; see also `predict_live`.
    """
    paths = clip_paths(clips)
    if paths and LIVE in map(str, paths):
        if len(paths) > 1:
            raise InputError(
                '"-" reads standard input until it ends, so it cannot go with other clips. Give it alone.'
            )
        return Predictions(predictions=list(predict_live(model, standard_input(), window, hop, fps)))
    stored = _open_labelling_model(model)
    if window is None and hop is None:
        if fps is not None:
            raise InputError("--fps times the segments that --window finds. Add --window FRAMES.")
        dataset = open_clips(clips, stored.own_card.layout)
        rows = zip(
            dataset.ids.tolist(),
            _probabilities(task_of(stored).outputs_with_progress(stored, dataset)),
            strict=True,
        )
        return Predictions(predictions=[Prediction(clip=clip, **_verdict(stored, row)) for clip, row in rows])
    if paths is None:
        raise InputError("Windows are cut from files. Give arrays in memory clip by clip.")
    window, hop = _window_and_hop(stored, window, hop, fps)
    parser, predictions = Parser(stored.own_card.layout, everybody=True), []
    for clip in (clip for path in paths for source in list_clips(path) for clip in parser.read(source)):
        name = clip.about.id
        if not clip.tracks:
            raise InputError(f"{name}: {clip.about.left_out or NOBODY}. Give another clip.")
        for repair in repair_notes([(name, clip.repairs)]):
            note(repair)
        # A recording shorter than the window is one window.
        frames = min(window, max(len(track.poses) for track in clip.tracks))
        people = [found for track in clip.tracks if (found := _segments(stored, name, track, frames, hop))]
        if brief := len(clip.tracks) - len(people):
            note(f"People left out of {name}, who were never seen for half a window: {brief}.")
        for person, segments in enumerate(people):
            for start, end, row in segments:
                predictions.append(
                    Prediction(clip=name, **_timing(person, start, end, fps), **_verdict(stored, row))
                )
    return Predictions(predictions=predictions)


def predict_live(
    model: ModelChoice,
    lines: Iterable[str],
    window: int | None = None,
    hop: int | None = None,
    fps: float | None = None,
) -> Iterator[Prediction]:
    """Yield a prediction as each person's window fills, from a JSON line for each frame."""
    stored = _open_labelling_model(model)
    task, card, first = task_of(stored), stored.own_card, np.zeros(1, dtype=np.int64)
    window, hop = _window_and_hop(stored, window, hop, fps)
    with blaming("The live feed"):
        for found in live_windows(lines, card.layout, card.dims, window, hop):
            (row,) = _probabilities(
                task.outputs(stored, stretches(found.poses, first, window, card.layout, LIVE))
            )
            yield Prediction(
                clip=LIVE, **_timing(found.person, found.start, found.end, fps), **_verdict(stored, row)
            )


def standard_input() -> Iterator[str]:
    while line := sys.stdin.buffer.readline(limits.LINE_CHARACTERS + 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise InputError(
                f"a line is beyond the limit of {limits.LINE_CHARACTERS:,} bytes. Send one frame a line."
            )
        yield line.decode("utf-8-sig")


def _open_labelling_model(path: ModelChoice) -> Model:
    stored = open_model(path)
    if not stored.own_card.classes:
        raise InputError(
            f"{stored.path} tells people apart by their gait, and has no labels. Use enrol and identify."
        )
    return stored


def _window_and_hop(stored: Model, window: int | None, hop: int | None, fps: float | None) -> tuple[int, int]:
    """By default, as long as a typical training clip, and four to a window's length."""
    window = max(stored.own_card.typical_frames, 1) if window is None else window
    hop = max(window // 4, 1) if hop is None else hop
    for flag, frames in (("--window", window), ("--hop", hop)):
        if not 1 <= frames <= limits.FRAMES_PER_CLIP:
            raise InputError(f"{flag} is {frames}. Give 1 to {limits.FRAMES_PER_CLIP:,} frames.")
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"--fps is {fps}. Give the number of frames in a second.")
    return window, hop


def _probabilities(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _segments(
    stored: Model, name: str, track: Track, window: int, hop: int
) -> list[tuple[int, int, NDArray[np.float64]]]:
    """(start, end, mean probabilities) for each run of windows with one label. Overlaps are halved."""
    starts = window_starts(track, window, hop)
    if not len(starts):
        return []
    windows = stretches(track.poses, starts, window, stored.own_card.layout, name)
    rows = _probabilities(task_of(stored).outputs_with_progress(stored, windows))
    ends = np.minimum(starts + window, len(track.poses))
    apart = starts[1:] > ends[:-1]
    middles = (starts[1:] + ends[:-1]) // 2
    starts[1:], ends[:-1] = np.where(apart, starts[1:], middles), np.where(apart, ends[:-1], middles)
    runs = np.cumsum([0, *(apart | (np.diff(rows.argmax(axis=1)) != 0))])
    edges = np.append(track.numbers, track.numbers[-1] + 1)
    groups = (list(group) for _, group in groupby(range(len(runs)), key=runs.__getitem__))
    return [(int(edges[starts[own[0]]]), int(edges[ends[own[-1]]]), rows[own].mean(axis=0)) for own in groups]


def _timing(person: int, start: int, end: int, fps: float | None) -> dict[str, Any]:
    seconds = {"start_s": start / fps, "end_s": end / fps} if fps else {}
    return {"person": person, "start": start, "end": end, **seconds}


def _verdict(stored: Model, probabilities: NDArray[np.float64]) -> dict[str, Any]:
    classes, best = stored.own_card.classes, int(probabilities.argmax())
    scores = dict(zip(classes, probabilities.tolist(), strict=True))
    return {"label": classes[best], "score": scores[classes[best]], "scores": scores}
