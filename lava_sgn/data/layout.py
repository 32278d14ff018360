"""A skeleton's joints and bones."""

from typing import Literal

import msgspec


class Layout(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`parents` holds each joint's parent by index, and -1 for a root. Pairs are (left, right) joint names."""

    joints: tuple[str, ...]
    parents: tuple[int, ...]
    name: str = "custom"
    mirror: tuple[tuple[str, str], ...] = ()
    hips: tuple[str, str] | None = None
    shoulders: tuple[str, str] | None = None
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | None = None
