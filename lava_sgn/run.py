"""A finished training, opened in torch."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hardware_profiles.activity import Activity
from lava_sgn.layers.graph import INPUT, READOUT, Graph
from lava_sgn.layers.unweighted import Attention, ClipMap
from lava_sgn.models.build import build
from lava_sgn.stored import Stored
from lava_sgn.training.checkpoint import load_weights, read_tensors
from lava_sgn.training.folder import Folder
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers

_RUNS_AT_ONCE = 32


class Run(Stored):
    def __init__(self, path: Path, device: torch.device | str = "cpu") -> None:
        self.path, self.folder, self.device = path, Folder(path), device
        if not self.folder.started:
            raise InputError(f"{path} is not a run: it has no card.json. Give a folder that `train` wrote.")
        self.card = self.folder.card()
        if not self.folder.weights.exists():
            raise InputError(f"The training in {path} has not finished. Finish it with `train --resume`.")
        self.config = self.folder.config()
        self.module = build(self.config, self.card)
        load_weights(self.module, read_tensors(self.folder.weights), self.folder.weights)
        self.module.to(device).eval()

    @property
    def graph(self) -> Graph:
        if not isinstance(self.module, Graph):
            raise InputError(f"{self.path} holds {self.config.model}, which is not a spiking network.")
        return self.module

    def network(self) -> Network:
        if not self.graph.style.integer:
            raise InputError(
                f"{self.path} has {self.config.neurons} neurons, which Lava cannot run. "
                f"Train its twin with `--neurons slayer --init {self.path}`."
            )
        return self.counted_network()

    def counted_network(self) -> Network:
        """As `network`, but float and relu models give their shape, to be counted with `activity`."""
        config = msgspec.structs.replace(
            self.config, init=""
        )  # a path of the user's, and files get passed on
        return self.graph.lower(msgspec.to_builtins({"card": self.card, "config": config}))

    def _pieces(self, inputs: Integers) -> Iterator[Tensor]:
        return (piece.to(self.device) for piece in torch.from_numpy(inputs).split(_RUNS_AT_ONCE))

    @torch.no_grad()
    def run_scores(self, inputs: Integers) -> NDArray[np.float64]:
        return torch.cat([self.module(piece) for piece in self._pieces(inputs)]).double().cpu().numpy()

    def _populations(self) -> list[str]:
        others = (Attention, ClipMap)
        return [name for name, layer in self.graph.named_layers() if not isinstance(layer, others)]

    def _trace(self, inputs: Tensor) -> dict[str, Tensor]:
        """As `Graph.trace`, with what the readout emits, which is nothing, in place of its scores."""
        emitted = self.graph.trace(inputs)
        emitted[READOUT] = torch.zeros_like(emitted[READOUT]).expand(self.graph.steps, -1, -1)[:, :, None]
        return emitted

    @torch.no_grad()
    def outputs(self, inputs: Integers) -> dict[str, Integers]:
        """What each population emits in torch, as (runs, steps, sites, channels)."""
        network, pieces = self.network(), []
        for piece in self._pieces(inputs):
            emitted = self._trace(piece)
            dtypes = {
                name: torch.int8 if network.emits_spikes(name) else torch.int32
                for name in self._populations()
            }
            pieces.append({name: emitted[name].to(dtype).transpose(0, 1) for name, dtype in dtypes.items()})
        return {name: torch.cat([piece[name] for piece in pieces]).cpu().numpy() for name in pieces[0]}

    @torch.no_grad()
    def activity(self, inputs: Integers) -> Activity:
        """What the torch model does on `inputs`, whatever its neurons."""
        events = dict.fromkeys([INPUT, *self._populations()], torch.zeros((), dtype=torch.int64))
        attentions = {
            name: layer for name, layer in self.graph.named_layers() if isinstance(layer, Attention)
        }
        coincidences = dict.fromkeys(attentions, 0)
        for piece in self._pieces(inputs):
            emitted = self._trace(piece)
            events = {
                name: total + emitted[name].count_nonzero((0, 1)).cpu() for name, total in events.items()
            }
            for name, layer in attentions.items():
                query, key = (
                    emitted[wire.names[0]].ne(0).unflatten(2, (layer.groups, -1)).sum(3)
                    for wire in layer.wires[:2]
                )
                coincidences[name] += int((query * key).sum())
        return Activity(
            len(inputs),
            self.graph.steps,
            {name: total.numpy() for name, total in events.items()},
            coincidences,
        )
