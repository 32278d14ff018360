import numpy as np
import pytest
import torch
from torch.distributions import Categorical, kl_divergence
from torch.nn import functional

from lava_sgn.config import resolve
from lava_sgn.data.load import load
from lava_sgn.training.prepare import prepare
from lava_sgn.training.task import Actions


def batch_of(actions, settings):
    dataset, config, card = prepare(load(actions), resolve(settings))
    task = Actions(dataset.split("train"), config, card)
    return task, task.batch(np.arange(0, 70, 5), np.random.default_rng(0))


def test_consistency_is_the_mean_divergence_between_two_views_of_each_clip(actions):
    task, (inputs, *targets) = batch_of(actions, {"optimiser.consistency": 0.7})
    means, labels = map(torch.from_numpy, targets)
    assert labels.tolist() == task.labels[:70:5].tolist() * 2
    assert (inputs[:14] != inputs[14:]).mean() > 0.5
    logits = torch.randn(28, 6, generator=torch.manual_seed(0))
    first, second = (Categorical(logits=half) for half in logits.chunk(2))
    divergence = (kl_divergence(first, second) + kl_divergence(second, first)).mean() / 2
    expected = functional.cross_entropy(logits, labels, label_smoothing=0.1) + 0.7 * divergence
    assert task.loss(logits, means, labels) == pytest.approx(expected.item())


@pytest.mark.parametrize("share", [0, 0.4])
def test_hidden_joints_are_zero_throughout_a_clip(actions, share):
    _, (inputs, *_) = batch_of(actions, {"augment.hide": share})
    assert (~inputs.any((1, 3))).mean() == pytest.approx(share, rel=0.2)
