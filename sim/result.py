"""What every back end returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from netx_export.network import Network
from netx_export.nodes import Integers

Advance = Callable[[int], None]
"""A progress callback, called with the number of passes that have just finished."""


@dataclass(frozen=True, eq=False)
class Result:
    activity: Activity
    voltages: NDArray[np.int32]
    """(passes, sites * channels): the output layer's voltage after each pass's last step."""
    outputs: dict[str, Integers]
    """If recording was asked for, what each population emitted: (passes, steps, sites, channels)."""
    seconds: float
    """Time spent simulating, without start-up."""


def empty_outputs(network: Network, *leading: int) -> dict[str, Integers]:
    """Arrays (*leading, sites, channels) to record each population in: int8 for spikes, else int32."""
    return {
        node.name: np.empty(
            (*leading, node.sites, node.channels), "i1" if network.emits_spikes(node.name) else "i4"
        )
        for node in network.populations
    }
