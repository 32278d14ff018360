"""Stopping a training that can no longer learn, and naming the layer at fault."""

import torch
from torch import Tensor, nn

from lava_sgn.layers.graph import Graph
from netx_export.errors import RunError


def not_finite(model: nn.Module, epoch: int) -> RunError:
    broken = (name for name, tensor in model.state_dict().items() if not tensor.isfinite().all())
    name = next(broken, "").removeprefix("layers.").partition(".")[0]
    where = f', first in layer "{name}"' if name else ', after layer "readout"'
    return RunError(f"Values stopped being finite in epoch {epoch}{where}. Lower optimiser.learning_rate.")


def is_finite(model: nn.Module, loss: Tensor) -> bool:
    """Check the weights too, since spikes, and so the loss, stay finite whatever drives them."""
    tensors = [tensor.flatten() for tensor in model.state_dict().values() if tensor.is_floating_point()]
    return bool(torch.cat([loss[None], *tensors]).isfinite().all())


@torch.no_grad()
def check_fires(model: Graph, inputs: Tensor, epoch: int) -> None:
    """Raise if no spike reaches the readout. A side branch may be silent for a while, and recover."""
    emitted = model.eval().trace(inputs)
    model.train()
    if not any(emitted[name].any() for wire in model.readout.wires for name in wire.names):
        silent = next(name for name, _ in model.named_layers() if not emitted[name].any())
        raise RunError(
            f'The network has gone silent in epoch {epoch}, from layer "{silent}" on. '
            "Lower optimiser.learning_rate, and check the clips with `lava-sgn inspect`."
        )
