"""A skeleton's joints and bones."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from netx_export.errors import InputError
from netx_export.toml_file import read_toml

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`parents` holds each joint's parent by index, or -1 for a root. Pairs are (left, right) names."""

    joints: tuple[str, ...]
    parents: tuple[int, ...]
    name: str = "custom"
    mirror: tuple[tuple[str, str], ...] = ()
    hips: tuple[str, str] | None = None
    shoulders: tuple[str, str] | None = None
    up: Axis | None = None
    third_value: Literal["z", "confidence"] | None = None  # of a joint in a bare array; judged if not given

    def __post_init__(self) -> None:
        count = len(self.joints)
        if count > limits.JOINTS:
            raise InputError(f"there are {count:,} `joints`, and the limit is {limits.JOINTS:,}")
        if not count or len(set(self.joints)) < count:
            raise InputError("`joints` must name each joint once")
        if len(self.parents) != count:
            raise InputError(f"there are {count} `joints` but {len(self.parents)} `parents`")
        for name, parent in zip(self.joints, self.parents, strict=True):
            if not -1 <= parent < count:
                raise InputError(f'the parent of "{name}" is {parent}, not -1 (a root) or 0 to {count - 1}')
        ancestors = list(self.parents)
        for _ in range(count.bit_length()):  # each round looks twice as far up
            ancestors = [-1 if above < 0 else ancestors[above] for above in ancestors]
        for name, above in zip(self.joints, ancestors, strict=True):
            if above >= 0:
                raise InputError(f'the `parents` of "{name}" form a loop; a root has the parent -1')
        mirrored = [name for pair in self.mirror for name in pair]
        for name in (*mirrored, *(self.hips or ()), *(self.shoulders or ())):
            if name not in self.joints:
                raise InputError(f'"{name}" is not one of the `joints`')
        if len(set(mirrored)) < len(mirrored):
            raise InputError("a joint may stand only once in `mirror`")

    @property
    def bones(self) -> list[tuple[int, int]]:
        """(joint, parent) for every joint but the roots."""
        return [(joint, parent) for joint, parent in enumerate(self.parents) if parent >= 0]

    @property
    def parent_indices(self) -> NDArray[np.int64]:
        """Like `parents`, but a root is its own parent, so that its bone is zero."""
        return np.array([joint if parent < 0 else parent for joint, parent in enumerate(self.parents)])

    @property
    def mirror_indices(self) -> NDArray[np.int64]:
        """Each joint's counterpart on the other side of the body, or the joint itself if it has none."""
        other = np.arange(len(self.joints))
        for pair in self.mirror:
            other[self.indices(pair)] = self.indices(pair[::-1])
        return other

    def indices(self, names: tuple[str, ...]) -> list[int]:
        return [self.joints.index(name) for name in names]


NO_SKELETON = Layout(("channels",), (-1,), name="none")
"""The layout of (steps, channels) clips, which are stored as one joint with a value for each channel."""


@cache
def named_layouts() -> dict[str, Layout]:
    files = sorted(Path(__file__).with_name("layouts").glob("*.toml"))
    return {file.stem: read_toml(file, Layout) for file in files}


def get_layout(name_or_file: str | Path) -> Layout:
    """A layout that comes with the package, or the one in a TOML file."""
    if str(name_or_file).lower() == NO_SKELETON.name:
        return NO_SKELETON
    if layout := named_layouts().get(str(name_or_file).lower().replace("-", "").replace("_", "")):
        return layout
    if not Path(name_or_file).is_file():
        names = ", ".join([*named_layouts(), NO_SKELETON.name])
        raise InputError(f'There is no layout "{name_or_file}". Give a TOML file, or one of: {names}.')
    return read_toml(name_or_file, Layout)
