"""Models in torch: one that is being trained, and a finished run."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import Tensor, nn

from hardware_profiles.activity import Activity
from lava_sgn.card import Card
from lava_sgn.config import Config, as_table, own_settings
from lava_sgn.layers.graph import INPUT, READOUT, Graph
from lava_sgn.layers.unweighted import Attention, ClipMap
from lava_sgn.stored.build import build_to_load
from lava_sgn.stored.folder import RunFolder
from lava_sgn.stored.model import Model
from lava_sgn.training.checkpoint import load_weights, read_tensors
from lava_sgn.training.objective import Metrics
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.compare import Trace

_MOST_PASSES, _LAYER_VALUES = 64, 1 << 20


class TorchModel(Model):
    """A model whose outputs come from the `nn.Module` in `module`."""

    def __init__(self, path: Path, card: Card, config: Config, module: nn.Module) -> None:
        self.path, self.card, self.config, self.module = path, card, config, module

    @property
    def graph(self) -> Graph:
        if not isinstance(self.module, Graph):
            raise InputError(f"{self.path} holds {self.config.model}, which is not a spiking network.")
        return self.module

    def network(self) -> Network:
        if not self.graph.style.integer:
            raise InputError(
                f"{self.path} has {self.config.neurons} neurons, which Lava cannot run. Train an integer "
                f"version of it with `--neurons slayer --init {self.path}`."
            )
        return self.counted_network

    @property
    def own_card(self) -> Card:
        """The card with the readout's current scale, which changes during training."""
        card = super().own_card
        return (
            replace(card, score_per_volt=self.graph.readout.score_per_volt)
            if isinstance(self.module, Graph)
            else card
        )

    @property
    def counted_network(self) -> Network:
        """Like `network`, but also for float and relu models, where it only gives the shapes for counting."""
        # `init` is a path of the user's, and files get passed on.
        config = own_settings(self.config) | {"init": ""}
        return self.graph.lower({"card": as_table(self.card), "config": config})

    def _pieces(self, inputs: Integers) -> Iterator[Tensor]:
        """Split the inputs into batches small enough that a layer's values stay in the processor's cache."""
        size, device = _MOST_PASSES, next(self.module.parameters()).device
        if isinstance(self.module, Graph):
            widest = max(layer.sites * layer.channels for _, layer in self.module.named_layers())
            size = min(max(_LAYER_VALUES // (widest * inputs.shape[1]), 1), size)
        return (piece.to(device) for piece in torch.from_numpy(inputs).split(size))

    @torch.no_grad()
    def outputs(self, inputs: Integers) -> NDArray[np.float64]:
        return torch.cat([self.module(piece) for piece in self._pieces(inputs)]).double().cpu().numpy()

    def _populations(self) -> list[str]:
        others = (Attention, ClipMap)
        return [name for name, layer in self.graph.named_layers() if not isinstance(layer, others)]

    def _traces(self, inputs: Integers) -> Iterator[tuple[dict[str, Tensor], NDArray[np.float64]]]:
        """For each batch, yield what each layer emits (zeros for the readout), and the scores."""
        for piece in self._pieces(inputs):
            emitted = self.graph.trace(piece)
            scores = emitted[READOUT]
            scores = scores[:, -1] if scores.ndim == 3 else scores  # a leaky readout gives every step's
            emitted[READOUT] = torch.zeros_like(scores).expand(piece.shape[1], -1, -1)[:, :, None]
            yield emitted, scores.double().cpu().numpy()

    @torch.no_grad()
    def trace(self, inputs: Integers) -> Trace:
        network, pieces, voltages = self.network(), [], []
        dtypes = {
            name: torch.int8 if network.emits_spikes(name) else torch.int32 for name in self._populations()
        }
        for emitted, scores in self._traces(inputs):
            pieces.append({name: emitted[name].to(dtype).transpose(0, 1) for name, dtype in dtypes.items()})
            voltages.append(np.rint(scores / self.own_card.score_per_volt).astype(np.int64))
        outputs = {name: torch.cat([piece[name] for piece in pieces]).cpu().numpy() for name in dtypes}
        return Trace(outputs, np.concatenate(voltages))

    @torch.no_grad()
    def activities(self, inputs: Integers) -> Iterator[tuple[Activity, NDArray[np.float64]]]:
        """For each batch, yield the torch model's event counts and scores, for any kind of neuron."""
        for emitted, scores in self._traces(inputs):
            events = {name: _events(emitted[name]) for name in (INPUT, *self._populations())}
            coincidences = {}
            for name, layer in self.graph.named_layers():
                if isinstance(layer, Attention):
                    query, key = (
                        emitted[wire.names[0]]
                        .ne(0)
                        .unflatten(2, (layer.groups, -1))
                        .sum(3, dtype=torch.int32)
                        for wire in layer.wires[:2]
                    )
                    coincidences[name] = int((query * key).sum())
            yield Activity(len(scores), inputs.shape[1], events, coincidences), scores


class Run(TorchModel):
    def __init__(self, path: Path, device: torch.device | str = "cpu") -> None:
        self.folder = folder = RunFolder(path)
        if not folder.started:
            if inner := next(path.glob("*/card.json"), None):
                raise InputError(f"{path} holds several runs. Give one of them, such as {inner.parent}.")
            raise InputError(f"{path} is not a run: it has no card.json. Give a folder that `train` wrote.")
        card = folder.card()
        if not folder.weights.exists():
            raise InputError(f"The training in {path} has not finished. Finish it with `train --resume`.")
        config = folder.config()
        module = build_to_load(config, card)
        load_weights(module, read_tensors(folder.weights), folder.weights)
        super().__init__(path, card, config, module.to(device).eval())

    @property
    def own_card(self) -> Card:
        assert self.card is not None
        return self.card

    @cached_property
    def counted_network(self) -> Network:
        return super().counted_network

    def outputs(self, inputs: Integers) -> NDArray[np.float64]:
        """An integer network runs in the engine, which is faster."""
        return (Model if self.config.neurons == "slayer" else TorchModel).outputs(self, inputs)

    def metrics(self) -> Metrics:
        return self.folder.metrics()


def _events(emitted: Tensor) -> NDArray[np.int64]:
    """Count the non-zero values. Summing floats is exact here, and many times faster than counting."""
    return emitted.sign().abs_().sum((0, 1)).long().cpu().numpy()
