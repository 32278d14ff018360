"""What connects layers, and what every layer offers the graph that holds it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from netx_export.nodes import Node, Projection


@dataclass(frozen=True)
class Wire:
    """The sum of what some layers emit, as (steps, clips, sites, channels). `unit` of it stand for 1.0."""

    names: tuple[str, ...]
    sites: int
    channels: int
    unit: float = 1.0
    terms: tuple["Wire", ...] = ()

    def __add__(self, other: "Wire") -> "Wire":
        return replace(self, names=self.names + other.names, terms=(self, other))


Read = Callable[[Wire], Tensor]
Lowered = tuple[Node, list[Projection]]


class Layer(nn.Module):
    """One node of a model: it runs in torch, and lowers to the same node of a Network."""

    sites: int
    channels: int
    emitted_unit = 1.0

    def run(self, read: Read) -> Tensor:
        raise NotImplementedError

    def lower(self, name: str) -> Lowered:
        """With float or relu neurons only the shape is kept, for counting: a weight is 1 or 0."""
        raise NotImplementedError


def integers(tensor: Tensor, dtype: Any = np.int16) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().astype(dtype)
