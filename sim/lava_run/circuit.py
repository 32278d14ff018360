"""A Network as connected Lava Processes."""

from typing import Any

import numpy as np
from lava.proc.lif.models import PyLifResetModelBitAcc
from lava.proc.lif.process import LIFReset
from lava.proc.sdn import process as sdn
from lava.proc.sparse.models import PySparseModelBitAcc
from lava.proc.sparse.process import Sparse
from scipy import sparse

from netx_export.blocks import matrix_shape
from netx_export.network import Network
from netx_export.nodes import (
    STATE_SHIFT,
    Attention,
    ClipMap,
    Cuba,
    Integers,
    Population,
    Projection,
    Relay,
    SigmaDelta,
)
from sim.lava_run import processes
from sim.lava_run.operations import Attend, Drive, MapClip, Operation, Play, Record, Synapses
from sim.lava_run.processes import Line, Stage
from sim.lava_run.schedule import Schedule


class Circuit:
    """The input's player, a Process for each node, its synapses, and a recorder that listens to them all."""

    def __init__(self, network: Network, schedule: Schedule, inputs: Integers, record: bool) -> None:
        self.network, self.schedule = network, schedule
        self.models: dict[Any, type] = {}
        """The fixed-point model of each Process. Lava's own search would import many modules for each."""
        self.attention: dict[str, Attend] = {}
        self.recorder = Record(network, len(inputs), schedule.steps, record)
        self._links: list[tuple[str, Any]] = []
        self.emitters = {network.input.name: self._stage(Play(inputs), inputs[0, 0].size, latency=0)}
        for node in network.nodes:
            size, latency = node.sites * node.channels, schedule.latency[node.name]
            if isinstance(node, Attention):
                self.attention[node.name] = Attend(node, len(inputs))
                self.emitters[node.name] = self._stage(self.attention[node.name], size, latency)
            elif isinstance(node, ClipMap):
                self.emitters[node.name] = self._stage(MapClip(node), size, schedule.latency[node.source])
            else:
                self.emitters[node.name] = self._population(node)
        self._stage(self.recorder, 1, max(schedule.latency.values()))
        for source, port in self._links:
            self.emitters[source].s_out.connect(port)

    def _stage(self, operation: Operation, size: int, latency: int) -> Any:
        lines = {
            inlet: Line(
                (self.network[inlet.source].sites, self.network[inlet.source].channels),
                wait_steps=latency - self.schedule.latency[inlet.source],
                first_step=-self.network.lead_steps[inlet.source],
            )
            for inlet in operation.inlets
        }
        stage = Stage(operation, lines, size, self.schedule, latency)
        self.models[stage] = processes.stage_model(len(lines))
        self._links += [(inlet.source, getattr(stage, f"in_{index}")) for index, inlet in enumerate(lines)]
        return stage

    def _population(self, node: Population) -> Any:
        stock, own = [], []
        for position, projection in enumerate(self.network.projections):
            if projection.target == node.name and position in self.schedule.stock:
                stock.append(projection)
            elif projection.target == node.name:
                own.append(Synapses(self.network, projection, first_step=-self.schedule.lead))
        zeros = np.zeros((node.sites, node.channels), np.int32)
        bias = zeros if node.bias is None else zeros + node.bias.astype(np.int32)
        latency = self.schedule.latency[node.name]
        if isinstance(node.neuron, Relay):
            return self._stage(Drive(own, bias), zeros.size, latency)
        neurons = self._neurons(node.name, node.neuron, bias.ravel())
        for projection in stock:
            self._stock_synapses(projection).a_out.connect(neurons.a_in)
        if own:
            self._stage(Drive(own, zeros), zeros.size, latency).s_out.connect(neurons.a_in)
        return neurons

    def _neurons(self, name: str, neuron: Cuba | SigmaDelta, bias: Integers) -> Any:
        offset = self.schedule.reset_offset(name, self.network.lead_steps[name])
        reset = {"reset_interval": self.schedule.period, "reset_offset": offset}
        shape, threshold = bias.shape, int(neuron.threshold)
        if isinstance(neuron, Cuba):
            # Lava adds 1 to du.
            decays = {"du": int(neuron.current_decay) - 1, "dv": int(neuron.voltage_decay)}
            lif = LIFReset(
                shape=shape, vth=threshold, bias_mant=bias, bias_exp=STATE_SHIFT, **decays, **reset
            )
            self.models[lif] = PyLifResetModelBitAcc
            return lif
        graded = {"vth": threshold, "spike_exp": STATE_SHIFT, "state_exp": STATE_SHIFT}
        model: type
        if neuron.stage == "sigma":
            process, model = sdn.Sigma(shape=shape), processes.RestartingSigma
        elif neuron.stage == "delta":
            process, model = sdn.Delta(shape=shape, **graded), processes.RestartingDelta
        else:
            process, model = sdn.SigmaDelta(shape=shape, bias=bias, **graded), processes.RestartingSigmaDelta
        for key, value in reset.items():
            process.proc_params[key] = value
        self.models[process] = model
        return process

    def _stock_synapses(self, projection: Projection) -> Any:
        assert projection.weight is not None
        part, to, origin = projection.taps[np.argsort(projection.taps[:, 1], kind="stable")].T
        starts = np.searchsorted(to, np.arange(self.network[projection.target].sites + 1))
        blocks = (projection.weight[part].astype(np.int32), origin, starts)
        weights = sparse.bsr_matrix(blocks, matrix_shape(self.network, projection)).tocsr()
        weights.eliminate_zeros()
        synapses = Sparse(
            weights=weights,
            weight_exp=int(projection.exponent),
            # With 8 bits, Lava would drop the low bit of weights of both signs.
            num_weight_bits=8 + bool(weights.min() < 0 < weights.max()),
            # Graded, since the port adds up its sources' spikes.
            num_message_bits=24,
        )
        self.models[synapses] = PySparseModelBitAcc
        self._links += [(source, synapses.s_in) for source in projection.sources]
        return synapses
