import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import beta

import lava_sgn
from lava_sgn.data.synthetic import write_walks
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.strangers import fit_if_crowded, fit_pairs, measure_pairs
from tests.trained import GAIT_NET


def on_sphere(people, seed, offset=0):
    """A walk of each of so many people, in 12 dimensions, and whose it is."""
    return unit_length(np.random.default_rng(seed).standard_normal((people, 12)) + offset), np.arange(people)


def fitted(embeddings, people):
    return fit_pairs(measure_pairs(embeddings, people), people)


@pytest.mark.parametrize("seed", range(3))
def test_the_fitted_tail_is_near_the_exact_one_of_a_sphere(seed):
    pairs, exact = fitted(*on_sphere(300, seed)), beta(5.5, 5.5)
    for share in (1e-4, 1e-3, 0.1):
        assert 0.3 < exact.cdf((pairs.quantile(share) / 2) ** 2) / share < 1.5


@pytest.mark.parametrize("size", [1, 10, 100])
def test_strangers_get_a_name_at_the_rate_asked_for_whatever_the_gallery(size):
    pairs, (enrolled, people) = fitted(*on_sphere(300, 0)), on_sphere(size, 2)
    threshold = pairs.threshold(0.05, people)
    assert 0.02 < np.mean(cdist(on_sphere(10_000, 1)[0], enrolled).min(1) <= threshold) < 0.07
    assert pairs.false_accept_rate(threshold, people) == pytest.approx(0.05)
    assert pairs.false_accept_rate(0, people) < 1e-9 and pairs.false_accept_rate(2, people) == 1


def test_a_persons_walks_count_as_one_if_they_are_alike_and_as_several_if_not():
    embeddings, people = on_sphere(400, 0)
    alike, unrelated = fitted(embeddings[people // 4], people // 4), fitted(embeddings, people // 4)
    assert alike.threshold(0.01, np.zeros(4)) == pytest.approx(alike.quantile(0.01))
    assert unrelated.threshold(0.01, np.zeros(4)) == pytest.approx(unrelated.quantile(0.0025), rel=0.02)


def test_two_people_far_apart_do_not_make_the_threshold_wide():
    walks = np.array([[0.0], [0.001], [1.5], [1.501]])
    assert fitted(walks, np.array([0, 0, 1, 1])).threshold(0.01, np.arange(10)) < 0.7


def test_a_gallery_of_people_who_are_all_alike_tightens_the_threshold():
    pairs = fitted(*on_sphere(300, 0))
    assert not any(fit_if_crowded(pairs, *on_sphere(size, size)) for size in range(1, 40))
    enrolled, people = on_sphere(20, 1, offset=2)
    nearest = cdist(on_sphere(2000, 2, offset=2)[0], enrolled).min(1)
    assert np.mean(nearest <= pairs.threshold(0.02, people)) > 0.5
    assert np.mean(nearest <= fit_if_crowded(pairs, enrolled, people).threshold(0.02, people)) < 0.06


def test_by_default_the_enrolled_are_named_and_strangers_are_not(walks, tmp_path):
    gallery = lava_sgn.enrol(GAIT_NET, walks, gallery=tmp_path / "people.json").gallery
    strangers = sorted(write_walks(tmp_path / "others", people=40, walks=1, seed=1).glob("*/*/*.npy"))
    found = lava_sgn.identify(GAIT_NET, strangers, gallery=gallery)
    assert found.false_accept_rate == pytest.approx(0.025)
    assert np.mean([match.person is not None for match in found.matches]) <= 0.15
    probes = sorted(walks.glob("probe/*/*.npy"))
    known = lava_sgn.identify(GAIT_NET, probes, gallery=gallery, false_accept_rate=0.2)
    assert (
        np.mean([m.person == probe.parent.name for m, probe in zip(known.matches, probes, strict=True)])
        >= 0.5
    )
    assert lava_sgn.identify(
        GAIT_NET, probes[0], gallery=gallery, threshold=known.threshold
    ).false_accept_rate == pytest.approx(0.2)
    lava_sgn.enrol(gallery=gallery, remove=["person009", "person010"])
    assert (
        found.threshold < lava_sgn.identify(GAIT_NET, probes[0], gallery=gallery).threshold < known.threshold
    )
