import json

import numpy as np

from benchmarks.accuracy import ROOT, as_series, describe, make_table
from lava_sgn.data.load import load
from tests.changed_clips import meetings


def test_the_table_in_the_docs_is_that_of_the_stored_results():
    table = make_table(json.loads((ROOT / "zoo/accuracy.json").read_text()))
    assert table.count("\n") == 10 and table in (ROOT / "docs/results.md").read_text("utf-8")


def test_an_interval_is_students_and_fewer_seeds_are_named():
    results = [{"accuracy": accuracy} for accuracy in (0.90, 0.91, 0.92)]
    assert describe(results, "accuracy") == f"91.0 ± {4.303 / 3**0.5:.1f}"
    assert describe(results[:1], "accuracy") == "90.0, one seed"


def test_minirocket_sees_both_people_and_where_they_are(actions):
    approach, depart = as_series(meetings(load(actions).take(slice(1)))).reshape(2, 2, 15, 3, 32)
    np.testing.assert_allclose(approach[0], depart[0], atol=1e-4)
    assert approach[1, :, 2].min() > 0 > depart[1, :, 2].max()
