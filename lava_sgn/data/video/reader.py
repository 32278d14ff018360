"""The reader of videos. Estimating is slow, so `estimating` does it for all videos at once, beforehand."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lava_sgn.console import note, progress
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.recording import Recording
from lava_sgn.data.video import cache, is_video, require_extra
from lava_sgn.data.video.poses import VideoPoses

_ready: dict[Path, VideoPoses] = {}


def read_video(path: Path) -> Iterator[Recording]:
    yield (_ready.get(path) or load_poses([path])[path]).to_recording()


@contextmanager
def estimating(paths: Iterable[str | Path], keep: bool = True) -> Iterator[None]:
    """Within the block, `read_video` answers from memory for those of `paths` that are videos."""
    videos = [Path(path) for path in paths if is_video(path) and Path(path) not in _ready]
    found = load_poses([video for video in videos if not video.is_dir()], keep)
    _ready.update(found)
    try:
        yield
    finally:
        for path in found:
            _ready.pop(path, None)


def load_poses(videos: Iterable[Path], keep: bool = True) -> dict[Path, VideoPoses]:
    """Take each video's poses from the cache, or else estimate them.

    Unless `keep`, the cache is not written.
    """
    files = dict.fromkeys(videos, Path())
    if not files:
        return {}
    with blaming(next(iter(files))):
        require_extra()
    found: dict[Path, VideoPoses] = {}  # by cache file, so that copies of a video share their poses
    missing: dict[Path, Path] = {}
    with progress("Looking for cached poses", len(files)) as advance:
        for video in files:
            with blaming(video):
                file = files[video] = cache.cache_file(video)
            if poses := cache.read_cached(file):
                found[file] = poses
                if keep:
                    cache.mark_used(file, video)
            else:
                missing.setdefault(file, video)
            advance(1)
    if missing:
        from lava_sgn.data.video.estimate import estimate_each

        if keep:
            cache.prune_cache()
        with closing(estimate_each(list(missing.values()))) as estimates:
            for video, poses in estimates:
                found[files[video]] = poses
                keep = keep and _try_to_cache(files[video], poses, video)
    return {video: found[file] for video, file in files.items()}


def _try_to_cache(file: Path, poses: VideoPoses, video: Path) -> bool:
    try:
        cache.write_cached(file, poses, video)
    except OSError as error:
        note(
            f"Poses cannot be kept in {file.parent} ({error.strerror}), and will be estimated again next "
            "time. Set LAVA_SGN_CACHE to another folder."
        )
        return False
    return True
