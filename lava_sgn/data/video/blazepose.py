"""BlazePose's two networks: one finds people, and the other the joints of the person in a region.

A place in an image is a complex number, x + iy in pixels, so that a product turns and scales it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import expit

from lava_sgn.data.video.litert import Network
from lava_sgn.data.video.weights import Weights

JOINTS = 33
LIMBS = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]  # the joints, less most of face, hands and feet
_DETECTOR_PIXELS, _LANDMARK_PIXELS = 224, 256
_MARGIN = 1.25  # of a region around the circle that holds the body
_LEAST_DETECTION = 0.5
_HEAT_WINDOW = np.arange(-3, 4)

Places = NDArray[np.complex128]


@dataclass(frozen=True)
class Region:
    """A square of an image, at any angle."""

    centre: complex
    across: complex  # from the middle of its left side to the middle of its right side

    @staticmethod
    def around(hips: complex, above_head: complex) -> Region:
        """The region in which the body is upright, from the two points that both networks give for it."""
        return Region(hips, 2j * _MARGIN * (above_head - hips))

    def crop(self, image: Image.Image, pixels: int) -> NDArray[np.uint8]:
        """(pixels, pixels, 3), black outside the image."""
        step, corner = self.across / pixels, self.centre - self.across * (0.5 + 0.5j)
        matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
        return np.asarray(
            image.transform((pixels, pixels), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        )

    def locate(self, shares: Places) -> Places:
        """Map points in the crop, given as fractions of its side, to places in the image."""
        return self.centre + (shares - (0.5 + 0.5j)) * self.across


@dataclass(frozen=True)
class Pose:
    joints: Places  # (33,)
    presence: NDArray[np.float32]  # (33,): the probability that a joint is in the picture, hidden or not
    score: float  # the probability that there is a person
    sharpness: float  # the mean peak of the limbs' heat maps, which furniture seldom brings to 0.5
    region: Region  # where to look in the next frame
    proven: bool = False  # set by the Follower, if this is surely a person


class BlazePose:
    """Runs on one core, and serves one thread."""

    def __init__(self, weights: Weights) -> None:
        self.detector = Network(weights.detector, ("Identity", "Identity_1"))
        self.landmarks = Network(weights.landmarks, ("Identity", "Identity_1", "Identity_3"))
        # The detector has three grids of cells, and answers two, two and six times for each cell.
        grids = ((28, 2), (14, 2), (7, 6))
        self._anchors = np.concatenate([np.repeat(_cell_centres(cells), each) for cells, each in grids])

    def detect(self, image: Image.Image, view: Region) -> list[Region]:
        """Find the people who are roughly upright in `view`, most confident first.

        It needs to see their heads.
        """
        boxes, logits = self.detector.run(view.crop(image, _DETECTOR_PIXELS) * np.float32(2 / 255) - 1)
        scores = expit(logits[:, 0])
        likely = np.flatnonzero(scores >= _LEAST_DETECTION)
        likely = likely[np.argsort(-scores[likely])]
        # Six pairs: the head's centre and its size, the hips, the point above the head, and two unused.
        pairs = _as_places(boxes[likely].reshape(-1, 6, 2)) / _DETECTOR_PIXELS
        places, sizes, scores = pairs + self._anchors[likely, None], pairs[:, 1].real, scores[likely]
        regions = []
        while len(scores):  # many cells answer for one head: average them
            same = np.abs(places[:, 0] - places[0, 0]) <= 0.6 * abs(sizes[0])
            hips, above_head = view.locate(np.average(places[same, 2:4], axis=0, weights=scores[same]))
            regions.append(Region.around(hips, above_head))
            places, sizes, scores = places[~same], sizes[~same], scores[~same]
        return regions

    def find_joints(self, image: Image.Image, region: Region) -> Pose:
        values, score, heat = self.landmarks.run(region.crop(image, _LANDMARK_PIXELS) * np.float32(1 / 255))
        # x, y, z, visibility and presence: of the joints, then of the hips and the point above the head.
        values = values.reshape(-1, 5)
        shares, peaks = refine(_as_places(values) / _LANDMARK_PIXELS, heat)
        places = region.locate(shares)
        return Pose(
            joints=places[:JOINTS],
            presence=expit(values[:JOINTS, 4]),
            score=float(score[0]),
            sharpness=float(peaks[LIMBS].mean()),
            region=Region.around(places[JOINTS], places[JOINTS + 1]),
        )


def refine(shares: Places, logits: NDArray[np.float32]) -> tuple[Places, NDArray[np.float32]]:
    """Move each point to the centroid of the heat map around it, if that is strong enough.

    Also return the heat map's peak there. `logits` is (rows, columns, points).
    """
    cells = len(logits)
    columns = np.floor(shares.real * cells).astype(np.intp)[:, None, None] + _HEAT_WINDOW
    rows = np.floor(shares.imag * cells).astype(np.intp)[:, None, None] + _HEAT_WINDOW[:, None]
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < cells)
    heat = inside * expit(logits[rows % cells, columns % cells, np.arange(len(shares))[:, None, None]])
    centres = (heat * (columns + 1j * rows)).sum(axis=(1, 2)) / heat.sum(axis=(1, 2)).clip(1e-9) / cells
    peaks = heat.max(axis=(1, 2))
    return np.where(peaks >= 0.5, centres, shares), peaks


def _as_places(values: NDArray[np.float32]) -> Places:
    return (values[..., 0] + 1j * values[..., 1]).astype(np.complex128)


def _cell_centres(cells: int) -> Places:
    centres = (np.arange(cells) + 0.5) / cells
    return (centres + 1j * centres[:, None]).ravel()
