"""Advancing a Network step by step, as frames arrive."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import ClipMap, Integers
from sim.engine.runner import sum_activity
from sim.engine.stepper import Stepper
from sim.result import empty_outputs
from sim.simulate import check_inputs


class Stream:
    """One pass through a network that starts from rest and is never reset, in constant memory.

    Voltages, currents, delays and feedback carry over from call to call, so the results do not depend on how
    the steps are split between calls. Streams of one Network object share its weights and nothing else. Use
    each from one thread at a time.
    """

    def __init__(self, network: Network) -> None:
        for node in network.nodes:
            if isinstance(node, ClipMap):
                raise InputError(
                    f'Layer "{node.name}" needs a whole clip at once, so this network cannot advance step by '
                    "step. Simulate whole clips, or use a model without such a layer."
                )
        self.network = network
        self.steps = 0
        """How many steps it has taken."""
        self._stepper = Stepper(network)
        source, output = network.input, network.output
        self._shape = (source.sites, source.channels)
        self._output_neurons = output.sites * output.channels
        self._range = source.value_range
        self._always_in_range = {np.dtype(f"i{size}") for size in (1, 2, 4) if 8 * size <= source.bits}

    def advance(self, inputs: Integers) -> NDArray[np.int32]:
        """Take integers (steps, sites, channels). Give the output's voltages after each, (steps, neurons)."""
        rows = self._check(inputs)
        voltages = np.empty((len(rows), self._output_neurons), np.int32)
        self._stepper.advance(rows, voltages, {})
        self.steps += len(rows)
        return voltages

    def record(self, inputs: Integers) -> tuple[NDArray[np.int32], dict[str, Integers]]:
        """As `advance`, and also give what each population emitted, (steps, sites, channels)."""
        rows = self._check(inputs)
        voltages = np.empty((len(rows), self._output_neurons), np.int32)
        outputs = empty_outputs(self.network, len(rows))
        self._stepper.advance(rows, voltages, outputs)
        self.steps += len(rows)
        return voltages, outputs

    @property
    def activity(self) -> Activity:
        """The events of all the steps so far, as one pass."""
        return sum_activity(self.network, [self._stepper], 1, self.steps)

    def _check(self, inputs: Integers) -> Integers:
        inputs = np.asarray(inputs)
        if inputs.shape[1:] != self._shape:
            raise InputError(
                f"The inputs have shape {inputs.shape}, but the stream takes (steps, {self._shape[0]}, "
                f"{self._shape[1]}). For a single frame, add a first axis."
            )
        if inputs.dtype not in self._always_in_range and len(inputs):
            low, high = self._range
            if inputs.dtype.kind not in "iub" or not low <= int(inputs.min()) <= int(inputs.max()) <= high:
                check_inputs(replace(self.network, steps=None), inputs[None])
        return inputs
