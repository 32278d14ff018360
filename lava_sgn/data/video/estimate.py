"""Estimating the poses of videos, one video on each core."""

import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np

from lava_sgn.console import progress
from lava_sgn.data import limits
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.video.blazepose import JOINTS, BlazePose
from lava_sgn.data.video.following import Follower
from lava_sgn.data.video.frames import open_video
from lava_sgn.data.video.people import find_people
from lava_sgn.data.video.poses import VideoPoses, resample
from lava_sgn.data.video.weights import load_weights

_LONGEST_SIDE = 960  # the networks see 256 pixels of a person, so larger frames would only cost time
_MOST_THREADS = 16


def estimate_poses(path: Path, estimator: BlazePose, advance: Callable[[int], None]) -> VideoPoses:
    follower, shrunk, detections = Follower(estimator), 1.0, 0
    with open_video(path) as video:
        for frame in video.frames(_LONGEST_SIDE):
            follower.follow(frame)
            shrunk, detections = frame.shrunk, detections + len(follower.sightings[-1])
            limits.at_most(detections, limits.VALUES_PER_CLIP // (3 * JOINTS), "poses or more")
            advance(1)
    people = [
        {
            frame: np.column_stack([pose.joints.real * shrunk, pose.joints.imag * shrunk, pose.presence])
            for frame, pose in person.items()
        }
        for person in find_people(follower.sightings, follower.times_s)
    ]
    return resample(people, follower.times_s, video.fps)


def estimate_each(paths: Sequence[Path]) -> Generator[tuple[Path, VideoPoses]]:
    """Yield each video's poses as it finishes. Threads suffice, since the heavy work releases the GIL."""
    lengths = {path: _count_frames(path) for path in paths}  # this also finds most bad files at once
    weights, own, stopped = load_weights(), threading.local(), threading.Event()

    def go_on(frames: int) -> None:
        if stopped.is_set():
            raise CancelledError
        advance(frames)

    def estimate(path: Path) -> tuple[Path, VideoPoses]:
        own.estimator = getattr(own, "estimator", None) or BlazePose(weights)
        with blaming(path):
            return path, estimate_poses(path, own.estimator, go_on)

    with progress("Estimating poses", sum(lengths.values()) or None) as advance:
        pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS))
        try:
            longest_first = sorted(lengths, key=lambda path: -lengths[path])
            for task in as_completed([pool.submit(estimate, path) for path in longest_first]):
                yield task.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


def _count_frames(path: Path) -> int:
    with blaming(path), open_video(path) as video:
        return video.expected_frames
