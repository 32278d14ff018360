"""The figures that docs/gait.md gives for zoo/kgbd-gait-edge.net."""

from collections import Counter
from pathlib import Path

import pytest

import lava_sgn
from lava_sgn.config import read_settings, resolve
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
    assert right == pytest.approx([100, 74, 76]) and result["map"] == pytest.approx(0.957, abs=1e-3)
    assert lava_sgn.profile(NET, real_data("kgbd"))["energy_uj"]["45nm"] == pytest.approx(7.20, abs=0.01)


def test_the_threshold_with_half_of_the_people_enrolled(tmp_path):
    data, gallery = real_data("kgbd"), tmp_path / "people.json"
    strangers = [f"person{number}" for number in range(100, 125)]
    lava_sgn.enrol(NET, data, gallery=gallery)
    lava_sgn.enrol(gallery=gallery, remove=strangers)
    outcomes = Counter()
    for match in lava_sgn.identify(NET, sorted(data.glob("probe/*/*.npy")), gallery=gallery)["matches"]:
        person = Path(match["clip"]).parent.name
        verdict = {person: "right", None: "unknown"}.get(match["person"], "wrong")
        outcomes["stranger" if person in strangers else "enrolled", verdict] += 1
    assert outcomes == {
        ("enrolled", "right"): 49,
        ("enrolled", "unknown"): 1,
        ("enrolled", "wrong"): 1,
        ("stranger", "unknown"): 36,
        ("stranger", "wrong"): 14,
    }
