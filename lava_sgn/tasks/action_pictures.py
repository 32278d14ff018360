"""Figures 5 to 10 of the Signal-SGN paper for one clip. A model gets those that it has the layers for."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Preprocess, normalised_poses
from lava_sgn.layers.graph import Graph
from lava_sgn.models.signal_sgn import Window, attending_bands
from lava_sgn.stored.model import Model
from lava_sgn.stored.transfer import module_of
from lava_sgn.tasks.evidence import measure_evidence, parts_of_clip
from lava_sgn.tasks.pictures import Array, BetaCurve, Evidence, JointWindows, Maps, Picture

_FIRING = "% of the neurons that fire"
_SPIKES = (
    "Look for joints that brighten while they move. A panel of one colour tells the later layers nothing."
)
_FSC = (
    "Each block takes a Fourier transform along the list of joints. Bin 0 is what all joints share, and the "
    "middle bins are differences between neighbours in the list. Look for bins that change during the clip."
)
_BANDS = (
    "Detail bands hold changes in time, from the quickest (0) to the slowest; scaling bands hold what is "
    "left after each. Look for the joints and steps at which a detail band stands out."
)
_SPECTRA = (
    "How much the neurons of each joint vary at each pace, with their constant part removed. "
    "A single gesture is bright at 1 or 2 cycles a clip, and a repeated one at its number of repeats. "
    "The last column is neurons that fire at every second step."
)


def action_pictures(model: Model, clip: Dataset, encoded: Array, label: int) -> Iterator[tuple[str, Picture]]:
    """Draw the clip's first person, whose inputs are `encoded`. `label` is the class to explain."""
    graph, settings, joints = module_of(model), model.config.signal, model.own_card.layout.joints
    assert isinstance(graph, Graph)
    with torch.no_grad():
        emitted = {
            name: value[:, 0].numpy() for name, value in graph.eval().trace(torch.from_numpy(encoded)).items()
        }
    at_joints = {name: value for name, value in emitted.items() if value.shape[1:2] == (len(joints),)}
    if fsc := _fsc_panels(at_joints):
        bins, title = [f"bin {index}" for index in range(len(joints))], "Frequency spiking convolution (FSC)"
        yield "5-fsc-spikes", Maps(title, fsc, bins, unit=_FIRING, caption=_FSC)
    else:
        panels = {name: _firing(value) for name, value in list(at_joints.items())[1:13]}
        yield "5-spikes", Maps("Spikes at each joint", panels, joints, unit=_FIRING, caption=_SPIKES)
    bands = _bands(emitted, len(joints), settings.levels, attending_bands(settings))
    if bands:
        panels, title = {name: _firing(band) for name, band in bands.items()}, "Multiwavelet bands (MWTF)"
        yield "6-wavelet-bands", Maps(title, panels, joints, unit=_FIRING, caption=_BANDS)
    yield "7-class-activation", _evidence(model, clip, encoded[0], label)
    windows = {
        name.split(".")[1].split("_")[0]: w for name, w in graph.named_modules() if isinstance(w, Window)
    }
    if windows:
        weights = {name: (w.weight / w.weight.abs().max()).detach().numpy() for name, w in windows.items()}
        yield "8-windows", JointWindows(weights, next(iter(windows.values())).start.numpy(), joints)
    if bands and (metrics := model.metrics()) and "beta" in metrics[0]:
        yield "9-beta", BetaCurve(metrics)
    if bands:
        signals = {"fused output": emitted["mwtf_out"], "backbone": emitted["backbone"]} | bands
        panels = {name: _spectrum(signal) for name, signal in signals.items()}
        yield (
            "10-spectra",
            Maps("Spectra over time", panels, joints, "cycles a clip", "amplitude, spikes a step", _SPECTRA),
        )


def _firing(emitted: Array) -> Array:
    return np.asarray(100 * (emitted != 0).mean(2))


def _evidence(model: Model, clip: Dataset, inputs: Array, label: int) -> Evidence:
    card, parts = model.own_card, parts_of_clip(len(inputs))
    poses = normalised_poses(clip, Preprocess(len(inputs), face=card.preprocess.face))[0][0]
    return Evidence(
        f'Evidence for "{card.classes[label]}"',
        poses[[part[len(part) // 2] for part in parts]],
        measure_evidence(model, inputs, label).clip(0),
        [f"steps {part[0]} to {part[-1]}" for part in parts],
        card.layout,
    )


def _fsc_panels(layers: Mapping[str, Array]) -> dict[str, Array]:
    """The firing of the neurons that the Fourier transform drives. Its raw outputs have no common unit."""
    named = {
        "sum": "real + imaginary",
        "difference": "real - imaginary",
        "real": "real",
        "imaginary": "imaginary",
    }
    panels = {}
    for block in dict.fromkeys(name.split("_")[0] for name in layers if name.startswith("fsc")):
        for part, title in named.items():
            if f"{block}_{part}_out" in layers:
                panels[f"block {block.removeprefix('fsc')}: {title}"] = _firing(layers[f"{block}_{part}"])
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
    """(cycles, joints): the amplitude of each sine wave, as the mean over a joint's neurons."""
    varying = signal - signal.mean(0)
    amplitudes: Array = np.abs(np.fft.rfft(varying, axis=0)).mean(2) / len(signal)
    amplitudes[: (len(signal) + 1) // 2] *= 2  # add the negative frequencies, which the Nyquist bin lacks
    return amplitudes
