"""Running many clips: a plan for each network, a workspace for each thread, and chunks of clips."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Lock
from weakref import WeakKeyDictionary

import numba
import numpy as np

from hardware_profiles.activity import Activity
from netx_export.network import Network
from netx_export.nodes import ClipMap, Integers
from sim.engine.plan import make_plan
from sim.engine.stepper import RING_STEPS, Stepper
from sim.engine.workspace import Program, Workspace
from sim.result import Advance, Result, empty_outputs


@dataclass
class _Prepared:
    steps: int
    program: Program
    idle: list[Workspace] = field(default_factory=list)


_PREPARED: WeakKeyDictionary[Network, _Prepared] = WeakKeyDictionary()
_LOCK = Lock()


def run(network: Network, inputs: Integers, record: bool = False, advance: Advance | None = None) -> Result:
    """Simulate inputs that `sim.simulate` has checked, on as many threads as NUMBA_NUM_THREADS allows."""
    clips, steps = inputs.shape[:2]
    threads = min(numba.config.NUMBA_NUM_THREADS, clips)
    voltages = np.empty((clips, network.output.sites * network.output.channels), np.int32)
    outputs = empty_outputs(network, clips, steps) if record else {}
    fill = _fill_by_steps if _goes_by_steps(network, steps) else _fill_by_chunks
    activity, seconds = fill(network, inputs, voltages, outputs, threads, advance or (lambda _: None))
    return Result(activity, voltages, outputs, seconds)


def sum_activity(network: Network, workspaces: Sequence[Workspace], clips: int, steps: int) -> Activity:
    plan = workspaces[0].plan
    for workspace in workspaces:
        workspace.collect_counts()
    events = {
        name: np.sum([w.events[name] for w in workspaces], axis=0).reshape(network[name].sites, -1)
        for name in plan.counts
    }
    coincidences = {name: sum(w.coincidences(name) for w in workspaces) for name in plan.attentions}
    return Activity(clips, steps, events, coincidences)


def _goes_by_steps(network: Network, steps: int) -> bool:
    """Whether to use Steppers, which need no memory for each step and no new plan for each length."""
    prepared = _PREPARED.get(network)
    suits = steps > RING_STEPS or (prepared is not None and prepared.steps != steps)
    return suits and not any(isinstance(node, ClipMap) for node in network.nodes)


def _run_in_threads[W: Workspace](
    work: Callable[[W, int], int], items: range, workspaces: Sequence[W], advance: Advance
) -> None:
    """Call `work` on each item, in a thread for each workspace. It returns how many clips it finished."""
    idle: SimpleQueue[W] = SimpleQueue()
    for workspace in workspaces:
        idle.put(workspace)

    def borrow_and_work(item: int) -> int:
        workspace = idle.get()
        try:
            return work(workspace, item)
        finally:
            idle.put(workspace)

    pool = ThreadPoolExecutor(len(workspaces))
    try:
        for finished in (pool.map if len(workspaces) > 1 else map)(borrow_and_work, items):
            advance(finished)
    finally:
        pool.shutdown(cancel_futures=True)


def _fill_by_steps(
    network: Network,
    inputs: Integers,
    voltages: Integers,
    outputs: dict[str, Integers],
    threads: int,
    advance: Advance,
) -> tuple[Activity, float]:
    steppers = [Stepper(network) for _ in range(threads)]
    started = time.perf_counter()

    def run_clip(stepper: Stepper, clip: int) -> int:
        stepper.advance(inputs[clip], None, {name: array[clip] for name, array in outputs.items()})
        voltages[clip] = stepper.last_voltages
        stepper.restart()
        return 1

    _run_in_threads(run_clip, range(len(inputs)), steppers, advance)
    return sum_activity(network, steppers, *inputs.shape[:2]), time.perf_counter() - started


def _fill_by_chunks(
    network: Network,
    inputs: Integers,
    voltages: Integers,
    outputs: dict[str, Integers],
    threads: int,
    advance: Advance,
) -> tuple[Activity, float]:
    clips, steps = inputs.shape[:2]
    # A network is planned once, and keeps its workspaces for as long as it lives.
    with _LOCK:
        if network not in _PREPARED or _PREPARED[network].steps != steps:
            _PREPARED[network] = _Prepared(steps, Program(make_plan(network, steps)))
        prepared = _PREPARED[network]
        workspaces = [
            prepared.idle.pop() if prepared.idle else Workspace(prepared.program) for _ in range(threads)
        ]
    plan, started = prepared.program.plan, time.perf_counter()
    results = {plan.voltages: voltages} | {plan.outputs[name]: array for name, array in outputs.items()}
    chunk = min(plan.chunk_clips, -(-clips // threads))
    for workspace in workspaces:
        workspace.clear_counts()

    def run_chunk(workspace: Workspace, first: int) -> int:
        chosen = slice(first, first + chunk)
        workspace.run(inputs[chosen], {op: array[chosen] for op, array in results.items()})
        return len(inputs[chosen])

    _run_in_threads(run_chunk, range(0, clips, chunk), workspaces, advance)
    activity = sum_activity(network, workspaces, clips, steps)
    prepared.idle += workspaces
    return activity, time.perf_counter() - started
