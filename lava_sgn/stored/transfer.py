"""Initialising a model from a trained one, to change its kind of neuron or its classes."""

import numpy as np
import torch
from torch import Tensor, nn

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.layers.block import Block
from lava_sgn.layers.embedding import Embedding
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.layers.mixing import GAIN_BITS, Gains, SiteMixing
from lava_sgn.models.gait_edge import InputBlock
from lava_sgn.stored.build import build_to_load
from lava_sgn.stored.model import Model
from lava_sgn.stored.run import TorchModel
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import STATE_SHIFT, Cuba, Projection

_UNFOLDED = ("edge", "signal-sgn", "gait-edge")


def module_of(source: Model) -> nn.Module:
    return source.module if isinstance(source, TorchModel) else _unfolded(source)


def start_from(source: Model, model: nn.Module, card: Card) -> None:
    """Copy the weights of `source`. If the classes differ, the readout keeps its fresh weights."""
    given, state = module_of(source).state_dict(), model.state_dict()
    new_head = source.own_card.classes != card.classes
    for name in state:
        if name.endswith(".unit") or ".cuba." in name or (new_head and f".{READOUT}.linear" in name):
            continue
        if name == "layers.encoder.synapse.weight" and _has_more_cues(card, source.own_card):
            extra = state[name][:, source.own_card.inputs.channels :]
            given[name] = torch.cat([given[name], torch.zeros_like(extra)], 1)
        if name not in given or given[name].shape != state[name].shape:
            raise InputError(
                f"--init {source.path} has another shape of network ({name.removeprefix('layers.')}). "
                "Use data of its joints and dimensions, and leave the model's settings as they were."
            )
        state[name] = given[name]
    model.load_state_dict(state)
    if isinstance(model, Graph):
        model.calibrate()
    if new_head:
        console.note(
            f"The classes differ from those of {source.path}: its body is kept, and a new head is made."
        )


def _has_more_cues(card: Card, source: Card) -> bool:
    """Whether `card` has cues that `source` lacks. Their channels come last, and their weights start at 0."""
    return len(card.preprocess.cues.shown) > len(source.preprocess.cues.shown)


@torch.no_grad()
def _unfolded(source: Model) -> Graph:
    """Rebuild the torch model of a `.net` file. Its norms are the identity until `Graph.prime` sets them."""
    network, card = source.network(), source.own_card
    if source.config.graph or source.config.model not in _UNFOLDED:
        raise InputError(
            f"The torch model of {source.path} cannot be recovered from it. Give its run instead."
        )
    graph = build_to_load(source.config, card)
    assert isinstance(graph, Graph)
    for name, layer in graph.named_layers():
        if isinstance(layer, Block):
            _unfold_block(layer, name, network)
    readout = graph.readout
    unit = 1 / (card.score_per_volt * readout.drive_per_mean * card.preprocess.steps * (1 << STATE_SHIFT))
    first, *extra = (_part(projection, 0, 0) for projection in network.into(READOUT))
    if isinstance(readout, Embedding):
        pairs = zip(network.into(READOUT), readout.wires, strict=True)
        first = torch.cat([_part(p, 0, site) for p, wire in pairs for site in range(wire.sites)], 1)
    readout.linear.weight.copy_(first * 2.0 ** (network.into(READOUT)[0].exponent - readout.exponent) / unit)
    readout.linear.bias.copy_(_bias(network, READOUT) / (unit * readout.drive_per_mean))
    if readout.beta is not None:
        readout.beta.copy_((extra[0] * first).sum() / first.square().sum())
    return graph


def _unfold_block(block: Block, name: str, network: Network) -> None:
    feed, projection = block.feeds[0], network.into(name)[0]
    assert isinstance(feed, SiteMixing)
    if isinstance(feed, Gains) and feed.window is not None and name.endswith("real"):
        assert projection.gains is not None
        constant = projection.taps[:, 1] == 0  # the DFT's first row is all ones, which leaves the window
        window = next(feed.window.parameters()).zero_()
        window[projection.taps[constant, 2].tolist()] = torch.tensor(
            projection.gains[constant] / (1 << GAIN_BITS)
        ).float()
    # A relay has no threshold: its unit is that of the neurons that it drives.
    neurons = [name] + [p.target for p in network.projections if name in p.sources]
    thresholds = [getattr(network[n], "neuron", None) for n in neurons]
    unit = (
        block.emitted_unit
        if block.plain
        else next(n.threshold + 1 for n in thresholds if isinstance(n, Cuba))
    )
    scale = unit * block.input_gain
    shift = 2.0 ** (projection.exponent - feed.lower().exponent)
    if projection.gains is None:
        parts = [
            _part(projection, *np.argwhere(pattern)[0]) if pattern.any() else 0 for pattern in feed.pattern
        ]
    else:
        parts = list(torch.tensor(projection.weight).float())
    weight = torch.stack(torch.broadcast_tensors(*map(torch.as_tensor, parts)), 1)
    weight = (weight[..., block.seen] if isinstance(block, InputBlock) else weight).flatten(1)
    block.synapse.weight.copy_((weight * shift / (scale * feed.weight_factor()))[..., None, None, None])
    block.norm.affine.copy_(torch.stack([block.norm.deviation(), _bias(network, name) / scale]))


def _part(projection: Projection, to: int, source: int) -> Tensor:
    """The weights between two sites, wherever reading the file has put them."""
    assert projection.weight is not None
    parts = projection.taps[(projection.taps[:, 1] == to) & (projection.taps[:, 2] == source), 0]
    return torch.tensor(projection.weight[parts].sum(0)).float()


def _bias(network: Network, name: str) -> Tensor:
    node = network[name]
    bias = getattr(node, "bias", None)
    return (
        torch.zeros(node.channels)
        if bias is None
        else torch.tensor(bias).reshape(-1, node.channels)[0].float()
    )
