"""A model as a graph of layers, which both runs in torch and lowers to a Network."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from lava_sgn.kernels.fused import product_dtype
from lava_sgn.layers.block import Block
from lava_sgn.layers.neurons import Style
from lava_sgn.layers.norm import Norm
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.widths import LEAST_WEIGHT
from lava_sgn.layers.wire import Layer, Wire
from netx_export.network import Network
from netx_export.nodes import Input

INPUT, READOUT = "input", "readout"


class Graph(nn.Module):
    """Maps integer inputs (clips, steps, sites, channels), `unit` of them to 1.0, to scores (clips, outputs).

    In `eval()` mode with SLAYER neurons, every layer emits the integers that Lava does, however long the
    clip. Inputs are signed and of `bits` bits, or spikes if that is 0. With a leaky readout, scores are
    (clips, steps, outputs), and `steps` may be None: a clip of any length.
    """

    def __init__(
        self, style: Style, steps: int | None, sites: int, channels: int, unit: float, bits: int = 8
    ) -> None:
        super().__init__()
        self.style, self.steps, self.bits = style, steps, bits
        peak = 1 << max(bits - 1, 0)
        self.input = Wire((INPUT,), sites, channels, unit, least=-peak if bits else 0, most=peak)
        self.least_weight = LEAST_WEIGHT
        self.layers = nn.ModuleDict()
        self.frozen = False
        self.compact = False
        """Whether training on the CPU keeps its values in 16 bits, and multiplies them in our own kernels."""
        self._leaders: dict[str, tuple[str, ...]] = {}
        self._last_readers: dict[tuple[str, ...], str] = {}

    def add(self, name: str, layer: Layer) -> Wire:
        # ModuleDict's own setter would refuse the names of its methods, such as "values".
        self.layers._modules[name] = layer
        self._last_readers = {}
        return Wire((name,), layer.sites, layer.channels, layer.emitted_unit)

    def share_unit(self, relays: list[Wire], neurons: list[Wire]) -> None:
        """Keep one unit for `relays` and for the `neurons` that add them up without weights."""
        names = tuple(wire.names[0] for wire in relays)
        self._leaders |= {wire.names[0]: names for wire in relays + neurons}

    def named_layers(self) -> Iterator[tuple[str, Any]]:
        return iter(self.layers.items())

    @property
    def readout(self) -> Readout:
        layer = self.layers[READOUT]
        assert isinstance(layer, Readout)
        return layer

    def is_compact_on(self, device: torch.device) -> bool:
        """Whether training on `device` uses the 16-bit values and products, which only the CPU has."""
        return self.compact and device.type != "cuda"

    def _start(self, inputs: Tensor, compact: bool = False) -> _Values:
        """The inputs as (steps, clips, sites, channels), in the type that all later layers will keep."""
        dtype = torch.bfloat16 if compact else product_dtype(inputs.device)
        by_site = inputs.reshape(*inputs.shape[:2], self.input.sites, self.input.channels)
        first = by_site.transpose(0, 1).to(dtype, memory_format=torch.contiguous_format)
        return _Values({self.input.names: first})

    def _run(self, inputs: Tensor, scores: bool, forget: bool) -> _Values:
        exact = self.style.integer and not self.training
        compact = self.training and self.is_compact_on(inputs.device)
        with torch.autocast(inputs.device.type, enabled=False) if exact or compact else nullcontext():
            values = self._start(inputs, compact)
            for name, layer in self.named_layers():
                if scores or name != READOUT:
                    values.asked = []
                    values[name,] = layer.run(values.read)
                    for names in values.asked if forget else ():
                        if self._last_readers.get(names) == name:
                            values.pop(names, None)
                        values.readers[names] = name
        return values

    def trace(self, inputs: Tensor, scores: bool = True) -> dict[str, Tensor]:
        """What each layer emits, as (steps, clips, sites, channels), and last the readout's `scores`."""
        values = self._run(inputs, scores, forget=False)
        return {names[0]: value for names, value in values.items() if len(names) == 1}

    def forward(self, inputs: Tensor) -> Tensor:
        """The scores. To save memory, each value is freed after its last reader in the previous call."""
        values = self._run(inputs, scores=True, forget=True)
        self._last_readers = values.readers
        return values[READOUT,]

    @torch.no_grad()
    def calibrate(self) -> None:
        """Give each layer the finest integer unit that its weights now allow. The function stays the same."""
        if not self.style.integer:
            return
        layers = dict(self.named_layers())
        with torch.autocast(self.readout.unit.device.type, enabled=False):
            for layer in layers.values():
                if isinstance(layer, Block) and not layer.plain:
                    layer.calibrate(self.steps, self.least_weight)
            for name, leaders in self._leaders.items():
                layers[name].neurons.unit.fill_(min(layers[leader].neurons.unit for leader in leaders))
            self.readout.calibrate()

    @torch.no_grad()
    def prime(self, inputs: Tensor, trained: bool = False) -> None:
        """Initialise the running statistics from one batch. They set the scale at which weights are rounded.

        A `trained` model keeps its function: each norm's scale and shift make up for its new statistics.
        """
        values = self._start(inputs)
        for name, layer in self.named_layers():
            if isinstance(layer, Block) and not layer.plain:
                with layer.train().norm.measuring(keep_function=trained):
                    layer.run(values.read)
            values[name,] = layer.eval().run(values.read)
        self.train().calibrate()

    def prune(self, share: float) -> None:
        for _, layer in self.named_layers():
            if isinstance(layer, Block) and layer.synapse.weight.requires_grad:
                layer.prune(share)

    def freeze(self, frozen: bool = True) -> None:
        """Train with the norms' running statistics, which is the network that is exported."""
        self.frozen = frozen
        for module in self.modules():
            if isinstance(module, Norm | Readout):
                module.frozen = frozen

    def lower(self, metadata: Mapping[str, Any] | None = None) -> Network:
        nodes, projections = zip(*(layer.lower(name) for name, layer in self.named_layers()), strict=True)
        source = Input(INPUT, self.input.sites, self.input.channels, self.bits)
        return Network(
            source, nodes, tuple(p for group in projections for p in group), self.steps, metadata or {}
        )


class _Values(dict[tuple[str, ...], Tensor]):
    """What has been emitted so far, by the names of its terms, so that each sum is taken once."""

    def __init__(self, first: dict[tuple[str, ...], Tensor]) -> None:
        super().__init__(first)
        self.asked: list[tuple[str, ...]] = []
        self.readers: dict[tuple[str, ...], str] = {}

    def read(self, wire: Wire) -> Tensor:
        self.asked.append(wire.names)
        if wire.names not in self:
            self[wire.names] = self.read(wire.terms[0]) + self.read(wire.terms[1])
        return self[wire.names]
