import numpy as np
import pytest
from scipy import stats

from lava_sgn.tasks.metrics import mean_interval, score_labels, share_interval


def test_the_figures_of_each_class_worked_out_on_paper():
    score = score_labels("abc", np.array(list("aaabbc")), np.eye(3)[[0, 0, 1, 1, 0, 0]])
    assert (score.accuracy, score.confusion.clips) == (0.5, [[2, 1, 0], [1, 1, 0], [1, 0, 0]])
    assert score.by_class["a"] == pytest.approx(
        {"precision": 1 / 2, "recall": 2 / 3, "f1": 4 / 7, "clips": 3}
    )
    assert score.by_class["c"] == {"precision": 0, "recall": 0, "f1": 0, "clips": 1}


@pytest.mark.parametrize(("right", "clips"), [(0, 7), (45, 50), (300, 300)])
def test_the_interval_of_a_share_is_scipy_s(right, clips):
    assert share_interval(right, clips) == pytest.approx(
        stats.binomtest(right, clips).proportion_ci(method="wilson")
    )


def test_the_interval_of_a_mean_is_scipy_s():
    figures = [0.91, 0.95, 0.9]
    assert mean_interval(figures) == pytest.approx(stats.ttest_1samp(figures, 0).confidence_interval())
