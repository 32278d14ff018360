import json
import subprocess
import sys
import tracemalloc
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn import InputError
from lava_sgn.cli.app import app
from lava_sgn.commands.predict import predict, predict_live
from lava_sgn.data.synthetic import _bone_scales, _film, write_actions
from lava_sgn.tasks.windowed import _smooth
from tests.pose_files import save, wide_rows, write_rows
from tests.trained import ACTIONS_NET

STORY = ("squat", "wave", "walk")


@pytest.fixture(scope="module")
def net():
    return ACTIONS_NET


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Forty frames of each action, by people whom the model has not seen, all standing on one spot."""
    folder, clips = write_actions(tmp_path_factory.mktemp("new"), 1, seed=1), {}
    for file in folder.glob("*/*.npy"):
        poses = np.load(file)
        poses = poses[np.linspace(0, len(poses) - 1, 40).round().astype(int)]
        clips[file.parent.name] = poses - poses[0, 8] + np.float32([0, 0, 3])
    return clips


def lines(*people):
    return [json.dumps(np.stack(poses).tolist()) + "\n" for poses in zip(*people, strict=True)]


def test_new_clips_get_their_labels_in_any_format_and_unit(net, clips, tmp_path):
    files = [save(tmp_path / f"{number}.npy", clips[name]) for number, name in enumerate(STORY)]
    files.append(write_rows(tmp_path / "mm.csv", wide_rows(clips["squat"] * 1024)))
    found = predict(net, files)["predictions"]
    assert [(one["clip"], one["label"]) for one in found] == [
        *zip(map(str, files), [*STORY, "squat"], strict=True)
    ]
    assert found[3]["scores"] == pytest.approx(found[0]["scores"], abs=0.02)
    assert found[0]["score"] == max(found[0]["scores"].values())
    assert sum(found[0]["scores"].values()) == pytest.approx(1)


def test_a_run_predicts_as_its_file_does(edge_run, clips, tmp_path):
    models = edge_run, lava_sgn.export(edge_run, tmp_path / "model.net").file
    (from_run,), (from_file,) = (predict(model, clips["wave"]).predictions for model in models)
    assert from_run.scores == pytest.approx(from_file.scores)


def test_a_long_recording_gives_timed_segments_for_each_person(net, clips, tmp_path):
    first = np.concatenate([clips[name] for name in STORY])
    second = np.concatenate([np.zeros_like(clips["wave"]), clips["wave"] + 2, clips["wave"] + 2])
    file = save(tmp_path / "long.npy", np.stack([first, second]))
    found = predict(net, file, window=40, hop=40, fps=20)["predictions"]
    assert [(one["person"], one["label"], one["start_s"], one["end_s"]) for one in found] == [
        *((0, name, 2 * place, 2 * place + 2) for place, name in enumerate(STORY)),
        (1, "wave", 2, 6),
    ]
    overlapping = [
        one
        for one in predict(net, file, window=40, hop=7, always_label=True)["predictions"]
        if one["person"] == 0
    ]
    assert (overlapping[0]["start"], overlapping[-1]["end"]) == (0, 120)
    assert all(a["end"] == b["start"] and a["label"] != b["label"] for a, b in pairwise(overlapping))
    at = {frame: one["label"] for one in overlapping for frame in range(one["start"], one["end"])}
    assert (at[20], at[60], at[100]) == STORY


def test_nothing_is_said_of_a_time_when_nobody_was_there(net, clips, tmp_path):
    file = save(tmp_path / "gap.npy", np.concatenate([clips["wave"], np.zeros((120, 15, 3)), clips["wave"]]))
    found = predict(net, file, window=40, hop=40)["predictions"]
    assert [(one["start"], one["end"]) for one in found] == [(0, 40), (160, 200)]
    (short,) = predict(net, save(file, clips["wave"]), window=500)["predictions"]
    assert (short["label"], short["start"], short["end"]) == ("wave", 0, 40)


def test_a_live_window_scores_as_the_same_frames_do_in_a_file(net, clips, tmp_path):
    one, other = np.concatenate([clips["squat"], clips["wave"]]), np.concatenate([clips["walk"]] * 2) + 2
    one[50, 4] = 0
    feed = [
        a if frame % 2 == 0 else b
        for frame, (a, b) in enumerate(zip(lines(one, other), lines(other, one), strict=True))
    ]
    found = list(predict_live(net, feed, window=40, hop=20, always_label=True))
    assert [(live["person"], live["start"]) for live in found] == [
        (p, s) for s in (0, 20, 40) for p in (0, 1)
    ]
    for live in found:
        file = save(tmp_path / "window.npy", (one, other)[live["person"]][live["start"] : live["end"]])
        assert live["scores"] == predict(net, file)["predictions"][0]["scores"]
    (short,) = predict_live(net, lines(clips["wave"]), window=100)
    assert (short["label"], short["end"]) == ("wave", 40)


def test_an_endless_feed_of_people_who_come_and_go_takes_no_more_memory(net, clips):
    visits = cycle(lines(clips["wave"][:20], clips["walk"][:20] + 2) + ["[]"] * 31)
    feed, used = predict_live(net, visits, window=20, hop=20, always_label=True), []
    next(feed)
    tracemalloc.start()
    for count in (20, 80):
        newest = max(found["person"] for found in islice(feed, count))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert newest >= 99 and used[1] - used[0] < 100_000  # keeping those people's frames would take 400,000


def test_the_command_answers_while_its_input_is_open_and_without_torch(net, clips):
    script = (
        "import sys; sys.modules.update(torch=None, lava=None); from lava_sgn.cli.app import main; main()"
    )
    command = [sys.executable, "-c", script, "predict", net, "-", "--window", "40", "--json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        process.stdin.writelines(lines(clips["squat"]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["predictions"][0]["label"] == "squat"
        _, error = process.communicate("[[1, 2, 3], [4, 5, 6]]\n")
    assert process.returncode == 2 and "line 41: it has 2 joints" in error and "Traceback" not in error


def test_the_command_prints_for_people(net, clips, tmp_path):
    file = str(save(tmp_path / "a.npy", clips["wave"]))
    assert f"{file}: wave (" in CliRunner().invoke(app, ["predict", str(net), file]).stdout
    timed = CliRunner().invoke(app, ["predict", str(net), file, "--window", "40"])
    assert "person 0, frames 0 to 39: wave" in timed.stdout


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 17, 3), {}, r"a\.npy: it has 17 joints.* has 15"),
        ((9, 15, 2), {}, r"a\.npy has 2D poses"),
        ((9, 15, 2), {"window": 4}, r"a\.npy has 2D poses"),
        ((0, 15, 3), {"window": 4}, r"a\.npy: nobody"),
        ((9, 15, 3), {"window": 0}, "--window is 0"),
        ((9, 15, 3), {"fps": 0}, "--fps is 0"),
    ],
)
def test_bad_input(net, tmp_path, shape, options, message):
    with pytest.raises(InputError, match=message):
        predict(net, save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=shape)), **options)


def idle(frames, seed=0):
    """Somebody who stands and sways a little, before a noisy sensor."""
    return _film(
        {}, _bone_scales(np.random.default_rng(seed)), frames, np.random.default_rng(seed), fidget=0.03
    )


def test_a_frozen_pose_and_idle_movement_get_no_label(net, clips):
    still = [poses[20:21].repeat(40, axis=0) for poses in clips.values()] + [
        idle(40, seed) for seed in range(4)
    ]
    assert {one.label for one in predict(net, still).predictions} == {None}
    assert None not in {one.label for one in predict(net, still, always_label=True).predictions}
    assert predict(net, idle(300), window=40).predictions == [] == list(predict_live(net, lines(idle(100))))


def test_a_file_of_format_1_gives_a_frozen_pose_no_label_either(tmp_path):
    stored = Path(__file__).parents[2] / "fixtures/v1"
    wave = np.load(stored / "wave.npy")
    frozen = wave[:1] + np.random.default_rng(0).normal(0, 0.01, wave.shape)
    moving, still = predict(stored / "chain.net", [wave, frozen]).predictions
    assert moving.label is not None and still.label is None
    shown = CliRunner().invoke(
        app, ["predict", str(stored / "chain.net"), str(save(tmp_path / "a.npy", frozen))]
    )
    assert "none of the classes" in shown.stdout


def test_a_recording_far_longer_than_the_training_clips_is_searched(net, clips, tmp_path):
    rest = clips["squat"][:1].repeat(160, axis=0)
    long = save(tmp_path / "long.npy", np.concatenate([rest, clips["squat"], rest]))
    found, short = predict(net, [long, save(tmp_path / "short.npy", clips["wave"])]).predictions
    assert found.label == "squat" and 145 <= found.start < 180 < found.end <= 215
    assert short.label == "wave" and "start" not in short


def test_votes_are_smoothed_by_nearness():
    votes, starts = np.random.default_rng(0).random((6, 3)), np.array([0, 4, 8, 12, 13, 40])
    shared = np.maximum(10 - np.abs(starts[:, None] - starts), 0)
    assert _smooth(votes, starts, 10) == pytest.approx(shared @ votes)


def test_a_clip_model_is_scored_on_the_stretches_and_as_a_detector(net, tmp_path):
    score = lava_sgn.evaluate(net, lava_sgn.write_recordings(tmp_path / "data"))
    assert score.accuracy > 0.7 and score.clips == 24 and score.recordings == 2
    assert score.f1 > 0.4 and score.false_alarms <= 4 and score.delay_s > 0.5
