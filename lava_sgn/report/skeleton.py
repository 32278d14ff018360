"""Drawing poses."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import NO_SKELETON, Layout
from netx_export.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure

_LEFT, _RIGHT, _MIDDLE = "#0072b2", "#d55e00", "#666666"
_FRAMES_DRAWN = 8


def upright(poses: NDArray[Any], layout: Layout) -> NDArray[np.float64]:
    """(..., 2 or 3) coordinates as (..., across, up)."""
    up = layout.up or "y"
    axis = min("xyz".index(up[-1]), poses.shape[-1] - 1)
    return np.asarray(poses[..., [int(axis == 0), axis]] * [1.0, -1.0 if up[0] == "-" else 1.0])


def draw_pose(
    axes: Axes,
    pose: NDArray[Any],
    layout: Layout,
    heat: NDArray[Any] | None = None,
) -> PathCollection:
    """Draw one (joints, dims) pose upright, and return its joints, for a colour bar.

    Without `heat`, 0 to 1 for each joint, the left side is blue and the right side orange.
    """
    points = upright(pose, layout)
    sides = {
        name: colour for pair in layout.mirror for name, colour in zip(pair, (_LEFT, _RIGHT), strict=True)
    }
    colours = [sides.get(name, _MIDDLE) if heat is None else "#999999" for name in layout.joints]
    for joint, parent in layout.bones:
        axes.plot(*points[[joint, parent]].T, color=colours[joint], linewidth=1.5, solid_capstyle="round")
    axes.set_aspect("equal")
    axes.set_axis_off()
    x, y = points.T
    if heat is None:
        return axes.scatter(x, y, s=8, c=colours, zorder=3, clip_on=False)
    sizes = 15 + 85 * heat
    style: dict[str, Any] = {"cmap": "YlOrRd", "edgecolors": _MIDDLE, "linewidths": 0.4, "clip_on": False}
    return axes.scatter(x, y, s=sizes, c=heat, vmin=0, vmax=1, zorder=3, **style)


def plot_clip(tracks: list[NDArray[np.float32]], layout: Layout, title: str, path: Path) -> None:
    """Save a row of evenly spaced frames for each person, or an array's channels over time."""
    from matplotlib.figure import Figure

    from lava_sgn.report.timeline import check_picture

    check_picture(path)
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    if layout == NO_SKELETON:
        axes = figure.subplots()
        figure.colorbar(
            axes.imshow(tracks[0][:, 0].T, aspect="auto", origin="lower", interpolation="nearest")
        )
        axes.set(xlabel="step", ylabel="channel")
    else:
        _draw_frames(figure, tracks, layout)
    figure.suptitle(title, parse_math=False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


def _draw_frames(figure: Figure, tracks: list[NDArray[np.float32]], layout: Layout) -> None:
    columns = min(_FRAMES_DRAWN, max(map(len, tracks)))
    figure.set_size_inches(max(1.6 * columns, 5), 2.8 * len(tracks) + 0.4)
    grid = figure.subplots(len(tracks), columns, sharex=True, sharey=True, squeeze=False)
    for row, poses in zip(grid, tracks, strict=True):
        for axes, frame in zip(row, np.linspace(0, len(poses) - 1, columns).round().astype(int), strict=True):
            draw_pose(axes, poses[frame] - (poses[frame].min(axis=0) + poses[frame].max(axis=0)) / 2, layout)
            axes.set_title(f"frame {frame}", fontsize=9)
