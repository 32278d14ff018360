"""The trained models that are timed: the zoo's, and some that nothing was tuned on."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lava_sgn
from lava_sgn.data.synthetic import write_actions, write_recordings

ZOO = Path(__file__).parents[1] / "zoo"
TUNED, UNTUNED = ("edge", "signal-sgn"), ("other-edge", "live", "recurrent")
JOINTS, FRAMES, CLASSES, CHANNELS, STEPS = 23, 137, 7, 37, 29


@dataclass(frozen=True)
class Case:
    data: Path
    model: Path


def add_options(parser, extra=()) -> None:
    parser.add_argument("--models", nargs="+", choices=[*TUNED, *UNTUNED, *extra], default=[*TUNED, *extra])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep data and runs there for next time")


class Puppet:
    """A random skeleton of JOINTS joints, with `kinds` ways to sway."""

    def __init__(self, kinds):
        self.rng = rng = np.random.default_rng(0)
        parents = [-1] + [int(rng.integers(max(joint - 4, 0), joint)) for joint in range(1, JOINTS)]
        self.layout = (
            f"joints = {json.dumps([f'j{joint}' for joint in range(JOINTS)])}\nparents = {parents}\n"
        )
        self.body, self.sways = (
            rng.normal((0, 0, 3), 0.3, (JOINTS, 3)),
            rng.normal(0, 0.1, (kinds, JOINTS, 3)),
        )
        self.noise = rng.normal(0, 0.01, (10_000, JOINTS, 3))

    def save(self, file, kind, frames):
        wave = 1 + np.sin(np.arange(frames) / 9 + self.rng.uniform(0, 6))[:, None, None]
        noise = self.noise.take(self.rng.integers(len(self.noise), size=frames), 0)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, (self.body + wave * self.sways[kind] + noise).astype(np.float32))

    def write_clips(self, folder, clips):
        for clip in range(clips):
            frames = FRAMES + int(self.rng.integers(-30, 30))
            self.save(folder / str(clip % CLASSES) / f"{clip}.npy", clip % CLASSES, frames)
        (folder / "layout.toml").write_text(self.layout)


def write_arrays(folder, clips):
    """Noisy waves on CHANNELS channels, whose frequencies tell the class."""
    rng = np.random.default_rng(0)
    speeds = rng.uniform(0.1, 1, (CLASSES, CHANNELS))
    for clip in range(clips):
        waves = np.sin(np.arange(STEPS)[:, None] * speeds[clip % CLASSES] + rng.uniform(0, 2, CHANNELS))
        (folder / str(clip % CLASSES)).mkdir(parents=True, exist_ok=True)
        np.save(folder / str(clip % CLASSES) / f"{clip}.npy", rng.normal(waves, 0.5).astype(np.float32))


def recurrent_graph():
    graph = lava_sgn.Graph(channels=CHANNELS)
    x = graph.add("first", lava_sgn.Block(200, graph.input))
    x = graph.add("second", lava_sgn.Block(200, x, recurrent=True))
    graph.add("readout", lava_sgn.Readout(CLASSES, x))
    return graph


def open_case(name: str, folder: Path) -> Case:
    """With LAVA_SGN_DATA set, a tuned case is the zoo's file on NW-UCLA. Others are trained in `folder`."""
    real = os.environ.get("LAVA_SGN_DATA")
    if real and name in TUNED:
        return Case(Path(real, "nw-ucla"), ZOO / f"nw-ucla-{name}.net")
    case = Case(folder / name / "data", folder / name / "run")
    if not (case.model / "done").exists():
        lava_sgn.train(case.data, case.model, overwrite=True, **_write_data(name, case.data))
        (case.model / "done").touch()
    return case


def _write_data(name, folder):
    """Returns how to train on it."""
    if name in TUNED:
        write_actions(folder, 20)
        return {"model": name, "epochs": 20 if name == "edge" else 2}
    if name == "other-edge":
        Puppet(CLASSES).write_clips(folder, 280)
        settings = {"preprocess.steps": 11, "edge.encoder": 52, "edge.body": [300, 120]}
        return {"settings": settings, "epochs": 10}
    if name == "live":
        write_recordings(folder)
        return {"model": "live", "epochs": 5}
    write_arrays(folder, 560)
    return {"model": recurrent_graph(), "layout": "none", "epochs": 10}
