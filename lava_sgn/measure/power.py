"""The power of a model that runs all the time: overall, while nothing happens, and during actions."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import astuple

from hardware_profiles.activity import Activity
from hardware_profiles.counts import count
from hardware_profiles.fit import Fit
from hardware_profiles.pricing import Traffic, price
from hardware_profiles.profile import Profile
from lava_sgn.measure.subject import FLOAT_BITS
from lava_sgn.measure.summary import select_priced
from lava_sgn.measure.workload import Recordings, Workload
from lava_sgn.stored.model import Model
from netx_export.nodes import Integers
from sim.stream import Stream

_STEPS_AT_ONCE = 4096


def measure_power(
    workload: Workload, profiles: Mapping[str, Profile], fits: Mapping[str, Fit]
) -> dict[str, Any]:
    """The power in uW under each profile: the mean energy of a step, times the steps per second.

    The result is empty for a model that takes clips. Idle steps are those outside every labelled stretch.
    """
    if not isinstance(workload, Recordings):
        return {}
    model: Any = workload.model
    steps_per_s, deploys = workload.task.steps_per_s(model.card), model.card.neurons == "slayer"
    network = model.network() if deploys else model.counted_network
    steps, events = np.zeros(2, np.int64), dict[str, Any]()
    for chunk, labelled in workload.task.labelled_steps(model, workload.dataset, workload.passes):
        for piece, emitted in (_run_in_engine if deploys else _run_in_torch)(model, chunk.inputs[0]):
            masks = np.stack([~labelled[piece], labelled[piece]])
            steps += masks.sum(1)
            for name, values in emitted.items():
                counts = np.stack([np.count_nonzero(values[mask], axis=0) for mask in masks])
                events[name] = events.get(name, 0) + counts
    result: dict[str, Any] = {"steps_per_s": steps_per_s}
    for key, states in (("power_uw", [0, 1]), ("idle_power_uw", [0]), ("active_power_uw", [1])):
        if total := int(steps[states].sum()):
            activity = Activity(1, total, {name: both[states].sum(0) for name, both in events.items()}, {})
            counted = count(network, activity, 1) if deploys else count(network, activity, 1, FLOAT_BITS)
            # A fit's traffic is per recording. Scale it by each layer's share of spikes in these steps.
            shares = {
                name: len(workload.ids) * both[states].sum() / max(both.sum(), 1)
                for name, both in events.items()
            }
            result[key] = {
                name: float(
                    price(counted, profile, _scale_traffic(fits.get(name), shares)).energy_uj
                    * steps_per_s
                    / total
                )
                for name, profile in select_priced(profiles, fits).items()
            }
    return result


def _scale_traffic(fit: Fit | None, shares: Mapping[str, float]) -> dict[str, Traffic]:
    traffic = fit.traffic if fit else {}
    return {name: Traffic(*(part * shares[name] for part in astuple(sent))) for name, sent in traffic.items()}


def _run_in_engine(model: Model, inputs: Integers) -> Iterator[tuple[slice, dict[str, Any]]]:
    """For each block of steps, yield their range and what each layer emits in them."""
    stream = Stream(model.network())
    for start in range(0, len(inputs), _STEPS_AT_ONCE):
        piece = slice(start, start + _STEPS_AT_ONCE)
        yield piece, {stream.network.input.name: inputs[piece], **stream.record(inputs[piece])[1]}


def _run_in_torch(model: Any, inputs: Integers) -> Iterator[tuple[slice, dict[str, Any]]]:
    import torch

    with torch.no_grad():
        emitted = model.graph.trace(torch.from_numpy(inputs)[None], scores=False)
    silent = np.zeros((len(inputs), 1, len(model.card.classes)))
    yield slice(None), {"readout": silent, **{name: values[:, 0].numpy() for name, values in emitted.items()}}
