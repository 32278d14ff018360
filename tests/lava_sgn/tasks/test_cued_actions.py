"""With default inputs, a model learns labels that depend on pace, direction or a second person."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

import lava_sgn
from lava_sgn.data.load import load
from lava_sgn.data.memory import from_arrays
from lava_sgn.stored import open_model
from lava_sgn.tasks import task_of
from tests.changed_clips import changed, meetings, paced, stretch, turned
from tests.models import prepared

SMALL = {"edge.encoder": 16, "edge.body": [48]}


@pytest.fixture(scope="module")
def walks(actions):
    """Of about one length, each by a person of their own."""
    clips = load(actions)
    arrays = [clips.tracks(clip)[0] for clip in np.flatnonzero(np.isin(clips.labels, ["walk", "squat"]))]
    arrays = [stretch(poses, (26 + index % 9) / (len(poses) - 1)) for index, poses in enumerate(arrays)]
    splits = np.where(np.arange(30) % 3, "train", "test")
    return from_arrays(arrays, ["walk"] * 30, splits, layout=clips.layout)


@pytest.fixture(scope="module")
def runs(walks, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("cues"), (paced(walks, fps=30), turned(walks), meetings(walks))
    return {
        cue: lava_sgn.train(own, folder / cue, epochs=60, settings=SMALL)
        for cue, own in zip(("pace", "direction", "partner"), data, strict=True)
    }


@pytest.mark.parametrize("cue", ["pace", "direction", "partner"])
def test_it_is_learned(runs, cue):
    assert open_model(runs[cue].run).own_card.preprocess.cues.shown == (cue,)
    assert runs[cue].accuracy >= 0.9


def test_signal_sgn_keeps_the_direction_although_it_turns_bodies(walks):
    preprocess = prepared(turned(walks), {"model": "signal-sgn"}).card.preprocess
    assert (preprocess.face, preprocess.cues.shown) == (True, ("direction",))


def labels(predictions):
    return [prediction["label"] for prediction in predictions]


def test_pace_follows_the_frame_rate(runs, walks):
    tripled = changed(walks.split("test"), {"": lambda poses: stretch(poses, 3)})
    for fps, label in ((None, "walk slow"), (90, "walk quick")):
        found = lava_sgn.predict(runs["pace"].run, tripled, fps=fps, always_label=True).predictions
        assert labels(found).count(label) >= 9


def test_the_length_of_a_window_is_not_taken_for_pace(runs, walks):
    there_and_back = np.concatenate([walks.tracks(0)[0], walks.tracks(0)[0][::-1]] * 2)
    model, windows = open_model(runs["pace"].run), []
    encode = task_of(model).encode
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            type(task_of(model)), "encode", lambda _, *given: windows.append(encode(*given)) or windows[-1]
        )
        for fps in (30, 10):
            lava_sgn.predict(runs["pace"].run, [there_and_back], window=90, hop=90, fps=fps)
    quick, slow = (encoded.inputs[0, 0, 0, -2:].astype(int) for encoded in windows)
    assert quick[0] == slow[0] == 0
    assert quick[1] - slow[1] == pytest.approx(np.log(3) * model.own_card.preprocess.cues.scales[1], abs=1)


@pytest.mark.parametrize(("clip", "label"), [(0, "approach"), (1, "depart")])
def test_windows_and_feeds_see_the_partner(runs, walks, clip, label, tmp_path):
    data = meetings(walks)
    (first, frames, _), run = data.bystanders[clip], runs["partner"].run
    pair = np.stack([data.tracks(clip)[0], data.poses[first : first + frames]], axis=1)
    np.save(tmp_path / "pair.npy", pair)
    found = lava_sgn.predict(run, [tmp_path / "pair.npy"], window=int(frames), always_label=True).predictions
    fed = lava_sgn.predict_live(run, map(json.dumps, pair.tolist()), window=int(frames), always_label=True)
    whole = lava_sgn.predict(run, [tmp_path / "pair.npy"], always_label=True).predictions[0]
    assert whole["label"] == label
    for mover in (found[0], next(fed)):
        assert mover["scores"] == pytest.approx(whole["scores"])


def test_a_model_to_start_from_gains_the_cues_that_new_labels_need(runs, walks, tmp_path):
    lava_sgn.export(runs["direction"].run, tmp_path / "first.net")
    result = lava_sgn.train(paced(walks), tmp_path / "run", init=tmp_path / "first.net", epochs=60)
    assert open_model(result.run).own_card.preprocess.cues.shown == ("direction", "pace")
    assert result.accuracy >= 0.9


def test_a_graph_without_room_for_a_cue_is_told_so(walks, capsys):
    graph = lava_sgn.Graph(48, sites=15)
    graph.add("readout", lava_sgn.Readout(2, graph.add("body", lava_sgn.Block(8, graph.input))))
    job = prepared(paced(walks), {"graph": lava_sgn.config.as_table(graph.architecture())})
    assert job.card.inputs.channels == 48
    assert "labels need: pace" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [{"means": (0.0,)}, {"scales": (1.0, float("inf"))}, {"scales": ()}])
def test_damaged_cues_are_refused(runs, damage):
    model = open_model(runs["pace"].run)
    settings = model.own_card.preprocess
    card = replace(model.own_card, preprocess=replace(settings, cues=replace(settings.cues, **damage)))
    with pytest.raises(lava_sgn.InputError, match="finite"):
        task_of(model).check_card(card)
