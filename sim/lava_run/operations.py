"""What our own Processes compute each step, in numpy. Values are (sites, channels), in wrapping int32."""

import mmap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Integers, Projection


class Inlet(NamedTuple):
    """What `source` emits. A `late` one gives the previous step's, which is what lets a loop close."""

    source: str
    late: bool = False


Values = Mapping[Inlet, Integers]


class Operation(Protocol):
    inlets: Sequence[Inlet]

    def __call__(self, values: Values, clip: int, step: int) -> Integers: ...


def shared_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that forked Processes share with the session. Lava's Var.get() sends one value at a time."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, size), dtype).reshape(shape)


def _wrapped(products: NDArray[Any]) -> Integers:
    """Products go through float64, which is exact to 53 bits, since numpy multiplies integers slowly."""
    return products.astype(np.int64).astype(np.int32)


def _scaled(values: Integers, exponent: int) -> Integers:
    return values << exponent if exponent > 0 else values >> -exponent


class Play:
    """Presents the clips."""

    inlets: Sequence[Inlet] = ()

    def __init__(self, inputs: Integers) -> None:
        self.inputs = inputs

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        present = 0 <= clip < len(self.inputs) and step >= 0
        return np.asarray(self.inputs[clip, step] if present else np.zeros_like(self.inputs[0, 0]), np.int32)


class Synapses:
    """One projection, with its weights stored once however many sites share them."""

    def __init__(self, network: Network, projection: Projection, first_step: int) -> None:
        source, target = network[projection.sources[0]], network[projection.target]
        late = network.is_fed_back(projection)
        self.inlets = [Inlet(name, late) for name in projection.sources]
        self.exponent, self.first_step = projection.exponent, first_step
        weights: list[Any] = [None]
        depth = 1
        if projection.weight is not None and projection.delay_steps is not None:
            delays = projection.delay_steps.astype(np.int64) - late
            depth = int(delays.max()) + 1
            weights = [_by_delay(*part, depth) for part in zip(projection.weight, delays, strict=True)]
        elif projection.weight is not None:
            weights = list(projection.weight.astype(np.float64))
        self.history = np.zeros((source.sites, depth, source.channels))
        gains = projection.tap_gains.astype(np.int32) * (-1 if projection.negate else 1)
        self.shape = (target.sites, target.channels)
        self.parts = []
        for part, weight in enumerate(weights):
            mine = projection.taps[:, 0] == part
            origins, columns = np.unique(projection.taps[mine, 2], return_inverse=True)
            places = (projection.taps[mine, 1], columns)
            self.parts.append(
                (weight, origins, sparse.csr_matrix((gains[mine], places), (target.sites, len(origins))))
            )

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        self.history[:, 1:] = 0 if step == self.first_step else self.history[:, :-1]
        self.history[:, 0] = sum(values[inlet] for inlet in self.inlets)
        seen = self.history.reshape(len(self.history), -1)
        drive = np.zeros(self.shape, np.int32)
        for weight, origins, mixing in self.parts:
            drive += mixing @ _wrapped(seen[origins] if weight is None else (weight @ seen[origins].T).T)
        return _scaled(drive, self.exponent)


def _by_delay(weight: Integers, delays: Integers, depth: int) -> Any:
    """(target channels, depth * source channels): each weight in the column of its delay."""
    rows, columns = np.nonzero(weight)
    places = (rows, delays[rows, columns] * weight.shape[1] + columns)
    return sparse.csr_matrix(
        (weight[rows, columns], places), (len(weight), depth * weight.shape[1]), np.float64
    )


class Drive:
    """The sum of several projections and a constant. With a bias as the constant, it is a Relay."""

    def __init__(self, synapses: Sequence[Synapses], constant: Integers) -> None:
        self.synapses, self.constant = synapses, constant
        self.inlets: Sequence[Inlet] = list(dict.fromkeys(i for each in synapses for i in each.inlets))

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        return sum((each(values, clip, step) for each in self.synapses), self.constant)


class Attend:
    def __init__(self, node: Attention, clips: int) -> None:
        self.inlets: Sequence[Inlet] = [Inlet(name) for name in (node.query, node.key, node.value)]
        self.split = (node.groups, node.sites // node.groups, node.heads, node.channels // node.heads)
        self.coincidences = shared_zeros((clips,), np.int64)

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        query, key, value = (values[inlet].reshape(self.split).swapaxes(1, 2) for inlet in self.inlets)
        scores = query @ key.swapaxes(2, 3)
        if 0 <= clip < len(self.coincidences):
            self.coincidences[clip] += scores.sum(dtype=np.int64)
        product: Integers = (scores @ value).swapaxes(1, 2)
        return product


class MapClip:
    """Runs on its source's clock, and emits step 0 of its result as soon as it has the clip's last step."""

    def __init__(self, node: ClipMap) -> None:
        self.inlets: Sequence[Inlet] = [Inlet(node.source)]
        self.node = node
        bands, steps, _, _, source_channels = node.matrix.shape
        self.clip = np.zeros((steps, node.sites // bands, source_channels))
        self.mapped: Integers = np.zeros((steps, bands, node.sites // bands, node.channels), np.int32)

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        self.clip[step] = values[self.inlets[0]]
        if step == len(self.clip) - 1:
            products = np.tensordot(self.node.matrix, self.clip, axes=([3, 4], [0, 2]))
            self.mapped = _scaled(_wrapped(products), self.node.exponent).transpose(1, 0, 3, 2)
        emitted: Integers = self.mapped[(step + 1) % len(self.clip)]
        return emitted


class Record:
    """Counts what the input and each population emit, keeps it if asked, and keeps the output's last step."""

    def __init__(self, network: Network, clips: int, steps: int, keep: bool) -> None:
        names = [network.input.name, *(node.name for node in network.populations)]
        shapes = {name: (network[name].sites, network[name].channels) for name in names}
        self.inlets: Sequence[Inlet] = [Inlet(name) for name in shapes]
        self.events = {name: shared_zeros(shape, np.int64) for name, shape in shapes.items()}
        self.outputs = {
            name: shared_zeros((clips, steps, *shape), np.int8 if network.emits_spikes(name) else np.int32)
            for name, shape in shapes.items()
            if keep and name != network.input.name
        }
        self.last = shared_zeros((clips, *shapes[network.output.name]), np.int32)

    def __call__(self, values: Values, clip: int, step: int) -> Integers:
        if 0 <= clip < len(self.last) and step >= 0:
            for name, events in self.events.items():
                events += values[Inlet(name)] != 0
            for name, output in self.outputs.items():
                output[clip, step] = values[Inlet(name)]
            self.last[clip] = values[self.inlets[-1]]
        return np.zeros(1, np.int32)
