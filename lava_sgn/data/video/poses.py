"""The poses of one video at an even frame rate, and the two forms in which they are passed on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.layout import named_layouts
from lava_sgn.data.recording import About, Recording
from lava_sgn.data.video import ESTIMATOR, LAYOUT
from netx_export.atomic import replacing

_DECIMALS = 2
_JSON_START = b'{"estimator":'


@dataclass(frozen=True)
class VideoPoses:
    """A list of detections, each one person in one frame, in order of frame."""

    values: NDArray[np.float32]  # (detections, 33, 3): x and y in pixels of the upright video, and presence
    frames: NDArray[np.int64]  # (detections,)
    people: NDArray[np.int64]  # (detections,)
    length: int  # in frames, empty ones included
    fps: float

    def to_recording(self) -> Recording:
        return Recording(
            points=self.values[..., :2].copy(),
            frames=self.frames,
            numbers=np.arange(self.length),
            confidence=self.values[..., 2].copy(),
            bodies=self.people.tolist(),
            in_image=True,
            layout=LAYOUT,
            joints=named_layouts()[LAYOUT].joints,
            about=About(fps=self.fps, estimator=ESTIMATOR),
        )

    def write_json(self, path: Path) -> None:
        """In MMPose's form, a frame to a line, with the frame rate and the estimator."""
        names = dict(enumerate(named_layouts()[LAYOUT].joints))
        head = {"estimator": ESTIMATOR, "fps": self.fps, "meta_info": {"keypoint_id2name": names}}
        edges = np.searchsorted(self.frames, np.arange(self.length + 1))
        with replacing(path) as partial, partial.open("wb") as file:
            file.write(msgspec.json.encode(head)[:-1] + b',"frames":[')
            for frame in range(self.length):
                own = slice(edges[frame], edges[frame + 1])
                values = self.values[own].astype(np.float64).round(_DECIMALS)
                instances = [
                    {
                        "track_id": who,
                        "keypoints": pose[:, :2].tolist(),
                        "keypoint_scores": pose[:, 2].tolist(),
                    }
                    for who, pose in zip(self.people[own].tolist(), values, strict=True)
                ]
                file.write(b",\n" if frame else b"\n")
                file.write(msgspec.json.encode({"frame": frame, "instances": instances}))
            file.write(b"\n]}\n")


def is_saved_poses(path: Path) -> bool:
    """Whether `write_json` wrote the file."""
    with path.open("rb") as file:
        return file.read(len(_JSON_START)) == _JSON_START


def resample(
    people: Sequence[dict[int, NDArray[np.float64]]], times_s: Sequence[float], declared_fps: float
) -> VideoPoses:
    """Resample to an even frame rate, given each person's (33, 3) values by frame, and the frames' times."""
    fps, positions = even_timeline(np.array(times_s), declared_fps)
    detections = []
    for person, poses in enumerate(people):
        first, end = np.searchsorted(positions, [min(poses) - 0.5, max(poses) + 0.51])
        for frame, position in enumerate(positions[first:end].tolist(), int(first)):
            before, share = int(position), position % 1
            if (nearest := poses.get(round(position))) is not None:
                pose = (1 - share) * poses.get(before, nearest) + share * poses.get(before + 1, nearest)
                detections.append((frame, person, pose))
    detections.sort(key=lambda detection: detection[:2])
    values = np.reshape([pose for _, _, pose in detections], (-1, len(named_layouts()[LAYOUT].joints), 3))
    frames, who = np.array([detection[:2] for detection in detections], np.int64).reshape(-1, 2).T
    return VideoPoses(values.round(_DECIMALS).astype(np.float32), frames, who, len(positions), fps)


def even_timeline(times_s: NDArray[np.float64], declared_fps: float) -> tuple[float, NDArray[np.float64]]:
    """A frame rate, and where each frame at that rate lies among the video's own.

    Frames that all lie within half a frame of an even rate are kept. Otherwise the rate is the median one.
    """
    count, own = len(times_s), np.arange(len(times_s), dtype=np.float64)
    for fps in (declared_fps, (count - 1) / max(times_s[-1], 1e-9)):
        if np.abs(times_s * fps - own).max() < 0.5:
            return round(float(fps), 3), own
    fps = round(float(1 / np.median(np.diff(times_s))), 3) or declared_fps
    count = round(times_s[-1] * fps) + 1
    limits.at_most(count, limits.FRAMES_PER_CLIP, f"frames at {fps:g} a second")
    return fps, np.interp(np.arange(count) / fps, times_s, own)
