"""The action models in zoo/ give the figures of docs/results.md."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import lava_sgn
from lava_sgn.config import own_settings, read_settings, resolve
from lava_sgn.stored import open_model
from tests.pose_files import real_data

ROOT = Path(__file__).parents[1]
MODELS = {
    "nw-ucla-edge": "nw-ucla",
    "kard-edge": "kard",
    "nw-ucla-signal-sgn": "nw-ucla",
}


@pytest.mark.parametrize("name", MODELS)
def test_the_settings_beside_a_file_made_it(name):
    net = ROOT / "zoo" / f"{name}.net"
    made, beside = open_model(net).config, resolve(read_settings(net.with_suffix(".toml")))
    made = replace(made, preprocess=made.preprocess.unmeasured())
    assert own_settings(made) == own_settings(beside)
    assert net.stat().st_size < 3e6


@pytest.mark.parametrize(("name", "data"), MODELS.items())
def test_accuracy_and_energy(name, data):
    row = re.search(rf"^\| `{name}.net` \|(.*)", (ROOT / "docs/results.md").read_text(), re.MULTILINE)[1]
    accuracy, _, energy, *_ = (cell.strip() for cell in row.split("|"))
    result = lava_sgn.profile(ROOT / "zoo" / f"{name}.net", real_data(data))
    assert (f"{100 * result['accuracy']:.1f}", f"{result['energy_uj']['45nm']:.3g}") == (accuracy, energy)


@pytest.mark.parametrize(("name", "clips"), [("nw-ucla-edge", 464), ("nw-ucla-signal-sgn", 2)])
def test_lava_emits_the_same_spikes(name, clips):
    result = lava_sgn.verify(ROOT / "zoo" / f"{name}.net", real_data("nw-ucla"), limit=clips)
    assert result["spikes_compared"] > 500_000
    assert (result["spikes_differing"], result["scores_differing"]) == (0, 0)
