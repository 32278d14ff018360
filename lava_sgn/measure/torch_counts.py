"""Counting a torch module that does not spike, by watching every operation that it runs."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hardware_profiles.counts import Counts, Layer, Work
from lava_sgn.measure.torch_rules import RULES
from netx_export.errors import InputError

_SPIKING_LIBRARIES = {
    "snntorch": "snnTorch",
    "spikingjelly": "SpikingJelly",
    "norse": "Norse",
    "sinabs": "Sinabs",
    "rockpool": "Rockpool",
    "bindsnet": "BindsNET",
    "lava": "SLAYER",
}


def count_module(module: nn.Module, example_inputs: Tensor | Sequence[Tensor]) -> Counts:
    """Count the MACs per clip in `eval()` mode, attributing each to the innermost module that ran it.

    The first axis of the inputs is the clips. Work that does not depend on the inputs, such as masking a
    learned adjacency matrix, can be done once in advance and is not counted. Products with zero are free, so
    give real clips.
    """
    inputs = (example_inputs,) if isinstance(example_inputs, Tensor) else tuple(example_inputs)
    parts = {name or type(module).__name__: part for name, part in module.named_modules()}
    _refuse_spiking(parts)
    counter = _Counter(inputs, next(iter(parts)))
    with ExitStack() as restore, torch.inference_mode(False), torch.no_grad():
        for name, part in parts.items():
            restore.callback(setattr, part, "training", part.training)
            restore.enter_context(part.register_forward_pre_hook(partial(counter.enter, name)))
            restore.enter_context(part.register_forward_hook(counter.leave))
        # The fused transformer layer would hide its parts.
        restore.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        module.eval()
        with counter:
            module(*inputs)
    layers = []
    for name, part in parts.items():
        macs, dense = counter.macs[name] / len(inputs[0]), counter.dense_macs[name] / len(inputs[0])
        if (weights := _weights(part)) or dense:
            layers.append(Layer(name, "tensor", (Work("tensor", macs=macs, dense_ops=dense),), weights))
    return Counts(tuple(layers), max((8 * w.element_size() for w in module.parameters()), default=32))


def _refuse_spiking(parts: dict[str, nn.Module]) -> None:
    """Refuse spiking layers, whose spikes and neurons would be miscounted as ordinary arithmetic."""
    for name, part in parts.items():
        for kind in type(part).__mro__:
            if library := _SPIKING_LIBRARIES.get(kind.__module__.partition(".")[0]):
                raise InputError(
                    f'Layer "{name}" is {library}\'s {kind.__name__}, and count_module counts only networks '
                    "that do not spike. To count SOPs and neuron updates, export the network as a NIR or "
                    "netx file, and give that to `profile`."
                )


def _weights(module: nn.Module) -> int:
    tensors = (*module.parameters(recurse=False), *module.buffers(recurse=False))
    return sum(tensor.numel() for tensor in tensors if tensor.is_floating_point() or tensor.is_complex())


class _Counter(TorchDispatchMode):
    def __init__(self, inputs: Sequence[Tensor], root: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.macs: Counter[str] = Counter()
        self.dense_macs: Counter[str] = Counter()
        self._running = [root]
        # By storage, which views share. Holding the tensors keeps their addresses from being used again.
        self._from_inputs = _by_storage(inputs)

    def enter(self, name: str, *_: Any) -> None:
        self._running.append(name)

    def leave(self, *_: Any) -> None:
        self._running.pop()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.is_view or self._from_inputs.keys().isdisjoint(_by_storage((args, kwargs))):
            return func(*args, **(kwargs or {}))
        name, layer = func.overloadpacket.__name__.strip("_"), self._running[-1]
        if name not in RULES:
            raise InputError(
                f'Layer "{layer}" runs {func}, which has no counting rule, and nothing is left uncounted. '
                "Add its MACs to RULES in lava_sgn.measure.torch_rules."
            )
        result = func(*args, **(kwargs or {}))
        self._from_inputs |= _by_storage(result)
        macs = RULES[name](args, tree_leaves(result)[0])
        self.macs[layer] += macs.effective
        self.dense_macs[layer] += macs.dense
        return result


def _by_storage(values: Any) -> dict[int, Tensor]:
    tensors = (value for value in tree_leaves(values) if isinstance(value, Tensor) and value.numel())
    return {tensor.untyped_storage().data_ptr(): tensor for tensor in tensors}
