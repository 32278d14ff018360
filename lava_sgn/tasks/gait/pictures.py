"""What a gait model's wavelet stream sees of the central window of a walk."""

from collections.abc import Iterator

import torch

from lava_sgn.data.preprocess import INPUT_UNIT
from lava_sgn.models.wavelet_stream import WaveletStream
from lava_sgn.stored.model import Model
from lava_sgn.tasks.pictures import Picture, Scalograms
from netx_export.nodes import Integers
from sim.simulate import simulate


def gait_pictures(model: Model, inputs: Integers) -> Iterator[tuple[str, Picture]]:
    """Draw the paper's scalograms, and gait-edge's wavelet spikes. A model without wavelets gets morl."""
    card, settings = model.own_card, model.config.gait
    joints, frames = card.layout.joints, card.preprocess.frames
    wavelet = "morl" if settings.wavelet == "none" else settings.wavelet
    scales = settings.wavelet_scales
    stream = WaveletStream(len(joints), card.dims, frames, wavelet, scales)
    maps = stream.scalograms(torch.from_numpy(inputs[:, 1:, :, -card.dims :]) / INPUT_UNIT)[0].numpy()
    title = f"Scalograms of the velocities, by {wavelet}"
    caption = "Small scales are quick movements. Swinging feet and hands show as a beat at each stride."
    yield "scalograms", Scalograms(title, maps, joints, scales, "log(1 + magnitude, in deviations)", caption)
    if card.model == "gait-edge" and card.neurons == "slayer" and settings.wavelet != "none":
        spikes = simulate(model.network(), inputs, record=True).outputs["wavelets"][0]
        maps = spikes.reshape(frames, len(joints), -1, len(scales), card.dims).sum(2).transpose(1, 3, 2, 0)
        title = f"The wavelet neurons, {card.preprocess.signals.velocities // 2} frames behind"
        caption = "Each neuron fires on the crests of its wavelet's output, so its spikes follow the stride."
        yield "wavelet-spikes", Scalograms(title, maps, joints, scales, "spikes", caption)
