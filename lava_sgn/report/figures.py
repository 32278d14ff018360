"""Drawing what `explain` shows."""

from functools import singledispatch

import numpy as np
from matplotlib.figure import Figure

from lava_sgn.report.skeleton import draw_pose
from lava_sgn.tasks.pictures import BetaCurve, Evidence, JointWindows, Maps, Picture, Scalograms

_POSES_DRAWN, _JOINTS_ACROSS, _UNNAMED_ROWS = 6, 3, 20


@singledispatch
def draw(picture: Picture) -> Figure:
    raise NotImplementedError(type(picture))


@draw.register
def _draw_maps(maps: Maps) -> Figure:
    panels, names, title, across = maps.panels, maps.row_names, maps.title, maps.across
    columns = min(3, len(panels))
    rows, joints = -(-len(panels) // columns), len(names) or _UNNAMED_ROWS
    figure = Figure(figsize=(3.6 * columns + 1, (0.11 * joints + 0.8) * rows + 0.4), layout="constrained")
    for index, (name, values) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        figure.colorbar(axes.imshow(values.T, aspect="auto", cmap="viridis", vmin=min(values.min(), 0)))
        if names:
            axes.set_yticks(
                range(joints), names if index % columns == 0 else [], fontsize=7, parse_math=False
            )
        axes.set_title(name, fontsize=10, parse_math=False)
        axes.set_xlabel(across, fontsize=8)
        axes.locator_params("x", integer=True)
    figure.suptitle(title)
    return figure


@draw.register
def _draw_evidence(evidence: Evidence) -> Figure:
    title, poses, heat, layout = evidence.title, evidence.poses, evidence.heat, evidence.layout
    spans = np.array_split(np.arange(len(poses)), min(_POSES_DRAWN, len(poses)))
    means = np.stack([heat[span].mean(0) for span in spans])
    figure = Figure(figsize=(max(1.9 * len(spans), 5), 3.8), layout="constrained")
    grid = figure.subplots(1, len(spans), sharex=True, sharey=True, squeeze=False)[0]
    for axes, span, mean in zip(grid, spans, means / (means.max() or 1), strict=True):
        pose = poses[span[len(span) // 2]]
        joints = draw_pose(axes, pose - pose.mean(0), layout, mean)
        axes.set_title(f"steps {span[0]} to {span[-1]}", fontsize=9)
    figure.colorbar(joints, ax=grid, label="share of the strongest")
    figure.suptitle(title, parse_math=False)
    return figure


@draw.register
def _draw_windows(windows: JointWindows) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, weights in windows.weights.items():
        axes.plot(weights, marker=".", label=name)
    axes.plot(windows.start, "k--", label="before training")
    axes.set_xticks(
        range(len(windows.joints)), windows.joints, rotation=60, ha="right", fontsize=8, parse_math=False
    )
    axes.set(title="The FSC's window over the joints", ylabel="weight")
    axes.legend(ncols=4, fontsize=8)
    return figure


@draw.register
def _draw_beta(curve: BetaCurve) -> Figure:
    metrics = curve.metrics
    figure = Figure(figsize=(7, 4), layout="constrained")
    left = figure.subplots()
    for axes, key, colour in ((left, "loss", "#0072b2"), (left.twinx(), "beta", "#d55e00")):
        axes.plot([row["epoch"] for row in metrics], [row[key] for row in metrics], color=colour, marker=".")
        axes.set_ylabel(key, color=colour)
    left.set(xlabel="epoch", title="Training loss, and the weight beta of the wavelet feature")
    return figure


@draw.register
def _draw_scalograms(picture: Scalograms) -> Figure:
    """A panel for each joint and axis."""
    maps, joints, scales, title, unit = (
        picture.maps,
        picture.joints,
        picture.scales,
        picture.title,
        picture.unit,
    )
    dims, rows = maps.shape[1], -(-len(joints) // _JOINTS_ACROSS)
    figure = Figure(figsize=(1.5 * dims * _JOINTS_ACROSS + 1, 1.2 * rows + 1), layout="constrained")
    grid = figure.subplots(rows, _JOINTS_ACROSS * dims, sharex=True, sharey=True, squeeze=False)
    for axes, (joint, axis) in zip(grid.flat, np.ndindex(len(joints), dims), strict=False):
        image = axes.imshow(
            maps[joint, axis],
            aspect="auto",
            origin="lower",
            interpolation="nearest",
            vmin=0,
            vmax=maps.max() or 1,
        )
        axes.set_title(f"{joints[joint]}, {'xyz'[axis]}", fontsize=8, parse_math=False)
        axes.tick_params(labelsize=7)
    for axes in grid.flat[len(joints) * dims :]:
        axes.set_axis_off()
    ticks = sorted({0, len(scales) // 2, len(scales) - 1})
    grid[0, 0].set_yticks(ticks, [f"{scales[tick]:.3g}" for tick in ticks])
    figure.colorbar(image, ax=grid, label=unit, shrink=0.5)
    figure.suptitle(title)
    figure.supxlabel("frame")
    figure.supylabel("scale, in frames")
    return figure
