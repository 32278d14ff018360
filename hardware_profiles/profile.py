"""A hardware profile: what a chip can do, what each event costs on it, and how much its cores hold."""

import math
from functools import cache
from pathlib import Path
from typing import Annotated, get_args

import msgspec
import numpy as np

from hardware_profiles.records import Amount, Operation
from netx_export.errors import InputError
from netx_export.toml_file import read_toml

_FOLDER = Path(__file__).with_name("profiles")
BUILT_IN = ("45nm", "45nm-int8", "45nm-memory", "loihi", "loihi-measured", "loihi2")
_MULTIPLYING = {"graded_synapse", "site_mixing", "attention", "clip_map", "tensor"}

Limit = Annotated[int, msgspec.Meta(ge=1, le=2**40)]
Side = Annotated[int, msgspec.Meta(ge=1, le=1024)]
Bits = Annotated[int, msgspec.Meta(ge=1, le=64)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e18)]


class Prices(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The energy or the time of one event of each kind."""

    sop: Amount
    neuron_update: Amount
    mac: Amount | None = None
    decay: Amount = 0.0
    """The cost of each decaying state of a neuron, if `neuron_update` does not include it."""
    spike: Amount = 0.0
    message: Amount = 0.0
    """A spike is one message to each core that it reaches."""
    hop_east_west: Amount = 0.0
    hop_north_south: Amount = 0.0

    @property
    def charges_traffic(self) -> bool:
        return bool(self.message or self.hop_east_west or self.hop_north_south)


class Times(Prices, frozen=True):
    barrier: tuple[Amount, Amount] = (0.0, 0.0)
    """The time to synchronise one tile, and all of a chip's, at the end of a step."""


class Memory(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One memory holds all of a network's weights, and another all its neurons' states."""

    weight_bits: Bits
    state_bits: Bits
    access_pj: Annotated[tuple[tuple[Limit, Positive], ...], msgspec.Meta(min_length=1)]
    """Pairs of a memory's size in bytes, and the energy of reading or writing 64 bits of it."""

    def price_access_pj(self, values: int, bits: int) -> float:
        """The energy of one access to a memory of `values` values.

        It follows a power law between the listed sizes, and is constant beyond them.
        """
        sizes, energies = np.log(sorted(self.access_pj)).T
        return math.exp(np.interp(math.log(max(values * bits / 8, 1)), sizes, energies)) * bits / 64


class Chip(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A mesh of tiles, each of several cores. `neurons` and the limits after it are those of one core."""

    mesh: tuple[Side, Side]  # tiles from west to east, and from south to north
    cores_per_tile: Side
    neurons: Limit
    memory_bytes: Limit
    input_axons: Limit | None = None
    output_axons: Limit | None = None
    neuron_bytes: Annotated[int, msgspec.Meta(ge=0, le=2**20)] = 0
    """The bytes of `memory_bytes` that each neuron takes, if neurons and synapses share that memory."""
    threshold_bits: Bits | None = None
    sum_bits: Bits | None = None
    """The signed width of what a LIF neuron's synapses deliver in one step."""

    @property
    def cores(self) -> int:
        return math.prod(self.mesh) * self.cores_per_tile


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    process: str
    leaves_out: tuple[str, ...]
    name: str = ""
    title: str = ""
    native: tuple[Operation, ...] = get_args(Operation)
    energy_pj: Prices | None = None
    time_ns: Times | None = None
    chip: Chip | None = None
    memory: Memory | None = None

    def __post_init__(self) -> None:
        if self.energy_pj is None and self.chip is None:
            raise ValueError("A profile needs an [energy_pj] table, a [chip] table or both")
        if self.memory is not None and self.energy_pj is None:
            raise ValueError("[memory] adds to the energy of arithmetic, so it needs an [energy_pj] table")
        multiplying = sorted(_MULTIPLYING.intersection(self.native))
        for table, prices in (("energy_pj", self.energy_pj), ("time_ns", self.time_ns)):
            if prices is not None and prices.mac is None and multiplying:
                raise ValueError(
                    f"[{table}] has no `mac`, which {multiplying[0]} needs. Give one, or list what "
                    'the chip can do, such as native = ["lif", "synapse"]'
                )
            if prices is not None and prices.charges_traffic and self.chip is None:
                raise ValueError(f"[{table}] charges for messages or hops, which needs a [chip] table")

    def lacks(self, kind: Operation, operation: Operation) -> Operation | None:
        """What the chip lacks to run `operation` in a layer of `kind`.

        Synapses run where their neurons do.
        """
        return next((needed for needed in (kind, operation) if needed not in self.native), None)


def load_profile(name_or_path: str | Path) -> Profile:
    """One of `BUILT_IN`, or a TOML file. A file without a `name` is called by its stem."""
    if str(name_or_path).lower() in BUILT_IN:
        return _built_in(str(name_or_path).lower())
    path = Path(name_or_path)
    if not path.is_file():
        raise InputError(
            f'"{path}" is neither a hardware profile nor a file. Give one of {", ".join(BUILT_IN)}, '
            "or the path of a TOML file."
        )
    return _read(path)


@cache
def _built_in(name: str) -> Profile:
    return _read(_FOLDER / f"{name}.toml")


def _read(path: Path) -> Profile:
    profile = read_toml(path, Profile)
    name = profile.name or path.stem
    return msgspec.structs.replace(profile, name=name, title=profile.title or name)
