"""MODEL and DATA as a Network and chunks of its integer inputs, for our own files and for anybody's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.stored import Stored, open_model
from netx_export.errors import InputError
from netx_export.files import read, slayer_inputs
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.result import Result
from sim.simulate import Backend, simulate

# Large, because Lava takes seconds to start for each chunk.
_CHUNK_BYTES = 1 << 27


@dataclass(frozen=True, eq=False)
class Workload:
    """Each person of a clip is one run. `data` is skeleton clips, or integer inputs in SLAYER's order."""

    model: Stored
    data: Dataset | Integers

    @cached_property
    def network(self) -> Network:
        return self.model.network()

    @property
    def clips(self) -> int:
        return len(self.data)

    @cached_property
    def clip_of_run(self) -> NDArray[np.str_]:
        """Each run's clip: its id, or in an array its index."""
        if isinstance(self.data, Dataset):
            return self.data.ids[np.nonzero(self.data.spans[..., 1])[0]]
        return np.arange(self.clips).astype(str)

    @property
    def runs(self) -> int:
        return len(self.clip_of_run)

    @property
    def steps(self) -> int:
        return self.model.own_card.preprocess.steps if isinstance(self.data, Dataset) else self.data.shape[-1]

    def chunks(self, record: bool = False) -> Iterator[Integers]:
        """Inputs (runs, steps, sites, channels) of bounded size; with `record`, so are their outputs."""
        if isinstance(self.data, Dataset):
            card, people = self.model.own_card, self.data.spans.shape[1]
            step_bytes = len(card.layout.joints) * card.preprocess.channels(card.dims)
        else:
            step_bytes, people = 8 * self.network.input.sites * self.network.input.channels, 1
        for node in self.network.populations if record else ():
            step_bytes += node.sites * node.channels * (1 if self.network.emits_spikes(node.name) else 4)
        size = max(_CHUNK_BYTES // (step_bytes * self.steps * people), 1)
        for start in range(0, self.clips, size):
            if isinstance(self.data, Dataset):
                clips = self.data.take(slice(start, start + size))
                yield np.concatenate([piece.inputs for piece in self.model.encoded(clips)])
            else:
                yield slayer_inputs(self.network, self.data[start : start + size])

    def results(self, backend: Backend = "engine", record: bool = False) -> Iterator[Result]:
        """Simulate a chunk at a time, behind a progress bar."""
        with console.progress(f"Simulating {self.model.path.name}", self.runs) as advance:
            for inputs in self.chunks(record):
                yield simulate(self.network, inputs, backend, record, advance)


class _CutShort(Stored):
    """The first layers of a file whose later ones may be of a kind that cannot run."""

    def __init__(self, path: Path, input_bits: int | None, layers: int) -> None:
        self.path, self.card, self._network = path, None, read(path, input_bits, layers)
        if "card" in self._network.metadata:
            raise InputError(f"--layers is for netx files made elsewhere, and {path} is ours. Leave it out.")

    def network(self) -> Network:
        return self._network


def added(total: Activity | None, more: Activity) -> Activity:
    """The activity of the chunks so far, if any, and of one more."""
    if total is None:
        return more
    return Activity(
        total.runs + more.runs,
        more.steps,
        {name: total.events[name] + events for name, events in more.events.items()},
        {name: total.coincidences[name] + pairs for name, pairs in more.coincidences.items()},
    )


def open_workload(
    model: str | Path,
    data: str | Path,
    limit: int | None = None,
    input_bits: int | None = None,
    layers: int | None = None,
) -> Workload:
    """The first `limit` of DATA's test clips or, for a netx file made elsewhere, of the inputs in a `.npy`.

    `layers` keeps only the first so many groups of such a file, input and flatten included.
    """
    if limit is not None and limit < 1:
        raise InputError(f"A limit of {limit} leaves no clips. Give at least 1.")
    stored = open_model(model, input_bits) if layers is None else _CutShort(Path(model), input_bits, layers)
    if stored.card is not None:
        return Workload(stored, stored.test_clips(data, limit))
    inputs = _map_array(Path(data), stored.path)[:limit]
    slayer_inputs(stored.network(), inputs[:1])
    return Workload(stored, inputs)


def _map_array(path: Path, model: Path) -> Integers:
    try:
        inputs: Integers = np.atleast_1d(np.lib.format.open_memmap(path, "r"))
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"Cannot read {path} as an array ({error}). {model} was not made by lava-sgn, so DATA must be "
            "a .npy file of integer inputs in SLAYER's order, (clips, ..., steps)."
        ) from error
    return inputs
