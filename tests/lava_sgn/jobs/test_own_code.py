"""A researcher's own graph, loss, task and loop."""

import json

import numpy as np
import pytest
import torch

import lava_sgn as sgn
from tests.arrays import bursts, two_branches
from tests.models import command

DATA = sgn.Arrays(train=bursts(), test=bursts(30, seed=1))
QUICK = {"epochs": 12, "settings": {"optimiser.batch": 12}}


def test_a_graph_goes_all_the_way_and_opens_without_its_script(tmp_path):
    run = sgn.train(DATA, tmp_path / "run", model=two_branches(), **QUICK)
    assert run.accuracy > 0.8
    verified = sgn.verify(run, DATA.test[0], limit=3)
    assert verified.passed and all(layer.spikes for layer in verified.layers[:-1])
    assert sgn.profile(sgn.export(run, tmp_path / "own.net"), DATA).energy_uj["loihi"] > 0
    np.save(tmp_path / "clip.npy", DATA.test[0][0])
    done = command("predict", run.run, tmp_path / "clip.npy", "--json")
    assert (
        json.loads(done.stdout)["predictions"][0]["scores"]
        == sgn.predict(run, DATA.test[0][0]).predictions[0].scores
    )
    assert "[sequence]" not in (tmp_path / "run/config.toml").read_text()
    again = sgn.train(
        DATA, tmp_path / "again", init=run, epochs=1, settings={"optimiser.learning_rate": 1e-9}
    )
    assert again.accuracy > 0.8


@pytest.mark.parametrize(
    ("graph", "message"),
    [({"channels": 5}, r"Graph\(channels=6\)"), ({"outputs": 4}, "4 outputs, but the data has 3")],
)
def test_a_graph_that_does_not_fit_the_data(tmp_path, graph, message):
    with pytest.raises(sgn.InputError, match=message):
        sgn.train(DATA, tmp_path, model=two_branches(**graph))


def test_a_graph_on_skeleton_clips(actions, tmp_path):
    graph = sgn.Graph(channels=48, sites=15)
    graph.add("readout", sgn.Readout(6, graph.add("body", sgn.Block(32, graph.input))))
    assert sgn.train(actions, tmp_path, model=graph, epochs=15).accuracy > 0.5


def test_an_own_loss_is_what_is_learned(tmp_path):
    def shifted(outputs, labels):
        return torch.nn.functional.cross_entropy(outputs, (labels + 1) % 3)

    run = sgn.train(DATA, tmp_path, model=two_branches(), loss=shifted, **QUICK)
    assert np.trace(np.roll(run.confusion.clips, -1, axis=1)) > 24
    with pytest.raises(sgn.InputError, match="your own loss"):
        sgn.train(DATA, tmp_path, resume=True)


def test_an_own_loop_gives_an_exact_pruned_network(tmp_path):
    def loop(module, batches):
        optimiser = torch.optim.Adam(module.parameters(), 5e-3)
        assert len(batches) == 12 * 7
        for inputs, labels in batches:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(module(inputs), labels).backward()
            optimiser.step()

    settings = {"optimiser.batch": 12, "optimiser.sparsity": 0.5}
    run = sgn.train(DATA, tmp_path / "run", model=two_branches(), loop=loop, epochs=12, settings=settings)
    model, inputs = sgn.open_model(run), sgn.encode(run, DATA)
    assert run.accuracy > 0.8 and (model.network().into("fast")[0].weight == 0).mean() >= 0.5
    np.testing.assert_array_equal(model.module(torch.from_numpy(inputs)).detach(), model.outputs(inputs))
    with pytest.raises(sgn.InputError, match="Iterate"):
        sgn.train(DATA, tmp_path / "idle", loop=lambda module, batches: None)
