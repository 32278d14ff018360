"""`poses`: save the skeletons in videos, as clips that need neither the videos nor the estimator."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from lava_sgn.console import note
from lava_sgn.data.catalogue import NOBODY
from lava_sgn.data.listing import list_data
from lava_sgn.data.problems import as_text, count_names
from lava_sgn.data.video import ESTIMATOR, SUFFIXES, is_video
from lava_sgn.data.video.manifests import lists_saved_poses, make_absolute, rewrite_manifest
from lava_sgn.data.video.poses import VideoPoses, is_saved_poses
from lava_sgn.data.video.reader import load_poses
from lava_sgn.results import Result
from netx_export.atomic import replacing
from netx_export.errors import InputError


class SavedClip(Result):
    video: str
    file: str
    fps: float
    frames: int
    frames_with_pose: int
    people: int


class SavedPoses(Result):
    clips: int
    files: list[SavedClip]
    nobody: list[str]
    """The videos in which nobody was found. They get no file."""
    estimator: str
    out: str


def poses(
    videos: str | PathLike[str] | Sequence[str | PathLike[str]], out: str | PathLike[str]
) -> SavedPoses:
    """Write one JSON file per video into `out`, keeping the videos' folder structure and any manifest."""
    given = [Path(path) for path in ([videos] if isinstance(videos, str | PathLike) else videos)]
    out = Path(out)
    found, manifests = _list_videos(given)
    top = os.path.commonpath(
        [make_absolute(path if path.is_dir() else path.parent) for path in [*given, *found]]
    )
    targets = {video: out / make_absolute(video).relative_to(top).with_suffix(".json") for video in found}
    tables = {manifest: out / make_absolute(manifest).relative_to(top) for manifest in manifests}
    _check_targets(targets, tables, given, out)
    estimated = load_poses(targets)
    nobody = [as_text(str(video)) for video in targets if not len(estimated[video].frames)]
    targets = {video: target for video, target in targets.items() if len(estimated[video].frames)}
    if not targets:
        raise InputError(
            f"{nobody[0] if len(nobody) == 1 else count_names(nobody, 'video')}: {NOBODY}. A person must "
            "fill at least a fifth of the picture's height, and show their head."
        )
    if nobody:
        note(f"Left out, since {NOBODY}: {count_names(nobody, 'video')}.")
    for video, target in targets.items():
        estimated[video].write_json(target)
    for manifest, target in tables.items():
        with replacing(target) as partial:
            partial.write_bytes(rewrite_manifest(manifest, target, targets).encode())
    files = [_describe(video, target, estimated[video]) for video, target in targets.items()]
    return SavedPoses(
        clips=len(files), files=files, nobody=nobody, estimator=ESTIMATOR, out=as_text(str(out))
    )


def _list_videos(given: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The videos, each once, and the manifests that list them."""
    if not given:
        raise InputError("No video was given. Name at least one, or a folder of them.")
    videos: dict[Path, Path] = {}
    manifests: list[Path] = []
    others: list[str] = []
    for path in given:
        listing = list_data(path)
        own = [Path(source.path) for source in listing.sources if is_video(source.path)]
        if not own:
            raise InputError(
                f"{path} is not a video, and holds none. Give files that end in: {' '.join(SUFFIXES)}."
            )
        videos |= {make_absolute(video): video for video in own}
        manifests += [Path(manifest) for manifest in listing.manifests]
        others += [*listing.unread, *(source.path for source in listing.sources if not is_video(source.path))]
    if others:
        note(f"Not read as videos: {count_names(others, 'file')}.")
    return list(videos.values()), manifests


def _check_targets(
    targets: Mapping[Path, Path], tables: Mapping[Path, Path], given: Sequence[Path], out: Path
) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    for folder in given:
        if folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{out} lies in {folder}, where each clip would then count twice. Write elsewhere."
            )
    sources: dict[str, Path] = {}
    for video, target in targets.items():
        if (other := sources.setdefault(str(target).casefold(), video)) != video:
            raise InputError(f"{other} and {video} would both be saved as {target}. Rename one of them.")
    for files, is_ours in ((targets, is_saved_poses), (tables, lists_saved_poses)):
        for target in files.values():
            if target.exists() and not (target.is_file() and is_ours(target)):
                raise InputError(f"{target} exists, and `poses` did not write it. Give another --out.")


def _describe(video: Path, target: Path, found: VideoPoses) -> SavedClip:
    return SavedClip(
        video=as_text(str(video)),
        file=as_text(str(target)),
        fps=found.fps,
        frames=found.length,
        frames_with_pose=len(np.unique(found.frames)),
        people=len(np.unique(found.people)),
    )
