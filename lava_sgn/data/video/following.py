"""Tracking people through a video. The detector runs seldom; each person is sought where they last were."""

from collections import deque
from dataclasses import replace
from itertools import count

import numpy as np
from PIL import Image

from lava_sgn.data.video.blazepose import LIMBS, BlazePose, Pose, Region
from lava_sgn.data.video.frames import Frame
from lava_sgn.data.video.people import PATIENCE_S, Sightings, alike_in_size, measure_distance

MOST_PEOPLE = 6
_LEAST_SCORE = 0.5
_SEARCH_EVERY_S = 0.3  # for newcomers, while nobody has just been lost
_REMEMBERED_FRAMES = 30
_SAME_BODY = 0.06  # see `measure_distance`
_TURNS = (1, 1j, 1, -1j)  # from try to try, since someone may be lying down
_PARTS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0))  # of the picture: the middle and the corners
# The networks take a table's foot or a bottle for a person, at any score. What proves a person is a sharp
# pose, or a high score while the picture changes under a third of the limbs' joints.
_SHARP, _HIGH_SCORE, _CHANGED_LEVELS, _CHANGE_FRAMES = 0.52, 0.99, 30, 8


class Follower:
    """Give it each frame in order. It finds whatever looks like a body; `people` decides who is who."""

    def __init__(self, estimator: BlazePose) -> None:
        self.times_s: list[float] = []
        self.sightings: list[Sightings] = []
        self._estimator = estimator
        self._last: dict[int, tuple[float, Region]] = {}  # when and where each recent body was last seen
        self._images: deque[Image.Image] = deque(maxlen=_REMEMBERED_FRAMES)
        self._bodies, self._searches, self._searched_s = count(), count(), -np.inf

    def follow(self, frame: Frame) -> None:
        image, now_s = frame.image, frame.time_s
        before, seen = self.sightings[-1] if self.sightings else {}, Sightings()
        lost = [
            body for body, last in self._last.items() if body not in before and now_s - last[0] < PATIENCE_S
        ]
        self._last = {body: self._last[body] for body in [*before, *lost][:MOST_PEOPLE] if body in self._last}
        for body, (_, region) in list(self._last.items()):
            turn = 1 if body in before else _TURNS[len(self.sightings) % len(_TURNS)]
            if pose := self._find(image, Region(region.centre, region.across * turn)):
                del self._last[body]
                if not _merge(pose, seen):
                    seen[body] = pose
        if not seen or before.keys() - seen.keys() or now_s - self._searched_s >= _SEARCH_EVERY_S:
            self._searched_s = now_s
            self._search(image, seen)
        self._last = {body: (now_s, pose.region) for body, pose in seen.items()} | self._last
        self.sightings.append(
            {body: replace(pose, proven=self._proves(body, pose, image)) for body, pose in seen.items()}
        )
        self.times_s.append(now_s)
        self._images.append(image)

    def _find(self, image: Image.Image, region: Region) -> Pose | None:
        pose = self._estimator.find_joints(image, region)
        return pose if pose.score >= _LEAST_SCORE else None

    def _search(self, image: Image.Image, seen: Sightings) -> None:
        """Add to `seen` those whom the detector finds."""
        for region in self._estimator.detect(image, self._choose_view(image))[:MOST_PEOPLE]:
            if len(seen) >= MOST_PEOPLE or any(_coincide(region, pose.region) for pose in seen.values()):
                continue
            # The detector's region is rough, so the first pose serves only to find a better one.
            rough = self._find(image, region)
            if rough and (pose := self._find(image, rough.region)) and not _merge(pose, seen):
                body = next(self._bodies)
                seen[body] = pose
                self._trace_back(body, pose)

    def _choose_view(self, image: Image.Image) -> Region:
        """Alternate the whole picture with a close-up: of where someone was lost, or of each part."""
        cycle, close = divmod(next(self._searches), 2)
        size, turn = complex(*image.size), _TURNS[cycle % len(_TURNS)]
        if not close:
            return Region(size / 2, max(image.size) * turn)
        for _, lost in self._last.values():
            return Region(lost.centre, abs(lost.across) * turn)
        side = min(*image.size, 0.6 * max(image.size))
        right, down = _PARTS[cycle % len(_PARTS)]
        corner = complex((image.width - side) * right, (image.height - side) * down)
        return Region(corner + side * (0.5 + 0.5j), side)

    def _trace_back(self, body: int, pose: Pose) -> None:
        """Track a new body back through earlier frames, since the detector often notices a person late."""
        for image, seen in zip(reversed(self._images), reversed(self.sightings), strict=False):
            earlier = self._find(image, pose.region) if len(seen) < MOST_PEOPLE else None
            if earlier is None or _merge(earlier, seen):
                return
            seen[body] = pose = replace(earlier, proven=earlier.sharpness >= _SHARP)

    def _proves(self, body: int, pose: Pose, image: Image.Image) -> bool:
        if pose.sharpness >= _SHARP:
            return True
        recent = self.sightings[-_CHANGE_FRAMES:]
        if pose.score < _HIGH_SCORE or not recent or not all(body in seen for seen in recent):
            return False
        places = [(int(place.real), int(place.imag)) for place in pose.joints[LIMBS]]
        inside = [(x, y) for x, y in places if 0 <= x < image.width and 0 <= y < image.height]
        now, then = ([one.getpixel(place) for place in inside] for one in (image, self._images[-len(recent)]))
        changes = np.abs(np.array(now, int) - np.array(then, int)).reshape(-1, 3).max(axis=1)
        return bool((changes >= _CHANGED_LEVELS).sum() >= len(LIMBS) // 3)


def _merge(pose: Pose, seen: Sightings) -> bool:
    """If `pose` shows a body that is already in `seen`, keep the sharper of the two poses, and return True.

    If the earlier pose is vaguer and of another size, it was a false detection, and is removed instead.
    """
    for body, other in list(seen.items()):
        if measure_distance(pose, other) < _SAME_BODY:
            if pose.sharpness > other.sharpness and not alike_in_size(pose, other):
                del seen[body]
                continue
            if pose.sharpness > other.sharpness:
                seen[body] = replace(pose, proven=other.proven)
            return True
    return False


def _coincide(one: Region, other: Region) -> bool:
    return abs(one.centre - other.centre) < 0.1 * abs(other.across)
