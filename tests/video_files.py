"""Tiny videos, and an estimator that needs no weights."""

from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from tests.pose_files import real_data

av = pytest.importorskip("av", reason="the extra `video` is not installed")
pytest.importorskip("ai_edge_litert", reason="the extra `video` is not installed")


def write_video(path, images, fps=10, times_s=None, codec="libx264", prepare=None, options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, Fraction(fps))
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times_s is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if times_s is not None:
                frame.pts, frame.time_base = round(times_s[index] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_images(path, first=0, end=None):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), first, end)]


def real_images(name, first, end):
    if not (path := real_data(f"videos/{name}")).exists():
        pytest.skip(f"there is no {path}")
    return read_images(path, first, end)


def squares(places, size=(160, 96)):
    """A black frame for each (x, y), with a white square of 24 pixels there. None is an empty frame."""
    images = np.zeros((len(places), size[1], size[0], 3), np.uint8)
    for image, place in zip(images, places, strict=True):
        if place:
            image[place[1] - 12 : place[1] + 12, place[0] - 12 : place[0] + 12] = 255
    return list(images)


def walk(frames=8, start=30):
    return squares([(start + 4 * frame, 48) for frame in range(frames)])


def make_pose(centre, side=60.0, sharpness=0.8, proven=False):
    """The joints stand in a zigzag about `centre`, with the nose on top."""
    from lava_sgn.data.video.blazepose import Pose, Region

    joints = centre + side * (
        0.1 * (-1) ** np.arange(33) * (np.arange(33) > 0) + 1j * np.linspace(-0.3, 0.3, 33)
    )
    return Pose(joints, np.full(33, 0.9, np.float32), 1.0, sharpness, Region(centre, side), proven)


class SquareFinder:
    """Takes the place of BlazePose. The white square is the person."""

    def __init__(self, weights=None):
        pass

    def detect(self, image, view):
        rows, columns = np.nonzero(np.asarray(image)[..., 0] > 128)
        return [make_pose(complex(columns.mean() + 0.5, rows.mean() + 0.5)).region] if len(rows) else []

    def find_joints(self, image, region):
        from dataclasses import replace

        near = [
            found
            for found in SquareFinder.detect(self, image, None)
            if abs(found.centre - region.centre) < 30
        ]
        return make_pose(near[0].centre) if near else replace(make_pose(region.centre), score=0.0)


def use_square_finder(monkeypatch, cache):
    """Returns the list of the videos that are estimated from now on."""
    from lava_sgn.data.video import estimate

    estimated, estimate_poses = [], estimate.estimate_poses
    monkeypatch.setenv("LAVA_SGN_CACHE", str(cache))
    monkeypatch.setattr(estimate, "BlazePose", SquareFinder)
    monkeypatch.setattr(estimate, "load_weights", lambda: None)
    monkeypatch.setattr(
        estimate, "estimate_poses", lambda path, *rest: estimated.append(path) or estimate_poses(path, *rest)
    )
    return estimated
