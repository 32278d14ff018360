"""Which layout a file's joints follow, and in which order."""

import re
from collections import Counter
from functools import lru_cache
from itertools import groupby

import numpy as np

from lava_sgn.data.anatomy import derive_layout, plain_name, recognise
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Layout, named_layouts
from lava_sgn.data.orientation import MOVENET
from lava_sgn.data.plausibility import bone_ratio
from lava_sgn.data.problems import count_names
from lava_sgn.data.recording import Recording
from netx_export.errors import InputError

_JUMBLED_RATIO = 0.68
_LEAST_NUMBERED = 10  # fewer numbered joints than this are not taken for a skeleton among other points
# Numbers of joints that one estimator alone gives, and the layout that they begin with.
_BEGINNINGS = {
    **{21: "hand21", 26: "halpe26", 33: "mediapipe33", 42: "hands42", 75: "holistic75"},
    **{133: "coco17", 136: "halpe26", 501: "mediapipe33"},
}
_ENDS_WITH_HANDS = (133, 136)


def settle(recording: Recording) -> Layout:
    """Choose the layout from the recording's format, or else its joints' names, or else their number."""
    if recording.layout:
        return named_layouts()[recording.layout]
    names = _names(recording)
    spelt_out = _spell_out(names)
    known = {joint: name for name in spelt_out if (joint := recognise(name))}
    if len(known) > 1 and (spelt_out != names or 3 * len(known) >= 2 * len(names)):
        found = [recognise(name) for name in spelt_out]
        own = [(layout, [*map(recognise, layout.joints)]) for layout in named_layouts().values()]
        in_order = [
            layout
            for layout, joints in own
            if len(joints) == len(found) and all(a in (None, b) for a, b in zip(found, joints, strict=True))
        ]
        in_any_order = [layout for layout, joints in own if set(joints) == set(known)]
        return next(iter(in_order + in_any_order), None) or derive_layout(list(known.values()))
    numbered = _numbered(names)
    # Bones cannot tell MoveNet's order of x and y from COCO's, so that layout is used only when asked for.
    layouts = [layout for layout in _with_joints(len(numbered)) if layout.name != MOVENET]
    if len(numbered) == 15 and recording.points.shape[2] > 2 and not recording.third_looks_like_confidence():
        layouts = [named_layouts()["kard15"]]  # the MPI model is 2D
    if len(layouts) > 1 and not recording.bare and recording.points.shape[2] == 2:
        ratios = [bone_ratio(recording.points[:, numbered], layout) for layout in layouts]
        least, second = sorted(ratios)[:2]
        if least < min(0.55, 0.88 * second):
            return layouts[ratios.index(least)]
    if len(layouts) != 1 or len(numbered) == 32:  # Human3.6M has 32 joints too
        count = len(numbered) or len(names)
        what = f"{count} joints" if numbered else count_names(names, "joint")
        raise InputError(f"its layout cannot be told from its {what}. Try {_choices(count)}")
    return layouts[0]


def joint_order(recording: Recording, layout: Layout) -> tuple[list[int] | slice, tuple[str, ...]]:
    """The index in the recording of each joint of the layout, and the names of the unused points.

    Joints are matched by name if the recording has all of the layout's, and otherwise taken in order.
    """
    return _joint_order(_names(recording), recording.layout, layout)


@lru_cache(maxsize=64)
def _joint_order(
    names: tuple[str, ...], implied: str, layout: Layout
) -> tuple[list[int] | slice, tuple[str, ...]]:
    wanted, is_built_in = layout.joints, layout.name in named_layouts()
    numbered = _numbered(names)
    order = None
    if len(numbered) < len(names) or len(names) != len(wanted) or not names[0].isdigit():
        order = _by_name(names, wanted)
    if order is None and len(numbered) != len(wanted):
        order = _by_name(_spell_out(names), wanted)
    if order is None:
        order = numbered if numbered and (is_built_in or len(names) != len(wanted)) else [*range(len(names))]
        if len(order) != len(wanted):
            raise InputError(
                f'it has {len(order)} joints, but layout "{layout.name}" has {len(wanted)}. Give clips with '
                f"that layout's joints, or train with {_choices(len(order))}"
            )
        if implied not in ("", layout.name) and is_built_in:
            raise InputError(
                f'its joints are those of layout "{implied}", not "{layout.name}". '
                f"Give clips with that layout's joints, or train with --layout {implied}."
            )
        keys = [_key(name) for name in wanted]
        for place, name in enumerate(names[at] for at in order):
            if _key(name) in keys and keys[place] != _key(name) and not name.isdigit():
                raise InputError(
                    f'its joint {place} is "{name}", which layout "{layout.name}" has at '
                    f"{keys.index(_key(name))}. Give a --layout file with the names that the clip uses."
                )
    left_over = _describe(names, sorted({*range(len(names))} - {*order}))
    return slice(None) if order == [*range(len(names))] else order, left_over


def _describe(names: tuple[str, ...], places: list[int]) -> tuple[str, ...]:
    """Name unused points briefly, as in "point center" and "points 17 to 132"."""
    patterns = [re.sub(r"\d+", "#", name) for name in names]
    runs = groupby(enumerate(places), lambda pair: (pair[1] - pair[0], patterns[pair[1]]))
    spans = ([names[place] for _, place in run] for _, run in runs)
    return tuple(f"points {span[0]} to {span[-1]}" if span[1:] else f"point {span[0]}" for span in spans)


def _names(recording: Recording) -> tuple[str, ...]:
    return recording.joints or _numbers(recording.points.shape[1])


@lru_cache(maxsize=16)
def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _key(name: str) -> object:
    return recognise(name) or plain_name(name)


def _by_name(found: tuple[str, ...], wanted: tuple[str, ...]) -> list[int] | None:
    for key in (plain_name, _key):
        places = {key(name): place for place, name in enumerate(found)}
        order = [places.get(key(name), -1) for name in wanted]
        if -1 not in order and len(set(order)) == len(order):
            return order
    return None


def _series(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Group the indices of names that differ only in a number, such as "kp0" to "kp16"."""
    series: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if (pattern := re.sub(r"\d+", "#", name)) != name:
            series.setdefault(pattern, []).append(place)
    return series


def _numbered(names: tuple[str, ...]) -> list[int]:
    """The indices of the numbered joints, if those form the skeleton and any other points are extras."""
    longest: list[int] = max(_series(names).values(), key=len, default=[])
    is_most = len(longest) >= _LEAST_NUMBERED and 4 * len(longest) >= 3 * len(names)
    return longest if is_most or len(longest) == len(names) else []


def _spell_out(names: tuple[str, ...]) -> tuple[str, ...]:
    """Replace numbered joints with their names, where the length of the series identifies the layout."""
    spelt, hands = list(names), named_layouts()["hands42"].joints
    for pattern, places in _series(names).items():
        own = named_layouts()[_BEGINNINGS[len(places)]].joints if len(places) in _BEGINNINGS else ()
        if len(places) == 21 and (side := re.search(r"left|right|(?<![a-z])[lr](?=h|_h)", pattern.lower())):
            own = hands[:21] if side[0][0] == "l" else hands[21:]
        for place, name in zip(places, own, strict=False):
            spelt[place] = name
        if len(places) in _ENDS_WITH_HANDS:
            for place, name in zip(places[-len(hands) :], hands, strict=True):
                spelt[place] = name
    # Two people's joints, say, which must not be taken for one person's.
    twice = max(Counter(spelt).values(), default=0) > 1
    return names if twice else tuple(spelt)


def _with_joints(count: int) -> list[Layout]:
    return [layout for layout in named_layouts().values() if len(layout.joints) == count]


def _choices(count: int) -> str:
    names = "".join(f"--layout {layout.name}, " for layout in _with_joints(count))
    return f"{names}--layout FILE with its joints and parents, or --layout none if it is not a skeleton."


def doubt_order(dataset: Dataset) -> str:
    """A warning if the poses do not look like those of their built-in layout, or else ""."""
    poses = dataset.frames(np.linspace(0, len(dataset.poses) - 1, 64, dtype=np.int64))
    if dataset.layout.name not in named_layouts() or bone_ratio(poses, dataset.layout) < _JUMBLED_RATIO:
        return ""
    return (
        f'The bones of layout "{dataset.layout.name}" join points that are far apart, so the joints may be '
        f"in another order. Look at them with `inspect --plot FILE`, and give the right --layout."
    )
