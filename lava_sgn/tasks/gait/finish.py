"""What follows the last epoch of a gait model: its last layer is solved, and its threshold is set."""

import hashlib
from collections.abc import Callable

import msgspec
import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch import nn

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import encode
from lava_sgn.settings import Recognition
from lava_sgn.tasks.gait import whitening
from lava_sgn.tasks.gait.people import Recogniser, split_people, unknown_distance
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.windows import even_windows

_WINDOWS_AT_ONCE = 64


@torch.no_grad()
def finish(model: nn.Module, train: Dataset, settings: Recognition, card: Card) -> Card:
    taught, held = split_people(train, settings.validation)
    device = next(model.eval().parameters()).device
    if settings.shrinkage:
        features = by_window(lambda inputs: whitening.last_features(model, inputs.to(device)), taught, card)
        whitening.whiten(model, features, taught.labels, settings.shrinkage)
    digest = hashlib.sha256(msgspec.json.encode(card.preprocess))
    for tensor in model.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    card = replace(card, digest=digest.hexdigest())
    if not len(held):
        return card
    embeddings = unit_length(by_window(lambda inputs: model(inputs.to(device)), held, card).mean(1))
    return card.with_task_data(Recogniser(settings.windows, unknown_distance(embeddings, held.labels)))


def by_window(
    compute: Callable[[torch.Tensor], torch.Tensor], walks: Dataset, card: Card
) -> NDArray[np.float64]:
    """(walks, windows, values), on the windows that a walk is recognised by."""
    count = card.read_task_data(Recogniser).windows
    windows, size = even_windows(walks, card.preprocess.frames, count), -(-_WINDOWS_AT_ONCE // count)
    values: list[NDArray[np.float64]] = []
    with console.progress("Embedding the training walks", len(walks)) as advance:
        for start in range(0, len(walks), size):
            inputs = encode(windows.take(slice(start, start + size)), card.preprocess).inputs
            values.append(compute(torch.from_numpy(inputs)).double().cpu().numpy())
            advance(size)
    return np.concatenate(values).reshape(len(walks), count, -1)
