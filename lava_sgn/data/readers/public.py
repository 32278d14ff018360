"""What the names of clips in public data sets say: action, person, view and each protocol's split."""

import re

from lava_sgn.data.recording import About

_UCLA_ACTIONS = {
    1: "pick up with one hand",
    2: "pick up with two hands",
    3: "drop trash",
    4: "walk around",
    5: "sit down",
    6: "stand up",
    8: "donning",
    9: "doffing",
    11: "throw",
    12: "carry",
}
_KARD_ACTIONS = (
    *("horizontal arm wave", "high arm wave", "two hand wave", "catch cap", "high throw", "draw X"),
    *("draw tick", "toss paper", "forward kick", "side kick", "take umbrella", "bend", "hand clap", "walk"),
    *("phone call", "drink", "sit down", "stand up"),
)
_NTU_TRAINING_PERFORMERS = {
    *(1, 2, 4, 5, 8, 9, *range(13, 20), 25, 27, 28, 31, 34, 35, 38),
    *(45, 46, 47, 49, 50, *range(52, 60), 70, 74, 78, *range(80, 87), 89, *range(91, 96), 97, 98, 100, 103),
}
_CASIA_LEAST_FRAMES = 61

KARD_FILE = re.compile(r"a(0[1-9]|1[0-8])_s(\d\d)_e\d\d_realworld\.txt", re.IGNORECASE)
KGBD_PATH = re.compile(r"person\d{3}/walk\d+\.npy$")


def ucla(stem: str) -> About:
    match = re.fullmatch(r"a(\d\d)_s(\d\d)_e\d\d_v0([123])", stem)
    if not match or int(match[1]) not in _UCLA_ACTIONS:
        return About()
    action, person, view = map(int, match.groups())
    splits = {"cross-view": _split(view != 3)}
    return About(stem, _UCLA_ACTIONS[action], str(person), str(view), splits, "nw-ucla")


def kard(name: str) -> About:
    if not (match := KARD_FILE.fullmatch(name)):
        return About()
    action, person = map(int, match.groups())
    splits = {"cross-subject": _split(person % 2 == 1)}
    return About(name[:-4], _KARD_ACTIONS[action - 1], str(person), "", splits, "kard")


def ntu(stem: str) -> About:
    if not (match := re.fullmatch(r"S(\d{3})C(\d{3})P(\d{3})R\d{3}A(\d{3})", stem.upper())):
        return About()
    setup, camera, performer, action = map(int, match.groups())
    splits = {
        "cross-subject": _split(performer in _NTU_TRAINING_PERFORMERS),
        "cross-view": _split(camera != 1),
        "cross-setup": _split(setup % 2 == 0),
    }
    return About(stem, ntu_action(action), str(performer), str(camera), splits, "ntu")


def ntu_action(number: int) -> str:
    return f"A{number:03}"


def casia(name: str, frames: int) -> About | None:
    """Parse a walk's name, such as "001-nm-01-090": person, condition, walk and angle. It becomes the id."""
    if not (match := re.search(r"(?:^|/)((\d{3})-(nm|bg|cl)-(\d\d)-(\d{3}))$", name.lower())):
        return None
    walk_id, person, condition, walk, angle = match.groups()
    split = "train" if int(person) <= 74 else "gallery" if condition == "nm" and int(walk) <= 4 else "probe"
    short = f"CASIA-B's protocol needs {_CASIA_LEAST_FRAMES} frames" if frames < _CASIA_LEAST_FRAMES else ""
    return About(walk_id, person, person, angle, {"": split}, "casia-b", short)


def _split(trains: bool) -> str:
    return "train" if trains else "test"
