"""Solving a model's last layer after training, so that it plays down what varies between one person's walks.

Gradient descent soon separates a few dozen training people, and then learns no more about strangers.
This closed form uses every direction of the features, and costs nothing when the model runs.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import eigh
from torch import Tensor, nn

from lava_sgn.layers.graph import Graph
from lava_sgn.models.wavelet_stream import Head

_WINDOW_SHARE = 0.1
"""How much the scatter of a walk's windows counts beside that of a person's walks, of which there are few."""
_LEAST_SPREAD = 0.05
_DAMPED_FROM = 0.02
"""Directions with more than this share of the largest variance are brought to about the same variance."""


@dataclass(frozen=True)
class Scatter:
    """Sums over some people's walks. Those of different people add up."""

    walks: int
    sums: NDArray[np.float64]
    products: NDArray[np.float64]
    within: NDArray[np.float64]
    """The sum of the outer products of each walk's difference from its person's mean."""

    def __add__(self, other: Scatter) -> Scatter:
        return Scatter(
            *(own + more for own, more in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def measure_scatter(features: NDArray[np.float64], people: NDArray[np.str_]) -> Scatter:
    """Measure the scatter of (walks, windows, n) features."""
    walks, person = features.mean(1), np.unique(people, return_inverse=True)[1]
    centres = np.stack([walks[person == index].mean(0) for index in range(person.max() + 1)])
    among_windows = _products(features - walks[:, None]) / features.shape[1]
    within = _products(walks - centres[person]) + _WINDOW_SHARE * among_windows
    return Scatter(len(walks), walks.sum(0), _products(walks), within)


def discriminant(
    scatter: Scatter, outputs: int, shrinkage: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights (outputs, n) and a bias, with which the outputs have a mean square of 1.

    They whiten the scatter within a person, and keep the directions in which walks differ most. The strongest
    are damped, or two people of one height would be near whatever else set them apart. `shrinkage` times the
    mean variance is first added to that scatter, more of it for the features that spread more.
    """
    mean, size = scatter.sums / scatter.walks, len(scatter.sums)
    total, within = scatter.products / scatter.walks - np.outer(mean, mean), scatter.within / scatter.walks
    spread = np.sqrt(total.diagonal().clip(0))
    spread += _LEAST_SPREAD * spread.mean() + 1e-30
    added = shrinkage * np.sum(within.diagonal() / spread) + 1e-6 * spread.sum()
    within += np.diag(added / size * spread + 1e-30)
    variances, directions = eigh(total, within, subset_by_index=(max(size - outputs, 0), size - 1))
    gains = 1 / np.sqrt(variances.clip(0) + _DAMPED_FROM * variances[-1] + 1e-12)
    weight = np.pad((directions * gains).T[::-1], [(0, outputs - len(variances)), (0, 0)])
    weight /= np.sqrt((variances.clip(0) * gains**2).sum() / outputs) or 1.0
    return weight, -weight @ mean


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
def whiten(model: nn.Module, scatter: Scatter, shrinkage: float) -> None:
    head = last_layer(model)
    weight, bias = discriminant(scatter, head.out_features, shrinkage)
    head.weight.copy_(torch.from_numpy(weight))
    head.bias.copy_(torch.from_numpy(bias))
    if isinstance(model, Graph):
        model.calibrate()


@torch.no_grad()
def offset_rounding(graph: Graph, inputs: Tensor) -> None:
    """Take out of the bias what the integer readout loses, on average, by rounding down at every step.

    That loss is the same for everybody, so it would bring all embeddings nearer to each other.
    """
    readout = graph.readout
    lost = (readout.linear(last_features(graph, inputs)) - graph(inputs)).mean(0)
    rounded = readout.weights()[1] / (readout.unit * readout.drive_per_mean)
    readout.linear.bias.copy_(rounded + lost)
    graph.calibrate()


def _products(values: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = values.reshape(-1, values.shape[-1])
    return rows.T @ rows
