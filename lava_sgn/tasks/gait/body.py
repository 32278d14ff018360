"""Measuring a walker's build and movement, and their plausible ranges in the training walks."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import up_axis

Figure = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
Length = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
_TINY = 1e-30
_MOST_WALKS = 512
_SMOOTHED_FRAMES = 5


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Bounds on a `Walker`'s measures. In brackets is the extreme of KGBD's 372 training walks."""

    jitter: Figure = 0.35  # (0.25)
    wobble: Figure = 0.2  # (0.15)
    misshape: Figure = 0.25  # (0.17)
    upright: Figure = 0.5  # (0.86)
    stride: Figure = 0.12  # (0.2)


_LIMITS_IN_2D = Limits(wobble=0.3, misshape=0.5, stride=0.06)
"""An image foreshortens bones, and the steps of somebody who walks towards the camera."""


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The median training walker."""

    radius: Length
    """Like `Walker.radius`, in the model's unit of length. 0 if the model ignores size."""
    bones: tuple[Length, ...] = ()
    """Their lengths, where they are known."""
    limits: Limits = Limits()


@dataclass(frozen=True)
class Walker:
    """Medians over the frames of one walk."""

    radius: float
    """The root mean square distance of the joints from their centre: half a metre for an adult."""
    bones: NDArray[np.float64]
    jitter: float
    """How far the joints move about that centre from one frame to the next, in radii."""
    wobble: float
    """The share by which the bones' lengths vary."""
    upright: float
    """The cosine between the trunk and the up axis."""
    stride: float
    """How far each leg gets ahead of the other, in radii."""

    def misshape(self, usual_bones: tuple[float, ...]) -> float:
        """The share of the skeleton's length that is distributed otherwise than usual."""
        if not sum(usual_bones):
            return 0.0
        own, usual = self.bones / (self.bones.sum() + _TINY), np.array(usual_bones) / sum(usual_bones)
        # One bone that is far too long changes the sum little.
        return float(max(abs(own - usual).sum(), (abs(own - usual) / usual.clip(usual.mean())).max() / 4))


def measure_radius(poses: Floats) -> float:
    return _median_size(_centre(poses))


def measure_bones(poses: Floats, layout: Layout) -> NDArray[np.float64]:
    """(frames, bones)."""
    joints, parents = np.array(layout.bones, dtype=np.intp).reshape(-1, 2).T
    paths = _frames_last(poses).T
    return np.asarray(np.linalg.norm(paths.take(joints, 1) - paths.take(parents, 1), axis=0).T)


def measure_walker(poses: Floats, layout: Layout) -> Walker:
    centred, lengths = _centre(poses), measure_bones(poses, layout)
    radius = _median_size(centred)
    centred /= radius + _TINY
    bones = np.median(lengths, 0)
    return Walker(
        radius=radius,
        bones=bones,
        jitter=_median_size(np.diff(centred, axis=0, prepend=centred[:1])),
        wobble=float(np.median(abs(lengths - bones), 0).sum() / (bones.sum() + _TINY)),
        upright=_measure_upright(centred, layout),
        stride=_measure_stride(centred, layout),
    )


def measure_body(walks: Dataset, keeps_size: bool) -> Body:
    """Measure the median walker. The limits are widened if these walks need it, as with a noisy sensor."""
    some = range(0, len(walks), 1 + len(walks) // _MOST_WALKS)
    walkers = [measure_walker(walks.tracks(walk)[0], walks.layout) for walk in some]
    bones = tuple(float(f"{length:.4g}") for length in np.median([walker.bones for walker in walkers], 0))
    high = np.quantile([(w.jitter, w.wobble, w.misshape(bones)) for w in walkers], 0.95, 0).tolist()
    low = np.quantile([(w.upright, w.stride) for w in walkers], 0.05, 0).tolist()
    usual = _usual_limits(walks.dims)
    limits = Limits(
        jitter=max(usual.jitter, 1.5 * high[0]),
        wobble=max(usual.wobble, 1.5 * high[1]),
        misshape=max(usual.misshape, 1.5 * high[2]),
        upright=min(usual.upright, low[0] - 0.3),
        stride=min(usual.stride, low[1] - usual.stride / 2),
    )
    return Body(float(np.median([walker.radius for walker in walkers])) * keeps_size, bones, limits)


def infer_body(card: Card) -> Body:
    """Estimate the Body for a card of format version 1, from the means and deviations of its inputs."""
    signals, layout = card.preprocess.signals, card.layout
    means, deviations = np.reshape([signals.means, signals.deviations], (2, len(layout.joints), -1))
    ends = np.cumsum([1 if part == "length" else card.dims for part in signals.shape])
    mean = dict(zip(signals.shape, np.split(means, ends, 1), strict=False))
    squares = dict(zip(signals.shape, np.split(means**2 + deviations**2, ends, 1), strict=False))
    # In the built-in layouts, the radius is about twice the root mean square of the bones.
    square = squares["pose"] if "pose" in squares else 4 * squares[signals.shape[0]]
    radius = float(np.sqrt(square.sum(1).mean())) * (card.preprocess.normalisation == "centre")
    detailed = signals.by_joint and card.preprocess.normalisation != "minmax"
    bones = [mean["length"][joint, 0] for joint, _ in layout.bones] if detailed and "length" in mean else []
    limits = _usual_limits(card.dims)
    if not (detailed and "pose" in mean and _measure_upright(mean["pose"][None], layout) > limits.upright):
        limits = msgspec.structs.replace(limits, upright=-2.0)
    return Body(radius, tuple(map(float, bones)), limits)


def _usual_limits(dims: int) -> Limits:
    return _LIMITS_IN_2D if dims == 2 else Limits()


def _frames_last(poses: Floats) -> NDArray[np.float64]:
    """The same shape, with the frames adjacent in memory. numpy is slow to loop over a point's few axes."""
    return np.asfortranarray(poses, np.float64)


def _centre(poses: Floats) -> NDArray[np.float64]:
    exact = _frames_last(poses)
    return np.asarray(exact - exact.mean(1, keepdims=True))


def _median_size(vectors: NDArray[np.floating]) -> float:
    """The RMS length of each frame's vectors in (frames, joints, dims), as the median over the frames."""
    return float(np.median(np.sqrt(np.square(vectors).sum(2).mean(1))))


def _measure_upright(poses: NDArray[np.floating], layout: Layout) -> float:
    if not (layout.up and layout.hips and layout.shoulders) or up_axis(layout) >= poses.shape[2]:
        return 1.0
    trunk = (poses[:, layout.indices(layout.shoulders)] - poses[:, layout.indices(layout.hips)]).sum(1)
    cosine = np.median(trunk[:, up_axis(layout)] / (np.linalg.norm(trunk, axis=1) + _TINY))
    return float(-cosine if layout.up.startswith("-") else cosine)


def _measure_stride(centred: NDArray[np.floating], layout: Layout) -> float:
    """The swing of the pair of leg joints that swings most, or of any one joint in a layout without legs."""
    left, right = np.array(_leg_pairs(layout), np.intp).reshape(-1, 2).T
    paths = centred[:, left] - centred[:, right] if len(left) else centred
    recent = np.lib.stride_tricks.sliding_window_view(paths, min(_SMOOTHED_FRAMES, len(paths)), 0)
    paths = np.median(recent, -1).swapaxes(0, 1)
    varying = paths - np.median(paths, 1, keepdims=True)
    axes = np.linalg.eigh(varying.swapaxes(1, 2) @ varying)[1]
    # In space each foot passes the other, as it does not in a kick. In an image it need not.
    ahead = (paths if len(left) and centred.shape[2] == 3 else varying) @ axes
    behind, before = np.quantile(ahead, [0.1, 0.9], 1)
    return float(np.minimum(-behind, before).max())


def _leg_pairs(layout: Layout) -> list[list[int]]:
    """The mirror pairs that hang from the hips."""
    legs: set[int] = set()
    reached = set(layout.indices(layout.hips or ()))
    while reached := {joint for joint, parent in layout.bones if parent in reached}:
        legs |= reached
    return [pair for pair in map(layout.indices, layout.mirror) if legs.issuperset(pair)]
