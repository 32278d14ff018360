"""`predict`: a label for a clip, or the actions in a long recording or a live feed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lava_sgn.console import note
from lava_sgn.data.clip import Clip
from lava_sgn.data.feed import standard_input
from lava_sgn.data.given import Data, clip_paths, open_clips
from lava_sgn.data.problems import count_names
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.video import check_estimator
from lava_sgn.data.whole import read_recordings
from lava_sgn.results import Prediction, Predictions
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.stored.outputs import check_outputs
from lava_sgn.tasks import task_of
from lava_sgn.tasks.events import FEED, Detector, Findings, Watch, check_fps
from netx_export.errors import InputError

Clips = Data | Sequence[str | PathLike[str]]


def predict(
    model: ModelChoice,
    clips: Clips,
    window: int | None = None,
    hop: int | None = None,
    fps: float | None = None,
    *,
    always_label: bool = False,
    plot: str | PathLike[str] | None = None,
    video_out: str | PathLike[str] | None = None,
) -> Predictions:
    """Label each clip, or find each person's actions in each recording.

    A live model always searches for actions. A clip model does so if given `window` or `hop`, in frames, or
    if an input is far longer than its training clips. It gives no label where it sees none of its classes,
    unless `always_label`. `fps` overrides the files' frame rate. `plot` draws the timelines, and `video_out`
    draws into a copy of the video. The clip "-" is standard input.
    """
    paths = clip_paths(clips)
    if paths and FEED in map(str, paths):
        if len(paths) > 1 or plot or video_out:
            raise InputError(
                '"-" reads standard input until it ends, so it cannot go with other clips, --plot or '
                "--video-out. Give it alone."
            )
        feed = predict_live(model, standard_input(), window, hop, fps, always_label=always_label)
        return Predictions(predictions=list(feed))
    check_fps(fps)
    opened = open_model(model)
    detector = task_of(opened).detector(opened, Watch(window, hop, always_label))
    check_outputs([plot, video_out], [model, *(paths or ())])
    if video_out:
        from lava_sgn.report.overlay import check_overlay

        video = check_overlay(paths, video_out)
    if plot:
        from lava_sgn.report.timeline import check_picture

        check_picture(Path(plot))
    found = list(_predict_each(opened, detector, clips, fps))
    predictions = [prediction for timeline in found for prediction in timeline.predictions]
    result = Predictions(predictions=predictions)
    if plot:
        from lava_sgn.report.timeline import plot_timelines

        plot_timelines(found, Path(plot))
        result["plot"] = str(plot)
    if video_out:
        from lava_sgn.report.overlay import write_overlay

        write_overlay(video, video_out, predictions)
        result["video"] = str(video_out)
    return result


def predict_live(
    model: ModelChoice,
    lines: Iterable[str],
    window: int | None = None,
    hop: int | None = None,
    fps: float | None = None,
    *,
    always_label: bool = False,
    starts: bool = False,
) -> Iterator[Prediction]:
    """Yield predictions as a JSON line for each frame comes in.

    A clip model gives each person's labelled windows, and a live model each action once it is over. With
    `starts` it also gives each when it begins, with an `end` of None.
    """
    check_fps(fps)
    opened = open_model(model)
    found = task_of(opened).detector(opened, Watch(window, hop, always_label)).follow(lines, fps)
    with blaming("The live feed"):
        yield from (prediction for prediction in found if starts or prediction["end"] is not None)


def _predict_each(model: Model, detector: Detector, clips: Clips, fps: float | None) -> Iterator[Findings]:
    layout, channels = model.own_card.layout, model.own_card.channels
    if not detector.labels_clips:
        yield from (
            _find_actions(model, detector, clip, fps) for clip in read_recordings(clips, layout, channels)
        )
        return
    dataset = open_clips(clips, layout, channels=channels)
    check_estimator(model.own_card.estimator, dataset.estimator)
    if fps:
        dataset = replace(dataset, fps=fps / dataset.frame_steps)
    labels, names = detector.label(dataset), dataset.ids.tolist()
    long = [name for name, label in zip(names, labels, strict=True) if label is None]
    if long:
        note(f"Searched window by window, being far longer than the training clips: {count_names(long)}.")
    recordings = (
        {clip.about.id: clip for clip in read_recordings(clips, layout, channels, set(long))} if long else {}
    )
    for index, (name, label) in enumerate(zip(names, labels, strict=True)):
        if label is None:
            yield _find_actions(model, detector, recordings[name], fps)
        else:
            yield Findings(name, int(dataset.starts[index]), int(dataset.ends[index]), fps, [label])


def _find_actions(model: Model, detector: Detector, clip: Clip, fps: float | None) -> Findings:
    if not detector.labels_clips:
        check_estimator(model.own_card.estimator, clip.about.estimator)
    name, fps, numbers = clip.about.id, fps or clip.about.fps or None, clip.numbers
    numbers_a_row = (numbers[-1] - numbers[0]) / (len(numbers) - 1) if len(numbers) > 1 else 1
    people = detector.find(clip.tracks, name, fps and float(fps / numbers_a_row))
    if brief := people.count(None):
        note(f"People left out of {name}, who were never seen for half a window: {brief}.")
    predictions = [
        event.renumbered(track).as_prediction(name, person, fps)
        for person, (track, events) in enumerate(zip(clip.tracks, people, strict=True))
        for event in events or ()
    ]
    return Findings(name, int(numbers[0]), int(numbers[-1]) + 1, fps, predictions)
