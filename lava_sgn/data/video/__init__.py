"""Videos as clips. The libraries of the extra `video` are imported only when a video is read."""

from importlib.util import find_spec
from pathlib import Path

from lava_sgn.console import note
from netx_export.errors import InputError

SUFFIXES = (".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".flv")
ESTIMATOR = "blazepose-full"
LAYOUT = "mediapipe33"

ESTIMATOR_MACS = {ESTIMATOR: 351_214_336}
"""For one person in one frame, without the detector. `benchmarks/video.py` counts them."""


def is_video(path: str | Path) -> bool:
    return str(path).lower().endswith(SUFFIXES)


def require_extra() -> None:
    if not (find_spec("av") and find_spec("ai_edge_litert")):
        raise InputError(
            "reading a video needs the extra `video`, which is not installed. "
            "Run: pip install 'lava-sgn[video]'"
        )


def check_estimator(trained_with: str, found: str) -> None:
    """Compare the estimator that a model remembers with that of the clips. Either is "" if it is not ours."""
    if not found or found == trained_with:
        return
    if trained_with:
        raise InputError(
            f'The model was trained on poses from "{trained_with}", and these are from "{found}". '
            "Use the release of lava-sgn that trained it, or train it again from the videos."
        )
    note("The model was trained on poses from another estimator, so it may do worse on videos.")
