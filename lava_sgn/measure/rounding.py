"""A ReLU network at 8 bits, so that it can be scored at the precision of a spiking one."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from lava_sgn.layers.neurons import Neurons
from lava_sgn.stored.run import TorchModel
from netx_export.nodes import Integers

_LARGEST_SIGNED, _LARGEST_UNSIGNED = 127, 255


@torch.no_grad()
def round_to_8_bits(model: TorchModel, inputs: Integers) -> TorchModel:
    """Return a quantised copy.

    Each neuron's weights get their own scale. Each layer's activations are scaled by their peak on `inputs`.
    """
    graph = deepcopy(model.graph)
    for weight in (weight.flatten(1) for name, weight in graph.named_parameters() if name.endswith("weight")):
        weight.copy_(_round_to_levels(weight, weight.abs().amax(1, keepdim=True), _LARGEST_SIGNED))
    ranges: dict[nn.Module, tuple[Tensor, int]] = {}

    def round_output(neurons: nn.Module, _: Any, output: Tensor) -> Tensor:
        if neurons not in ranges:
            ranges[neurons] = output.abs().max(), _LARGEST_SIGNED if output.min() < 0 else _LARGEST_UNSIGNED
        return _round_to_levels(output, *ranges[neurons])

    for part in graph.modules():
        if isinstance(part, Neurons):
            part.register_forward_hook(round_output)
    graph(torch.from_numpy(inputs))
    return TorchModel(model.path, model.own_card, model.config, graph)


def _round_to_levels(values: Tensor, peak: Tensor, levels: int) -> Tensor:
    step = peak.clamp_min(1e-30) / levels
    return (values / step).round().clamp(-levels, levels) * step
