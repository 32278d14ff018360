"""Where several back ends differ on one network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netx_export.network import Network
from netx_export.nodes import THRESHOLD_MAX, Cuba, Integers
from sim.silence import explain_silence


class Trace(NamedTuple):
    """What a back end gave, shaped as in a Result."""

    outputs: Mapping[str, Integers]
    voltages: Integers


@dataclass(frozen=True)
class Difference:
    """One place where the back ends disagree, and what each has there."""

    layer: str
    step: int
    run: int
    """The index of the pass, under the name that `verify --json` gives it."""
    site: int
    channel: int
    quantity: Literal["spike", "voltage"]
    values: dict[str, int]


@dataclass
class LayerTally:
    """Counts over passes, steps and neurons: where any back end emitted, and where they disagree."""

    spikes: int = 0
    differing: int = 0
    first: Difference | None = None


def _disagreement(arrays: Mapping[str, Integers]) -> NDArray[np.bool_]:
    first, *others = arrays.values()
    differs: NDArray[np.bool_] = np.logical_or.reduce([first != other for other in others])
    return differs


class Comparison:
    """A tally over chunks of passes, each traced by the same two or more back ends."""

    def __init__(self, network: Network) -> None:
        self.layers = {node.name: LayerTally() for node in network.populations}
        self.passes = self.values_compared = self.scores_compared = self.scores_differing = 0
        self._network, self._output = network, network.output
        self._any_voltage = False
        self._first_voltage: Difference | None = None

    @property
    def first_difference(self) -> Difference | None:
        """The earliest difference in the first layer that has one or, if none has, in a final voltage."""
        return next((tally.first for tally in self.layers.values() if tally.first), self._first_voltage)

    @property
    def silence(self) -> str | None:
        """If no back end emitted anything, so that their agreement proves nothing, the likely cause."""
        if any(tally.spikes for tally in self.layers.values()):
            return None
        # A readout on its own is not meant to fire, and its voltages are all that there is to compare.
        neuron = self._output.neuron
        is_readout = isinstance(neuron, Cuba) and neuron.threshold >= THRESHOLD_MAX
        if len(self.layers) == 1 and is_readout and self._any_voltage:
            return None
        return f"No neuron fired, so there were no spikes to compare. {explain_silence(self._network)}"

    @property
    def passed(self) -> bool:
        return self.first_difference is None and self.silence is None

    def add(self, traces: Mapping[str, Trace]) -> None:
        for name, tally in self.layers.items():
            arrays = {backend: trace.outputs[name] for backend, trace in traces.items()}
            differs = _disagreement(arrays)
            self.values_compared += differs.size
            tally.spikes += int(np.count_nonzero(np.logical_or(differs, next(iter(arrays.values())))))
            if differs.any():
                tally.differing += int(np.count_nonzero(differs))
                step = int(differs.any(axis=(0, 2, 3)).argmax())
                if tally.first is None or step < tally.first.step:
                    at_step = {backend: array[:, step] for backend, array in arrays.items()}
                    tally.first = self._locate(name, step, "spike", at_step)
        passes, steps = differs.shape[:2]
        shape = (passes, self._output.sites, self._output.channels)
        voltages = {backend: trace.voltages.reshape(shape) for backend, trace in traces.items()}
        differs = _disagreement(voltages)
        self._any_voltage |= any(array.any() for array in voltages.values())
        self.scores_compared += differs.size
        self.scores_differing += int(np.count_nonzero(differs))
        if differs.any() and self._first_voltage is None:
            self._first_voltage = self._locate(self._output.name, steps - 1, "voltage", voltages)
        self.passes += passes

    def _locate(
        self, layer: str, step: int, quantity: Literal["spike", "voltage"], arrays: Mapping[str, Integers]
    ) -> Difference:
        differs = _disagreement(arrays)
        run, site, channel = map(int, np.unravel_index(differs.argmax(), differs.shape))
        values = {backend: int(array[run, site, channel]) for backend, array in arrays.items()}
        return Difference(layer, step, self.passes + run, site, channel, quantity, values)
