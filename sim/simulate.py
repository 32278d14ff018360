"""Running a Network on inputs, in any back end."""

from importlib import import_module
from typing import Literal

import numpy as np

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.result import Advance, Result

Backend = Literal["engine", "lava", "c"]
_MODULES = {"engine": "sim.engine", "lava": "sim.lava_backend", "c": "sim.c_run"}


def check_inputs(network: Network, inputs: Integers) -> None:
    """Refuse anything but integers (passes, steps, sites, channels) that fit the network's input."""
    source = network.input
    if inputs.dtype.kind not in "iub":
        raise InputError(f"The inputs are {inputs.dtype}, but a network takes integers. Round them first.")
    if inputs.shape[2:] != (source.sites, source.channels) or inputs.size == 0:
        raise InputError(
            f"The inputs have shape {inputs.shape}, but the network takes "
            f"(clips, steps, {source.sites}, {source.channels}), with at least one clip and one step."
        )
    if network.steps not in (None, inputs.shape[1]):
        raise InputError(
            f"The inputs have {inputs.shape[1]} steps, but the network takes {network.steps}. Resample them."
        )
    low, high = source.value_range
    if inputs.dtype == np.int8 and source.bits >= 8:
        return
    least, most = int(inputs.min()), int(inputs.max())
    if least < low or most > high:
        kind = f"{source.bits}-bit values" if source.bits else "spikes"
        needed = max(most, -least - 1).bit_length() + 1
        raise InputError(
            f"The inputs range from {least} to {most}, but the network takes {kind}, from {low} to {high}. "
            f"Scale them or, for a netx file made elsewhere, pass --input-bits {needed}."
        )


def simulate(
    network: Network,
    inputs: Integers,
    backend: Backend = "engine",
    record: bool = False,
    advance: Advance | None = None,
) -> Result:
    """Run each of `inputs`, (passes, steps, sites, channels), from rest.

    With `record`, keep what every population emitted. `advance(n)` is called as n more passes finish.
    """
    if backend not in _MODULES:
        raise InputError(f'There is no back end "{backend}". Choose {" or ".join(_MODULES)}.')
    inputs = np.asarray(inputs)
    check_inputs(network, inputs)
    result: Result = import_module(_MODULES[backend]).run(network, inputs, record, advance)
    return result
