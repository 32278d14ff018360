"""Which way is up in a data set's poses, and whether their x and y are swapped."""

from dataclasses import replace

import msgspec
import numpy as np

from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.layout import Axis, Layout
from lava_sgn.data.plausibility import bone_lengths
from netx_export.errors import InputError

MOVENET = "movenet17"

_UPS: tuple[Axis, ...] = ("y", "-y", "z", "-z")  # a body along x is lying down
# Of the mean cosine between the trunk and an axis.
_ALONG, _NOT_ALONG = 0.6, 0.35


def orient(dataset: Dataset, in_image: bool, trust_up: bool) -> Dataset:
    """Set the layout's `up` to match the poses. A built-in layout cannot know a camera's axes."""
    declared, problems = dataset.layout.up, dataset.problems
    in_image = in_image and dataset.layout.name != MOVENET
    found = "-y" if in_image else _find_other_up(dataset) or declared
    if dataset.dims == 2 and found in ("z", "-z"):
        found = "-y"
    replaces = declared and (in_image or not trust_up or "xyz".index(declared[-1]) >= dataset.dims)
    if trust_up and declared not in (None, found):
        problems += (
            f'The layout has up = "{declared}", but in these poses up is "{found}". A model misreads poses '
            f"whose axes are not those that it was trained on.",
        )
    layout = msgspec.structs.replace(dataset.layout, up=found if replaces else declared)
    return replace(dataset, layout=layout, problems=problems)


def check_x_first(dataset: Dataset, refuse_scores: bool) -> Dataset:
    """Notice COCO poses in MoveNet's order, y before x, which seem to lie with their heads to the left.

    People may really lie so, and this only adds a warning. But with `refuse_scores`, such poses are refused
    if their scores were taken for z, since they are then misread in either order.
    """
    layout = dataset.layout
    if layout.name != "coco17" or layout.up != "-y":
        return dataset
    poses = _sample(dataset)
    along = _measure_trunk(poses[..., :2], layout)
    if not along or along["-x"] < max(_NOT_ALONG, *along.values()):
        return dataset
    if refuse_scores and dataset.dims == 3 and not _steadies_bones(poses, layout):
        raise InputError(
            f"{dataset.name}: its joints seem to be MoveNet's (y, x, score), and not (x, y, z), since the "
            f"bodies lie sideways and the third value is between 0 and 1. Give --layout {MOVENET}. If the "
            'people are lying down, set third_value = "confidence" or "z" in a layout file.'
        )
    if dataset.dims == 3 or along["-x"] < _ALONG:
        return dataset
    warning = (
        "The bodies lie sideways, with their heads to the left. Unless the people are lying down, y comes "
        f"before x, as in MoveNet's output. Then swap the two, or train with --layout {MOVENET}."
    )
    return replace(dataset, problems=(*dataset.problems, warning))


def _steadies_bones(poses: Floats, layout: Layout) -> bool:
    """Whether bone lengths vary less with the third value than without it, as they do if it is z."""
    lengths = bone_lengths(poses, layout), bone_lengths(poses[..., :2], layout)
    with_third, without = (own.std(axis=0).sum() / own.mean() for own in lengths)
    return bool(with_third < 0.95 * without)


def _find_other_up(dataset: Dataset) -> Axis | None:
    """The axis along which the shoulders are above the hips, if it is clearly not the layout's `up`."""
    layout = dataset.layout
    if layout.up is None or not (along := _measure_trunk(_sample(dataset), layout)):
        return None
    # People lean and lie down, and MediaPipe exaggerates depth, so the layout has the benefit of any doubt.
    best = max(_UPS, key=lambda axis: along.get(axis, -1))
    return best if along[best] > _ALONG and along.get(layout.up, 0) < _NOT_ALONG else None


def _measure_trunk(poses: Floats, layout: Layout) -> dict[str, float]:
    """The mean cosine between each axis and the line from hips to shoulders, if the layout has them."""
    if layout.hips is None or layout.shoulders is None:
        return {}
    hips, shoulders = (
        poses[:, layout.indices(pair)].mean(axis=1, dtype=np.float64)
        for pair in (layout.hips, layout.shoulders)
    )
    lengths = np.linalg.norm(shoulders - hips, axis=1, keepdims=True)
    cosines = ((shoulders - hips) / np.where(lengths > 0, lengths, 1)).mean(axis=0).tolist()
    along = dict(zip("xyz", cosines, strict=False))
    return along | {f"-{axis}": -cosine for axis, cosine in along.items()}


def _sample(dataset: Dataset) -> Floats:
    return dataset.frames(np.linspace(0, len(dataset.poses) - 1, 256, dtype=np.int64))
