"""A model in torch against the Network that it lowers to."""

import pytest
import torch

from lava_sgn.config import PRESETS, merged
from lava_sgn.layers.block import Block
from lava_sgn.layers.neurons import Style, slayer
from lava_sgn.layers.wire import Wire
from netx_export.headroom import readout_headroom
from netx_export.toml_file import read_toml
from tests.lava_sgn.layers.sketches import assert_exact
from tests.models import SMALL_EDGE, SMALL_SGN, primed

ROWS = {
    f"{file.stem}: {row['name']}": table["settings"] | row.get("settings", {})
    for file in sorted((PRESETS / "ablations").glob("signal-sgn-*.toml"))
    for table in [read_toml(file, dict)]
    for row in table["rows"]
}


@pytest.mark.parametrize("leak", [0.0, 0.5, 0.83])
def test_edge_is_exact(leak):
    assert_exact(*primed(SMALL_EDGE | {"neuron.leak": leak}))


@pytest.mark.parametrize("row", ROWS)
def test_every_row_of_the_paper_s_tables_is_exact(row):
    assert_exact(*primed(merged([ROWS[row], SMALL_SGN, {"neurons": "slayer"}])))


@pytest.mark.parametrize(("steps", "dims"), [(1, 3), (5, 2), (17, 2)])
def test_any_number_of_frames_and_2d(steps, dims):
    assert_exact(*primed(SMALL_SGN | {"preprocess.steps": steps}, dims=dims, clips=12))


@pytest.mark.parametrize("settings", [SMALL_EDGE, SMALL_SGN])
def test_stock_kernels_emit_the_same(settings):
    (fused, inputs), (stock, _) = primed(settings), primed(settings | {"kernels": "stock"})
    stock.load_state_dict(fused.state_dict())
    for (name, ours), theirs in zip(
        fused.eval().trace(inputs).items(), stock.eval().trace(inputs).values(), strict=True
    ):
        assert torch.equal(ours, theirs), name


@pytest.mark.parametrize("settings", [SMALL_EDGE, SMALL_SGN])
def test_a_clip_does_not_depend_on_its_batch(settings):
    graph, inputs = primed(settings)
    assert torch.equal(graph.eval()(inputs), torch.cat([graph(clip[None]) for clip in inputs]))


def test_frozen_training_runs_the_exported_network():
    graph, inputs = primed(SMALL_EDGE | {"edge.dropout": 0, "precision": "fp32"})
    graph.freeze()
    torch.testing.assert_close(graph.train()(inputs).double(), graph.eval()(inputs), rtol=0, atol=1e-5)


@pytest.mark.parametrize("settings", [SMALL_EDGE, SMALL_SGN, SMALL_EDGE | {"preprocess.steps": 300}])
def test_no_spikes_can_saturate_the_readout(settings):
    assert readout_headroom(primed(settings)[0].lower()) >= 1


def test_a_block_trains_between_stock_blocks():
    torch.manual_seed(0)
    neuron = {"threshold": 0.5, "current_decay": 1.0, "voltage_decay": 0.25}
    first, last = (slayer().block.cuba.Dense(neuron, *sizes, weight_scale=3) for sizes in ((9, 14), (20, 4)))
    model = torch.nn.Sequential(first, Block(Style(), 20, Wire(("first",), 1, 14), bias=0.5), last)
    spikes = model((torch.rand(3, 9, 25) < 0.4).float())
    spikes.sum().backward()
    assert spikes.shape == (3, 4, 25)
    assert spikes.any()
    assert first.synapse.weight.grad.any()
