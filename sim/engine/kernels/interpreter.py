"""The one compiled entry point. It runs any plan, so no network is ever compiled."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from netx_export.compiled import cached_njit
from sim.engine.kernels.dense import attend, mix, multiply, multiply_one_step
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
    elif span.steps == 1:
        multiply_one_step(op, span)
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


@kernel
def _run_pass(work: Any, ops: Any, clip: int, step: int, steps: int, counted: bool) -> None:
    fresh = step == work.reset
    for site in range(0, work.sites, work.span_sites):
        sites = min(work.span_sites, work.sites - site)
        span = Span(
            clip, step, steps, site, sites, work.channels, work.drive, work.drive_stride, fresh, counted
        )
        for op in range(work.first_op, work.last_op):
            _execute(ops[op], span)


def _cached(sources: str) -> Callable[[Any, Any, Any, int, int, int], None]:
    """numba looks only at this file to tell whether its cache is stale, but also keys it by the closure."""

    def interpret(stages: Any, passes: Any, ops: Any, clips: int, first_step: int, end_step: int) -> None:
        _ = sources
        for clip in range(clips):
            for stage in stages:
                step, end = first_step, min(stage.steps, end_step)
                while step < end:
                    counted = step >= stage.lead
                    steps = min(stage.window, end - step) if counted else 1
                    for index in range(stage.first_pass, stage.last_pass):
                        if step >= passes[index].start:
                            _run_pass(passes[index], ops, clip, step, steps, counted)
                    step += steps

    return cached_njit(nogil=True, error_model="numpy")(interpret)


_FILES = sorted(Path(__file__).parent.glob("*.py"))
interpret = _cached(sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest())
