"""Running a live model on a feed or on whole recordings, with the same answers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lava_sgn.data.clip import Track
from lava_sgn.data.dataset import Floats
from lava_sgn.data.feed import poses_of, read_feed
from lava_sgn.data.tracking import PATIENCE_FRAMES, Tracker
from lava_sgn.results import Prediction
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.tasks.base import check_dims
from lava_sgn.tasks.detection.following import Coders, Follower, read_coders
from lava_sgn.tasks.events import FEED, Detector, Event, check_fps


class Monitor:
    """Follows everybody in a feed of frames, each with a state of their own, in constant memory.

    `fps` is the feed's frame rate. By default it is taken to be that of the training data.
    """

    def __init__(self, model: ModelChoice, fps: float | None = None) -> None:
        check_fps(fps)
        self._model, self._fps = open_model(model), fps
        self._coders, self._card = read_coders(self._model), self._model.own_card
        self._model.network()  # only an integer network keeps its state from call to call
        # Compile the kernels now, so that no real frame waits for that.
        Follower(self._model, self._coders, fps).finish(self._unseen(1))
        self._tracker = Tracker()
        self._people: dict[int, Follower] = {}
        self.frames = 0
        """The number of frames pushed so far."""

    def push(self, frame: ArrayLike | dict[str, Any] | None) -> list[Prediction]:
        """Take one frame: a pose (joints, dims), several, None, or anything else that a feed's line may hold.

        Each action is given twice: when it is announced, with an `end` of None, and when it is over.
        """
        return self.push_poses(poses_of(frame, self._card.layout, self._card.dims))

    def push_poses(self, poses: Floats) -> list[Prediction]:
        """As `push`, for checked poses (people, joints, dims) in which an undetected joint is NaN."""
        number, found = self.frames, []
        people = self._tracker.follow(number, poses)
        self.frames += 1
        if len(self._people) != 1 or people != list(self._people):
            for person in [person for person in self._people if person not in self._tracker.last]:
                found += self._predictions(person, self._people.pop(person).finish())
        for index, person in enumerate(people):
            if (follower := self._people.get(person)) is None:
                follower = self._people[person] = Follower(self._model, self._coders, self._fps, number)
            frames = poses[index : index + 1]
            if missed := number - follower.next_frame:
                frames = np.concatenate([self._unseen(missed), frames])
            if events := follower.push(frames):
                found += self._predictions(person, events)
        return found

    def finish(self) -> list[Prediction]:
        """End any actions that are under way, and forget everybody."""
        people, self._people = self._people, {}
        self._tracker.last.clear()
        return [found for person, one in people.items() for found in self._predictions(person, one.finish())]

    def _unseen(self, frames: int) -> Floats:
        return np.full((frames, len(self._card.layout.joints), self._card.dims), np.nan, np.float32)

    def _predictions(self, person: int, events: list[Event]) -> list[Prediction]:
        return [event.as_prediction(FEED, person, self._fps) for event in events]


class LiveDetector(Detector):
    def __init__(self, model: Model, coders: Coders) -> None:
        self.model, self.coders = model, coders

    def find(self, tracks: list[Track], name: str, fps: float | None) -> list[list[Event] | None]:
        check_dims(self.model, name, tracks[0].poses.shape[2])
        return [self._find_in(track, fps) for track in tracks]

    def _find_in(self, track: Track, fps: float | None) -> list[Event]:
        """Undo the filling of gaps, which used later frames. After a long gap, the state starts afresh."""
        poses = (
            track.poses
            if track.seen.all()
            else np.where(track.seen[..., None], track.poses, np.float32("nan"))
        )
        seen, events = np.flatnonzero(track.seen.any(axis=1)), []
        for visit in np.split(seen, np.flatnonzero(np.diff(seen) > PATIENCE_FRAMES) + 1):
            follower = Follower(self.model, self.coders, fps, int(visit[0]))
            events += follower.finish(poses[visit[0] : visit[-1] + 1])
        return [event for event in events if event.end is not None]

    def follow(self, lines: Iterable[str], fps: float | None) -> Iterator[Prediction]:
        monitor, card = Monitor(self.model, fps), self.model.own_card
        for poses in read_feed(lines, card.layout, card.dims):
            yield from monitor.push_poses(poses)
        yield from monitor.finish()
