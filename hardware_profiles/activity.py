"""What a simulation observed. Together with the Network, it is all that counting needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Activity:
    """Totals over some passes through the network, each of `steps` steps.

    A pass is one sequence of inputs, simulated from rest. A clip takes one for each person or window in it.
    """

    passes: int
    steps: int
    events: dict[str, NDArray[np.int64]]
    """For the input and each population, (sites, channels): the non-zero outputs of each neuron."""
    coincidences: dict[str, int]
    """For each attention node: the number of products in Q K^T whose factors are both non-zero."""

    @property
    def total_steps(self) -> int:
        return self.passes * self.steps
