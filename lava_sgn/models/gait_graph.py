"""GaitGraph (Teepe et al., 2021), or ResGCN-N39-R8: (clips, frames, joints, channels) to (clips, 128)."""

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from lava_sgn.data.layout import Layout
from lava_sgn.models.skeleton_graph import relations
from lava_sgn.models.wavelet_stream import EMBEDDING, Head, pooled

_HOPS, _KERNEL, _REDUCTION = 3, 9, 8
_BOTTLENECKS = ((64, 64, 1), (64, 32, 1), (32, 128, 2), (128, 128, 1), (128, 256, 2), (256, 256, 1))
"""Channels in, channels out, and the stride in time."""


class _GraphConvolution(nn.Module):
    """Weights for joints 0 to 2 bones away, under a learned mask, on (clips, channels, frames, joints)."""

    hops: Tensor

    def __init__(self, inputs: int, outputs: int, hops: Tensor) -> None:
        super().__init__()
        self.register_buffer("hops", hops, persistent=False)
        self.mask = nn.Parameter(torch.ones_like(hops))
        self.channels = nn.Conv2d(inputs, _HOPS * outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        # With the channels last in memory, as the convolutions around this like them, nothing is copied.
        by_hop = self.channels(x).permute(0, 2, 3, 1).unflatten(3, (_HOPS, -1)).flatten(2, 3)
        gather = (self.hops * self.mask).permute(2, 1, 0).flatten(1)
        gathered: Tensor = torch.bmm(gather.expand(len(x) * x.shape[2], -1, -1), by_hop.flatten(0, 1))
        return gathered.view(len(x), -1, *gathered.shape[1:]).permute(0, 3, 1, 2)


class _Residual(nn.Module):
    def __init__(self, path: nn.Module, skip: nn.Module) -> None:
        super().__init__()
        self.path, self.skip = path, skip

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.path(x) + self.skip(x))


class GaitGraph(nn.Module):
    def __init__(self, layout: Layout, channels: int) -> None:
        super().__init__()
        distances = shortest_path(relations(layout)[1], directed=False, unweighted=True)
        reached = np.stack([distances == hop for hop in range(_HOPS)])
        hops = torch.tensor(reached / reached.sum((0, 1)), dtype=torch.float32)
        blocks = [
            nn.BatchNorm2d(channels),
            nn.Sequential(_normed(_GraphConvolution(channels, 64, hops), 64), nn.ReLU()),
            nn.Sequential(_normed(_temporal(64, 1), 64), nn.ReLU()),
        ]
        for inputs, outputs, stride in _BOTTLENECKS:
            inner = outputs // _REDUCTION
            blocks.append(_bottleneck(inputs, _GraphConvolution(inner, inner, hops), outputs, 1))
            blocks.append(_bottleneck(outputs, _temporal(inner, stride), outputs, stride))
        self.blocks, self.head = nn.Sequential(*blocks), Head(256, EMBEDDING)

    def forward(self, poses: Tensor) -> Tensor:
        features: Tensor = self.head(pooled(self.blocks(poses.permute(0, 3, 1, 2))))
        return features


def _normed(layer: nn.Module, channels: int) -> nn.Module:
    return nn.Sequential(layer, nn.BatchNorm2d(channels))


def _temporal(channels: int, stride: int) -> nn.Module:
    return nn.Conv2d(channels, channels, (_KERNEL, 1), (stride, 1), (_KERNEL // 2, 0))


def _bottleneck(inputs: int, middle: nn.Module, outputs: int, stride: int) -> nn.Module:
    inner = outputs // _REDUCTION
    path = nn.Sequential(
        _normed(nn.Conv2d(inputs, inner, 1), inner),
        nn.ReLU(),
        _normed(middle, inner),
        nn.ReLU(),
        _normed(nn.Conv2d(inner, outputs, 1), outputs),
    )
    unchanged = inputs == outputs and stride == 1
    return _Residual(
        path, nn.Identity() if unchanged else _normed(nn.Conv2d(inputs, outputs, 1, (stride, 1)), outputs)
    )
