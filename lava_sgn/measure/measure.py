"""Running a model on clips and counting its events: in a simulator if it has integers, else in torch."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as replace_fields
from numpy.typing import NDArray

from hardware_profiles.counts import count
from lava_sgn.card import Card
from lava_sgn.data.preprocess import mean_by_clip
from lava_sgn.data.video import ESTIMATOR_MACS
from lava_sgn.measure.one_pass import estimate_one_pass, rival_options
from lava_sgn.measure.subject import SCORES, Measurement, Subject, describe_subject, spikes_of
from lava_sgn.measure.workload import Workload, add_activity
from sim.simulate import Backend, simulate


def measure(workload: Workload, backend: Backend = "engine") -> Measurement:
    workload, card = workload.costed(), workload.model.card
    # Asked for another back end, a float model says why it cannot run there.
    if card is None or card.neurons == "slayer" or backend != "engine":
        measured, outputs = _simulate(workload, backend)
    else:
        from lava_sgn.measure.in_torch import run_in_torch

        measured, outputs = run_in_torch(workload)
    # The highest output is the predicted class, so the readout's scale does not matter.
    score = workload.score(mean_by_clip(outputs, workload.owners))
    figures = {key: score[key] for key in (*SCORES, "windows") if key in score}
    return replace(
        measured,
        subject=replace_fields(measured.subject, **figures),
        score=score,
        epochs=workload.model.metrics(),
        rival_options=rival_options(workload.model),
        notes=_note_pose_estimation(card, measured.subject),
    )


def _note_pose_estimation(card: Card | None, subject: Subject) -> list[str]:
    if card is None or not card.estimator:
        return []
    left_out = "Pose estimation is not in these figures, and costs far more"
    if card.estimator not in ESTIMATOR_MACS:
        return [f"{left_out}."]
    own = subject.counts.sops + subject.counts.macs
    own, span = (own / subject.seconds, "a second") if subject.seconds else (own, "a whole clip")
    return [
        f"{left_out}: {ESTIMATOR_MACS[card.estimator]:,} MACs for each frame of video, "
        f"against this network's {own:,.0f} operations for {span}."
    ]


def _simulate(workload: Workload, backend: Backend) -> tuple[Measurement, NDArray[Any]]:
    network, activity, voltages, spike_counts = workload.network, None, [], []
    for result in workload.results(backend, record=workload.scores_spikes):
        activity = add_activity(activity, result.activity)
        voltages.append(result.voltages)
        if workload.scores_spikes:
            spike_counts.append(result.outputs[network.output.name].sum(1).reshape(len(result.voltages), -1))
    assert activity is not None
    counts = count(network, activity, len(workload.ids))
    first_pass = simulate(network, workload.inputs(slice(1))[:1], record=True).outputs
    measured = Measurement(
        describe_subject(workload, counts, activity),
        deployed=(network, activity),
        first_pass=spikes_of(counts, {name: outputs[0] for name, outputs in first_pass.items()}),
        one_pass=estimate_one_pass(network, activity, len(workload.ids), workload.model.card),
    )
    # A last layer that never fires is a readout, whose voltages are its answer.
    return measured, np.concatenate(spike_counts if any(map(np.any, spike_counts)) else voltages)
