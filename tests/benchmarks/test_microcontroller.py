from pathlib import Path

import numpy as np
import pytest

import lava_sgn
from benchmarks.microcontroller import has_tools, measure
from lava_sgn.tasks import task_of
from tests.pose_files import real_data
from tests.trained import ACTIONS_NET

pytestmark = pytest.mark.skipif(not has_tools(), reason="QEMU and the ARM compiler are not installed")
ZOO = Path(__file__).parents[2] / "zoo"


def run_on_board(model, dataset, folder):
    stated = lava_sgn.export(model, folder, format="c")
    found = measure(folder, [dataset.tracks(index)[0] for index in range(len(dataset))])
    assert 0 <= stated["flash_bytes"] - found.flash_bytes < 10_000
    assert 0 <= stated["ram_bytes"] - found.ram_bytes < 2_000
    expected = task_of(model).outputs(model, dataset)
    # An input that lies between two integers may round the other way, and then a few spikes move.
    assert np.isclose(found.scores, expected, atol=1e-4).all(axis=1).mean() > 0.7
    labels = [None if result < 0 else model.card.classes[result] for result in found.results]
    assert labels == [row.label for row in lava_sgn.predict(model, dataset).predictions]
    return found


def test_a_model_runs_on_a_cortex_m4_within_the_sizes_that_export_states(actions, tmp_path):
    model = lava_sgn.open_model(ACTIONS_NET)
    clips = model.load(actions).take(slice(None, None, 5))
    found = run_on_board(model, clips, tmp_path)
    assert found.instructions.min() > lava_sgn.profile(model, actions).sops


def test_kard_edge_fits_its_budget(tmp_path):
    model = lava_sgn.open_model(ZOO / "kard-edge.net")
    found = run_on_board(model, model.test_clips(real_data("kard")), tmp_path)
    assert found.flash_bytes <= 512 * 1024 and found.ram_bytes <= 32 * 1024
    assert found.instructions.mean() <= 2e6
