"""The `Wire` that connects layers, and the interface of a `Layer`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from netx_export.nodes import Node, Projection


@dataclass(frozen=True)
class Wire:
    """The sum of what some layers emit, as (steps, clips, sites, channels). `unit` of it stand for 1.0.

    Its values lie from `least` to `most`, which is what a layer needs to know to bound its sums.
    """

    names: tuple[str, ...]
    sites: int
    channels: int
    unit: float = 1.0
    least: int = 0
    most: int = 1
    terms: tuple[Wire, ...] = ()

    def __add__(self, other: Wire) -> Wire:
        least, most = self.least + other.least, self.most + other.most
        return replace(self, names=self.names + other.names, least=least, most=most, terms=(self, other))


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

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *rest: Any, **named: Any
    ) -> None:
        if "divisor" in self._buffers:  # a run of format 1 has none, and its weights are even integers
            state_dict.setdefault(prefix + "divisor", torch.ones_like(self.get_buffer("divisor")))
        super()._load_from_state_dict(state_dict, prefix, *rest, **named)


def integers(tensor: Tensor, dtype: Any = np.int16) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().astype(dtype)
