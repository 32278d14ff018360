"""Running a model on clips and counting what it did: in simulation if it deploys, and else in torch."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

import lava_sgn
from hardware_profiles.counts import Counts, count
from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.report.subject import Measurement, Subject
from lava_sgn.workload import Workload, added, open_workload
from sim.simulate import Backend, simulate

FLOAT_BITS = 32


def measure(
    model: Path,
    data: Path,
    limit: int | None,
    backend: Backend = "engine",
    input_bits: int | None = None,
    layers: int | None = None,
) -> Measurement:
    workload = open_workload(model, data, limit, input_bits, layers)
    card = workload.model.card
    if card is not None and card.task == "gait" and isinstance(workload.data, Dataset):
        central = workload.data.spans[:, [card.windows // 2]]
        workload = Workload(workload.model, replace(workload.data, spans=central))
    # Asked for another back end, a float model says why it cannot run there.
    if card is None or card.neurons == "slayer" or backend != "engine":
        measured, scores = _simulated(workload, data, backend)
    else:
        measured, scores = _in_torch(workload, data)
    if not isinstance(workload.data, Dataset):
        return measured
    if workload.model.own_card.task == "action":
        return _with_accuracy(measured, workload.model.own_card.classes, workload.data.labels, scores)
    # Rank-1 needs the whole gallery, which a limit would cut.
    rank1 = None if limit else lava_sgn.evaluate(model, data)["rank1"]
    return replace(measured, subject=msgspec.structs.replace(measured.subject, rank1=rank1))


def _simulated(workload: Workload, data: Path, backend: Backend) -> tuple[Measurement, NDArray[np.float64]]:
    network, results = workload.network, list(workload.results(backend))
    activity = reduce(added, (result.activity for result in results))
    counts = count(network, activity, workload.clips)
    first_run = simulate(network, _first_run(workload), record=True).outputs
    measured = Measurement(
        _subject(workload, data, counts),
        deployed=(network, activity),
        first_run=_spikes(counts, {name: outputs[0] for name, outputs in first_run.items()}),
    )
    return measured, _sums_by_clip(workload, np.concatenate([result.voltages for result in results]))


def _in_torch(workload: Workload, data: Path) -> tuple[Measurement, NDArray[np.float64]]:
    import torch

    from lava_sgn.layers.graph import Graph
    from lava_sgn.report.torch_counts import count_module
    from lava_sgn.run import Run

    run, example = workload.model, torch.from_numpy(_first_run(workload))
    assert isinstance(run, Run)
    if not isinstance(run.module, Graph):
        return Measurement(_subject(workload, data, count_module(run.module, example))), np.zeros(0)
    activity, scores = None, []
    with console.progress(f"Running {run.path.name}", workload.runs) as advance:
        for chunk in workload.chunks():
            for more, scored in run.activities(chunk):
                activity = added(activity, more)
                scores.append(scored)
                advance(more.runs)
    assert activity is not None
    counts = count(run.counted_network, activity, workload.clips, FLOAT_BITS)
    with torch.no_grad():
        first_run = {name: emitted[:, 0].numpy() for name, emitted in run.module.trace(example).items()}
    measured = Measurement(_subject(workload, data, counts), first_run=_spikes(counts, first_run))
    return measured, _sums_by_clip(workload, np.concatenate(scores))


def _first_run(workload: Workload) -> NDArray[Any]:
    first = workload.data.take(slice(1)) if isinstance(workload.data, Dataset) else workload.data[:1]
    return next(Workload(workload.model, first).chunks())[:1]


def _spikes(counts: Counts, emitted: dict[str, NDArray[Any]]) -> dict[str, NDArray[np.bool_]]:
    firing = {layer.name: layer.neurons for layer in counts.layers if layer.fires}
    return {name: emitted[name].reshape(-1, neurons) != 0 for name, neurons in firing.items()}


def _sums_by_clip(workload: Workload, scores: NDArray[Any]) -> NDArray[np.float64]:
    """The highest is the predicted class, as neither the readout's scale nor a mean would change it."""
    _, first_runs = np.unique(workload.clip_of_run, return_index=True)
    return np.asarray(np.add.reduceat(scores.astype(np.float64), np.sort(first_runs)))


def _subject(workload: Workload, data: Path, counts: Counts) -> Subject:
    card = workload.model.card
    return Subject(
        model=workload.model.path.resolve().name,
        architecture=card.model if card else "",
        built_from=card.neurons if card else "",
        device=card.device if card else "",
        data=workload.data.name if isinstance(workload.data, Dataset) else data.name,
        clips=workload.clips,
        windows=card.windows if card and card.task == "gait" else None,
        parameters=card.parameters if card else sum(layer.weights for layer in counts.layers),
        weight_bits=counts.weight_bits,
        layers=counts.layers,
    )


def _with_accuracy(
    measured: Measurement, classes: tuple[str, ...], labels: NDArray[np.str_], scores: NDArray[np.float64]
) -> Measurement:
    if unknown := sorted(set(labels) - set(classes)):
        console.note(f'{measured.subject.model} has no class "{unknown[0]}", so its accuracy is left out.')
        return measured
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, ([classes.index(label) for label in labels], scores.argmax(axis=1)), 1)
    subject = msgspec.structs.replace(measured.subject, accuracy=int(confusion.trace()) / len(labels))
    return replace(measured, subject=subject, classes=classes, confusion=confusion)
