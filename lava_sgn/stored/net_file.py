"""A `.net` or `.nir` file as a Model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, damaged_card, read_card
from lava_sgn.stored.model import Model
from netx_export.errors import InputError
from netx_export.network import Network


@dataclass(frozen=True, eq=False)
class Foreign:
    """What a file from another tool does not record."""

    input_bits: int | None = None
    layers: int | None = None
    """Keep only this many layers of a netx file, in case the later ones are not supported."""
    dt_s: float | None = None
    """The time step of a NIR file."""
    inputs: NDArray[Any] | None = None
    """The inputs that it will be given, in SLAYER's axis order."""


class NetFile(Model):
    def __init__(self, path: Path, foreign: Foreign) -> None:
        self.path = path
        self._network = self._read_nir(foreign) if path.suffix.lower() == ".nir" else self._read_net(foreign)
        stored = self._network.metadata.get("card")
        if stored is not None and foreign.layers is not None:
            raise InputError(
                f"--layers is for netx files from other tools, and lava-sgn wrote {path}. Leave it out."
            )
        self.card = None if stored is None else read_card(stored, path)
        if self.card is not None:
            _check_against_network(self.card, self._network, path)

    def _read_net(self, foreign: Foreign) -> Network:
        from netx_export.files import read

        if foreign.dt_s is not None:
            raise InputError(
                f"--dt is only for NIR files from other tools, and {self.path} is not one. Leave it out."
            )
        shape = None if foreign.inputs is None else foreign.inputs.shape[1:-1]
        return read(self.path, foreign.input_bits, foreign.layers, shape)

    def _read_nir(self, foreign: Foreign) -> Network:
        from netx_export.nir.reader import read_nir

        if foreign.layers is not None:
            raise InputError(f"--layers is for netx files, and {self.path} is a NIR file. Leave it out.")
        imported = read_nir(self.path, foreign.inputs, dt_s=foreign.dt_s, input_bits=foreign.input_bits)
        if imported.edited:
            console.note(
                f"The graph in {self.path.name} has changed since lava-sgn wrote it, "
                "so it is quantised anew and takes arrays of inputs, not clips."
            )
        self.circuit = imported.circuit
        return imported.network

    def network(self) -> Network:
        return self._network


def _check_against_network(card: Card, network: Network, path: Path) -> None:
    source, shape, output = network.input, card.inputs, network.output
    described = (shape.steps, shape.sites, shape.channels, shape.bits)
    if (network.steps, source.sites, source.channels, source.bits) != described:
        raise damaged_card(path, "its preprocessing does not give the inputs that its network takes")
    if card.classes and len(card.classes) != output.sites * output.channels:
        raise damaged_card(
            path, f"it names {len(card.classes)} classes for {output.sites * output.channels} outputs"
        )
