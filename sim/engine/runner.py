"""Running many clips: a plan for each network, a workspace for each thread, and chunks of clips."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock
from weakref import WeakKeyDictionary

import numba
import numpy as np

from hardware_profiles.activity import Activity
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.engine.plan import Plan, make_plan
from sim.engine.workspace import Workspace
from sim.result import Result


@dataclass
class _Prepared:
    steps: int
    plan: Plan
    idle: list[Workspace] = field(default_factory=list)


_PREPARED: WeakKeyDictionary[Network, _Prepared] = WeakKeyDictionary()
_LOCK = Lock()


def _borrow(network: Network, steps: int, count: int) -> tuple[_Prepared, list[Workspace]]:
    """A network is planned once and keeps its workspaces, for as long as it lives and its steps stay."""
    with _LOCK:
        if network not in _PREPARED or _PREPARED[network].steps != steps:
            _PREPARED[network] = _Prepared(steps, make_plan(network, steps))
        prepared = _PREPARED[network]
        return prepared, [
            prepared.idle.pop() if prepared.idle else Workspace(prepared.plan) for _ in range(count)
        ]


def _activity(network: Network, workspaces: list[Workspace], runs: int, steps: int) -> Activity:
    plan = workspaces[0].plan
    events = {
        name: np.sum([w.events[name] for w in workspaces], axis=0).reshape(network[name].sites, -1)
        for name in plan.counts
    }
    coincidences = {name: sum(w.coincidences(name) for w in workspaces) for name in plan.attentions}
    return Activity(runs, steps, events, coincidences)


def run(
    network: Network, inputs: Integers, record: bool = False, advance: Callable[[int], None] | None = None
) -> Result:
    """Simulate inputs that `sim.simulate` has checked, on as many threads as NUMBA_NUM_THREADS allows."""
    runs, steps = inputs.shape[:2]
    threads = min(numba.config.NUMBA_NUM_THREADS, runs)
    prepared, workspaces = _borrow(network, steps, threads)
    plan, started = prepared.plan, time.perf_counter()

    voltages = np.empty((runs, network.output.sites * network.output.channels), np.int32)
    outputs: dict[str, Integers] = {
        node.name: np.empty(
            (runs, steps, node.sites, node.channels), "i1" if network.emits_spikes(node.name) else "i4"
        )
        for node in (network.populations if record else ())
    }
    results = {plan.voltages: voltages} | {plan.outputs[name]: array for name, array in outputs.items()}
    chunk = min(plan.chunk_runs, -(-runs // threads))
    idle: SimpleQueue[Workspace] = SimpleQueue()
    for workspace in workspaces:
        workspace.clear_counts()
        idle.put(workspace)

    def run_chunk(first: int) -> int:
        clips, workspace = slice(first, first + chunk), idle.get()
        try:
            workspace.run(inputs[clips], {op: array[clips] for op, array in results.items()})
        finally:
            idle.put(workspace)
        return len(inputs[clips])

    pool = ThreadPoolExecutor(threads)
    try:
        for finished in (pool.map if threads > 1 else map)(run_chunk, range(0, runs, chunk)):
            if advance:
                advance(finished)
    finally:
        pool.shutdown(cancel_futures=True)
    activity = _activity(network, workspaces, runs, steps)
    prepared.idle += workspaces
    return Result(activity, voltages, outputs, time.perf_counter() - started)
