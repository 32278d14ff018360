"""One launch of Lava for all the clips. It runs inside the supervised subprocess."""

import resource
import time

import numpy as np
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg

from hardware_profiles.activity import Activity
from netx_export.errors import RunError
from netx_export.network import Network
from netx_export.nodes import Cuba, Integers, Relay
from sim.lava_run.circuit import Circuit
from sim.lava_run.schedule import Schedule
from sim.lava_run.supervisor import watching_processes
from sim.result import Advance, Result

_FILES_PER_PROCESS, _FILES_PER_CHANNEL, _FILES_BESIDES = 10, 2, 64
_CHANNEL_DEPTH = 4
"""Processes keep in step, so one message is in flight. Lava's 64 would fill a container's shared memory."""


def run_clips(
    network: Network, schedule: Schedule, inputs: Integers, record: bool, advance: Advance
) -> Result:
    circuit = Circuit(network, schedule, inputs, record)
    _allow_open_files(circuit)
    output, neuron = circuit.emitters[network.output.name], network.output.neuron
    configuration = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=circuit.models)
    voltages = circuit.recorder.last.reshape(len(inputs), -1)
    if not isinstance(neuron, Relay):
        voltages = np.zeros_like(voltages)
    latency = schedule.latency[network.output.name]
    with watching_processes():
        output.create_runtime(configuration, compile_config={"pypy_channel_size": _CHANNEL_DEPTH})
        started = time.perf_counter()
        for clip in range(len(inputs)):
            output.run(RunSteps(schedule.period + (latency if clip == 0 else 0)))
            if not isinstance(neuron, Relay):
                voltages[clip] = (output.v if isinstance(neuron, Cuba) else output.sigma).get()
            advance(1)
        if behind := max(schedule.latency.values()) - latency:
            output.run(RunSteps(behind))
        seconds = time.perf_counter() - started
    output.stop()

    coincidences = {name: int(attend.coincidences.sum()) for name, attend in circuit.attention.items()}
    activity = Activity(len(inputs), schedule.steps, circuit.recorder.events, coincidences)
    return Result(activity, voltages, circuit.recorder.outputs, seconds)


def _allow_open_files(circuit: Circuit) -> None:
    channels = sum(len(port.in_connections) for process in circuit.models for port in process.in_ports)
    needed = _FILES_PER_PROCESS * len(circuit.models) + _FILES_PER_CHANNEL * channels + _FILES_BESIDES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < needed:
        raise RunError(
            f"This network's {len(circuit.models)} Processes need {needed} open files, but the hard limit is "
            f"{hard}. Raise it (see `ulimit -Hn`), or use the engine."
        )
    if soft != resource.RLIM_INFINITY and soft < needed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
