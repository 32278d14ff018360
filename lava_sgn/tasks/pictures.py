"""What `explain` shows, as plain data for `report` to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from lava_sgn.data.layout import Layout

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Maps:
    """Heat maps, each of shape (across, rows). Without `row_names`, the rows are neurons."""

    title: str
    panels: Mapping[str, Array]
    row_names: Sequence[str] = ()
    across: str = "step"
    unit: str = "input value, or 1 for a spike"
    caption: str = "A layer that is all dark or all bright passes nothing on."


@dataclass(frozen=True, eq=False)
class Evidence:
    """`heat` (parts, joints), in logits, on a pose (parts, joints, dims) for each part of a clip."""

    title: str
    poses: Array
    heat: Array
    parts: Sequence[str]
    layout: Layout


@dataclass(frozen=True, eq=False)
class JointWindows:
    """Learned weights of each joint, by layer, beside those before training."""

    weights: Mapping[str, Array]
    start: Array
    joints: Sequence[str]


@dataclass(frozen=True, eq=False)
class BetaCurve:
    metrics: list[dict[str, float]]


@dataclass(frozen=True, eq=False)
class Scalograms:
    """`maps` is (joints, dims, scales, frames)."""

    title: str
    maps: Array
    joints: Sequence[str]
    scales: list[float]
    unit: str
    caption: str


Picture = Maps | Evidence | JointWindows | BetaCurve | Scalograms
