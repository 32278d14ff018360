"""Actions that were found in a recording or a feed, and the interface of a detector."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lava_sgn.data.clip import Track
from lava_sgn.data.dataset import Dataset
from lava_sgn.results import Prediction
from netx_export.errors import InputError

FEED = "-"
"""The name of the clip that is a live feed."""


class Event(NamedTuple):
    """An action in the frames from `start` up to `end`, which is None while it goes on."""

    label: str
    start: int
    end: int | None
    announced: int
    """The last frame that had come in when its label was first given."""
    scores: dict[str, float]

    def renumbered(self, track: Track) -> Event:
        """Convert the track's row indices to the frame numbers of its file."""
        numbers, last = track.numbers, len(track.numbers) - 1
        end = None if self.end is None else int(numbers[min(self.end, last)]) + (self.end > last)
        return self._replace(
            start=int(numbers[self.start]), end=end, announced=int(numbers[min(self.announced, last)])
        )

    def as_prediction(self, clip: str, person: int, fps: float | None) -> Prediction:
        frames = {"start": self.start, "end": self.end, "announced": self.announced}
        seconds = {f"{key}_s": frame and frame / fps for key, frame in frames.items()} if fps else {}
        prediction = Prediction(
            clip=clip, person=person, label=self.label, score=self.scores[self.label], scores=self.scores
        )
        prediction.update(frames | seconds)
        return prediction


class Findings(NamedTuple):
    """The predictions for the frames from `start` up to `end` of one clip or recording."""

    name: str
    start: int
    end: int
    fps: float | None
    predictions: list[Prediction]


@dataclass(frozen=True)
class Watch:
    """The user's options for a detector. `window` and `hop` are in frames."""

    window: int | None = None
    hop: int | None = None
    always_label: bool = False


class Detector:
    """Runs a model on clips, recordings and feeds. `fps` is None where it is not known."""

    labels_clips = False
    """Whether a short clip gets a single label. Otherwise every input is searched for actions."""

    def label(self, clips: Dataset) -> list[Prediction | None]:
        """For each clip, its label; or None if it is too long for one."""
        raise NotImplementedError

    def find(self, tracks: list[Track], name: str, fps: float | None) -> list[list[Event] | None]:
        """Each person's finished actions, by the rows of their track; None if they were seen too briefly."""
        raise NotImplementedError

    def follow(self, lines: Iterable[str], fps: float | None) -> Iterator[Prediction]:
        """Yield everybody's actions from a feed that has one JSON line per frame."""
        raise NotImplementedError


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"--fps is {fps}. Give the number of frames in a second.")
