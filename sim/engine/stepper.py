"""A simulation that keeps its state from call to call, in constant memory."""

from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from netx_export.network import Network
from netx_export.nodes import Integers
from sim.engine.plan import make_plan
from sim.engine.workspace import Program, Workspace

RING_STEPS = 64
"""The buffers hold this many steps. When they are full, the rows that delays still need move to the front."""

_PROGRAMS: WeakKeyDictionary[Network, Program] = WeakKeyDictionary()
_LOCK = Lock()


def _program_of(network: Network) -> Program:
    with _LOCK:
        if network not in _PROGRAMS:
            _PROGRAMS[network] = Program(make_plan(network, RING_STEPS, continuous=True))
        return _PROGRAMS[network]


class Stepper(Workspace):
    """A workspace that starts from rest and keeps its state. Those of one network share its weights."""

    def __init__(self, network: Network) -> None:
        super().__init__(_program_of(network))
        plan = self.plan
        self._lead = plan.lead
        self._voltages = self.view(plan.step_voltages)[plan.lead :]
        self._frames = self._inputs.reshape(RING_STEPS, network.input.sites, -1)
        self._delay_lines = [
            (self.view(buffer)[plan.lead :], buffer.history)
            for buffer in self.program.offsets
            if buffer.history
        ]
        self._position = 0
        self.run_steps(0, plan.lead)

    def advance(self, inputs: Integers, voltages: Integers | None, outputs: dict[str, NDArray[Any]]) -> None:
        """Take (steps, sites, channels). Fill `voltages`, and the array of each layer in `outputs`."""
        done, total = 0, len(inputs)
        while done < total:
            first = self._position
            steps = min(total - done, RING_STEPS - first)
            theirs, ours = slice(done, done + steps), slice(first, first + steps)
            self._frames[ours] = inputs[theirs]
            self.run_steps(self._lead + first, self._lead + first + steps)
            if voltages is not None:
                voltages[theirs] = self._voltages[ours]
            for name, array in outputs.items():
                emitted = self.view(self.plan.emitted[name])[self._lead :]
                array[theirs] = emitted[ours].reshape(steps, *array.shape[1:])
            done, self._position = done + steps, first + steps
            if self._position == RING_STEPS:
                self._rewind()

    @property
    def last_voltages(self) -> Integers:
        voltages: Integers = self._voltages[self._position - 1]
        return voltages

    def restart(self) -> None:
        """Go back to rest, and keep the counts."""
        self.collect_counts()
        self._memory[: self.program.buffer_bytes] = 0
        self._position = 0
        self.run_steps(0, self._lead)

    def _rewind(self) -> None:
        for rows, history in self._delay_lines:
            rows[:history] = rows[-history:]
        self._position = 0
        self.collect_counts()
