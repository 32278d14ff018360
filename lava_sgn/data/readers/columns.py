"""Recognising what a table's columns hold from their titles."""

import re
from dataclasses import dataclass

from natsort import natsort_keygen

from lava_sgn.data.anatomy import plain_name, recognise
from netx_export.errors import InputError

_ID = "(id|name|no|nr|num|number|idx|index)?"
SECONDS = "(time)?(s|secs?|seconds)"
# What a column may be called, in lower case and without spaces, underscores or a unit in brackets.
_ROLES = {
    "file": "file filename path filepath",
    "clip": f"clip{_ID} (video|vid){_ID} (sequence|seq){_ID} (sample|trial|take|recording|session){_ID}",
    "label": "labels? class(name)? "
    "(action|activity|exercise|gesture|sign|movement|behaviou?r|pose)(name|label|class)? "
    f"category target (label|class|action|activity|gesture){_ID}",
    "subject": f"(subject|performer|participant|user|signer){_ID}",
    "body": f"track(er|ing)?{_ID} body{_ID} person{_ID}",
    "view": "view camera(id)? angle",
    "split": "split set subset",
    "frame": f"frame{_ID} framecount (image|img){_ID} (image|img)(path|file)",
    "time": "time(stamp)?(s|ms|us|ns|sec|usec)? t datetime "
    "(seconds?|secs?|millis|micros|ms|epoch|elapsed)(elapsed|time)?",
    "joint": f"(joint|landmark|keypoint){_ID} bodypart",
    "start": f"(start|begin|first)(frame)? framestart from onset (start|begin|onset){SECONDS}",
    "end": f"(end|stop)(frame)? frameend to (end|stop){SECONDS}",
    "fps": "fps framerate samplerate samplingrate",
}
_ROLE_PATTERNS = {role: [re.compile(name) for name in names.split()] for role, names in _ROLES.items()}
_VALUE = "x|y|z|confidence|conf|score|visibility|likelihood|probability|prob|vis|c|v"
_TITLES = (
    re.compile(rf"(?P<joint>.*?)[\W_]*(?P<value>{_VALUE})"),
    re.compile(rf"(?P<value>{_VALUE})(?:[\W_]+|(?=\d))(?P<joint>.+)"),
    re.compile(rf"(?P<joint>.+?)[\W_]+(?P<value>{_VALUE})[\W_]*(?P<number>\d+)"),
)
_PERSON = re.compile(r"(?:p|person|individual|player|skeleton|body)[\W_]?(\d+)[\W_]+(.+)")


@dataclass(frozen=True)
class Coordinates:
    joints: list[str]  # one, without a name that matters, in a long table
    # For each person and joint: x, y, z if `dims` is 3, and perhaps a confidence. -1 if absent.
    columns: list[int]
    dims: int
    people: int = 1  # side by side in one row


def plain(title: str) -> str:
    """A column's title in lower case, without a unit in brackets."""
    return re.sub(r"\s*[(\[][^\d()\[\]]*[)\]]$", "", title.strip()[:200]).casefold()


def roles(header: list[str]) -> dict[str, int]:
    """The column that has each role. If several could, the one whose title is listed first wins."""
    titles = [
        (column, title) for column, title in enumerate(map(plain_name, map(plain, header))) if title.isalpha()
    ]
    found = {
        role: [column for pattern in patterns for column, title in titles if pattern.fullmatch(title)]
        for role, patterns in _ROLE_PATTERNS.items()
    }
    return {role: columns[0] for role, columns in found.items() if columns}


def has_coordinates(header: list[str]) -> bool:
    return bool(_groups(header))


def coordinate_columns(header: list[str]) -> Coordinates:
    """Find the coordinates from titles such as `nose_x`, `X12` or `x`. Numbered joints are sorted."""
    groups = _groups(header)
    series = {pattern: place for place, pattern in enumerate(dict.fromkeys(map(_pattern, groups)))}
    natural = natsort_keygen()
    names = sorted(groups, key=lambda joint: (series[_pattern(joint)], natural(joint)))
    people = _side_by_side(names)
    kinds = [kind for kind in "xyzc" if any(kind in group for group in groups.values())]
    is_skeleton = [bool(recognise(joint)) or "#" in _pattern(joint) for joint in names]
    # A point such as a box's centre need not have a z.
    extras = {
        joint
        for joint, own in zip(names, is_skeleton, strict=True)
        if not own and sum(is_skeleton) > len(names) / 2
    }
    columns = []
    for joint in (joint for person in people for joint in person.values()):
        for kind in kinds:
            found = groups[joint].get(kind, [])
            if kind != "c" and len(found) != 1 and joint not in extras:
                raise InputError(
                    f'the header has {len(found)} {kind} columns for joint "{joint}". Give it one.'
                )
            columns.append(found[0] if found else -1)
    return Coordinates(list(people[0]), columns, 3 if "z" in kinds else 2, len(people))


def _pattern(joint: str) -> str:
    return re.sub(r"\d+", "#", joint)


def _side_by_side(names: list[str]) -> list[dict[str, str]]:
    """Split names such as "p1_nose" and "p2_nose" by person, mapping each joint to its full name."""
    people: dict[str, dict[str, str]] = {}
    for name in names:
        if match := _PERSON.fullmatch(name):
            people.setdefault(match[1], {})[match[2]] = name
    alike = len({tuple(person) for person in people.values()}) == 1
    if alike and sum(map(len, people.values())) == len(names) >= 2 * len(people):
        return list(people.values())
    return [{name: name for name in names}]


def _groups(header: list[str]) -> dict[str, dict[str, list[int]]]:
    """Group the columns by joint and kind of value, with the title pattern that matches the most joints."""
    readings = []
    titles = list(map(plain, header))
    for pattern in _TITLES:
        groups: dict[str, dict[str, list[int]]] = {}
        for column, title in enumerate(titles):
            if (match := pattern.fullmatch(title)) and "box" not in match["joint"]:
                kind = match["value"] if match["value"] in "xyz" else "c"
                joint = match["joint"] + match.groupdict().get("number", "")
                groups.setdefault(joint, {}).setdefault(kind, []).append(column)
        readings.append({joint: kinds for joint, kinds in groups.items() if len({*kinds} - {"c"}) > 1})
    return max(readings, key=len)
