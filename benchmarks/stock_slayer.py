"""Our models rebuilt from `slayer.block.cuba` blocks, in SLAYER's layout: (clips, channels, sites, steps).

SLAYER has no block for mixing joints, for attention, for a wavelet transform or for a readout of mean
activity, so those are torch operations. Its norms have no learned scale, so its neurons are given torch's.
Its Recurrent block sees one step at a time, so there the norm's running statistics go into the weights.
"""

from functools import partial

import torch
from torch import nn

from benchmarks import peer
from lava_sgn.kernels.dynamics import LINEAR
from lava_sgn.layers.block import Block
from lava_sgn.layers.readout import Readout
from lava_sgn.layers.stock import slayer
from lava_sgn.layers.unweighted import Attention, ClipMap, Fire

_SCALE = 64
_LARGEST_WEIGHT = 254 / _SCALE


def neuron_params(dynamics):
    """SLAYER multiplies the last two by 100 and by 0.1 before it uses them."""
    decays = {"current_decay": 1.0, "voltage_decay": 1 - dynamics.leak}
    surrogate = {"tau_grad": dynamics.width / dynamics.threshold / 2 / 100, "scale_grad": 10}
    return {"threshold": dynamics.threshold, **decays, **surrogate}


class Mixing(peer.Mixing):
    def forward(self, x):
        """To (clips, source channels * parts, sites, 1, steps)."""
        if self.matrix is not None:
            by_part = self.current().unflatten(0, (self.sites, -1)).transpose(0, 1).flatten(0, 1)
            frames = x.flatten(0, 1)
            x = torch.bmm(by_part.to(x.dtype).expand(len(frames), -1, -1), frames).unflatten(0, x.shape[:2])
        return x.reshape(len(x), -1, self.sites, 1, x.shape[-1])


class StockBlock(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.wires = [feed.source for feed in block.feeds]
        self.feeds = nn.ModuleList(map(Mixing, block.feeds))
        weight = block.synapse.weight.detach().view(block.channels, block.feeds[0].parts, -1).mT.flatten(1)
        cuba, dynamics, size = slayer().block.cuba, block.neurons.dynamics, weight.T.shape
        self.norm, self.recurrent = nn.Identity(), block.feedback is not None
        if self.recurrent:
            # It has no norm to undo a magnification, so the finer weights come from a higher threshold.
            scale, bias = (part.detach() * block.input_gain for part in block.norm.folded())
            weight, feedback = weight * scale[:, None], block.feedback.weight.detach() * block.feedback_gain
            gain = int(_LARGEST_WEIGHT / max(weight.abs().max(), feedback.abs().max()))
            params = neuron_params(dynamics) | {"threshold": dynamics.threshold * gain}
            self.block = cuba.Recurrent(params, *size, delay_shift=False)
            self.block.bias = nn.Parameter(bias[:, None] * gain)
            _set_weight(self.block.input_synapse, weight * gain)
            _set_weight(self.block.recurrent_synapse, feedback * gain)
            return
        gain = _LARGEST_WEIGHT / weight.abs().max().item()
        norm = partial(peer.batch_norm, block, nn.BatchNorm3d, gain)
        if dynamics.kind == LINEAR:
            self.block, self.norm = cuba.Affine(neuron_params(dynamics), *size, dynamics=False), norm()
            self.adapts = not block.plain
        else:
            self.block = cuba.Dense(neuron_params(dynamics) | {"norm": norm}, *size, delay_shift=False)
        _set_weight(self.block.synapse, weight * gain)

    def train(self, mode=True):
        super().train(mode)
        self.norm.train(mode and getattr(self, "adapts", True))
        return self

    def forward(self, *sources):
        mixed = [feed(x) for feed, x in zip(self.feeds, sources, strict=True)]
        x = sum(mixed[1:], mixed[0])
        if not self.recurrent:
            return self.norm(self.block(x)).squeeze(3)
        neuron = self.block.neuron  # this block would carry its state into the next batch
        neuron.current_state, neuron.voltage_state = x.new_zeros(2, 1, dtype=torch.float32)
        with torch.autocast(x.device.type, enabled=False):  # its backward pass takes only float32
            return self.block(x.flatten(1, 3).float())[:, :, None]


def _set_weight(synapse, weight):
    synapse.weight.data = weight.reshape(synapse.weight.shape)


class StockFire(peer.PeerFire):
    @staticmethod
    def build_neuron(dynamics):
        return slayer().neuron.cuba.Neuron(**neuron_params(dynamics))


def _on_steps_first(kind):
    """A torch layer of the peer's, for tensors in SLAYER's layout."""

    class Turned(kind):
        def forward(self, *sources):
            out = super().forward(*[x.permute(3, 0, 2, 1) for x in sources])
            return out.permute(1, 3, 2, 0).contiguous() if out.ndim == 4 else out

    return Turned


KINDS = {Block: StockBlock, Fire: StockFire} | {
    kind: _on_steps_first(peer.KINDS[kind]) for kind in (Attention, ClipMap, Readout)
}


class StockModel(peer.Rebuilt):
    def __init__(self, graph):
        super().__init__(graph, KINDS)

    def lay_out(self, x):
        return x.permute(0, 3, 2, 1)
