"""Solving a model's last layer after training, so that it plays down what varies between one person's walks.

Gradient descent soon separates a few dozen training people, and then learns no more about strangers.
This closed form uses every direction of the features, and costs nothing when the model runs.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import eigh
from torch import Tensor, nn

from lava_sgn.layers.graph import Graph
from lava_sgn.models.wavelet_stream import Head

_WINDOW_SHARE = 0.1
"""How much the scatter of a walk's windows counts beside that of a person's walks, of which there are few."""


def discriminant(
    features: NDArray[np.float64], people: NDArray[np.str_], outputs: int, shrinkage: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights (outputs, n) and a bias from features (walks, windows, n).

    They whiten the scatter within a person, to which `shrinkage` times its mean variance is added, and keep
    the directions in which walks differ most. The outputs have a mean square of 1.
    """
    walks, size = features.mean(1), features.shape[2]
    person = np.unique(people, return_inverse=True)[1]
    centres = np.stack([walks[person == index].mean(0) for index in range(person.max() + 1)])
    within = _scatter(walks - centres[person]) + _WINDOW_SHARE * _scatter(features - walks[:, None])
    total = _scatter(walks - walks.mean(0))
    within += (shrinkage * np.trace(within) + 1e-6 * np.trace(total) + 1e-12) / size * np.eye(size)
    variances, directions = eigh(total, within, subset_by_index=(max(size - outputs, 0), size - 1))
    weight = np.pad(directions.T[::-1], [(0, outputs - len(variances)), (0, 0)])
    weight /= np.sqrt(variances.sum() / outputs) or 1.0
    return weight, -weight @ walks.mean(0)


def last_layer(model: nn.Module) -> nn.Linear:
    if isinstance(model, Graph):
        return model.readout.linear
    return [module for module in model.modules() if isinstance(module, Head)][-1]


def last_features(model: nn.Module, inputs: Tensor) -> Tensor:
    """What the last layer is given, as (runs, n). In a spiking model, these are firing rates."""
    if isinstance(model, Graph):
        emitted = model.trace(inputs, scores=False)
        return torch.cat([emitted[wire.names[0]].mean(0).flatten(1) for wire in model.readout.wires], 1)
    found: list[Tensor] = []
    with last_layer(model).register_forward_pre_hook(lambda _, given: found.append(given[0])):
        model(inputs)
    return found[0]


@torch.no_grad()
def whiten(
    model: nn.Module, features: NDArray[np.float64], people: NDArray[np.str_], shrinkage: float
) -> None:
    head = last_layer(model)
    weight, bias = discriminant(features, people, head.out_features, shrinkage)
    head.weight.copy_(torch.from_numpy(weight))
    head.bias.copy_(torch.from_numpy(bias))
    if isinstance(model, Graph):
        model.calibrate()


def _scatter(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = deviations.reshape(-1, deviations.shape[-1])
    return rows.T @ rows / len(rows)
