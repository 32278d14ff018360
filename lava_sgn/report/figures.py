"""Drawing what `explain` shows."""

import textwrap
from functools import singledispatch

import numpy as np
from matplotlib.figure import Figure

from lava_sgn.report.skeleton import draw_pose
from lava_sgn.tasks.pictures import BetaCurve, Evidence, JointWindows, Maps, Picture, Scalograms

_JOINTS_ACROSS, _UNNAMED_ROWS, _LETTERS_PER_INCH = 3, 20, 14


@singledispatch
def draw(picture: Picture) -> Figure:
    raise NotImplementedError(type(picture))


def _add_caption(figure: Figure, caption: str) -> Figure:
    figure.supxlabel(textwrap.fill(caption, int(_LETTERS_PER_INCH * figure.get_figwidth())), fontsize=9)
    return figure


@draw.register
def _draw_maps(maps: Maps) -> Figure:
    panels, names, title, across = maps.panels, maps.row_names, maps.title, maps.across
    columns = 2 if len(panels) in (2, 4, 8) else min(3, len(panels))
    rows, joints = -(-len(panels) // columns), len(names) or _UNNAMED_ROWS
    figure = Figure(figsize=(4 * columns + 1.5, (0.11 * joints + 0.8) * rows + 1), layout="constrained")
    for index, (name, values) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        image = axes.imshow(
            values.T, aspect="auto", cmap="viridis", vmin=min(values.min(), 0), interpolation="nearest"
        )
        figure.colorbar(image).set_label(maps.unit, fontsize=8)
        if names:
            axes.set_yticks(
                range(joints), names if index % columns == 0 else [], fontsize=7, parse_math=False
            )
        else:
            axes.set_ylabel("channel", fontsize=8)
        axes.set_title(name, fontsize=10, parse_math=False)
        axes.set_xlabel(across, fontsize=8)
        axes.locator_params("x", integer=True)
    figure.suptitle(title)
    return _add_caption(figure, maps.caption)


@draw.register
def _draw_evidence(evidence: Evidence) -> Figure:
    strongest = evidence.heat.max() or 1
    figure = Figure(figsize=(max(2.2 * len(evidence.parts), 6), 4.4), layout="constrained")
    grid = figure.subplots(1, len(evidence.parts), sharex=True, sharey=True, squeeze=False)[0]
    for axes, part, pose, heat in zip(grid, evidence.parts, evidence.poses, evidence.heat, strict=True):
        joints = draw_pose(axes, pose - pose.mean(0), evidence.layout, heat / strongest)
        axes.set_title(part, fontsize=9)
    bar = figure.colorbar(joints, ax=grid, label="fall in the class's logit")
    bar.set_ticks([0, 0.5, 1], labels=[f"{share * strongest:.2g}" for share in (0, 0.5, 1)])
    figure.suptitle(evidence.title, parse_math=False)
    return _add_caption(
        figure,
        "Each joint was held still in each part of the clip in turn. The larger and redder it is, the more "
        "the answer depends on its movement there. Look for the limbs that do the action.",
    )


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
    axes.set(title="The FSC's window over the joints", ylabel="factor, as a share of the largest")
    axes.legend(ncols=4, fontsize=8)
    return _add_caption(
        figure,
        "Each block multiplies a joint's spikes by a learned factor before its Fourier transform. Look for "
        "joints that training has moved far from the dashed line: near 0, the block ignores them.",
    )


@draw.register
def _draw_beta(curve: BetaCurve) -> Figure:
    metrics = curve.metrics
    figure = Figure(figsize=(7, 4), layout="constrained")
    left = figure.subplots()
    for axes, key, colour in ((left, "loss", "#0072b2"), (left.twinx(), "beta", "#d55e00")):
        axes.plot([row["epoch"] for row in metrics], [row[key] for row in metrics], color=colour, marker=".")
        axes.set_ylabel(key, color=colour)
    left.set(xlabel="epoch", title="Training loss, and the weight beta of the wavelet feature")
    return _add_caption(
        figure,
        "The readout adds beta times the wavelet feature to the backbone's. A beta that falls towards 0 "
        "means that the wavelet module is not being used.",
    )


@draw.register
def _draw_scalograms(picture: Scalograms) -> Figure:
    """A panel for each joint and axis."""
    maps, joints, scales = picture.maps, picture.joints, picture.scales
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
    figure.colorbar(image, ax=grid, label=picture.unit, shrink=0.5)
    figure.suptitle(picture.title)
    figure.supylabel("scale, in frames")
    return _add_caption(figure, f"Time runs to the right, in frames. {picture.caption}")
