"""`signal-sgn`: the network of the Signal-SGN paper (arXiv 2408.01701). Equation numbers are the paper's."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lava_sgn.data.layout import Layout
from lava_sgn.layers.block import Block
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.layers.mixing import Gains, SiteMixing
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.unweighted import Attention, ClipMap, Fire
from lava_sgn.layers.wire import Wire
from lava_sgn.models import multiwavelets
from lava_sgn.models.skeleton_graph import normalised, relations
from lava_sgn.settings import SignalSgn

ATTENTION_SCALE, ATTENTION_THRESHOLD = 0.125, 0.5
_START, _QUIET_START = (1.5, 0.3), (0.5, 0.2)
"""A norm's first scale and shift. Each deep branch ends quietly, so that the short paths learn first."""


class Window(nn.Module):
    """Eq. 8's weight for each joint. A learnable one starts as no window."""

    def __init__(self, joints: int, kind: str) -> None:
        super().__init__()
        self.start = torch.hamming_window(joints, periodic=False) if kind == "hamming" else torch.ones(joints)
        self.weight = nn.Parameter(self.start.clone(), requires_grad=kind == "learnable")

    def forward(self) -> Tensor:
        return self.weight


def add_signal_sgn(graph: Graph, layout: Layout, classes: int, settings: SignalSgn) -> None:
    x = graph.add("encoder", Block(graph.style, settings.channels[0], graph.input))
    x = graph.add("backbone", Fire(graph.style, add_blocks(graph, x, layout, settings)))
    fused = add_mwtf(graph, x, settings) if settings.mwtf else None
    dropout = settings.dropout if fused else 0.0
    graph.add(READOUT, Readout(graph.style, classes, graph.steps, x, fused, dropout))
    for name, layer in graph.named_layers():
        if isinstance(layer, Block) and not layer.plain:
            layer.norm.start_at(*(_QUIET_START if name.endswith("_out") else _START))


def add_blocks(graph: Graph, x: Wire, layout: Layout, settings: SignalSgn) -> Wire:
    """Eq. 12 for each width: an SGC, an FSC of its output, and a residual of the block's input."""
    for index, channels in enumerate(settings.channels, 1):
        out = add_sgc(graph, f"sgc{index}", x, channels, layout, settings.heads)
        if settings.fsc != "none":
            out += add_fsc(graph, f"fsc{index}", out, channels, settings.fsc, settings.window)
        if channels != x.channels:
            out += add_fsc(graph, f"res{index}", x, channels, "full", settings.window)
        elif index > 1:
            out += x
        x = out
    return x


def add_sgc(graph: Graph, name: str, x: Wire, channels: int, layout: Layout, heads: int) -> Wire:
    """Eq. 3 to 7: a graph convolution beside a pointwise skip, and spiking self-attention over the joints."""
    style = graph.style
    neighbours = Gains(x, normalised(relations(layout)), style.integer)
    g = graph.add(f"{name}_graph", Block(style, channels, neighbours))
    g += graph.add(f"{name}_skip", Block(style, channels, x))
    query, key, value = (
        graph.add(f"{name}_{role}", Block(style, channels, g)) for role in ("query", "key", "value")
    )
    attended = _attend(graph, name, Attention(query, key, value, heads))
    return g + graph.add(f"{name}_out", Block(style, channels, attended))


def _attend(graph: Graph, name: str, attention: Attention) -> Wire:
    product = graph.add(f"{name}_product", attention)
    neurons = Fire(graph.style, product, scale=ATTENTION_SCALE, threshold=ATTENTION_THRESHOLD)
    return graph.add(f"{name}_attention", neurons)


def add_fsc(graph: Graph, name: str, x: Wire, channels: int, branches: str, window_kind: str) -> Wire:
    """A convolution of length 3 along the joints, and then the spectral part."""
    along = SiteMixing(x, np.stack([np.eye(x.sites, k=offset) for offset in (-1, 0, 1)]))
    x = graph.add(f"{name}_conv", Block(graph.style, channels, along))
    return add_spectral(graph, name, x, channels, branches, window_kind)


def add_spectral(graph: Graph, name: str, x: Wire, channels: int, branches: str, window_kind: str) -> Wire:
    """Eq. 8 to 11. `branches` names a row of Table 3."""
    style, joints = graph.style, x.sites
    window, dft = Window(joints, window_kind), np.fft.fft(np.eye(joints)).round(12)
    combined = branches in ("full", "sum", "difference")
    parts = [
        graph.add(
            f"{name}_{part}",
            Block(style, channels, Gains(x, matrix[None], style.integer, window), relay=combined),
        )
        for part, matrix in (("real", dft.real), ("imaginary", dft.imag))
        if combined or branches in (part, "separate")
    ]
    if combined:
        real, imaginary = relays = parts
        pairs = {"sum": (real + imaginary, None), "difference": (real, imaginary)}
        parts = [
            graph.add(f"{name}_{kind}", Fire(style, *pair, scale=None))
            for kind, pair in pairs.items()
            if branches in (kind, "full")
        ]
        graph.share_unit(relays, parts)
    outs = [graph.add(f"{part.names[0]}_out", Block(style, channels, part)) for part in parts]
    return sum(outs[1:], outs[0])


def attending_bands(settings: SignalSgn) -> list[int]:
    """The bands whose query and key are answered by the value of the other band of their level.

    Details are numbered first. The last scaling band's value is the answer to the last detail band.
    """
    levels, kinds = settings.levels, settings.mwtf
    bands = [band for band in range(2 * levels) if ("detail" if band < levels else "scaling") in kinds]
    return bands + [levels - 1] * ("last" in kinds and "detail" not in kinds)


def add_mwtf(graph: Graph, x: Wire, settings: SignalSgn) -> Wire:
    """Eq. 13 to 16. Bands are stacked as sites, so one query, key and value layer serves them all."""
    style, joints, levels = graph.style, x.sites, settings.levels
    assert graph.steps is not None
    down = graph.add("mwtf_down", Block(style, settings.order, x, plain=True))
    bands = graph.add(
        "mwtf_bands", ClipMap(style, down, multiwavelets.bands(graph.steps, settings.order, levels))
    )
    last = 2 * levels - 1

    def wiring(source: Wire, matrix: NDArray[Any]) -> SiteMixing:
        return SiteMixing(source, np.kron(matrix, np.eye(joints))[None])

    asks = attending_bands(settings)
    answers = [(band + levels) % (2 * levels) for band in asks]
    summed = [band for band in asks if ("detail" if band < levels else "scaling") in settings.mwtf]
    pick = np.eye(2 * levels)
    value = graph.add("mwtf_value", Block(style, x.channels, wiring(bands, pick[answers])))
    feeds = []
    if summed:
        query, key = (
            graph.add(f"mwtf_{role}", Block(style, x.channels, wiring(bands, pick[asks])))
            for role in ("query", "key")
        )
        attended = _attend(graph, "mwtf", Attention(query, key, value, settings.heads, len(asks)))
        feeds.append(wiring(attended, np.isin(asks, summed)[None] * 1.0))
    if "last" in settings.mwtf:
        feeds.append(wiring(value, np.equal(answers, last)[None] * 1.0))
    return graph.add("mwtf_out", Block(style, x.channels, *feeds))
