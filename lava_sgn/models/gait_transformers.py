"""GaitMixer and GaitFormer (Pinyoanuntapong et al., 2023): (clips, frames, joints, channels) to 128."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lava_sgn.kernels.softmax_attention import self_attention
from lava_sgn.models.wavelet_stream import EMBEDDING, Head, pooled

_WIDTH, _BLOCKS, _KERNEL = 32, 4, 31


class TransformerBlock(nn.Module):
    """Pre-norm attention with 8 heads, and an MLP, on (sequences, tokens, 32)."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.out = nn.Linear(_WIDTH, _WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.out(self_attention(self.qkv(x).unflatten(2, (3, _WIDTH))))
        output: Tensor = x + self.mlp(x)
        return output


class _Transformer(nn.Module):
    """A learned table of positions, four blocks and a last norm."""

    def __init__(self, tokens: int, position_size: float) -> None:
        super().__init__()
        self.positions = nn.Parameter(position_size * torch.randn(tokens, _WIDTH))
        self.blocks = nn.Sequential(*(TransformerBlock() for _ in range(_BLOCKS)), nn.LayerNorm(_WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        encoded: Tensor = self.blocks(tokens + self.positions)
        return encoded


class SpatialEncoder(nn.Module):
    """Attention among the joints of each frame, giving (clips, frames, joints, 32)."""

    def __init__(self, joints: int, channels: int) -> None:
        super().__init__()
        # Standardised inputs do not tell the joints apart, so their table starts as large as they are.
        self.embed, self.transformer = nn.Linear(channels, _WIDTH), _Transformer(joints, 1.0)

    def forward(self, poses: Tensor) -> Tensor:
        frames: Tensor = self.transformer(self.embed(poses.flatten(0, 1)))
        return frames.reshape(*poses.shape[:3], -1)


class _Mix(nn.Module):
    """A long convolution of each channel in time, then their mix, on (clips, channels, frames, joints)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(inputs, inputs, (_KERNEL, 1), groups=inputs)
        self.pointwise = _pointwise(inputs, outputs)
        self.skip = nn.Identity() if inputs == outputs else _pointwise(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, _KERNEL - 1, 0), "reflect")
        mixed: Tensor = self.pointwise(self.depthwise(padded)) + self.skip(x)
        return mixed


class GaitMixer(nn.Module):
    def __init__(self, joints: int, channels: int) -> None:
        super().__init__()
        self.spatial = SpatialEncoder(joints, channels)
        self.temporal = nn.Sequential(*(_Mix(*widths) for widths in pairwise((_WIDTH, 32, 64, 128, 256))))
        self.norm, self.head = nn.LayerNorm(256), Head(256, EMBEDDING)

    def forward(self, poses: Tensor) -> Tensor:
        features: Tensor = self.head(
            self.norm(pooled(self.temporal(self.spatial(poses).permute(0, 3, 1, 2))))
        )
        return features


class GaitFormer(nn.Module):
    def __init__(self, joints: int, channels: int, frames: int = 60) -> None:
        super().__init__()
        self.spatial, self.temporal = SpatialEncoder(joints, channels), _Transformer(frames + 1, 0.02)
        self.token = nn.Parameter(0.02 * torch.randn(_WIDTH))
        self.norm, self.head = nn.LayerNorm(joints * _WIDTH), Head(joints * _WIDTH, EMBEDDING)

    def forward(self, poses: Tensor) -> Tensor:
        tracks = self.spatial(poses).transpose(1, 2).flatten(0, 1)
        tokens = self.temporal(torch.cat([self.token.expand(len(tracks), 1, -1), tracks], 1))[:, 0]
        features: Tensor = self.head(self.norm(tokens.reshape(len(poses), -1)))
        return features


def _pointwise(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.GELU(), nn.BatchNorm2d(outputs))
