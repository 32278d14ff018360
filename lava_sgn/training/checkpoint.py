"""Weights and the state of a training, as safetensors: loading them runs no code."""

from collections import defaultdict
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from lava_sgn.training.objective import Metrics
from netx_export.atomic import replacing
from netx_export.errors import InputError


def write_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    # Copies, since safetensors refuses tensors that share memory, as a window used by two layers does.
    content = safetensors.torch.save(
        {name: tensor.cpu().clone().contiguous() for name, tensor in tensors.items()}
    )
    with replacing(path) as partial:
        partial.write_bytes(content)


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or train again.") from error


def load_weights(model: nn.Module, tensors: dict[str, Tensor], path: Path) -> None:
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the config.toml beside it. Undo any edit to that.") from error


def save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, metrics: Metrics) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    tensors |= {
        f"metrics/{key}": torch.tensor([row[key] for row in metrics], dtype=torch.float64)
        for key in metrics[0]
    }
    write_tensors(tensors, path)


def restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> Metrics:
    """Load the checkpoint if there is one, and return the figures of the epochs that it covers."""
    if not path.exists():
        return []
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in read_tensors(path).items():
        group, _, name = key.partition("/")
        groups[group][name] = tensor
    load_weights(model, groups.pop("model"), path)
    columns = groups.pop("metrics")
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for index, state in groups.items():
        parameter = parameters[int(index)]
        optimiser.state[parameter] = {
            name: tensor.to(parameter.device, copy=True) for name, tensor in state.items()
        }
    return [{key: columns[key][row].item() for key in columns} for row in range(len(columns["epoch"]))]
