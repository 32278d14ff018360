import numpy as np
import pytest
import pywt

from lava_sgn.data.load import load
from lava_sgn.data.signals import Signals
from lava_sgn.models.wavelets import causal_filters
from lava_sgn.tasks.gait.batches import BalancedWalks
from lava_sgn.tasks.gait.people import split_people
from lava_sgn.tasks.gait.windows import even_windows
from tests.models import prepared


def test_signals_worked_out_by_hand():
    # The root stands still, and its child moves away from it.
    poses = np.array([[[[0, 0], [6, 8]], [[0, 0], [10, 0]], [[0, 0], [0, 20]]]], np.float32)
    signals = Signals(("pose", "length"), 2, means=(0,) * 7 + (10, 0, 0), deviations=(1,) * 9 + (0.1,))
    child = signals.encode(poses, np.array([0, 0]), unit=2)[0, :, 1]
    assert child.tolist() == [[6, 8, 0, 0, 0, 0, 0], [10, 0, 0, 0, 0, 4, -80], [0, 20, 20, 4, -80, -10, 127]]


def test_measured_signals_are_standard_whatever_the_unit_of_length():
    poses, parents = 5 + np.random.default_rng(0).random((40, 30, 3, 2), np.float32), np.array([0, 0, 1])
    signals = Signals(("pose", "bone"))
    metres, millimetres = (signals.measured(p, parents).encode(p, parents, 32) for p in (poses, 1000 * poses))
    assert np.abs(metres - millimetres).max() <= 1 and not metres[:, :, 0, 2:4].any()
    assert np.abs(metres.mean((0, 1))).max() < 0.1
    np.testing.assert_allclose(metres[:, :, 1:].std((0, 1)), 32, atol=0.2)


def test_on_one_skeleton_only_the_directions_of_bones_are_left():
    # A chain of two bones that hangs from the last joint. The second walker's are 3 and 0.5 times as long.
    parents, bones = np.array([1, 2, 2]), np.random.default_rng(0).normal(size=(30, 3, 2)).astype(np.float32)
    bones /= np.linalg.norm(bones, axis=2, keepdims=True)
    poses = np.stack(
        [
            (bones * lengths)[:, ::-1].cumsum(1)[:, ::-1]
            for lengths in np.float32([[[1], [2], [1]], [[3], [1], [1]]])
        ]
    )
    own, same = (
        Signals(("pose", "length"), one_skeleton=one).measured(poses, parents) for one in (False, True)
    )
    assert same.lengths == pytest.approx((2, 1.5, 0))
    assert np.ptp(own.encode(poses, parents, 32).astype(int), axis=0).max() > 32
    inputs = same.encode(poses, parents, 32).astype(int)
    assert np.ptp(inputs, axis=0).max() <= 1 and inputs[..., :2].std() > 30 and not inputs[..., 2].any()


def test_windows_are_consecutive_frames_from_end_to_end(walks):
    dataset = load(walks).take(slice(5, 6))
    (walk,) = dataset.tracks(0)
    np.testing.assert_array_equal(even_windows(dataset, 60, 3).tracks(0), [walk[:60], walk[10:70], walk[20:]])
    np.testing.assert_array_equal(even_windows(dataset, 60, 1).tracks(0), [walk[10:70]])
    np.testing.assert_array_equal(even_windows(dataset, 90, 2).tracks(0), [walk, walk])


def test_batches_are_balanced_and_leave_the_validation_people_out(walks):
    settings = {"model": "gaitmixer", "optimiser.batch": 12, "recognition.validation": 0.25}
    job = prepared(walks, settings)
    dataset = job.dataset
    task, rng = BalancedWalks(dataset.split("train"), job.config, job.card), np.random.default_rng(0)
    assert set(split_people(dataset.split("train"), 0.25)[1].labels) == {"person007", "person008"}
    assert set(task.train.labels) == {f"person00{number}" for number in range(1, 7)}
    steps = list(task.draw(rng))
    assert len(steps) == 2
    for clips in steps:
        inputs, people = task.batch(clips, rng)
        assert inputs.shape[:3] == (12, 60, 15) and len(set(clips)) == 12
        assert np.unique(people, return_counts=True)[1].tolist() == [4, 4, 4]


@pytest.mark.parametrize("scale", [2.0, 3.0])
def test_a_causal_wavelet_that_fits_is_the_cwt_some_frames_late(scale):
    signal = np.random.default_rng(0).standard_normal(200)
    (taps,) = causal_filters("morl", [scale], 24)
    late = np.correlate(signal, taps)  # entry i is what frame i + 23 sees
    assert np.corrcoef(late, pywt.cwt(signal, scale, "morl")[0][0, 11:-12])[0, 1] > 0.999
    assert taps.sum() == pytest.approx(0, abs=1e-12)
