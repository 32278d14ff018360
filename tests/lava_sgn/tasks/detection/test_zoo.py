"""The live models in zoo/ give the figures of docs/live.md, and are exact on real recordings."""

import re
from pathlib import Path

import numpy as np
import pytest

import lava_sgn
from lava_sgn.config import own_settings, read_settings, resolve
from lava_sgn.tasks.detection.following import Scorer, read_coders
from netx_export.nodes import STATE_LIMIT
from tests.pose_files import real_data

ROOT = Path(__file__).parents[4]
MODELS = {"shrec21-live": "shrec21", "utkinect-live": "utkinect-recordings"}


def open_zoo(name):
    return lava_sgn.open_model(ROOT / "zoo" / f"{name}.net")


@pytest.mark.parametrize("name", MODELS)
def test_the_settings_beside_a_file_made_it(name):
    beside = resolve(read_settings(ROOT / "zoo" / f"{name}.toml"))
    assert own_settings(open_zoo(name).config) == own_settings(beside)


@pytest.mark.parametrize(("name", "data"), MODELS.items())
def test_scores_and_power(name, data):
    row = re.search(rf"^\| `zoo/{name}.net` \|(.*)\|", (ROOT / "docs/live.md").read_text(), re.MULTILINE)[1]
    costs = lava_sgn.profile(open_zoo(name), real_data(data))
    powers = (costs.power_uw[profile] for profile in ("45nm", "45nm-memory", "loihi"))
    figures = costs.f1, costs.false_alarms_per_minute, costs.delay_s, *powers
    assert list(figures) == pytest.approx([float(cell) for cell in row.split("|")], abs=0.011, rel=0.002)


def test_lava_emits_the_same_spikes_over_a_whole_recording():
    result = lava_sgn.verify(open_zoo("utkinect-live"), real_data("utkinect-recordings"), limit=1)
    assert result.passed and result.spikes_compared > 10_000


def test_a_million_frames_neither_saturate_nor_drift():
    model = open_zoo("utkinect-live")
    poses = np.load(real_data("utkinect-recordings") / "recordings/s02_e01.npy")[:1000].astype(np.float32)
    scorer = Scorer(model, read_coders(model), None)
    early = [scorer.advance(poses) for _ in range(3)][-1]
    for _ in range(997):
        late = scorer.advance(poses)
    assert np.ptp(early) > 3 and np.array_equal(late, early)
    assert np.abs(late).max() / model.card.score_per_volt < STATE_LIMIT / 2
