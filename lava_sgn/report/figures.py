"""Figures 5 to 10 of the Signal-SGN paper for one clip. A model gets those that it has the layers for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import Preprocess, normalised_poses
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.models.signal_sgn import Window, attending_bands
from lava_sgn.report.skeleton import draw_pose
from lava_sgn.run import Run
from lava_sgn.stored import Stored
from lava_sgn.training.transfer import module_of

Array = NDArray[Any]
_POSES_DRAWN = 6


def action_figures(model: Stored, clip: Dataset) -> Iterator[tuple[str, Figure]]:
    card, settings, graph = model.own_card, model.config.signal, module_of(model)
    assert isinstance(graph, Graph)
    layout, inputs = card.layout, torch.from_numpy(next(model.encoded(clip)).inputs[:1])
    # A file's own scores, since the torch model that is recovered from one may round a weight otherwise.
    label = int(model.scores(clip)[0].argmax())
    with torch.no_grad():
        emitted = {name: value[:, 0].numpy() for name, value in graph.eval().trace(inputs).items()}
    at_joints = {name: value for name, value in emitted.items() if value.shape[1:2] == (len(layout.joints),)}
    fsc = {name: value for name, value in at_joints.items() if name.startswith("fsc")}
    if fsc:
        bins = [f"DFT bin {index}" for index in range(len(layout.joints))]
        yield "5-fsc-spikes", _maps(_fsc_panels(fsc), bins, "FSC: activity summed over channels")
    else:
        panels = {name: value.sum(2) for name, value in list(at_joints.items())[1:13]}
        yield "5-spikes", _maps(panels, layout.joints, "Activity summed over channels")
    bands = _bands(emitted, len(layout.joints), settings.levels, attending_bands(settings))
    if bands:
        panels = {name: band.sum(2) for name, band in bands.items()}
        yield "6-wavelet-bands", _maps(panels, layout.joints, "MWTF: spikes summed over channels")
    layer = "mwtf_out" if bands else list(at_joints)[-1]
    poses = normalised_poses(clip, Preprocess(graph.steps, face=card.preprocess.face))[0][0]
    heat = _class_activation(graph, inputs, layer, label)
    yield (
        "7-class-activation",
        _skeletons(poses, heat, layout, f'Evidence for "{card.classes[label]}" in {layer}'),
    )
    windows = {
        name.split(".")[1].split("_")[0]: w for name, w in graph.named_modules() if isinstance(w, Window)
    }
    if windows:
        yield "8-windows", _windows(windows, layout)
    if bands and isinstance(model, Run):
        yield "9-beta", _beta(model.folder.metrics())
    if bands:
        signals = {"fused output": emitted["mwtf_out"], "backbone": emitted["backbone"]} | bands
        panels = {name: _spectrum(signal) for name, signal in signals.items()}
        title = "Spectrum of the channel that varies most"
        yield "10-spectra", _maps(panels, layout.joints, title, across="cycles a clip")


def _fsc_panels(layers: Mapping[str, Array]) -> dict[str, Array]:
    panels = {}
    for block in dict.fromkeys(name.split("_")[0] for name in layers):
        for part in ("real", "imaginary"):
            if f"{block}_{part}" in layers:
                panels[f"{block}: {part} branch, magnitude"] = np.abs(layers[f"{block}_{part}"]).sum(2)
        outs = [
            value for name, value in layers.items() if name.startswith(f"{block}_") and name.endswith("_out")
        ]
        panels[f"{block}: fused spikes"] = np.sum(outs, axis=(0, 3))
    return panels


def _bands(emitted: Mapping[str, Array], joints: int, levels: int, asks: list[int]) -> dict[str, Array]:
    """The attended bands by name, and the last scaling band if its value was taken."""
    if "mwtf_value" not in emitted:
        return {}
    bands = {}
    for group, band in enumerate(asks):
        sites = slice(group * joints, (group + 1) * joints)
        if "mwtf_attention" in emitted:
            kind = "detail" if band < levels else "scaling"
            bands[f"{kind} {band % levels}"] = emitted["mwtf_attention"][:, sites]
    if levels - 1 in asks:
        group = asks.index(levels - 1)
        bands["last scaling band"] = emitted["mwtf_value"][:, group * joints : (group + 1) * joints]
    return bands


def _spectrum(signal: Array) -> Array:
    channel = signal[..., signal.var(0).sum(0).argmax()]
    return np.abs(np.fft.rfft(channel, axis=0))


def _class_activation(graph: Graph, inputs: torch.Tensor, layer: str, label: int) -> Array:
    """(steps, joints): activity times its gradient, which before a readout is its class activation map."""
    graph.train().freeze()
    graph.readout.dropout = 0.0
    emitted = graph.trace(inputs)
    scores = emitted[READOUT][0]
    (gradient,) = torch.autograd.grad(scores[label] - scores.mean(), emitted[layer])
    heat: Array = (gradient * emitted[layer].detach())[:, 0].sum(2).clamp_min(0).numpy()
    return heat


def _maps(panels: Mapping[str, Array], names: Sequence[str], title: str, across: str = "step") -> Figure:
    columns = min(3, len(panels))
    rows, joints = -(-len(panels) // columns), len(names)
    figure = Figure(figsize=(3.6 * columns + 1, (0.11 * joints + 0.8) * rows + 0.4), layout="constrained")
    for index, (name, values) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        figure.colorbar(axes.imshow(values.T, aspect="auto", cmap="viridis", vmin=0))
        axes.set_yticks(range(joints), names if index % columns == 0 else [], fontsize=7, parse_math=False)
        axes.set_title(name, fontsize=10)
        axes.set_xlabel(across, fontsize=8)
        axes.locator_params("x", integer=True)
    figure.suptitle(title)
    return figure


def _skeletons(poses: Array, heat: Array, layout: Layout, title: str) -> Figure:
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


def _windows(windows: Mapping[str, Window], layout: Layout) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, window in windows.items():
        axes.plot(window.weight.detach().numpy(), marker=".", label=name)
    axes.plot(window.start.numpy(), "k--", label="before training")
    axes.set_xticks(
        range(len(layout.joints)), layout.joints, rotation=60, ha="right", fontsize=8, parse_math=False
    )
    axes.set(title="The FSC's window over the joints", ylabel="weight")
    axes.legend(ncols=4, fontsize=8)
    return figure


def _beta(metrics: list[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    left = figure.subplots()
    for axes, key, colour in ((left, "loss", "#0072b2"), (left.twinx(), "beta", "#d55e00")):
        axes.plot([row["epoch"] for row in metrics], [row[key] for row in metrics], color=colour, marker=".")
        axes.set_ylabel(key, color=colour)
    left.set(xlabel="epoch", title="Training loss, and the weight beta of the wavelet feature")
    return figure
