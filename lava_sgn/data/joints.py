"""Which layout a file's joints follow, and which way is up."""

import re
from functools import cache

import numpy as np

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Axis, Layout, named_layouts
from lava_sgn.data.recording import Recording
from netx_export.errors import InputError

_UPS: dict[Axis, tuple[int, int]] = {"y": (1, 1), "-y": (1, -1), "z": (2, 1), "-z": (2, -1)}


def layouts_for(recording: Recording) -> list[Layout]:
    """The named layouts that the recording could have: by its format, its joints' names or their number."""
    if recording.layout:
        return [named_layouts()[recording.layout]]
    fitting = [
        layout for layout in named_layouts().values() if len(layout.joints) == recording.points.shape[1]
    ]
    names = set(_plain(recording.joints))
    return [layout for layout in fitting if set(_plain(layout.joints)) == names] or fitting


def settle(recording: Recording) -> Layout:
    layouts = layouts_for(recording)
    if len(layouts) != 1:
        raise InputError(
            f"its {recording.points.shape[1]} joints do not settle its layout. Try {_choices(layouts)}"
        )
    return layouts[0]


def joint_order(recording: Recording, layout: Layout) -> list[int] | slice:
    """Where each joint of the layout stands in the recording: by name if it has them all, else in order."""
    found, wanted = _plain(recording.joints), _plain(layout.joints)
    if found and set(wanted) <= set(found) and len(set(wanted)) == len(wanted):
        return [found.index(name) for name in wanted]
    count = recording.points.shape[1]
    if count != len(wanted):
        raise InputError(
            f'it has {count} joints, but layout "{layout.name}" has {len(wanted)}. Give clips with that '
            f"layout's joints, or train with {_choices(layouts_for(recording))}"
        )
    if recording.layout not in ("", layout.name) and layout.name in named_layouts():
        raise InputError(
            f'its joints are those of layout "{recording.layout}", not "{layout.name}". '
            f"Give clips with that layout's joints, or train with --layout {recording.layout}."
        )
    for place, name in enumerate(found):
        if name in wanted and wanted.index(name) != place and not name.isdigit():
            raise InputError(
                f'its joint {place} is "{recording.joints[place]}", which layout "{layout.name}" has at '
                f"{wanted.index(name)}. Give a --layout file with the names that the clip uses."
            )
    return slice(None)


def other_up(dataset: Dataset) -> Axis | None:
    """The axis along which the shoulders are above the hips, if it is clearly not the layout's `up`."""
    layout = dataset.layout
    if layout.hips is None or layout.shoulders is None or layout.up not in _UPS:
        return None
    poses = dataset.frames(np.linspace(0, len(dataset.poses) - 1, 256, dtype=np.int64)).astype(np.float64)
    hips, shoulders = (
        poses[:, layout.indices(pair)].mean(axis=1) for pair in (layout.hips, layout.shoulders)
    )
    lengths = np.linalg.norm(shoulders - hips, axis=1, keepdims=True)
    direction = ((shoulders - hips) / np.where(lengths > 0, lengths, 1)).mean(axis=0)
    # People lean and lie down, and MediaPipe exaggerates depth, so the layout has the benefit of any doubt.
    along = {name: sign * direction[axis] for name, (axis, sign) in _UPS.items() if axis < len(direction)}
    best = max(along, key=along.__getitem__)
    return best if along[best] > 0.6 and along.get(layout.up, 0) < 0.35 else None


@cache
def _plain(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(re.sub(r"[\W_]", "", name.casefold()) for name in names)


def _choices(layouts: list[Layout]) -> str:
    names = "".join(f"--layout {layout.name}, " for layout in layouts)
    return f"{names}{'or ' if names else ''}--layout FILE with its joints and parents."
