"""A live model, from labelled recordings to a running monitor."""

import json
import subprocess
import sys
import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from typer.testing import CliRunner

import lava_sgn
from lava_sgn import InputError, Monitor, evaluate, open_model, predict, predict_live
from lava_sgn.cli.app import app
from lava_sgn.measure.power import measure_power
from lava_sgn.measure.workload import open_workload
from lava_sgn.tasks.detection.following import Scorer, read_coders
from lava_sgn.tasks.detection.judging import score_detector
from lava_sgn.tasks.detection.monitor import LiveDetector
from lava_sgn.tasks.detection.scoring import Judged, Stretch, score_detections
from lava_sgn.tasks.detection.tuning import limit_leniency, set_aside, tune_decoder
from netx_export import files
from sim.stream import Stream


@pytest.fixture(scope="module")
def file(recordings):
    return recordings / "recordings/person008.npy"


@pytest.fixture(scope="module")
def poses(file):
    return np.load(file)


def lines(poses):
    return [json.dumps(pose.tolist()) + "\n" for pose in poses]


def events(predictions):
    return [{key: value for key, value in one.items() if key != "clip"} for one in predictions]


def f1_of(found, expected, slower=1):
    truth = [Stretch(one.label, one.start * slower, one.end * slower) for one in expected]
    return score_detections(
        [Judged(0, 9999, 30, truth, [Stretch(one.label, one.start, one.end) for one in found])]
    ).f1


def test_it_is_the_default_for_stretches_and_finds_the_actions_of_new_people(live_run, recordings, tmp_path):
    net = lava_sgn.export(live_run, tmp_path / "live.net").file
    assert open_model(net).config.model == "live"
    assert live_run.f1 > 0.7 and live_run.false_alarms <= 8 and 0.4 < live_run.delay_s < 1.5
    assert evaluate(net, recordings).items() <= live_run.items()
    assert "F1 " in CliRunner().invoke(app, ["evaluate", net, str(recordings)]).stdout


def test_the_decoder_is_set_on_recordings_that_the_network_does_not_learn_from(recordings):
    train = lava_sgn.load(recordings).split("train")
    learned, aside = set_aside(train, 0.3)
    assert len(aside.recordings) == 2 and len(learned) + len(aside) == len(train)
    assert sorted([*learned.recordings.ids, *aside.recordings.ids]) == sorted(train.recordings.ids)
    assert set_aside(train.take(train.recording_ids == train.recording_ids[0]), 0.3)[1] is None
    assert set_aside(train, 0.1) == (train, None)  # that would be one recording, of 12 stretches


def test_tuning_mends_a_decoder_that_waits_too_long(live_net, recordings):
    model, test = open_model(live_net), lava_sgn.load(recordings).split("test")
    good = read_coders(model)
    deaf = replace(good, decoder=replace(good.decoder, start_evidence=(80.0,) * 6))
    tuned = replace(deaf, decoder=tune_decoder(model, deaf, test))
    before, after = (score_detector(LiveDetector(model, coders), test, 30).f1 for coders in (deaf, tuned))
    assert max(tuned.decoder.start_evidence) < 80 and after > before + 0.3


def test_a_decoder_is_never_so_lenient_that_idling_is_an_action(live_net, recordings):
    model, data = open_model(live_net), lava_sgn.load(recordings)
    good = read_coders(model)
    eager = replace(good, decoder=replace(good.decoder, caution=-9.0))
    limited = limit_leniency(model, eager, data.split("train"))
    before, after = (
        score_detector(LiveDetector(model, coders), data.split("test"), 30) for coders in (eager, limited)
    )
    assert limited.decoder.caution < 0 and before.frame_accuracy < 0.55 and after.frame_accuracy > 0.7


def test_frames_one_at_a_time_give_the_answer_of_the_whole_file(live_net, poses, tmp_path):
    poses = poses.copy()
    poses[np.random.default_rng(0).random(poses.shape[:2]) < 0.02] = 0
    poses[300:320] = 0
    np.save(tmp_path / "gaps.npy", poses)
    whole = events(predict(live_net, tmp_path / "gaps.npy").predictions)
    assert len(whole) >= 9
    assert (
        events(predict_live(live_net, lines(poses))) == whole == events(predict(live_net, poses).predictions)
    )
    monitor, starts, ends = Monitor(live_net), [], []
    for number, pose in enumerate(poses):
        for one in monitor.push(pose):
            (starts if one.end is None else ends).append(one)
            assert one.end is not None or one.announced == number or number == 320
    assert events(ends + [one for one in monitor.finish() if one.end]) == whole
    assert [(one.label, one.start) for one in starts] == [(one["label"], one["start"]) for one in whole][
        : len(starts)
    ]


def test_each_person_has_a_state_of_their_own(live_net, poses, recordings):
    other = np.load(recordings / "recordings/person007.npy")[:600] + np.float32([5, 0, 0])
    frames = [[poses[frame].tolist()] for frame in range(700)]
    for frame, pose in enumerate(other, 100):
        frames[frame].insert(frame % 2, pose.tolist())
    found = list(predict_live(live_net, map(json.dumps, frames)))
    for person, (alone, first) in enumerate([(poses[:700], 0), (other, 100)]):
        expected = [
            (one.label, one.start + first, one.scores) for one in predict(live_net, alone).predictions
        ]
        assert (
            expected
            and [(one.label, one.start, one.scores) for one in found if one.person == person] == expected
        )


@pytest.mark.parametrize("slower", [2, 0.5])
def test_another_frame_rate(live_net, poses, slower):
    other = poses[(np.arange(int(len(poses) * slower)) / slower).astype(int)]
    found = predict(live_net, other, fps=30 * slower).predictions
    assert f1_of(found, predict(live_net, poses).predictions, slower) > 0.75
    assert found[0].start_s == found[0].start / (30 * slower)


def test_a_frozen_pose_is_nothing(live_net, poses):
    middles = [(one.start + one.end) // 2 for one in predict(live_net, poses).predictions]
    frozen = [poses[frame : frame + 1].repeat(150, axis=0) for frame in [0, *middles]]
    assert len(predict(live_net, frozen).predictions) <= 3 < len(middles) / 2


def test_torch_and_the_stream_agree_at_every_step_of_a_recording(live_run, poses, tmp_path):
    run, net = open_model(live_run), open_model(lava_sgn.export(live_run, tmp_path / "live.net").file)
    inputs = Scorer(net, read_coders(net), None).encoding.encode(poses)
    voltages, spikes = Stream(net.network()).record(inputs)
    with torch.no_grad():
        emitted = run.graph.trace(torch.from_numpy(inputs)[None])
    assert spikes["body1"].any() and np.array_equal(emitted["body1"][:, 0].numpy(), spikes["body1"])
    assert np.array_equal(np.rint(emitted["readout"][0].numpy() / net.card.score_per_volt), voltages)


def test_nothing_drifts_in_a_million_frames(live_net, poses):
    net, loop = open_model(live_net), poses[:1000]
    scorer = Scorer(net, read_coders(net), None)
    scores = [scorer.advance(loop) for _ in range(3)][-1]
    for _ in range(997):
        latest = scorer.advance(loop)
    assert np.ptp(scores) > 3 and np.array_equal(latest, scores)


def test_people_who_come_and_go_take_no_more_memory(live_net, poses):
    monitor, visits, used = Monitor(live_net), cycle([*poses[:10], *[None] * 31]), []
    tracemalloc.start()
    for people in (10, 60):
        for frame in islice(visits, 41 * people):
            monitor.push(frame)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 100_000


def test_the_command_announces_an_action_while_it_goes_on_and_without_torch(live_net, poses):
    first = predict(live_net, poses).predictions[0]
    script = (
        "import sys; sys.modules.update(torch=None, lava=None); from lava_sgn.cli.app import main; main()"
    )
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", script, "predict", live_net, "-", "--json"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        process.stdin.writelines(lines(poses[: first.announced + 1]))
        process.stdin.flush()
        (started,) = json.loads(process.stdout.readline())["started"]
        rest, _ = process.communicate()
    assert (started["label"], started["start"], started["end"]) == (first.label, first.start, None)
    assert json.loads(rest.splitlines()[0])["predictions"][0]["start"] == first.start


def test_the_timeline_has_the_truth_if_a_manifest_lists_the_file(live_net, file, poses, tmp_path):
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}):
        predict(live_net, file, plot=tmp_path / "listed.svg")
        predict(live_net, poses, plot=tmp_path / "alone.svg")
    listed, alone = ((tmp_path / f"{name}.svg").read_text() for name in ("listed", "alone"))
    assert ">labelled<" in listed and ">labelled<" not in alone and ">found, person 0<" in alone


def test_trimmed_clips_alone_are_enough(actions, recordings, small_live, tmp_path):
    run = lava_sgn.train(
        actions, tmp_path / "run", model="live", epochs=10, settings=small_live, device="cpu"
    )
    assert run.accuracy > 0.7 and run.false_alarms_per_minute is None
    assert evaluate(run, recordings).f1 > 0.4


def test_one_kind_of_event_in_arrays_that_are_no_skeleton(small_live, tmp_path):
    rng, rows = np.random.default_rng(0), ["file,start,end,label"]
    for name in range(5):
        values = rng.normal(100, 0.3, (800, 3))
        for start in np.arange(40, 760, 120) + rng.integers(0, 40, 6):
            values[start : start + 30, 1] += 2 * np.sin(np.arange(30))
            rows.append(f"{name}.npy,{start},{start + 30},knock")
        np.save(tmp_path / f"{name}.npy", values)
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    run = lava_sgn.train(
        tmp_path, tmp_path / "run", layout="none", epochs=25, settings=small_live, device="cpu"
    )
    assert run.f1 > 0.8 and run.assumed_fps == 30
    assert events(predict_live(run, lines(values))) == events(predict(run, values).predictions)


def test_float_neurons_find_actions_in_files_but_take_no_feed(recordings, small_live, poses, tmp_path):
    settings = small_live | {"live.validation": 0.3}
    run = lava_sgn.train(
        recordings, tmp_path / "run", neurons="relu", epochs=6, settings=settings, device="cpu"
    )
    assert run.f1 > 0.5 and predict(run, poses).predictions
    with pytest.raises(InputError, match="relu neurons"):
        Monitor(run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 30}, "Leave --window"),
        ({"fps": 1e-3}, "frame rate is 0.001"),
        ({"fps": -1}, "--fps is -1"),
        ({"plot": "a.txt"}, "kind of picture"),
    ],
)
def test_bad_options(live_net, poses, options, message):
    with pytest.raises(InputError, match=message):
        predict(live_net, poses, **options)


def test_scenes_must_be_longer_than_the_lags(recordings, tmp_path):
    with pytest.raises(InputError, match="must exceed the longest lag, 56"):
        lava_sgn.train(recordings, tmp_path / "run", settings={"live.scene_steps": 40})


def test_bad_frames_and_models(live_net, poses, edge_run):
    with pytest.raises(InputError, match="has 2D poses"):
        predict(live_net, poses[..., :2])
    with pytest.raises(InputError, match="has 14 joints"):
        Monitor(live_net).push(poses[0, 1:])
    with pytest.raises(InputError, match="is not a live model"):
        Monitor(edge_run)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("encoder", "landmarks", [0, 1, 2, 3, 4, 99]),
        ("encoder", "means", [0.0]),
        ("encoder", "taps", [[0, 0, 9999]]),
        ("decoder", "start_evidence", [1.0]),
    ],
)
def test_a_damaged_card_never_reaches_the_kernels(live_net, poses, tmp_path, part, key, value):
    network = files.read(live_net)
    network.metadata["card"]["task_data"][part][key] = value
    files.write(network, tmp_path / "bad.net")
    for use in (Monitor, lambda model: predict(model, poses)):
        with pytest.raises(InputError, match="damaged description"):
            use(tmp_path / "bad.net")


def test_torch_the_engine_and_lava_agree_on_whole_recordings(live_run, tmp_path):
    short = lava_sgn.write_recordings(tmp_path / "short", recordings=8, actions=2, seed=1)
    verified = lava_sgn.verify(live_run, short)
    assert verified.passed and verified.clips == 2 and verified.backends == ["torch", "engine", "lava"]


def test_spikes_of_recordings_of_unequal_lengths_are_saved_one_after_the_other(
    live_net, recordings, tmp_path
):
    found = lava_sgn.simulate(live_net, recordings, save_spikes=tmp_path / "spikes.npz")
    saved = np.load(tmp_path / "spikes.npz")
    lengths = [len(np.load(recordings / f"recordings/person00{n}.npy")) // 2 for n in (7, 8)]
    assert saved["steps_of_run"].tolist() == lengths and saved["body1"].shape == (1, sum(lengths), 1, 64)
    assert (found.runs, found.layers[0].spikes) == (2, saved["body1"].sum())


def test_power_is_the_energy_of_the_recordings_over_their_time(live_net, recordings):
    costs, test = lava_sgn.profile(live_net, recordings), lava_sgn.load(recordings).split("test")
    power = measure_power(open_workload(live_net, recordings), {"45nm": lava_sgn.load_profile("45nm")}, {})
    frames = test.recordings.spans[:, 0, 1]
    assert power["power_uw"]["45nm"] == pytest.approx(
        costs.energy_uj["45nm"] / (frames.mean() / 30), rel=0.002
    )
    idle, active = power["idle_power_uw"]["45nm"], power["active_power_uw"]["45nm"]
    share = test.spans[:, 0, 1].sum() / frames.sum()
    assert idle != active and idle + share * (active - idle) == pytest.approx(
        power["power_uw"]["45nm"], rel=0.002
    )
