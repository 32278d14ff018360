"""What a gait model's wavelet stream sees of the central window of a walk."""

from collections.abc import Iterator

import numpy as np
import torch
from matplotlib.figure import Figure

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import INPUT_UNIT
from lava_sgn.gait.ranking import Floats
from lava_sgn.gait.windows import even_windows
from lava_sgn.models.wavelet_stream import WaveletStream
from lava_sgn.stored import Stored
from sim.simulate import simulate

_JOINTS_ACROSS = 3


def gait_figures(model: Stored, walk: Dataset) -> Iterator[tuple[str, Figure]]:
    """The paper's scalograms, with morl for a model that has no stream; and gait-edge's wavelet spikes."""
    card, settings = model.own_card, model.config.gait
    joints, frames = card.layout.joints, card.preprocess.frames
    inputs = next(model.encoded(even_windows(walk, frames, 1))).inputs
    wavelet = "morl" if settings.wavelet == "none" else settings.wavelet
    scales = settings.wavelet_scales
    stream = WaveletStream(len(joints), card.dims, frames, wavelet, scales)
    maps = stream.scalograms(torch.from_numpy(inputs[:, 1:, :, -card.dims :]) / INPUT_UNIT)[0].numpy()
    title = f"Scalograms of the velocities, by {wavelet}"
    yield "scalograms", _grid(maps, joints, scales, title, "log(1 + magnitude)")
    if card.model == "gait-edge" and card.neurons == "slayer" and settings.wavelet != "none":
        spikes = simulate(model.network(), inputs, record=True).outputs["wavelets"][0]
        maps = spikes.reshape(frames, len(joints), -1, len(scales), card.dims).sum(2).transpose(1, 3, 2, 0)
        title = f"The wavelet neurons, {card.preprocess.signals.velocities // 2} frames behind"
        yield "wavelet-spikes", _grid(maps, joints, scales, title, "spikes")


def _grid(maps: Floats, joints: tuple[str, ...], scales: list[float], title: str, unit: str) -> Figure:
    """A panel for each joint and axis of `maps` (joints, dims, scales, frames)."""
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
