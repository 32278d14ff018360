"""The gait paper's models, on the integer inputs that every model gets."""

from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import INPUT_UNIT, Preprocess
from lava_sgn.models.gait_graph import GaitGraph
from lava_sgn.models.gait_transformers import GaitFormer, GaitMixer
from lava_sgn.models.wavelet_stream import EMBEDDING, WaveletStream, WithWavelets
from lava_sgn.settings import Gait

BACKBONES = ("gaitmixer", "gaitformer", "gaitgraph")


class Embedder(nn.Module):
    """Inputs (windows, frames, joints, shape and velocity) to embeddings (windows, 128) of unit length."""

    def __init__(self, backbone: str, layout: Layout, dims: int, preprocess: Preprocess, gait: Gait) -> None:
        super().__init__()
        joints, frames = len(layout.joints), preprocess.steps
        channels = preprocess.signals.shape_channels(dims)
        self.dims, self.shape_channels = dims, channels
        self.model: nn.Module
        if backbone == "gaitmixer":
            self.model = GaitMixer(joints, channels)
        elif backbone == "gaitformer":
            self.model = GaitFormer(joints, channels, frames)
        else:
            self.model = GaitGraph(layout, channels)
        if gait.wavelet != "none":
            stream = WaveletStream(joints, dims, frames, gait.wavelet, gait.wavelet_scales, gait.channels)
            self.model = WithWavelets(self.model, EMBEDDING, stream)

    def forward(self, inputs: Tensor) -> Tensor:
        shape = inputs[..., : self.shape_channels] / INPUT_UNIT
        if not isinstance(self.model, WithWavelets):
            return functional.normalize(self.model(shape))
        embeddings: Tensor = self.model(shape, inputs[:, 1:, :, -self.dims :] / INPUT_UNIT)
        return embeddings
