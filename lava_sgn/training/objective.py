"""What the training loop asks of a task."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Metrics = list[dict[str, float]]
"""The figures of each epoch."""
Batch = tuple[NDArray[Any], ...]
"""The model's inputs, the target of each of them, and then whatever else the loss needs."""


class Objective(Protocol):
    steps_an_epoch: int
    fixed_shapes: bool
    """Whether every step runs the same operations on the same shapes, as a CUDA graph needs."""

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        """The clips of each step of an epoch."""

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch: ...

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor: ...
