"""The C files and tables of the models that take a whole clip."""

import msgspec
import numpy as np

from lava_sgn.card import Card
from lava_sgn.data.cues import widths_of
from lava_sgn.data.landmarks import LANDMARKS
from lava_sgn.data.preprocess import INPUT_UNIT, Preprocess, can_face, up_axis
from lava_sgn.deploy.parts import Parts, add_skeleton
from lava_sgn.tasks.arrays import ArrayEncoder
from lava_sgn.tasks.gait.people import Recogniser
from lava_sgn.tasks.gate import read_gate
from netx_export.errors import InputError

_STREAMS = {
    "joint": ("JOINT", "NOTHING"),
    "bone": ("BONE", "NOTHING"),
    "joint-motion": ("JOINT", "FRAME_BEFORE"),
    "bone-motion": ("BONE", "FRAME_BEFORE"),
    "pose": ("POSE", "NOTHING"),
    "offset": ("POSE", "MEAN_OVER_TIME"),
    "distance": ("DISTANCE", "MEAN_OVER_ALL"),
}
_SIGNALS = _STREAMS | {"length": ("LENGTH", "NOTHING"), "velocity": ("POSE", "FRAME_BEFORE")}
_CUES = ("pace", "direction", "partner")
_SETTINGS = {
    *("steps", "frames_per_step", "history", "wrap", "coverage", "normalisation", "face"),
    *("streams", "scales", "landmarks", "signals", "cues"),
}
"""The settings of `Preprocess` that the C implements. A model that changes any other is refused."""
_FEATURE_BYTES, _MOVEMENT_FRAMES = 12, 9


def action_parts(card: Card) -> Parts:
    parts = _with_poses(_with_labels(card), card)
    parts.files.append("sgn_pairs.c")
    return parts


def gait_parts(card: Card) -> Parts:
    recogniser = card.read_task_data(Recogniser)
    parts = _clip_parts(card, recogniser.windows, card.preprocess.frames, recogniser.unit_windows)
    parts.files.append("sgn_gait.c")
    parts.sizes["SGN_HAS_THRESHOLD"] = (pairs := recogniser.expected_pairs) is not None
    if pairs is not None:
        parts.tables.define(INDEPENDENCE=float(pairs.independence))
        parts.tables.array("float", "log_shares", np.log(pairs.shares))
        parts.tables.array("float", "log_distances", np.log(pairs.distances))
    return _with_poses(parts, card)


def array_parts(card: Card) -> Parts:
    encoder, parts = card.read_task_data(ArrayEncoder), _with_labels(card)
    parts.files.append("sgn_arrays.c")
    parts.tables.define(FRAMES_PER_STEP=encoder.frames_per_step, SPAN=encoder.span)
    parts.tables.array("float", "means", encoder.means)
    parts.tables.array("float", "scales", INPUT_UNIT / np.array(encoder.deviations))
    return parts


def _clip_parts(card: Card, windows: int = 1, window_frames: int = 0, unit_windows: bool = False) -> Parts:
    parts = Parts(["sgn_encoder.h", "sgn_clip.c"])
    parts.sizes = {"SGN_TAKES_CLIPS": 1, "SGN_FRAME_VALUES": len(card.layout.joints) * card.dims}
    parts.tables.define(
        WINDOWS=windows,
        WINDOW_FRAMES=window_frames,
        UNIT_WINDOWS=unit_windows,
        SCORE_PER_VOLT=float(card.score_per_volt),
    )
    return parts


def _with_labels(card: Card) -> Parts:
    parts, gate = _clip_parts(card), read_gate(card)
    parts.files.append("sgn_label.c")
    parts.sizes["SGN_MOST_FRAMES"] = min(gate.most_frames, 2**31 - 1)
    parts.tables.define(TRAINED_FPS=float(gate.fps), BONES=len(card.layout.bones), POINT_VALUES=card.dims)
    parts.tables.array("uint16_t", "bones", card.layout.bones)
    parts.tables.array("float", "least_movements", gate.least_movements)
    parts.tables.array("float", "least_scores", gate.least_scores)
    parts.scratch_words = _MOVEMENT_FRAMES * parts.sizes["SGN_FRAME_VALUES"]
    return parts


def _with_poses(parts: Parts, card: Card) -> Parts:
    settings, layout, tables = card.preprocess, card.layout, parts.tables
    _check_settings(settings)
    joints, signals = len(layout.joints), settings.signals
    names = (*signals.shape, "velocity") if signals else settings.streams
    widths = [{"distance": LANDMARKS, "length": 1}.get(name, card.dims) for name in names]
    faces = (settings.face or "direction" in settings.cues.shown) and can_face(layout, card.dims)
    sides = [layout.indices(pair) for pair in (layout.hips, layout.shoulders) if pair and faces]
    add_skeleton(parts, card)
    parts.files.append("sgn_poses.c")
    tables.define(
        FRAMES_PER_STEP=settings.frames_per_step,
        HISTORY=settings.history,
        WRAP=settings.wrap,
        SIDES=len(sides),
        FACE=settings.face,
        UP_AXIS=up_axis(layout),
        IN_BODY_SIZES=settings.normalisation == "body",
        MIN_TO_MAX=settings.normalisation == "minmax",
        LANDMARKS=LANDMARKS,
        VELOCITIES=signals.velocities if signals else 0,
        FEATURE_VALUES=sum(widths),
    )
    tables.array("uint16_t", "sides", sides)
    tables.array("uint16_t", "landmarks", settings.landmarks or [0] * LANDMARKS)
    tables.array("float", "times", 0.5 + settings.coverage * np.linspace(-0.5, 0.5, settings.frames))
    tables.array("float", "means", signals.means)
    tables.array("float", "scales", INPUT_UNIT / np.array(signals.deviations))
    features = [
        dict(zip(("of", "less", "width", "scale"), (*_SIGNALS[name], width, float(scale)), strict=True))
        for name, width, scale in zip(
            names, widths, [1] * len(names) if signals else settings.scales, strict=True
        )
    ]
    tables.structs("feature", "features", features, _FEATURE_BYTES)
    parts.ram_bytes += settings.frames * joints * (4 * card.dims + sum(widths))
    parts.scratch_words = max(parts.scratch_words, settings.frames * joints * max(*widths, card.dims))
    _add_cues(parts, card)
    return parts


def _add_cues(parts: Parts, card: Card) -> None:
    settings, cues, value, channel = card.preprocess, card.preprocess.cues, 0, 0
    for cue in () if settings.signals else cues.shown:
        parts.tables.define(**{f"{cue.upper()}_VALUE": value, f"{cue.upper()}_CHANNEL": channel})
        value += sum(widths_of(cue, card.dims))
        channel += cues.channels_of(cue, card.dims, settings.frames_per_step)
    parts.tables.define(CUE_CHANNELS=channel, CUE_FPS=float(cues.fps))
    if channel:
        parts.files.append("sgn_cues.c")
        parts.tables.array("float", "cue_means", cues.means)
        parts.tables.array("float", "cue_scales", cues.scales)
    if "partner" in cues.shown:
        parts.ram_bytes += settings.frames * len(card.layout.joints) * sum(widths_of("partner", card.dims))


def _check_settings(settings: Preprocess) -> None:
    others = (field.name for field in msgspec.structs.fields(Preprocess) if field.name not in _SETTINGS)
    unknown = [
        f"preprocess.{name}" for name in others if getattr(settings, name) != getattr(Preprocess(), name)
    ]
    unknown += ["preprocess.signals.one_skeleton"] * settings.signals.one_skeleton
    unknown += [f'the cue "{cue}"' for cue in settings.cues.shown if cue not in _CUES]
    for name in unknown + [f'the stream "{name}"' for name in settings.streams if name not in _STREAMS]:
        raise InputError(f"The model uses {name}, which the C code does not have. Train without it.")
