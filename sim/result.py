"""What either back end returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from netx_export.nodes import Integers


@dataclass(frozen=True, eq=False)
class Result:
    activity: Activity
    voltages: NDArray[np.int32]
    """(runs, sites * channels): the output layer's voltage after each run's last step."""
    outputs: dict[str, Integers]
    """If recording was asked for, what each population emitted: (runs, steps, sites, channels)."""
    seconds: float
    """Time spent simulating, without start-up."""
