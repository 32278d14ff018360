"""The figures that docs/gait.md gives for zoo/kgbd-gait-edge.net."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lava_sgn
from lava_sgn.config import read_settings, resolve
from lava_sgn.data.load import load
from lava_sgn.stored import open_model
from tests.pose_files import real_data

NET = Path(__file__).parents[4] / "zoo/kgbd-gait-edge.net"


def test_the_settings_beside_the_file_made_it():
    made, beside = open_model(NET).config, resolve(read_settings(NET.with_suffix(".toml")))
    for key in ("model", "seed", "epochs", "neuron", "gait", "loss", "recognition"):
        assert getattr(made, key) == getattr(beside, key)
    assert NET.stat().st_size < 3e6


def test_rank1_and_energy():
    result = lava_sgn.evaluate(NET, real_data("kgbd"))
    right = [r["rank1"] * 101 for r in (result, result["bone_lengths"], result["bone_lengths_whitened"])]
    assert right == pytest.approx([101, 74, 76], abs=1) and result["map"] == pytest.approx(0.954, abs=0.003)
    assert list(result.refused) == ["gallery/person088/walk1"]  # who stands still throughout
    assert lava_sgn.profile(NET, real_data("kgbd"))["energy_uj"]["45nm"] == pytest.approx(7.19, abs=0.01)


@pytest.mark.parametrize("per_millimetre", [1, 0.001])
@pytest.mark.parametrize("half", [slice(25), slice(25, None)])
def test_with_half_of_the_people_enrolled_strangers_stay_unknown(tmp_path, half, per_millimetre):
    walks, gallery = load(real_data("kgbd")), tmp_path / "people.json"
    walks = replace(walks, poses=walks.poses * np.float32(per_millimetre))
    probes = walks.split("probe")
    enrolled = np.unique(probes.labels)[half]
    lava_sgn.enrol(NET, walks.take(np.isin(walks.labels, enrolled)), gallery=gallery)
    named = np.array(
        [match.person or "" for match in lava_sgn.identify(NET, probes, gallery=gallery).matches]
    )
    known = np.isin(probes.labels, enrolled)
    assert np.mean(named[~known] != "") <= 0.03 and np.mean((named == probes.labels)[known]) >= 0.8
