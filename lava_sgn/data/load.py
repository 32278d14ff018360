"""From a path to a Dataset."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from natsort import natsorted

from lava_sgn.data import splits
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Layout, get_layout
from netx_export.errors import InputError

_UCLA = dict(
    zip(
        (1, 2, 3, 4, 5, 6, 8, 9, 11, 12),
        "pick up with one hand, pick up with two hands, drop trash, walk around, sit down, stand up, donning, doffing, throw, carry".split(
            ", "
        ),
    )
)
_KARD = dict(
    enumerate(
        "horizontal arm wave, high arm wave, two hand wave, catch cap, high throw, draw X, draw tick, toss paper, forward kick, side kick, take umbrella, bend, hand clap, walk, phone call, drink, sit down, stand up".split(
            ", "
        ),
        1,
    )
)


def load(path: str | Path, layout: str | Path | Layout | None = None, protocol: str | None = None) -> Dataset:
    root = Path(path)
    rows, name, named = [], root.resolve().name, None
    for file in natsorted(root.rglob("*")):
        numbers = [int(part[1:]) for part in file.stem.split("_")[:3] if part[1:].isdigit()]
        if file.suffix == ".json":
            name, named, view = "nw-ucla", "ucla20", str(int(file.stem[-2:]))
            poses = np.array(json.loads(file.read_text())["skeletons"])
            rows.append(
                (
                    poses,
                    file.stem,
                    _UCLA[numbers[0]],
                    str(numbers[1]),
                    view,
                    "test" if view == "3" else "train",
                )
            )
        elif file.name.endswith("_realworld.txt"):
            name, named = "kard", "kard15"
            poses = np.loadtxt(file).reshape(-1, 15, 3)
            rows.append(
                (
                    poses,
                    file.stem,
                    _KARD[numbers[0]],
                    str(numbers[1]),
                    "",
                    "train" if numbers[1] % 2 else "test",
                )
            )
        elif file.suffix == ".npy":
            parts = file.relative_to(root).with_suffix("").parts
            split = parts[0] if parts[0] in ("train", "test", "gallery", "probe") else ""
            named = "kgbd20" if parts[-2].startswith("person") else None
            rows.append((np.load(file), "/".join(parts), parts[-2], "", "", split))
    layout = layout or (root / "layout.toml" if (root / "layout.toml").exists() else named)
    if not rows or layout is None:
        raise InputError(f"{root} has no clips, or needs --layout.")
    clips, ids, labels, people, views, parts = zip(*rows)
    lengths = np.array([len(clip) for clip in clips])
    gait = "probe" in parts
    dataset = Dataset(
        name,
        layout if isinstance(layout, Layout) else get_layout(layout),
        np.concatenate(clips, dtype=np.float32),
        np.stack([np.cumsum(lengths) - lengths, lengths], axis=1)[:, None],
        *(np.array(column) for column in (ids, labels, labels if gait else people, views, parts)),
        task="gait" if gait else "action",
    )
    if protocol:
        dataset = {"validation": splits.validation, "validation-view": splits.validation_view}[protocol](
            dataset
        )
    return replace(dataset, protocol=protocol)
