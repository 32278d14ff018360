"""Models of SLAYER's own blocks, accelerated and as they were."""

import copy
import pickle
import sys

import h5py
import numpy as np
import pytest
import torch

from lava_sgn.layers.accelerate import accelerate
from lava_sgn.layers.stock import slayer
from netx_export.errors import InputError

NEURON = {
    "threshold": 1.25,
    "current_decay": 0.3,
    "voltage_decay": 0.1,
    "tau_grad": 0.03,
    "requires_grad": True,
}


def dense(block="Dense", options=None, **neuron):
    cuba, options = slayer().block.cuba, {"weight_scale": 3} | (options or {})
    middle = getattr(cuba, block)(NEURON | neuron, 13, 10, **options)
    return torch.nn.Sequential(
        cuba.Dense(NEURON, 9, 13, weight_scale=3), middle, cuba.Affine(NEURON, 10, 4)
    ), (3, 9, 21)


def chain(inputs, width, steps, **options):
    cuba, neuron = slayer().block.cuba, NEURON | {"threshold": 0.25}
    first = cuba.Dense(neuron, inputs, width, weight_scale=2, delay=True, **options)
    second = cuba.Dense(neuron, width, 40, weight_scale=2, **options)
    first.synapse.weight.data[0].abs_()
    return torch.nn.Sequential(first, second), (6, inputs, steps)


def images():
    cuba = slayer().block.cuba
    blocks = cuba.Conv(NEURON, 2, 3, 3, padding=1, weight_scale=3, delay=True), cuba.Pool(NEURON, 2)
    return torch.nn.Sequential(*blocks, cuba.Flatten(), cuba.Dense(NEURON, 18, 4, weight_scale=3)), (
        2,
        2,
        6,
        4,
        15,
    )


MODELS = {
    "delays": lambda: dense(options={"delay": True, "weight_norm": True}),
    "decays of their own": lambda: dense(shared_param=False),
    "a norm and dropout": lambda: dense(
        norm=slayer().neuron.norm.MeanOnlyBatchNorm, dropout=slayer().neuron.Dropout(0.1)
    ),
    "graded and persistent": lambda: dense(
        options={"delay_shift": False}, graded_spike=True, persistent_state=True
    ),
    "a high threshold": lambda: dense(options={"weight_scale": 50}, threshold=70, current_decay=0.02),
    "recurrent": lambda: dense("Recurrent", {"delay": True}),
    "recurrent with decays of their own": lambda: dense("Recurrent", shared_param=False),
    "images": images,
    "dropout": lambda: dense(dropout=slayer().neuron.Dropout(0.1)),
    "weights that are not rounded": lambda: dense(options={"pre_hook_fx": None}),
    "persistent": lambda: dense(options={"delay_shift": False}, persistent_state=True),
    "wide and long": lambda: chain(70, 300, 67),
    "one neuron and two steps": lambda: chain(15, 1, 2, delay_shift=False),
}


def take_steps(name, change):
    """Outputs and gradients on two batches, of which the second meets any state that the first has left."""
    torch.manual_seed(0)
    model, shape = MODELS[name]()
    model, results = change(model), []
    for _ in range(2):
        model.zero_grad()
        output = model((torch.rand(shape) < 0.3).float())
        (output * torch.randn(output.shape)).sum().backward()
        results.append((output, {key: p.grad for key, p in model.named_parameters()}))
        for key, parameter in model.named_parameters():
            if key.endswith("delay.delay"):
                parameter.data *= 9
    return model, results


pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm:FutureWarning")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", MODELS)
def test_spikes_gradients_and_state_dicts_are_slayer_s(name):
    (ours, results), (stock, expected) = take_steps(name, accelerate), take_steps(name, lambda model: model)
    for (output, gradients), (stock_output, stock_gradients) in zip(results, expected, strict=True):
        assert output.any() and output.is_contiguous()
        assert torch.equal(output, stock_output)
        for key, theirs in stock_gradients.items():
            if theirs is None:
                assert gradients[key] is None, key
            else:
                torch.testing.assert_close(
                    gradients[key], theirs, rtol=1e-3, atol=1e-3 * theirs.abs().max().item()
                )
    torch.testing.assert_close(ours.state_dict(), stock.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["delays", "recurrent", "images"])
def test_slayer_s_loops_no_longer_run(name, monkeypatch):
    lava = slayer()
    monkeypatch.delattr(lava.neuron.dynamics.leaky_integrator, "_LIDynamics")
    monkeypatch.delattr(sys.modules[lava.axon.Delay.__module__], "_delayFunction")
    monkeypatch.delattr(lava.utils.recurrent, "CustomRecurrent")
    take_steps(name, accelerate)
    with pytest.raises(NameError):
        take_steps(name, lambda model: model)


def test_only_sparse_spikes_and_rounded_weights_are_summed_as_events():
    block = slayer().block.cuba.Dense(NEURON, 9, 13)
    ours, noise = accelerate(copy.deepcopy(block)), torch.rand(3, 9, 21)
    for x, as_events in (((noise < 0.2).float(), True), ((noise < 0.9).float(), False), (noise, False)):
        drive = ours.synapse(x)
        assert torch.equal(drive, block.synapse(x)) and drive.is_contiguous() != as_events
    ours.synapse.pre_hook_fx = None
    assert ours.synapse((noise < 0.2).float()).is_contiguous()


def test_a_hook_on_the_neurons_sees_their_spikes_on_time():
    block, seen = slayer().block.cuba.Dense(NEURON, 9, 13, weight_scale=3), []
    spikes = (torch.rand(3, 9, 21) < 0.3).float()
    for model in (accelerate(copy.deepcopy(block)), block):
        model.neuron.register_forward_hook(lambda _, __, fired: seen.append(fired))
        model(spikes)
    assert seen[0].any() and torch.equal(*seen)


def test_under_autocast_the_spikes_are_slayer_s():
    (model, shape) = dense(options={"delay": True})
    spikes = (torch.rand(shape) < 0.3).float()
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(model(spikes), accelerate(copy.deepcopy(model))(spikes))


def test_the_export_is_unchanged(tmp_path):
    def export(change):
        found = {}
        with h5py.File(tmp_path / "model.net", "w") as file:
            for index, block in enumerate(take_steps("delays", change)[0]):
                block.export_hdf5(file.create_group(str(index)))
            file.visititems(lambda key, item: found.update({key: item[()]} if hasattr(item, "dtype") else {}))
        return found

    ours = export(accelerate)
    assert "1/delay" in ours
    np.testing.assert_equal(ours, export(lambda model: model))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda neuron: pickle.loads(pickle.dumps(neuron))])
def test_a_copy_has_its_own_parameters(duplicate):
    neuron = accelerate(slayer().neuron.cuba.Neuron(1, 1, 0.5))
    other = duplicate(neuron)
    other.voltage_decay.data.zero_()
    drive = torch.full((1, 1, 9), 0.25)
    assert other(drive).any() and not neuron(drive).any()


def test_what_stays_slow_is_named():
    blocks = slayer().block
    resonant = blocks.rf.Dense({"threshold": 1, "period": 5, "decay": 0.1}, 3, 4)
    model = torch.nn.Sequential(resonant, blocks.cuba.Recurrent(NEURON | {"graded_spike": True}, 4, 4))
    with pytest.warns(UserWarning, match=r"0\.neuron \(rf\.Neuron\), 1 \(recurrence"):
        assert accelerate(model)(torch.ones(2, 3, 6)).shape == (2, 4, 6)
    with pytest.warns(UserWarning, match="all layers"):
        accelerate(torch.nn.Linear(2, 2))
    with pytest.raises(InputError, match="torch module"):
        accelerate("model.net")
