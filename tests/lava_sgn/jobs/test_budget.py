from types import SimpleNamespace

from lava_sgn.config import resolve
from lava_sgn.jobs.budget import worth_trying

PRICES_UJ = {384: 18, 320: 12, 288: 9, 192: 6, 160: 3.5, 144: 2, 96: 1.3, 72: 0.9, 48: 0.5}


def widths_tried(budget_uj):
    priced = [
        (uj, SimpleNamespace(config=resolve({"edge.encoder": width}))) for width, uj in PRICES_UJ.items()
    ]
    return [job.config.edge.encoder for job in worth_trying(priced, resolve({"energy_budget": budget_uj}))]


def test_a_large_budget_is_spanned_and_the_default_is_still_among_four_trials():
    assert widths_tried(15)[:4] == [320, 192, 160, 96]


def test_a_small_budget_tries_the_largest_that_fit():
    assert widths_tried(1) == [72, 48]
