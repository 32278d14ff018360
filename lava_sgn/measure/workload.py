"""Turning MODEL and DATA into a Network and chunks of its integer inputs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Column, Data
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks import task_of
from lava_sgn.tasks.base import Task
from lava_sgn.tasks.metrics import score_labels
from netx_export.errors import InputError
from netx_export.files import check_slayer_shape, slayer_inputs
from netx_export.network import Network
from netx_export.nir.inputs import integer_inputs
from netx_export.nodes import Integers, SigmaDelta
from sim.result import Result
from sim.simulate import Backend, simulate

# Large, because Lava takes seconds to start for each chunk.
_CHUNK_BYTES = 1 << 27


@dataclass(frozen=True, eq=False)
class Workload:
    """Clips for a model. Each takes one or more passes through the network."""

    model: Model
    name: str
    """The name of the data."""

    @cached_property
    def network(self) -> Network:
        return self.model.network()

    @property
    def ids(self) -> NDArray[np.str_]:
        raise NotImplementedError

    @property
    def owners(self) -> NDArray[np.intp]:
        """The clip of each pass."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, int]:
        """The steps of a pass, and the bytes that the input of a step takes."""
        raise NotImplementedError

    def inputs(self, clips: slice) -> Integers:
        """(passes, steps, sites, channels)."""
        raise NotImplementedError

    def costed(self) -> Workload:
        """The passes whose events `profile` counts."""
        return self

    @property
    def scores_spikes(self) -> bool:
        """Whether `score` takes the last layer's spike counts, and not its last voltages."""
        return False

    def score(self, outputs: NDArray[np.float64]) -> dict[str, Any]:
        """What `profile` reports beside the counts, given each clip's outputs."""
        raise NotImplementedError

    def quantisation(self) -> dict[str, Any]:
        """For a NIR file from another tool, the entry of the result that says what quantising changed."""
        return {}

    def chunks(self, record: bool = False) -> Iterator[Integers]:
        """Yield the inputs in chunks of bounded size. With `record`, the outputs count towards it."""
        steps, step_bytes = self.shape
        for node in self.network.populations if record else ():
            step_bytes += node.sites * node.channels * (1 if self.network.emits_spikes(node.name) else 4)
        size = max(_CHUNK_BYTES // (step_bytes * steps * int(np.bincount(self.owners).max())), 1)
        return (self.inputs(slice(start, start + size)) for start in range(0, len(self.ids), size))

    def results(self, backend: Backend = "engine", record: bool = False) -> Iterator[Result]:
        """Simulate a chunk at a time, behind a progress bar."""
        with console.progress(f"Simulating {self.model.path.name}", len(self.owners)) as advance:
            for inputs in self.chunks(record):
                yield simulate(self.network, inputs, backend, record, advance)


@dataclass(frozen=True, eq=False)
class Clips(Workload):
    """For a model made by lava-sgn. `passes` are test clips of `dataset`, cut into passes by its task."""

    task: Task
    dataset: Dataset
    passes: Dataset

    @property
    def ids(self) -> NDArray[np.str_]:
        return self.passes.ids

    @property
    def owners(self) -> NDArray[np.intp]:
        return np.nonzero(self.passes.spans[..., 1])[0]

    @property
    def shape(self) -> tuple[int, int]:
        shape = self.model.own_card.inputs
        return shape.steps or int(self.passes.spans[..., 1].max()), shape.sites * shape.channels

    def inputs(self, clips: slice) -> Integers:
        chunks = self.task.encode_chunks(self.model, self.passes.take(clips))
        return np.concatenate([chunk.inputs for chunk in chunks])

    def costed(self) -> Workload:
        return replace(self, passes=self.task.costed_passes(self.passes, self.model.own_card))

    def score(self, outputs: NDArray[np.float64]) -> dict[str, Any]:
        return self.task.score_costed(self.model, self.dataset, self.passes, outputs)


@dataclass(frozen=True, eq=False)
class Recordings(Clips):
    """For a model that takes any number of steps. Passes differ in length, so each is a chunk of its own."""

    def inputs(self, clips: slice) -> Integers:
        """Only the first pass."""
        return next(self.task.encode_chunks(self.model, self.passes.take(clips))).inputs

    def chunks(self, record: bool = False) -> Iterator[Integers]:
        return (chunk.inputs for chunk in self.task.encode_chunks(self.model, self.passes))


@dataclass(frozen=True, eq=False)
class _Integers(Workload):
    """For a file from another tool: inputs in SLAYER's axis order, and optionally their class indices."""

    array: Integers
    labels: Integers | None

    @property
    def ids(self) -> NDArray[np.str_]:
        return self.owners.astype(str)

    @property
    def owners(self) -> NDArray[np.intp]:
        return np.arange(len(self.array))

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[-1], 8 * self.network.input.sites * self.network.input.channels

    def inputs(self, clips: slice) -> Integers:
        return slayer_inputs(self.network, integer_inputs(self.network, self.array[clips]))

    def quantisation(self) -> dict[str, Any]:
        if self.model.circuit is None:
            return {}
        from sim.quantisation import measure_drift

        with console.progress(
            f"Running {self.model.path.name} without quantisation", len(self.array)
        ) as advance:
            drift = measure_drift(self.model.circuit, self.network, self.array, advance)
        return {"quantisation": asdict(drift)}

    @property
    def scores_spikes(self) -> bool:
        return self.labels is not None and not isinstance(self.network.output.neuron, SigmaDelta)

    def score(self, outputs: NDArray[np.float64]) -> dict[str, Any]:
        classes = [str(index) for index in range(outputs.shape[1])]
        score = {} if self.labels is None else score_labels(classes, self.labels.astype(str), outputs)
        return score | self.quantisation()


def add_activity(total: Activity | None, more: Activity) -> Activity:
    """Add one chunk's activity to the total. Passes of unequal length are merged into one long pass."""
    if total is None:
        return more
    alike = total.steps == more.steps
    return Activity(
        total.passes + more.passes if alike else 1,
        more.steps if alike else total.total_steps + more.total_steps,
        {name: total.events[name] + events for name, events in more.events.items()},
        {name: total.coincidences[name] + pairs for name, pairs in more.coincidences.items()},
    )


def open_workload(
    model: ModelChoice,
    data: Data,
    limit: int | None = None,
    input_bits: int | None = None,
    layers: int | None = None,
    labels: str | PathLike[str] | Column | None = None,
    dt_s: float | None = None,
) -> Workload:
    """Open a model with DATA's first `limit` test clips. For a file from another tool, DATA is an array.

    `layers` keeps only that many of a netx file's layer groups, counting input and flatten layers.
    """
    if limit is not None and limit < 1:
        raise InputError(f"A limit of {limit} leaves no clips. Give at least 1.")
    opened = open_model(model, input_bits, layers=layers, dt_s=dt_s, inputs=_peek(data))
    if opened.card is None:
        return _open_integers(opened, data, labels, limit)
    if labels is not None:
        raise InputError(f"--labels is for files from other tools. {opened.path} takes its labels from DATA.")
    task, dataset = task_of(opened), opened.load(data)
    if opened.card.inputs.steps is None:
        passes = task.cut(tested_clips(dataset), opened.card).take(slice(limit))
        return Recordings(opened, dataset.name, task, dataset, passes)
    passes = task.cut(tested_clips(dataset).take(slice(limit)), opened.card)
    return Clips(opened, dataset.name, task, dataset, passes)


def _peek(data: Any) -> NDArray[Any] | None:
    """DATA's inputs if it is an array, else None. A NIR file is quantised for their range."""
    given = data[0] if isinstance(data, tuple) and data else data
    if isinstance(given, str | PathLike) or hasattr(given, "__array__"):
        with suppress(InputError):
            return _open_array(given, advice="")
    return None


def _open_integers(model: Model, data: Any, labels: Any, limit: int | None) -> Workload:
    if isinstance(data, tuple) and len(data) == 2 and labels is None:
        data, labels = data
    numbers = "numbers" if model.circuit else "integers"
    advice = (
        f"{model.path} was not made by lava-sgn, so DATA must be a .npy file of {numbers} in SLAYER's order, "
        "(clips, ..., steps)."
    )
    inputs = _open_array(data, advice)
    check_slayer_shape(model.network(), inputs.shape)
    if labels is not None:
        output = model.network().output
        classes = output.sites * output.channels
        advice = f"Give each of the {len(inputs):,} clips its class, from 0 to {classes - 1}."
        labels = _open_array(labels, advice)
        if labels.shape != (len(inputs),) or not np.isin(labels, np.arange(classes)).all():
            raise InputError(f"The labels, {labels.shape} of {labels.dtype}, do not fit. {advice}")
        labels = labels[:limit].astype(np.int64)
    return _Integers(
        model, Path(data).name if isinstance(data, str | PathLike) else "arrays", inputs[:limit], labels
    )


def _open_array(given: Any, advice: str) -> NDArray[Any]:
    is_file = isinstance(given, str | PathLike)
    try:
        return np.array(np.lib.format.open_memmap(given, "r") if is_file else given, copy=None, ndmin=1)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"Cannot read {given if is_file else 'that'} as a .npy array ({error}). {advice}"
        ) from error
