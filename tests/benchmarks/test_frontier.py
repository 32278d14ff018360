import json

import pytest

import lava_sgn
from benchmarks.frontier import PROFILES, ROOT, format_table
from tests.pose_files import real_data


def test_the_table_in_the_docs_is_that_of_the_stored_profiles():
    table = format_table()
    assert table.count("`one-pass`") == 3 and table in (ROOT / "docs/energy.md").read_text("utf-8")


@pytest.mark.parametrize("data", ["nw-ucla", "kard"])
def test_the_stored_profile_of_a_zoo_file_is_what_it_counts_today(data):
    stored = json.loads((PROFILES / f"{data}-edge.json").read_text())
    counted = lava_sgn.profile(ROOT / "zoo" / stored["model"], real_data(data))
    assert counted.energy_uj == pytest.approx(stored["energy_uj"], rel=1e-3)
