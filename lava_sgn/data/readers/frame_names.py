"""Which video and frame the name of an image or of a frame's file stands for."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from natsort import natsorted, ns

from netx_export.errors import InputError

_NAME = re.compile(r"(.*?)(?<![0-9])([0-9]{1,30})[^0-9]*")
_LONGEST_STEP = 10  # numbers that rise unevenly, or start again, in larger steps than this are times
_LEAST_TIME = 10**9


def number_frames(names: Iterable[str]) -> dict[str, tuple[str, int]]:
    """("walk", 12) for "./walk/000012.jpg" or "walk_12.png". Names that are times are numbered in order."""
    families: dict[tuple[str, str], dict[str, dict[str, int]]] = {}
    for name in dict.fromkeys(names):
        folder, _, file = name.replace("\\", "/").rpartition("/")
        if len(file) > 255 or not (match := _NAME.fullmatch(re.sub(r"\.[A-Za-z]\w*$", "", file))):
            raise InputError(
                f'the frame "{name[:80]}" has no number. Number the frames; stills cannot be used.'
            )
        family = folder.removeprefix("./").strip("/."), re.sub(r"[0-9]+", "#", match[1])
        families.setdefault(family, {}).setdefault(match[1], {})[name] = int(match[2])
    frames: dict[str, tuple[str, int]] = {}
    for (folder, pattern), videos in families.items():
        if _are_times([sorted(set(numbers.values())) for numbers in videos.values()]):
            in_order = natsorted((name for numbers in videos.values() for name in numbers), alg=ns.FLOAT)
            videos = {pattern.partition("#")[0]: {name: rank for rank, name in enumerate(in_order)}}
        for prefix, numbers in videos.items():
            video = "/".join(filter(None, (folder, prefix.strip("_- ."))))
            frames |= {name: (video, number) for name, number in numbers.items()}
    return frames


def _are_times(videos: list[list[int]]) -> bool:
    """Whether the final numbers in file names are time stamps. They are grouped by the text before them."""
    steps = [later - earlier for numbers in videos for earlier, later in pairwise(numbers)]
    if len(videos) > 1:
        return not steps or (median(steps) > _LONGEST_STEP and len({numbers[0] for numbers in videos}) > 1)
    least = min(steps, default=1)
    return videos[0][-1] >= _LEAST_TIME or (least > _LONGEST_STEP and any(step % least for step in steps))
