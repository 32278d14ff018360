"""What follows the last epoch of a gait model: its last layer is solved, and its threshold is calibrated."""

import hashlib
from collections.abc import Callable
from functools import partial, reduce
from itertools import combinations
from operator import add

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Distortion, encode
from lava_sgn.layers.graph import Graph
from lava_sgn.settings import Recognition
from lava_sgn.tasks.gait import whitening
from lava_sgn.tasks.gait.people import Recogniser, split_people
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.strangers import MOST_WALKS, PairDistances, fit_pairs, measure_pairs
from lava_sgn.tasks.gait.windows import even_windows, pool_windows

_WINDOWS_AT_ONCE = 64
_SETTLED_STEPS = 100
"""After so many, a norm's running statistics keep 0.9^100 of their initial values."""
_GROUPS = 8
_COPY_SIZES = (0.6, 1.4)


@torch.no_grad()
def finish(model: nn.Module, train: Dataset, settings: Recognition, card: Card) -> Card:
    """Solve the last layer, and calibrate the threshold on validation people, or else by cross-fitting."""
    taught, held = split_people(train, settings.validation)
    recogniser, strangers = card.read_task_data(Recogniser), None
    _settle_norms(model, taught, card)
    model.eval()
    if settings.shrinkage:
        groups = _measure_groups(model, taught, card)
        whitening.whiten(model, reduce(add, (group.scatter for group in groups)), settings.shrinkage)
        if isinstance(model, Graph) and model.style.integer:
            some = even_windows(_sample(taught, _WINDOWS_AT_ONCE), card.preprocess.frames, 1)
            inputs = torch.from_numpy(encode(some, card.preprocess).inputs)
            whitening.offset_rounding(model, inputs.to(model.readout.unit.device))
        if not len(held) and len(groups) > 2:
            outputs = whitening.last_layer(model).out_features
            strangers = _cross_fit(groups, outputs, settings.shrinkage, recogniser.unit_windows)
    if len(held):
        held = _sample(held, MOST_WALKS)
        embeddings = unit_length(pool_windows(_by_window(model, model, held, card), recogniser.unit_windows))
        strangers = fit_pairs(measure_pairs(embeddings, held.labels), held.labels)
    card = card.with_task_data(replace(recogniser, strangers=strangers))
    digest = hashlib.sha256(msgspec.json.encode(card.preprocess))
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return replace(card, digest=digest.hexdigest())


def _settle_norms(model: nn.Module, walks: Dataset, card: Card) -> None:
    """After a short training, measure the statistics of a backbone's norms.

    They would still be near their initial variance of 1, and through dozens of layers that shrinks the
    differences between walks to nothing. A Graph's are measured before its training starts.
    """
    steps = [int(count) for name, count in model.named_buffers() if name.endswith("num_batches_tracked")]
    if isinstance(model, Graph) or min(steps, default=_SETTLED_STEPS) >= _SETTLED_STEPS:
        return
    windows = even_windows(_sample(walks, MOST_WALKS), card.preprocess.frames, 1)
    mixed = np.array_split(
        np.random.default_rng(0).permutation(len(windows)), 1 + len(windows) // _WINDOWS_AT_ONCE
    )
    batches = (torch.from_numpy(encode(windows.take(some), card.preprocess).inputs) for some in mixed)
    torch.optim.swa_utils.update_bn(batches, model, next(model.parameters()).device)


class _Group(msgspec.Struct):
    """Some of the training people: the scatter of all their walks, and the features of a sample."""

    scatter: whitening.Scatter
    features: NDArray[np.float64]
    people: NDArray[np.str_]


def _measure_groups(model: nn.Module, walks: Dataset, card: Card) -> list[_Group]:
    """Divide the people into groups, and measure each group's features.

    Each person also gets a mirrored and resized copy, which counts as another person. Otherwise people who
    are all shorter or taller than those of training would look alike.
    """
    names, person = np.unique(walks.labels, return_inverse=True)
    sizes = np.random.default_rng(0).permutation(np.linspace(*_COPY_SIZES, len(names)))[person]
    last_features, groups = partial(whitening.last_features, model), []
    with console.progress("Solving the last layer", len(walks)) as advance:
        for index in range(min(_GROUPS, len(names))):
            chosen = person % _GROUPS == index
            own = walks.take(chosen)
            real, copies = (_by_window(last_features, model, own, card, by) for by in (None, sizes[chosen]))
            scatter = whitening.measure_scatter(real, own.labels) + whitening.measure_scatter(
                copies, own.labels
            )
            step = 1 + len(own) * _GROUPS // MOST_WALKS
            groups.append(_Group(scatter, real[::step].copy(), own.labels[::step]))
            advance(len(own))
    return groups


def _cross_fit(groups: list[_Group], outputs: int, shrinkage: float, unit_windows: bool) -> PairDistances:
    """Fit the distances between every two groups, with a last layer that is solved on the other groups."""
    people = np.concatenate([group.people for group in groups])
    group_of = np.repeat(np.arange(len(groups)), [len(group.people) for group in groups])
    matrix = np.full((len(people), len(people)), np.nan)
    for pair in combinations(range(len(groups)), 2):
        others = reduce(add, (group.scatter for index, group in enumerate(groups) if index not in pair))
        weight, bias = whitening.discriminant(others, outputs, shrinkage)
        first, second = (
            unit_length(pool_windows(groups[index].features @ weight.T + bias, unit_windows))
            for index in pair
        )
        matrix[np.ix_(group_of == pair[0], group_of == pair[1])] = cdist(first, second)
    return fit_pairs(np.fmin(matrix, matrix.T), people)


def _sample(walks: Dataset, most: int) -> Dataset:
    return walks.take(slice(None, None, 1 + len(walks) // most))


def _by_window(
    compute: Callable[[Tensor], Tensor],
    model: nn.Module,
    walks: Dataset,
    card: Card,
    copy_sizes: NDArray[np.float64] | None = None,
) -> NDArray[np.float64]:
    """Apply `compute` to each walk's windows, or to mirrored copies of them: (walks, windows, values)."""
    count, device = card.read_task_data(Recogniser).windows, next(model.parameters()).device
    windows, size = even_windows(walks, card.preprocess.frames, count), -(-_WINDOWS_AT_ONCE // count)
    values = []
    for start in range(0, len(walks), size):
        some = slice(start, start + size)
        distortion = None if copy_sizes is None else _mirror_and_resize(copy_sizes[some], card)
        inputs = encode(windows.take(some), card.preprocess, distortion=distortion).inputs
        values.append(compute(torch.from_numpy(inputs).to(device)).double().cpu().numpy())
    return np.concatenate(values).reshape(len(walks), count, -1)


def _mirror_and_resize(sizes: NDArray[np.float64], card: Card) -> Distortion:
    walks, joints = len(sizes), len(card.layout.joints)
    return Distortion(
        matrix=(sizes[:, None, None] * np.eye(card.dims)).astype(np.float32),
        bone_scales=np.ones((walks, joints), np.float32),
        mirrored=np.full(walks, bool(card.layout.mirror)),
        noise=np.zeros((walks, 1, joints, card.dims), np.float32),
    )
