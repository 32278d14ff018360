"""The one compiled entry point. It runs any plan, so no network is ever compiled."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba

from sim.engine.kernels.dense import attend, mix, multiply
from sim.engine.kernels.events import add_events, spikes_in
from sim.engine.kernels.moves import copy, emit, gather, record, sum_spikes
from sim.engine.kernels.neurons import cuba, sigma_delta
from sim.engine.kernels.ops import Kind, Span
from sim.engine.kernels.vectors import kernel


@kernel
def _synapses(op: Any, span: Span) -> None:
    if span.site == 0 and op.event_weight:
        op.use_events = not op.weight or spikes_in(op, span.step + span.steps // 2) < op.event_limit
    if op.use_events:
        add_events(op, span)
    else:
        multiply(op, span)


@kernel
def _execute(op: Any, span: Span) -> None:
    if op.kind == Kind.SYNAPSES.value:
        _synapses(op, span)
    elif op.kind == Kind.CUBA.value:
        cuba(op, span)
    elif op.kind == Kind.COPY.value:
        copy(op, span)
    elif op.kind == Kind.EMIT.value:
        emit(op, span)
    elif op.kind == Kind.MIX.value:
        mix(op, span)
    elif op.kind == Kind.ATTEND.value:
        attend(op, span)
    elif op.kind == Kind.SIGMA_DELTA.value:
        sigma_delta(op, span)
    elif op.kind == Kind.SUM_SPIKES.value:
        sum_spikes(op, span)
    elif op.kind == Kind.GATHER.value:
        gather(op, span)
    else:
        record(op, span)


def _cached(sources: str) -> Callable[[Any, Any, Any, int], None]:
    """numba looks only at this file to tell whether its cache is stale, but also keys it by the closure."""

    def interpret(stages: Any, passes: Any, ops: Any, runs: int) -> None:
        _ = sources
        for run in range(runs):
            for stage in stages:
                step = 0
                while step < stage.steps:
                    counted = step >= stage.lead
                    steps = min(stage.window, stage.steps - step) if counted else 1
                    for index in range(stage.first_pass, stage.last_pass):
                        work = passes[index]
                        for site in range(0, work.sites if step >= work.start else 0, work.span_sites):
                            sites, fresh = min(work.span_sites, work.sites - site), step == work.start
                            span = Span(
                                run,
                                step,
                                steps,
                                site,
                                sites,
                                work.channels,
                                work.drive,
                                work.drive_stride,
                                fresh,
                                counted,
                            )
                            for op in range(work.first_op, work.last_op):
                                _execute(ops[op], span)
                    step += steps

    compiled: Callable[[Any, Any, Any, int], None] = numba.njit(cache=True, nogil=True, error_model="numpy")(
        interpret
    )
    return compiled


_FILES = sorted(Path(__file__).parent.glob("*.py"))
interpret = _cached(sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest())
