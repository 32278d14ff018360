"""The joints that are known by name, however a tool spells them, and a layout for any set of them."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from lava_sgn.data.layout import Layout, named_layouts

Joint = tuple[str, str]
"""The side ("left", "right" or "") and the part."""

# Each part's parent, then its other names. The fingers come from the layout "hand21".
_PARTS = {
    "pelvis": "- root midhip hipcenter hipcentre centerhip hips spinebase",
    "spine": "pelvis spinemid midspine spinenavel torso",
    "chest": "spine thorax spinechest spineshoulder",
    "neck": "chest shouldercenter shouldercentre neckbase upperneck",
    "head": "neck",
    "headtop": "head",
    "nose": "head",
    "mouth": "nose",
    "eyeinner": "nose",
    "eye": "eyeinner",
    "eyeouter": "eye",
    "ear": "eyeouter",
    "clavicle": "neck collar",
    "shoulder": "clavicle sho",
    "elbow": "shoulder elb",
    "wrist": "elbow wri",
    "hand": "wrist handwrist handroot palm",
    "handtip": "hand",
    "thumb": "wrist",
    "index": "wrist",
    "pinky": "wrist",
    "hip": "pelvis",
    "knee": "hip kne",
    "ankle": "knee ank",
    "heel": "ankle",
    "foot": "ankle",
    "footindex": "foot",
    "bigtoe": "foot toe",
    "smalltoe": "bigtoe",
}
_SIDES = {"left": "left", "right": "right", "l": "left", "r": "right"}
_PREFIX = re.compile(r"^(poselandmark|handlandmark|landmark|keypoint|joint|pose|body|kp)")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=4096)
def recognise(name: str) -> Joint | None:
    """("left", "wrist") from "left_wrist", "LWrist" or "WRIST_LEFT"."""
    text = _PREFIX.sub("", plain_name(name))
    spellings = _spellings()
    if text in spellings:
        return "", "pelvis" if text == "hip" else spellings[text]
    for word, side in _SIDES.items():
        for rest in (text.removeprefix(word), text.removesuffix(word)):
            if rest in spellings:
                return side, spellings[rest]
    return None


def derive_layout(names: Sequence[str]) -> Layout:
    """Build a layout for distinct known joints. Each one's parent is its nearest ancestor among them."""
    places = {joint: place for place, name in enumerate(names) if (joint := recognise(name))}
    parents = [_nearest_ancestor(joint, places) for joint in places]
    for side in ("left", "right"):  # without a spine, the legs hang on the shoulders
        if (hip := places.get((side, "hip"))) is not None and parents[hip] < 0:
            parents[hip] = places.get((side, "shoulder"), -1)
    roots = sorted((bool(side), place) for (side, _), place in places.items() if parents[place] < 0)
    for _, place in roots[1:]:
        parents[place] = roots[0][1]
    pairs = {
        part: (names[place], names[places["right", part]])
        for (side, part), place in places.items()
        if side == "left" and ("right", part) in places
    }
    hips, shoulders = pairs.get("hip"), pairs.get("shoulder")
    mirror = tuple(pairs.values())
    # With hips and shoulders, `up` is measured later.
    return Layout(
        tuple(names),
        tuple(parents),
        f"derived{len(names)}",
        mirror,
        hips,
        shoulders,
        "-y" if hips and shoulders else None,
    )


def _nearest_ancestor(joint: Joint, places: dict[Joint, int]) -> int:
    side, part = joint
    while part := _parents().get(part, ""):
        for ancestor in ((side, part), ("", part)):
            if ancestor in places:
                return places[ancestor]
    return -1


@cache
def _parents() -> dict[str, str]:
    hand = named_layouts()["hand21"]
    names = ["hand", *map(plain_name, hand.joints[1:])]
    fingers = {names[joint]: names[parent] for joint, parent in hand.bones}
    return fingers | {part: words.split()[0].strip("-") for part, words in _PARTS.items()}


@cache
def _spellings() -> dict[str, str]:
    others = {other: part for part, words in _PARTS.items() for other in words.split()[1:]}
    for part in _parents().keys() - _PARTS.keys():
        others |= {
            f"{hand}{name}": part for hand in ("", "hand") for name in (part, part.replace("finger", ""))
        }
    return others | {part: part for part in _PARTS}
