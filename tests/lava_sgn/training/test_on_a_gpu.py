"""Whole models on a GPU, against the engine and the CPU. Without a GPU these are skipped."""

import copy

import numpy as np
import pytest
import torch

import lava_sgn
from lava_sgn.config import resolve
from lava_sgn.data.synthetic import write_recordings
from lava_sgn.training import checkpoint, devices
from lava_sgn.training.step import Step
from tests.arrays import bursts, two_branches
from tests.lava_sgn.layers.sketches import SKETCHES, assert_exact, prime
from tests.models import SMALL_EDGE, SMALL_SGN, primed
from tests.trained import SMALL_GAIT, SMALL_LIVE, write_gait_data

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = pytest.mark.parametrize("settings", [SMALL_EDGE, SMALL_SGN], ids=["edge", "signal-sgn"])


class Labels:
    fixed_shapes = True

    def loss(self, outputs, labels):
        return torch.nn.functional.cross_entropy(outputs.float(), labels)


@MODELS
def test_a_model_emits_the_engine_s_spikes(settings):
    graph, inputs = primed(settings)
    assert_exact(graph.cuda(), inputs.cuda())


@pytest.mark.parametrize("name", SKETCHES)
def test_a_user_s_network_emits_the_engine_s_spikes(name):
    graph, inputs = prime(SKETCHES[name]())
    assert_exact(graph.cuda(), inputs.cuda())


@MODELS
@pytest.mark.parametrize("kind", ["adamw", "sgd"])
def test_replayed_steps_are_the_steps_themselves(settings, kind):
    config, (graph, inputs) = resolve(settings | {"optimiser.kind": kind}), primed(settings)
    graph.readout.dropout, losses = 0.0, []
    for replay in (False, True):
        step = Step(devices.start(config, "cuda"), copy.deepcopy(graph), Labels(), config.optimiser, replay)
        batches = ((inputs.roll(n, 0).numpy(), np.roll(np.arange(len(inputs)) % 5, n)) for n in range(8))
        losses.append([step(batch, 0.1 * n + 0.1).item() for n, batch in enumerate(batches)])
    assert np.ptp(losses[0]) > 0.01, "the clips are the same at every step, so only learning moves the loss"
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)


@MODELS
@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_actions_are_learned(actions, tmp_path, settings, precision):
    result = lava_sgn.train(actions, tmp_path, epochs=40, settings=settings | {"precision": precision})
    assert lava_sgn.open_model(tmp_path).card.device == torch.cuda.get_device_name()
    assert result.accuracy > 0.6


def test_a_training_resumes_on_the_cpu(actions, tmp_path, monkeypatch):
    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = checkpoint.save
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save", save_and_stop)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                lava_sgn.train(actions, tmp_path, epochs=40, settings=SMALL_EDGE, resume=True)
    result = lava_sgn.train(actions, tmp_path, epochs=40, settings=SMALL_EDGE, resume=True, device="cpu")
    assert result.accuracy > 0.6


def test_delays_and_recurrence_are_learned(tmp_path):
    data = lava_sgn.Arrays(train=bursts(), test=bursts(30, seed=1))
    assert lava_sgn.train(data, tmp_path, model=two_branches(), epochs=20).accuracy > 0.8


@pytest.mark.parametrize(
    "settings",
    [
        SMALL_GAIT,
        *({"model": name, "gait.wavelet": "morl"} for name in ("gaitmixer", "gaitformer", "gaitgraph")),
    ],
)
def test_walkers_are_told_apart(tmp_path, settings):
    result = lava_sgn.train(
        write_gait_data(tmp_path / "walks"), tmp_path / "run", epochs=30, settings=settings
    )
    assert result.rank1 > 0.3, "chance is 0.125"


def test_a_live_model_s_loss_falls(tmp_path):
    lava_sgn.train(write_recordings(tmp_path / "data"), tmp_path / "run", epochs=10, settings=SMALL_LIVE)
    losses = [row["loss"] for row in lava_sgn.open_model(tmp_path / "run").metrics()]
    assert losses[-1] < 0.8 * losses[0]
