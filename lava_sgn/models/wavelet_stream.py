"""The Wavelet Feature Stream (arXiv 2604.03002), for any backbone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.models.wavelets import cwt_matrix

EMBEDDING = 128
SCALES = tuple(np.geomspace(2, 32, 16).tolist())


class Head(nn.Linear):
    """A linear layer that stays in float32, since a margin of 0.01 is near what bfloat16 can resolve."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


class Cwt(nn.Module):
    """`pywt.cwt` of (..., frames) in one product, as (..., real and any imaginary, scales, frames)."""

    matrix: Tensor

    def __init__(self, wavelet: str, frames: int, scales: Sequence[float] = SCALES) -> None:
        super().__init__()
        matrix = torch.tensor(cwt_matrix(wavelet, scales, frames), dtype=torch.float32)
        self.register_buffer("matrix", matrix.contiguous(), persistent=False)

    def forward(self, signals: Tensor) -> Tensor:
        with torch.autocast(signals.device.type, enabled=False):
            return (signals.float() @ self.matrix.flatten(1)).view(
                *signals.shape[:-1], *self.matrix.shape[1:]
            )


class WaveletStream(nn.Module):
    """Velocities (clips, frames - 1, joints, dims) to a descriptor (clips, 128). Signals share one CNN."""

    def __init__(
        self,
        joints: int,
        dims: int,
        frames: int = 60,
        wavelet: str = "morl",
        scales: Sequence[float] = SCALES,
        channels: int = 16,
    ) -> None:
        super().__init__()
        self.cwt = Cwt(wavelet, frames - 1, scales)
        self.scale_norm = nn.BatchNorm1d(len(scales), affine=False)
        self.stem = nn.Sequential(
            _convolution(1, channels, 5),
            *_activation(channels),
            _convolution(channels, channels, 3),
            *_activation(channels),
        )
        self.fine = _convolution(channels, channels // 2, 3)
        self.coarse = _convolution(channels, channels - channels // 2, 7)
        self.merge = nn.Sequential(*_activation(channels))
        self.descriptor = nn.Linear(joints * dims * channels, EMBEDDING)

    def scalograms(self, velocities: Tensor) -> Tensor:
        """log(1 + magnitude), as (clips, joints, dims, scales, frames - 1)."""
        parts = self.cwt(velocities.permute(0, 2, 3, 1)).unbind(3)
        return (torch.hypot(*parts) if len(parts) == 2 else parts[0].abs()).log1p()

    def forward(self, velocities: Tensor) -> Tensor:
        maps = self.scale_norm(self.scalograms(velocities).flatten(0, 2))[:, None]
        x = self.stem[1:](self.stem[0](maps).contiguous(memory_format=torch.channels_last))
        features = pooled(self.merge(torch.cat([self.fine(x), self.coarse(x)], 1)))
        descriptor: Tensor = self.descriptor(features.reshape(len(velocities), -1))
        return descriptor


class WithWavelets(nn.Module):
    """A backbone and the stream, fused into an embedding (clips, 128) of unit length.

    `backbone` is any module from poses (clips, frames, joints, channels) to (clips, `features`). Unless
    velocities are given, they are the differences between frames of the poses.
    """

    def __init__(self, backbone: nn.Module, features: int, stream: WaveletStream) -> None:
        super().__init__()
        self.backbone, self.stream = backbone, stream
        self.head = Head(features + EMBEDDING, EMBEDDING)

    def forward(self, poses: Tensor, velocities: Tensor | None = None) -> Tensor:
        descriptor = self.stream(poses.float().diff(dim=1) if velocities is None else velocities)
        return functional.normalize(
            self.head(torch.cat([self.backbone(poses).float(), descriptor.float()], 1))
        )


def pooled(maps: Tensor) -> Tensor:
    """The mean of (n, channels, height, width) in float32.

    The gradient of a plain mean is a broadcast view, on which a batch norm's backward pass is very slow.
    """
    return functional.avg_pool2d(maps, (maps.shape[2], 1)).mean((2, 3), dtype=torch.float32)


def _convolution(inputs: int, outputs: int, size: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)


def _activation(channels: int) -> tuple[nn.Module, nn.Module]:
    return nn.BatchNorm2d(channels), nn.ReLU(inplace=True)
