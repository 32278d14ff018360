from itertools import product

import numpy as np
import pytest
import torch
from pytorch_metric_learning.evaluation import accuracy_calculator
from scipy.spatial.distance import cdist

from lava_sgn.cli.gait import show_ranks
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from lava_sgn.tasks.gait.ranking import rank, ranked
from lava_sgn.tasks.gait.whitening import discriminant, measure_scatter
from tests.pose_files import flat, walker, write_rows

ANGLES = ("000", "090", "180")


def test_ranks_worked_out_by_hand():
    same = np.array([[1, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1, 1]], bool)
    precision = [(1 + 2 / 3) / 2, 1 / 5, (1 / 6 + 2 / 7) / 2]
    assert ranked(np.tile(np.arange(7.0), (3, 1)), same) == pytest.approx([1 / 3, 2 / 3, np.mean(precision)])


def test_a_collapsed_model_gets_nothing_from_the_order_of_the_gallery():
    assert ranked(np.zeros((1, 2)), np.array([[True, False]]))[0] == 0


def test_mean_average_precision_is_pytorch_metric_learnings():
    rng = np.random.default_rng(0)
    probes, gallery = rng.integers(5, size=30), np.arange(20) % 5
    distances = rng.random((30, 20))
    nearest, asked = torch.tensor(gallery[distances.argsort(1)]), torch.tensor(probes)[:, None]
    found = accuracy_calculator.RetrievalInputs(
        asked, nearest, nearest == asked, torch.full((30,), 4), torch.tensor(gallery), False
    )
    expected = accuracy_calculator.mean_average_precision(found).mean()
    assert ranked(distances, probes[:, None] == gallery)[2] == pytest.approx(expected)


def test_casia_b_protocol_on_walks_with_a_known_answer(tmp_path, capsys):
    header = ["image_name", *(f"{j}_{v}" for j in get_layout("coco17").joints for v in ("x", "y", "conf"))]
    ids = product(("075", "076"), ("nm-01", "nm-05", "nm-06", "bg-01", "cl-01"), ANGLES)
    poses = [flat(pose) for pose in walker(61, 17)]
    rows = [[f"./{'-'.join(walk)}/{frame:06}.jpg", *pose] for walk in ids for frame, pose in enumerate(poses)]
    walks = load(write_rows(tmp_path / "poses.csv", [header, *rows]))
    place = {walk: float(walk.startswith("076")) for walk in walks.ids}
    place["075-bg-01-000"] = 1.0  # taken for the other person
    place |= {walk: 1 - at for walk, at in place.items() if "-cl-" in walk}  # as all in coats are
    place["076-nm-01-180"] = 9.0  # so that at 180 degrees, 075 is the nearest to everybody
    result = rank(np.array([[place[walk]] for walk in walks.ids]), walks)
    # Probes at 180 degrees never meet that gallery. The others meet it and one more.
    assert result["by_condition"] == {
        "nm": pytest.approx({"000": 0.75, "090": 0.75, "180": 1, "mean": 2.5 / 3}),
        "bg": pytest.approx({"000": 0.5, "090": 0.75, "180": 1, "mean": 2.25 / 3}),
        "cl": pytest.approx({"000": 0.25, "090": 0.25, "180": 0, "mean": 0.5 / 3}),
    }
    assert result["rank1"] == pytest.approx(5.25 / 9)
    show_ranks(
        result | {"clips": 24, "gallery_clips": 6, "people": 2, "interval": [0, 1], "bone_lengths": result}
    )
    assert ["bg", "50.0%", "75.0%", "100.0%", "75.0%"] in map(str.split, capsys.readouterr().out.splitlines())


def test_a_refused_walk_is_never_a_hit():
    distances, same = (
        np.array([[np.nan, np.nan, np.nan], [np.nan, 1, 2]]),
        np.array([[True, True, False]] * 2),
    )
    assert ranked(distances, same) == pytest.approx([1 / 2, 1 / 2, 1 / 4])


def test_whitening_finds_strangers_under_a_nuisance():
    rng = np.random.default_rng(0)
    people = np.arange(60).repeat(4)
    nuisance = 20 * rng.standard_normal((240, 1, 3)) @ rng.standard_normal((3, 12))
    features = rng.standard_normal((60, 1, 12))[people] + nuisance + 0.1 * rng.standard_normal((240, 5, 12))
    halves = [measure_scatter(features[some], people[some]) for some in (slice(60), slice(60, 160))]
    np.testing.assert_allclose(
        (halves[0] + halves[1]).within, measure_scatter(features[:160], people[:160]).within
    )
    weight, bias = discriminant(halves[0] + halves[1], 16, shrinkage=1e-4)
    assert np.mean((features[:160].mean(1) @ weight.T + bias) ** 2) == pytest.approx(1)
    strangers, same = features[160:].mean(1), people[160::2, None] == people[161::2]
    before, after = (ranked(cdist(x[::2], x[1::2]), same)[0] for x in (strangers, strangers @ weight.T))
    assert before < 0.3 and after == 1
