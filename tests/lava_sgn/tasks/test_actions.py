import numpy as np
import pytest
import torch
from torch.distributions import Categorical, kl_divergence
from torch.nn import functional

from tests.models import prepared


def batch_of(actions, settings):
    job = prepared(actions, settings)
    objective = job.task.objective(job.dataset.split("train"), job.config, job.card)
    return objective, objective.batch(np.arange(0, 70, 5), np.random.default_rng(0))


def test_consistency_is_the_mean_divergence_between_two_views_of_each_clip(actions):
    task, (inputs, *targets) = batch_of(actions, {"loss.consistency": 0.7})
    of_passes, labels, means = map(torch.from_numpy, targets)
    assert labels.tolist() == task.targets[:70:5].tolist() * 2
    assert (inputs[:14] != inputs[14:]).mean() > 0.5
    logits = torch.randn(28, 6, generator=torch.manual_seed(0))
    first, second = (Categorical(logits=half) for half in logits.chunk(2))
    divergence = (kl_divergence(first, second) + kl_divergence(second, first)).mean() / 2
    expected = functional.cross_entropy(logits, labels, label_smoothing=0.1) + 0.7 * divergence
    assert task.loss(logits, of_passes, labels, means) == pytest.approx(expected.item())


@pytest.mark.parametrize("share", [0, 0.4])
def test_hidden_joints_are_zero_throughout_a_clip(actions, share):
    _, (inputs, *_) = batch_of(actions, {"augment.hide": share})
    assert (~inputs.any((1, 3))).mean() == pytest.approx(share, rel=0.2)
