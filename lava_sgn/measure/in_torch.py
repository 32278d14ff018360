"""Measuring a model that has no integer network: float or ReLU neurons, or any other torch module."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace as replace_fields
from numpy.typing import NDArray

from hardware_profiles.counts import Counts, count
from lava_sgn import console
from lava_sgn.data.preprocess import mean_by_clip
from lava_sgn.layers.graph import Graph
from lava_sgn.measure.one_pass import estimate_one_pass
from lava_sgn.measure.rounding import round_to_8_bits
from lava_sgn.measure.subject import FLOAT_BITS, Measurement, describe_subject, spikes_of
from lava_sgn.measure.torch_counts import count_module
from lava_sgn.measure.workload import Workload, add_activity
from lava_sgn.stored.run import TorchModel

_PASSES_AT_ONCE, _CALIBRATION_CLIPS = 16, 256


def run_in_torch(workload: Workload) -> tuple[Measurement, NDArray[Any]]:
    """The measurement, and the outputs of each pass."""
    run, clips = workload.model, len(workload.ids)
    assert isinstance(run, TorchModel)
    if not isinstance(run.module, Graph):
        subject = describe_subject(workload, _count_operations(workload, run), None)
        return Measurement(subject), np.zeros((len(workload.owners), 0))
    activity, outputs = None, []
    with console.progress(f"Running {run.path.name}", len(workload.owners)) as advance:
        for chunk in workload.chunks():
            for more, scores in run.activities(chunk):
                activity = add_activity(activity, more)
                outputs.append(scores)
                advance(more.passes)
    assert activity is not None
    counts = count(run.counted_network, activity, clips, FLOAT_BITS)
    subject = describe_subject(workload, counts, activity)
    if subject.steps == 1 and not subject.spikes:
        subject = replace_fields(subject, accuracy_8_bit=_score_at_8_bits(workload, run))
    with torch.no_grad():
        emitted = run.module.trace(torch.from_numpy(workload.inputs(slice(1))[:1]))
    measured = Measurement(
        subject,
        first_pass=spikes_of(counts, {name: values[:, 0].numpy() for name, values in emitted.items()}),
        one_pass=estimate_one_pass(run.counted_network, activity, clips, run.card),
    )
    return measured, np.concatenate(outputs)


def _score_at_8_bits(workload: Workload, run: TorchModel) -> float | None:
    rounded = round_to_8_bits(
        run, workload.inputs(slice(None, None, -(-len(workload.ids) // _CALIBRATION_CLIPS)))
    )
    outputs = np.concatenate([rounded.outputs(chunk) for chunk in workload.chunks()])
    return replace(workload, model=rounded).score(mean_by_clip(outputs, workload.owners)).get("accuracy")


def _count_operations(workload: Workload, run: TorchModel) -> Counts:
    """Count every clip, because the cost depends on where its zeros are."""
    parts, shares = [], []
    with console.progress(f"Counting {run.path.name}", len(workload.owners)) as advance:
        for chunk in workload.chunks():
            for piece in torch.from_numpy(chunk).split(_PASSES_AT_ONCE):
                parts.append(count_module(run.module, piece))
                shares.append(len(piece) / len(workload.ids))
                advance(len(piece))
    layers = []
    for same in zip(*(part.layers for part in parts), strict=True):
        macs, dense_ops = np.dot(shares, [(layer.macs, layer.dense_ops) for layer in same]).tolist()
        layers.append(
            replace_fields(same[0], work=(replace_fields(same[0].work[0], macs=macs, dense_ops=dense_ops),))
        )
    return Counts(tuple(layers), parts[0].weight_bits)
