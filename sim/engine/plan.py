"""From a Network to the stages that run one clip through it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import (
    DECAY_UNIT,
    STATE_SHIFT,
    Attention,
    ClipMap,
    Cuba,
    Input,
    Node,
    Population,
    SigmaDelta,
)
from sim.engine import packing
from sim.engine.drives import Drives, is_plain
from sim.engine.kernels import neurons
from sim.engine.kernels.ops import WIDE, Kind
from sim.engine.kernels.tile import TAKES_SIGNED_BYTES
from sim.engine.operands import Operands
from sim.engine.program import WINDOW, Buffer, Field, Op, Pass, Stage, constant, reading, round_up, writing

_STAGES = {"delta": neurons.DELTA, "sigma": neurons.SIGMA, "sigma-delta": neurons.SIGMA_DELTA}
_CHUNK_BYTES, _CHUNK_CLIPS = 2**19, 32


@dataclass(frozen=True, eq=False)
class Plan:
    """The stages, and the places where a caller puts inputs and finds results."""

    stages: list[Stage]
    inputs: Buffer
    """Room for the steps of `chunk_clips` clips."""
    chunk_clips: int
    counts: dict[str, Buffer]
    attentions: dict[str, Op]
    outputs: dict[str, Op]
    voltages: Op
    lead: int
    continuous: bool
    """Whether states last from call to call. Results are then read in place, from the two fields below."""
    emitted: dict[str, Buffer]
    step_voltages: Buffer


def make_plan(network: Network, steps: int, continuous: bool = False) -> Plan:
    return _Planner(network, steps, continuous).plan()


def _loops(network: Network) -> list[tuple[list[Node], bool]]:
    """Group the nodes: each feedback loop together, and others singly. The flag marks the loops."""
    position = {node.name: index for index, node in enumerate(network.nodes)}
    groups: list[tuple[list[Node], bool]] = []
    reach = -1
    for index, node in enumerate(network.nodes):
        latest = max((position.get(s, -1) for p in network.into(node.name) for s in p.sources), default=-1)
        if index > reach:
            groups.append(([], latest >= index))
        elif isinstance(node, ClipMap):
            raise InputError(
                f'Layer "{node.name}" needs a whole clip, so it cannot lie inside a feedback loop.'
            )
        groups[-1][0].append(node)
        reach = max(reach, latest)
    return groups


def _cuba_fields(neuron: Cuba, bias: Any) -> dict[str, Field]:
    keep = DECAY_UNIT - neuron.voltage_decay
    zeros = (keep & -keep).bit_length() - 1 if keep else 12
    # Within this, voltage times keep fits 32 bits, and the current cannot have wrapped.
    limit = 1 << min(21, 31 - (keep >> zeros).bit_length())
    quick = neuron.current_decay == DECAY_UNIT and np.abs(bias).max() <= 2**21
    return {
        "threshold": int(np.clip(neuron.threshold << STATE_SHIFT, -(2**23), 2**23)),
        "current_keep": DECAY_UNIT - neuron.current_decay,
        "voltage_keep": keep,
        "quick_keep": keep >> zeros,
        "quick_shift": 12 - zeros,
        "quick_limit": limit if quick else 0,
    }


class _Planner:
    def __init__(self, network: Network, steps: int, continuous: bool) -> None:
        self.network, self.steps, self.continuous = network, steps, continuous
        self.lead = max(network.lead_steps.values())
        self.rows = self.lead + steps
        # What is emitted before a node's start must be 0, so with a lead no memory is shared.
        kept = continuous or self.lead > 0
        everything: tuple[Input | Node, ...] = (network.input, *network.nodes)
        self.emitted = {
            node.name: Buffer(self.rows, node.sites * node.channels, self._size(node.name), kept)
            for node in everything
        }
        self.counts = {
            node.name: Buffer(1, node.sites * node.channels, 4, kept=True)
            for node in everything
            if isinstance(node, Input | Population)
        }
        self.states = {
            node.name: Buffer(2, node.sites * node.channels, 4, continuous) for node in network.populations
        }
        self.operands = Operands(self.emitted, self.rows)
        self.drives = Drives(network, self.operands)
        self.stages: list[Stage] = []
        self.attentions: dict[str, Op] = {}
        self.outputs: dict[str, Op] = {}

    def _size(self, name: str) -> int:
        bits = self.network.input.bits if name == self.network.input.name else 32
        if self.network.emits_spikes(name) or (bits <= 8 and TAKES_SIGNED_BYTES):
            return 1
        return 2 if bits <= 16 else 4

    def plan(self) -> Plan:
        source, output = self.network.input, self.network.output
        size = 1 if source.bits <= 8 else self._size(source.name)
        clip_bytes = self.steps * source.sites * source.channels * size
        clips = 1 if self.continuous else int(np.clip(_CHUNK_BYTES // clip_bytes, 1, _CHUNK_CLIPS))
        inputs = Buffer(clips * self.steps, source.sites * source.channels, size, kept=True)
        take = Op(Kind.COPY, reading(inputs, -self.lead) | {"clip_stride": self.steps * inputs.stride})
        emit = Op(Kind.EMIT, writing(self.emitted[source.name]) | {"counts": self.counts[source.name]})
        self.operands.passes.append(Pass(source.sites, source.channels, [take, emit], self.lead))
        self._end_stage()
        stateful = isinstance(output.neuron, Cuba | SigmaDelta)
        step_voltages = self.emitted[output.name]
        for nodes, looped in _loops(self.network):
            for node in nodes:
                self._add_node(node)
            if self.continuous and stateful and output in nodes:
                step_voltages, looped = self._keep_each_voltage(output), True
            self._end_stage(1 if looped else WINDOW)
            for node in nodes:
                if isinstance(node, Population):
                    self.outputs[node.name] = self._record(self.emitted[node.name], self.lead, self.steps)
        last = (self.states[output.name], 0) if stateful else (self.emitted[output.name], self.rows - 1)
        voltages = self._record(*last, rows=1)
        emitted = {name: self.emitted[name] for name in self.outputs}
        return Plan(
            self.stages,
            inputs,
            clips,
            self.counts,
            self.attentions,
            self.outputs,
            voltages,
            self.lead,
            self.continuous,
            emitted,
            step_voltages,
        )

    def _keep_each_voltage(self, node: Population) -> Buffer:
        """Copy the voltages to a row for each step. The stage must go a step at a time."""
        voltages = Buffer(self.rows, node.sites * node.channels, 4, kept=True)
        take = Op(Kind.COPY, reading(self.states[node.name]) | {"source_stride": 0})
        self.operands.passes.append(Pass(node.sites, node.channels, [take, Op(Kind.EMIT, writing(voltages))]))
        return voltages

    def _end_stage(self, window: int = WINDOW) -> None:
        operands = self.operands
        self.stages.append(Stage(self.rows, window, self.lead, operands.passes + operands.last_passes))
        operands.passes, operands.last_passes = [], []

    def _record(self, buffer: Buffer, first: int, rows: int) -> Op:
        size = buffer.width * buffer.size
        op = Op(Kind.RECORD, reading(buffer, first) | {"target_stride": size, "clip_stride": rows * size})
        if not self.continuous:
            self.stages.append(Stage(rows, rows, passes=[Pass(1, 1, [op])]))
        return op

    def _add_node(self, node: Node) -> None:
        if isinstance(node, Population):
            work = self._population(node)
        else:
            if isinstance(node, Attention):
                op = self.attentions[node.name] = self.drives.of_attention(node)
                if self._is_fused(node):
                    return
            else:
                product, op = self.drives.of_clip_map(node)
                self._end_stage()
                self.stages.append(product)
            work = Pass(node.sites, node.channels, [op, Op(Kind.EMIT, writing(self.emitted[node.name]))])
        self.operands.passes.append(work)

    def _is_fused(self, node: Attention) -> bool:
        """Whether one population takes the product as it is, and so can have it written into its drive."""
        readers = [p for p in self.network.projections if node.name in p.sources]
        mapped = any(isinstance(other, ClipMap) and other.source == node.name for other in self.network.nodes)
        alone = len(readers) == 1 and len(readers[0].sources) == 1 and not mapped
        return alone and is_plain(self.network, readers[0]) and not readers[0].negate

    def _population(self, node: Population) -> Pass:
        ops = []
        for projection in self.network.into(node.name):
            source = self.network[projection.sources[0]]
            if isinstance(source, Attention) and self._is_fused(source):
                ops.append(self.attentions[source.name])
                ops[-1].fields |= packing.scaling(projection.exponent)
            else:
                ops += self.drives.of_projection(projection)
        target = self.emitted[node.name]
        ops = ops or [Op(Kind.COPY, reading(Buffer(self.rows, target.width, 1, kept=True)))]
        work = Pass(node.sites, node.channels, ops, self.lead - self.network.lead_steps[node.name])

        neuron, state = node.neuron, self.states[node.name]
        fields = writing(target) | {"counts": self.counts[node.name]}
        bias = np.zeros(node.channels, np.int64) if node.bias is None else node.bias.astype(np.int64)
        if isinstance(neuron, Cuba):
            kind, bias = Kind.CUBA, bias << STATE_SHIFT
            fields |= _cuba_fields(neuron, bias)
        elif isinstance(neuron, SigmaDelta):
            kind, bias = Kind.SIGMA_DELTA, bias << 12
            fields |= {"threshold": neuron.threshold << 12, "stage": _STAGES[neuron.stage]}
        else:
            kind = Kind.EMIT
        if kind != Kind.EMIT:
            fields |= {"state": state, "state_stride": state.stride}
        # A bias that all sites share is laid out for one span only.
        lanes = np.resize(
            bias, round_up(bias.size if bias.ndim == 2 else work.span_sites * node.channels, WIDE)
        )
        fields |= {
            "bias": constant(lanes.astype(np.int32)),
            "bias_stride": (bias.ndim - 1) * 4 * node.channels,
        }
        ops.append(Op(kind, fields))
        return work
