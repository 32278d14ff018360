"""Sentences that tell a user what was wrong with the data, and what was done about it."""

import re
from collections.abc import Iterable, Sequence

from lava_sgn.console import plural

_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_NAMED = 40
_REPAIRS = {
    "missing_values": "Values that are missing or not finite, and were interpolated: {count:,}, in {clips}.",
    "undetected_joints": "Undetected joints (zero, NaN, low confidence) filled in: {count:,}, in {clips}.",
    "absent_joints": "Joints detected in no frame, and put on their neighbours: {count:,}, in {clips}.",
    "empty_frames": "Empty frames filled in: {count:,}, in {clips}.",
    "cut_frames": "Empty frames cut from the start or the end: {count:,}, in {clips}.",
    "bystanders": "People left out, as passers-by or beyond the two main ones: {count:,}, in {clips}.",
    "standing_by": "A second person hardly moves in {clips}, and is seen only as the first one's partner.",
    "followed_by_nearness": "People were tracked by position in {clips}, as the file's ids make them jump.",
    "ids_joined": "A person's id changes in {clips}. Each person was tracked across the change.",
    "jumps_kept": "The body often jumps by its own size in {clips}. Public data is left as it was published.",
    "read_by_axis": "Each row was read as all x followed by all y in {clips}, since that fits the bones.",
    "read_as_confidence": "A joint's third value was read as a confidence in {clips}. If it is z, put "
    'third_value = "z" in a layout file.',
    "read_as_z": "A joint's third value lies between 0 and 1, and was read as z, in {clips}. If it is a "
    'confidence, put third_value = "confidence" in a layout file.',
}


def as_text(name: str) -> str:
    r"""A file's name as valid text: a byte that is not UTF-8 is written like "\xe9"."""
    return name if name.isascii() else _SURROGATE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", name)


def count_names(names: Sequence[str], noun: str = "clip", shown: int | None = 3) -> str:
    """A count with examples, such as "5 clips (a, b, c, ...)"."""
    listed = as_text(", ".join(names[:shown])) + (", ..." if len(names) > len(names[:shown]) else "")
    return f"{plural(len(names), noun)} ({listed})"


def unused_notes(clips: Iterable[tuple[str, tuple[str, ...]]]) -> list[str]:
    """Report unused columns, arrays and points, given each clip's file and their names."""
    files: dict[tuple[str, ...], dict[str, None]] = {}
    for file, unused in clips:
        if unused:
            files.setdefault(unused, {})[file] = None
    return [
        f"Not used in {count_names(list(names), 'file')}: {', '.join(unused[:_MOST_NAMED])}"
        f"{f' and {len(unused) - _MOST_NAMED:,} more' * (len(unused) > _MOST_NAMED)}."
        for unused, names in files.items()
    ]


def repair_notes(clips: Iterable[tuple[str, dict[str, int]]]) -> list[str]:
    """Report repairs, given each clip's id and its number of repairs of each kind."""
    found: dict[str, list[tuple[int, str]]] = {kind: [] for kind in _REPAIRS}
    for name, repairs in clips:
        for kind, count in repairs.items():
            found[kind].append((count, name))
    notes = []
    for kind, counts in found.items():
        if counts:
            worst_first = [name for _, name in sorted(counts, key=lambda pair: -pair[0])]
            notes.append(
                _REPAIRS[kind].format(count=sum(count for count, _ in counts), clips=count_names(worst_first))
            )
    return notes
