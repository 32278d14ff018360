"""Figures 5 to 10 of the Signal-SGN paper for one clip. A model gets those that it has the layers for."""

import copy
from collections.abc import Iterator, Mapping

import numpy as np
import torch

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Preprocess, normalised_poses
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.models.signal_sgn import Window, attending_bands
from lava_sgn.stored.model import Model
from lava_sgn.stored.transfer import module_of
from lava_sgn.tasks.pictures import Array, BetaCurve, Evidence, JointWindows, Maps, Picture


def action_pictures(model: Model, clip: Dataset, encoded: Array, label: int) -> Iterator[tuple[str, Picture]]:
    """Of the clip's first person, whose inputs are `encoded`. `label` is the class that is explained."""
    card, settings = model.own_card, model.config.signal
    with torch.inference_mode(False):
        graph = copy.deepcopy(module_of(model))
    assert isinstance(graph, Graph)
    layout, inputs = card.layout, torch.from_numpy(encoded)
    with torch.no_grad():
        emitted = {name: value[:, 0].numpy() for name, value in graph.eval().trace(inputs).items()}
    at_joints = {name: value for name, value in emitted.items() if value.shape[1:2] == (len(layout.joints),)}
    fsc = {name: value for name, value in at_joints.items() if name.startswith("fsc")}
    if fsc:
        bins = [f"DFT bin {index}" for index in range(len(layout.joints))]
        yield "5-fsc-spikes", Maps("FSC: activity summed over channels", _fsc_panels(fsc), bins)
    else:
        panels = {name: value.sum(2) for name, value in list(at_joints.items())[1:13]}
        yield "5-spikes", Maps("Activity summed over channels", panels, layout.joints)
    bands = _bands(emitted, len(layout.joints), settings.levels, attending_bands(settings))
    if bands:
        panels = {name: band.sum(2) for name, band in bands.items()}
        yield "6-wavelet-bands", Maps("MWTF: spikes summed over channels", panels, layout.joints)
    layer = "mwtf_out" if bands else list(at_joints)[-1]
    poses = normalised_poses(clip, Preprocess(card.preprocess.steps, face=card.preprocess.face))[0][0]
    heat = _class_activation(graph, inputs, layer, label)
    yield (
        "7-class-activation",
        Evidence(f'Evidence for "{card.classes[label]}" in {layer}', poses, heat, layout),
    )
    windows = {
        name.split(".")[1].split("_")[0]: w for name, w in graph.named_modules() if isinstance(w, Window)
    }
    if windows:
        weights = {name: window.weight.detach().numpy() for name, window in windows.items()}
        yield "8-windows", JointWindows(weights, next(iter(windows.values())).start.numpy(), layout.joints)
    if bands and (metrics := model.metrics()) and "beta" in metrics[0]:
        yield "9-beta", BetaCurve(metrics)
    if bands:
        signals = {"fused output": emitted["mwtf_out"], "backbone": emitted["backbone"]} | bands
        panels = {name: _spectrum(signal) for name, signal in signals.items()}
        title = "Spectrum of the channel that varies most"
        yield "10-spectra", Maps(title, panels, layout.joints, across="cycles a clip")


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


@torch.inference_mode(False)
@torch.enable_grad()
def _class_activation(graph: Graph, inputs: torch.Tensor, layer: str, label: int) -> Array:
    """(steps, joints): activity times its gradient, which before a readout is its class activation map."""
    graph.train().freeze()
    graph.readout.dropout = 0.0
    emitted = graph.trace(inputs)
    scores = emitted[READOUT][0]
    (gradient,) = torch.autograd.grad(scores[label] - scores.mean(), emitted[layer])
    heat: Array = (gradient * emitted[layer].detach())[:, 0].sum(2).clamp_min(0).numpy()
    return heat
