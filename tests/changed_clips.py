"""Data whose labels depend only on pace or direction, made from any one-person 3D clips whose up is y."""

from dataclasses import replace

import numpy as np

from lava_sgn.data.memory import from_arrays


def stretch(poses, factor):
    """The same movement, in `factor` times as many frames."""
    times, flat = (
        np.linspace(0, len(poses) - 1, round((len(poses) - 1) * factor) + 1),
        poses.reshape(len(poses), -1),
    )
    values = [np.interp(times, np.arange(len(poses)), column) for column in flat.T]
    return np.transpose(values).reshape(-1, *poses.shape[1:])


def turn(poses, degrees, centre=None):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = poses.reshape(-1, 3).mean(0) if centre is None else centre
    return (poses - centre) @ np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]) + centre


def changed(clips, changes, fps=0.0):
    """Each clip once for each of `changes`, whose name is added to its label."""
    rows = [
        (change(clips.tracks(clip)[0]), clips.labels[clip] + name, clips.splits[clip], clips.people[clip])
        for clip in range(len(clips))
        for name, change in changes.items()
    ]
    return from_arrays(*zip(*rows, strict=True), layout=clips.layout, fps=fps)


def paced(clips, fps=0.0):
    return changed(clips, {" quick": lambda poses: poses, " slow": lambda poses: stretch(poses, 3)}, fps)


def turned(clips):
    return changed(clips, {" left": lambda poses: turn(poses, 90), " right": lambda poses: turn(poses, -90)})


def meetings(clips):
    """Somebody steps forward, to or from a person who hardly moves. Alone, the two classes are the same."""

    def meet(poses, ahead):
        steps = np.multiply.outer(np.linspace(-0.5, 0.5, len(poses)), [0, 0, 1])[:, None]
        still = poses[0] + 0.01 * (poses - poses[0]) + [0, 0, ahead]
        return np.stack([still, poses + steps], axis=1)

    data = changed(
        clips, {"approach": lambda poses: meet(poses, 1.5), "depart": lambda poses: meet(poses, -1.5)}
    )
    return replace(data, labels=np.tile(["approach", "depart"], len(clips)))
