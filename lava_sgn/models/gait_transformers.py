"""GaitMixer and GaitFormer (Pinyoanuntapong et al., 2023): (clips, frames, joints, channels) to 128."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.models.wavelet_stream import EMBEDDING, Head

_WIDTH, _HEADS, _BLOCKS = 32, 8, 4
MIXER_KERNEL = 31


class _Transformer(nn.Module):
    """A learned table of positions, pre-norm blocks and a last norm, on (sequences, tokens, 32)."""

    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(tokens, _WIDTH))
        blocks = (
            nn.TransformerEncoderLayer(
                _WIDTH, _HEADS, 2 * _WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(_BLOCKS)
        )
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(_WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        encoded: Tensor = self.blocks(tokens + self.positions)
        return encoded


class SpatialEncoder(nn.Module):
    """Attention among the joints of each frame. It gives their tracks, (clips * joints, frames, 32)."""

    def __init__(self, joints: int, channels: int) -> None:
        super().__init__()
        self.embed, self.transformer = nn.Linear(channels, _WIDTH), _Transformer(joints)

    def forward(self, poses: Tensor) -> Tensor:
        frames: Tensor = self.transformer(self.embed(poses.flatten(0, 1)))
        return frames.reshape(*poses.shape[:3], -1).transpose(1, 2).flatten(0, 1)


class _Mix(nn.Module):
    """A long causal convolution of each channel and then a mix of channels, on (tracks, channels, frames)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv1d(inputs, inputs, MIXER_KERNEL, groups=inputs)
        self.pointwise = _pointwise(inputs, outputs)
        self.skip = nn.Identity() if inputs == outputs else _pointwise(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (MIXER_KERNEL - 1, 0), "reflect")
        mixed: Tensor = self.pointwise(self.depthwise(padded)) + self.skip(x)
        return mixed


class GaitMixer(nn.Module):
    def __init__(self, joints: int, channels: int) -> None:
        super().__init__()
        self.spatial = SpatialEncoder(joints, channels)
        self.temporal = nn.Sequential(*(_Mix(*widths) for widths in pairwise((_WIDTH, 32, 64, 128, 256))))
        self.norm, self.head = nn.LayerNorm(256), Head(256, EMBEDDING)

    def forward(self, poses: Tensor) -> Tensor:
        tracks = self.temporal(self.spatial(poses).transpose(1, 2).contiguous())
        features: Tensor = self.head(
            self.norm(tracks.unflatten(0, (len(poses), -1)).mean((1, 3), dtype=torch.float32))
        )
        return features


class GaitFormer(nn.Module):
    def __init__(self, joints: int, channels: int, frames: int = 60) -> None:
        super().__init__()
        self.spatial, self.temporal = SpatialEncoder(joints, channels), _Transformer(frames + 1)
        self.token = nn.Parameter(0.02 * torch.randn(_WIDTH))
        self.norm, self.head = nn.LayerNorm(joints * _WIDTH), Head(joints * _WIDTH, EMBEDDING)

    def forward(self, poses: Tensor) -> Tensor:
        tracks = self.spatial(poses)
        tokens = self.temporal(torch.cat([self.token.expand(len(tracks), 1, -1), tracks], 1))[:, 0]
        features: Tensor = self.head(self.norm(tokens.reshape(len(poses), -1)))
        return features


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv1d(inputs, outputs, 1), nn.GELU(), nn.BatchNorm1d(outputs))
