import json

import numpy as np
import pytest

import lava_sgn as sgn
from lava_sgn.jobs.repeats import average_runs
from lava_sgn.stored.folder import RunFolder
from tests.arrays import SMALL_SEQUENCE, bursts
from tests.pages import Page

QUICK = {"epochs": 2, "settings": SMALL_SEQUENCE}
DATA = (*bursts(36), np.arange(36) // 12)


def test_seeds_share_their_test_clips_and_go_on_where_they_stopped(tmp_path):
    result = sgn.train(DATA, tmp_path, seeds=3, seed=4, **QUICK)
    assert result.accuracy == pytest.approx(np.mean([run.accuracy for run in result.runs]))
    assert result.interval[0] <= result.accuracy <= result.interval[1]
    assert json.loads((tmp_path / "summary.json").read_text()) == result
    folders = [RunFolder(tmp_path / f"seed-{seed}") for seed in (4, 5, 6)]
    assert len({folder.card().test_ids for folder in folders}) == 1
    weights = [folder.weights.read_bytes() for folder in folders]
    assert len(set(weights)) == 3
    with pytest.raises(sgn.InputError, match="already holds runs"):
        sgn.train(DATA, tmp_path, seeds=3, seed=4, **QUICK)
    with pytest.raises(sgn.InputError, match="several runs"):
        sgn.export(result, tmp_path / "model.net")
    written = folders[0].weights.stat().st_mtime_ns
    folders[2].weights.unlink()
    (tmp_path / "report.html").touch()
    assert sgn.train(DATA, tmp_path, seeds=3, seed=4, resume=True, **QUICK).accuracy == result.accuracy
    assert (folders[0].weights.stat().st_mtime_ns, folders[2].weights.read_bytes()) == (written, weights[2])


def test_each_person_is_tested_once_and_found_again_whatever_the_data_s_own_split(tmp_path):
    clips, labels, people = DATA
    data = sgn.Arrays(
        train=(clips[:30], labels[:30], people[:30]), test=(clips[30:], labels[30:], people[30:])
    )
    result = sgn.train(data, tmp_path, folds="people", **QUICK)
    for person, run in enumerate(result.runs):
        assert sgn.open_model(run).card.test_ids == tuple(
            str(clip) for clip in np.flatnonzero(people == person)
        )
    assert [sgn.evaluate(run, data).confusion for run in result.runs] == [
        run.confusion for run in result.runs
    ]
    with pytest.raises(sgn.InputError, match="other folds"):
        sgn.train(data, tmp_path, folds=2, resume=True, **QUICK)


def test_the_report_of_seeds_and_folds_has_each_run_and_their_mean(tmp_path):
    trained = sgn.train(DATA, tmp_path / "runs", seeds=2, folds=2, **QUICK)
    repeats = sgn.profile(trained, DATA, html=tmp_path / "report.html").repeats
    assert [run["accuracy"] for run in repeats["runs"]] == [run.accuracy for run in trained.runs]
    assert (repeats["accuracy"], repeats["interval"]) == (trained.accuracy, trained.interval)
    alone = [sgn.profile(run, DATA).energy_uj["loihi"] for run in trained.runs]
    assert repeats["energy_uj"]["loihi"] == pytest.approx(np.mean(alone)) and len(set(alone)) > 1
    rows = Page(tmp_path / "report.html").rows
    assert [row[0] for row in rows[3:6]] == ["fold-2-seed-0", "fold-2-seed-1", "mean"]
    assert rows[5][2] == f"{100 * trained.accuracy:.1f} %"


def test_folds_that_agree_by_chance_do_not_give_a_narrow_interval():
    runs = [{"run": f"fold-{k}-seed-{s}", "clips": 10, "accuracy": 0.6} for k in (1, 2, 3) for s in (0, 1)]
    assert average_runs(runs, "accuracy")["interval"] == pytest.approx([0.423, 0.754], abs=1e-3)  # Wilson's


@pytest.mark.parametrize("options", [{"seeds": 0}, {"folds": 1}, {"folds": "views"}, {"folds": 4}], ids=str)
def test_impossible_repeats_write_nothing(tmp_path, options):
    with pytest.raises(sgn.InputError, match=r"seeds|folds"):
        sgn.train(DATA, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_validation_split_gives_a_curve_and_leaves_the_weights_alone(tmp_path):
    parts = {"train": bursts(), "test": bursts(9, seed=1)}
    options = {"epochs": 6, "settings": SMALL_SEQUENCE}
    plain = sgn.train(sgn.Arrays(**parts), tmp_path / "plain", **options)
    run = sgn.train(sgn.Arrays(**parts, validation=bursts(21, seed=2)), tmp_path / "run", **options)
    assert "validation_accuracy" not in sgn.open_model(plain).metrics()[0]
    curve = [row["validation_accuracy"] for row in sgn.open_model(run).metrics()]
    assert curve[-1] == pytest.approx(sgn.evaluate(run, bursts(21, seed=2)).accuracy, abs=0.1)
    assert len({RunFolder(tmp_path / name).weights.read_bytes() for name in ("plain", "run")}) == 1
    assert len(sgn.profile(run, parts["test"]).validation_curve) == 6
