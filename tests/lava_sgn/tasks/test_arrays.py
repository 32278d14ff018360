import numpy as np
import pytest

import lava_sgn as sgn
from lava_sgn.data.memory import from_arrays
from lava_sgn.tasks.arrays import ArrayEncoder
from tests.arrays import SMALL_SEQUENCE, bursts
from tests.models import command, prepared


def encoded(encoder, clip):
    return encoder.quantise(encoder.resample(from_arrays([np.array(clip)])), 1).inputs[0, :, 0].tolist()


def test_graded_frames_are_the_means_of_what_they_cover():
    encoder = ArrayEncoder(steps=2, frames_per_step=1, means=(1, 0), deviations=(2, 0.01))
    assert encoded(encoder, [[1, 0], [4, 0], [7, 1]]) == [[16, 0], [80, 127]]
    assert encoded(encoder, [[3, 0]]) == [[32, 0], [32, 0]]
    assert encoded(ArrayEncoder(1, 2, 0, (0, 0), (32, 32)), [[1, 2], [3, 4]]) == [[1, 2, 3, 4]]


def test_spikes_keep_their_timing_and_none_is_lost():
    encoder = ArrayEncoder(steps=4, frames_per_step=1, span=4)
    assert encoded(encoder, [[0], [1]]) == [[0], [1], [0], [0]]
    assert encoded(encoder, [[1], [1], [0], [0], [0], [0], [0], [1]]) == [[1], [0], [0], [1]]
    with pytest.raises(sgn.InputError, match="trained on spikes"):
        encoded(encoder, [[2]])


@pytest.mark.parametrize(
    ("frames", "steps", "channels"), [(1, 1, 6), (40, 40, 6), (500, 46, 66), (2000, 125, 96)]
)
def test_by_default_no_frame_of_a_typical_clip_is_lost(frames, steps, channels):
    inputs = prepared(bursts(9, lengths=(frames, frames + 1)), {}).card.inputs
    assert (inputs.steps, inputs.channels) == (steps, channels)


@pytest.mark.parametrize("spikes", [False, True])
def test_arrays_train_and_their_file_predicts(tmp_path, spikes):
    test = bursts(30, seed=1, spikes=spikes)
    data = sgn.Arrays(train=bursts(spikes=spikes), test=test)
    run = sgn.train(data, tmp_path / "run", epochs=12, settings=SMALL_SEQUENCE)
    assert run.accuracy > 0.8 and run.clips == 30
    net = sgn.export(run, tmp_path / "model.net")
    assert sgn.open_model(net).network().input.bits == (0 if spikes else 8)
    labels = [int(found.label) for found in sgn.predict(net, test[0]).predictions]
    assert np.mean(labels == test[1]) == run.accuracy == sgn.profile(net, test).accuracy
    assert sgn.predict(net, test[0][0]).predictions[0].label == str(labels[0])
    with pytest.raises(sgn.InputError, match=r"has 5 channels, but .* on 6"):
        sgn.predict(net, test[0][0][:, :5])


def test_files_with_layout_none(tmp_path):
    for index, (clip, label) in enumerate(zip(*bursts(30), strict=True)):
        (tmp_path / f"data/kind{label}").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"data/kind{label}/{index}.npy", clip)
    done = command("train", "data", "--layout", "none", "--out", "run", "--epochs", 2, cwd=tmp_path)
    assert "on 6 clips (95 % interval" in done.stdout, done.stderr
    assert "leaked" not in done.stderr and "CUDA" not in done.stderr, "Triton and torch stay quiet"
    assert sgn.evaluate(tmp_path / "run", tmp_path / "data").clips == 6
    assert sgn.explain(tmp_path / "run", tmp_path / "data/kind0/0.npy", tmp_path / "figures").figures


def test_a_table_s_channels_are_matched_with_the_model_s_by_title(tmp_path):
    def save(folder, titles, order):
        for index, (clip, label) in enumerate(zip(*bursts(30), strict=True)):
            (tmp_path / f"{folder}/kind{label}").mkdir(parents=True, exist_ok=True)
            header = ",".join(titles[column] for column in order)
            np.savetxt(
                tmp_path / f"{folder}/kind{label}/{index}.csv",
                clip[:, order],
                "%.3f",
                ",",
                header=header,
                comments="",
            )
        return tmp_path / folder

    titles = ["acc_a", "acc_b", "acc_c", "gyro_a", "gyro_b", "gyro_c"]
    data, turned = save("data", titles, [0, 1, 2, 3, 4, 5]), save("turned", titles, [4, 5, 0, 1, 2, 3])
    run = sgn.train(data, tmp_path / "run", layout="none", epochs=3, settings=SMALL_SEQUENCE)
    np.testing.assert_array_equal(sgn.encode(run, turned), sgn.encode(run, data))
    for options in ({}, {"window": 20}):
        ours, theirs = (sgn.predict(run, clips, always_label=True, **options) for clips in (data, turned))
        assert [one.scores for one in ours.predictions] == [one.scores for one in theirs.predictions]
    with pytest.raises(sgn.InputError, match="those titles"):
        sgn.evaluate(run, save("mixed", [*titles[:5], "other"], [4, 5, 0, 1, 2, 3]))
