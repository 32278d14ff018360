"""Our own Lava Process, and a restart for Lava's sigma-delta neurons."""

# Lava has no type hints that mypy can follow.
# mypy: disable-error-code="misc, untyped-decorator"

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.sdn import models as sdn

from netx_export.nodes import Integers
from sim.lava_run.operations import Inlet, Operation
from sim.lava_run.schedule import Schedule


@dataclass(frozen=True)
class Line:
    """The connection from a source to a Stage."""

    shape: tuple[int, int]
    wait_steps: int
    first_step: int
    """Before this step of a clip the source has not started, and is read as silent."""


class Stage(AbstractProcess):
    """Applies an Operation each step, with a port `in_0`, `in_1`, ... for each of `lines`."""

    def __init__(
        self, operation: Operation, lines: Mapping[Inlet, Line], size: int, schedule: Schedule, latency: int
    ) -> None:
        super().__init__(operation=operation, lines=lines, schedule=schedule, latency=latency)
        for index, line in enumerate(lines.values()):
            setattr(self, f"in_{index}", InPort(shape=(line.shape[0] * line.shape[1],)))
        self.s_out = OutPort(shape=(size,))


@implements(proc=Stage, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class _StageModel(PyLoihiProcessModel):
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.lines: Mapping[Inlet, Line] = proc_params["lines"]
        self.queues: dict[Inlet, deque[Integers]] = {
            inlet: deque([np.zeros(line.shape, np.int32)] * (line.wait_steps + inlet.late))
            for inlet, line in self.lines.items()
        }

    def run_spk(self) -> None:
        clip, step = self.proc_params["schedule"].clock(self.proc_params["latency"], self.time_step)
        self._receive(late=False)
        values = {}
        for inlet, line in self.lines.items():
            value = self.queues[inlet].popleft()
            values[inlet] = value if step - inlet.late >= line.first_step else np.zeros_like(value)
        self.s_out.send(self.proc_params["operation"](values, clip, step).ravel())
        self._receive(late=True)

    def _receive(self, late: bool) -> None:
        for index, (inlet, line) in enumerate(self.lines.items()):
            if inlet.late == late:
                self.queues[inlet].append(getattr(self, f"in_{index}").recv().reshape(line.shape))


@cache
def stage_model(ports: int) -> type:
    """Lava wants each port declared on the class, so there is a class for each number of ports."""
    declared = {f"in_{index}": LavaPyType(PyInPort.VEC_DENSE, np.int32) for index in range(ports)}
    return type(f"StageModel{ports}", (_StageModel,), declared)


class _Restarting(PyLoihiProcessModel):
    """Clears the state when LIFReset would, and leaves the arithmetic to the stock model."""

    state: tuple[str, ...] = ("sigma", "act", "residue")

    def run_spk(self) -> None:
        if self.time_step % self.proc_params["reset_interval"] == self.proc_params["reset_offset"]:
            for name in self.state:
                setattr(self, name, np.zeros_like(self.sigma))
        super().run_spk()


class RestartingSigmaDelta(_Restarting, sdn.PySigmaDeltaModelFixed):
    pass


class RestartingSigma(_Restarting, sdn.PySigmaModelFixed):
    state = ("sigma",)


class RestartingDelta(_Restarting, sdn.PyDeltaModelFixed):
    def run_spk(self) -> None:
        super().run_spk()
        # The stock model never updates its `sigma`, which is the voltage that we report.
        self.sigma += self.act >> (self.spike_exp + self.state_exp)
