"""The gait paper's models, on the integer inputs that every model gets."""

from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.preprocess import INPUT_UNIT
from lava_sgn.models.gait_graph import GaitGraph
from lava_sgn.models.gait_transformers import GaitFormer, GaitMixer
from lava_sgn.models.wavelet_stream import EMBEDDING, WaveletStream, WithWavelets


class Embedder(nn.Module):
    """Inputs (windows, frames, joints, shape and velocity) to embeddings (windows, 128) of unit length."""

    def __init__(self, config: Config, card: Card) -> None:
        super().__init__()
        joints, frames, gait = len(card.layout.joints), card.preprocess.steps, config.gait
        channels = card.preprocess.signals.shape_channels(card.dims)
        self.dims, self.shape_channels = card.dims, channels
        self.model: nn.Module
        if config.model == "gaitmixer":
            self.model = GaitMixer(joints, channels)
        elif config.model == "gaitformer":
            self.model = GaitFormer(joints, channels, frames)
        else:
            self.model = GaitGraph(card.layout, channels)
        if gait.wavelet != "none":
            stream = WaveletStream(
                joints, card.dims, frames, gait.wavelet, gait.wavelet_scales, gait.channels
            )
            self.model = WithWavelets(self.model, EMBEDDING, stream)

    def forward(self, inputs: Tensor) -> Tensor:
        shape = inputs[..., : self.shape_channels] / INPUT_UNIT
        if not isinstance(self.model, WithWavelets):
            return functional.normalize(self.model(shape))
        embeddings: Tensor = self.model(shape, inputs[:, 1:, :, -self.dims :] / INPUT_UNIT)
        return embeddings
