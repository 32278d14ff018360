"""Running a model on clips and counting what it did: in simulation if it deploys, and else in torch."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hardware_profiles.counts import Counts, count
from lava_sgn import console
from lava_sgn.data.preprocess import mean_by_clip
from lava_sgn.measure.subject import Measurement, Subject
from lava_sgn.measure.workload import Workload, add_activity
from sim.simulate import Backend, simulate

FLOAT_BITS = 32


def measure(workload: Workload, backend: Backend = "engine") -> Measurement:
    workload, card = workload.costed(), workload.model.card
    # Asked for another back end, a float model says why it cannot run there.
    if card is None or card.neurons == "slayer" or backend != "engine":
        measured, outputs = _simulate(workload, backend)
    else:
        measured, outputs = _run_in_torch(workload)
    # The highest output is the predicted class, so the readout's scale does not matter.
    score = workload.score(mean_by_clip(outputs, workload.owners))
    figures = {key: score[key] for key in Subject.__struct_fields__ if key in score}
    return replace(
        measured,
        subject=msgspec.structs.replace(measured.subject, **figures),
        score=score,
        epochs=workload.model.metrics(),
    )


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
        _subject(workload, counts),
        deployed=(network, activity),
        first_pass=_spikes(counts, {name: outputs[0] for name, outputs in first_pass.items()}),
    )
    # A last layer that never fires is a readout, whose voltages are its answer.
    return measured, np.concatenate(spike_counts if any(map(np.any, spike_counts)) else voltages)


def _run_in_torch(workload: Workload) -> tuple[Measurement, NDArray[Any]]:
    import torch

    from lava_sgn.layers.graph import Graph
    from lava_sgn.measure.torch_counts import count_module
    from lava_sgn.stored.run import TorchModel

    run, example = workload.model, torch.from_numpy(workload.inputs(slice(1))[:1])
    assert isinstance(run, TorchModel)
    if not isinstance(run.module, Graph):
        return Measurement(_subject(workload, count_module(run.module, example))), np.zeros(
            (len(workload.owners), 0)
        )
    activity, outputs = None, []
    with console.progress(f"Running {run.path.name}", len(workload.owners)) as advance:
        for chunk in workload.chunks():
            for more, scores in run.activities(chunk):
                activity = add_activity(activity, more)
                outputs.append(scores)
                advance(more.runs)
    assert activity is not None
    counts = count(run.counted_network, activity, len(workload.ids), FLOAT_BITS)
    with torch.no_grad():
        first_pass = {name: emitted[:, 0].numpy() for name, emitted in run.module.trace(example).items()}
    return Measurement(_subject(workload, counts), first_pass=_spikes(counts, first_pass)), np.concatenate(
        outputs
    )


def _spikes(counts: Counts, emitted: dict[str, NDArray[Any]]) -> dict[str, NDArray[np.bool_]]:
    firing = {layer.name: layer.neurons for layer in counts.layers if layer.fires}
    return {name: emitted[name].reshape(-1, neurons) != 0 for name, neurons in firing.items()}


def _subject(workload: Workload, counts: Counts) -> Subject:
    card = workload.model.card
    return Subject(
        model=workload.model.path.resolve().name,
        architecture=card.model if card else "",
        built_from=card.neurons if card else "",
        device=card.device if card else "",
        data=workload.name,
        clips=len(workload.ids),
        parameters=card.parameters if card else sum(layer.weights for layer in counts.layers),
        weight_bits=counts.weight_bits,
        layers=counts.layers,
    )
