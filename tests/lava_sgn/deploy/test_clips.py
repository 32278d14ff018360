"""The exported C, from raw frames to an answer, against Python's."""

import ctypes
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import msgspec
import nir
import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn.card import FORMAT_VERSION, Card, InputShape
from lava_sgn.cli.app import app
from lava_sgn.data.cues import Cues
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.data.load import load_clips
from lava_sgn.data.preprocess import Preprocess, with_scales
from lava_sgn.data.signals import Signals
from lava_sgn.tasks import task_of
from lava_sgn.tasks.arrays import ArrayEncoder
from lava_sgn.tasks.gait.people import Recogniser
from lava_sgn.tasks.gait.windows import even_windows
from netx_export.errors import InputError
from netx_export.files import write
from netx_export.network import Network
from netx_export.nodes import Input, Population, Projection, taps_of
from tests.c_tools import build_example, load_library, needs_compiler, run_example, strict  # noqa: F401
from tests.pose_files import real_data
from tests.random_networks import READOUT
from tests.trained import ACTIONS_NET

pytestmark = [needs_compiler, pytest.mark.usefixtures("strict")]
ZOO = Path(__file__).parents[3] / "zoo"
KARD = lava_sgn.open_model(ZOO / "kard-edge.net").card.layout


def probe_model(folder, card):
    """A model whose outputs are random sums of all its inputs, weighted by their step, so that each shows."""
    shape, rng = card.inputs, np.random.default_rng(0)
    weight = rng.integers(-2, 3, (shape.sites, 16, shape.channels))
    synapses = Projection(("input",), "out", taps_of(np.eye(shape.sites)[:, None]), weight)
    out = Population("out", 1, 16, replace(READOUT, voltage_decay=400))
    source = Input("input", shape.sites, shape.channels, shape.bits)
    card = msgspec.structs.replace(card, score_per_volt=1 / 64)
    write(
        Network(source, (out,), (synapses,), shape.steps, {"card": msgspec.to_builtins(card)}),
        folder / "a.net",
    )
    return lava_sgn.open_model(folder / "a.net")


def card_for(task, layout, dims, inputs, **more):
    more |= {} if task == "gait" else {"classes": tuple("abcdefghijklmnop")}
    return Card(
        format_version=FORMAT_VERSION,
        model="edge",
        neurons="slayer",
        task=task,
        layout=layout,
        dims=dims,
        inputs=inputs,
        **more,
    )


def saved(folder, clips, layout):
    for index, clip in enumerate(clips):
        np.save(folder / f"{index}.npy", clip)
    return load_clips([folder / f"{index}.npy" for index in range(len(clips))], layout)


def moving_bodies(dims):
    """Clips of several lengths, and with each kind of gap."""
    rng = np.random.default_rng(1)
    body = rng.normal(0, 300, (15, dims)) + 2000
    clips = [body + rng.normal(0, 4, (n, 15, dims)).cumsum(0) for n in (1, 5, 31, 40, 23, 27)]
    clips[3][:3] = clips[3][-2:] = clips[3][11] = np.nan
    clips[3][rng.random((40, 15)) < 0.15] = np.nan
    clips[4][:, 4] = clips[4][:6, 8] = clips[4][-4:, 10] = clips[4][9:14, 1] = 0
    clips[5] -= clips[5][:, [8]]
    return clips


def python_labels(model, clips):
    found = lava_sgn.predict(model, clips).predictions
    return [-1 if row.label is None else model.card.classes.index(row.label) for row in found]


def assert_same_scores(model, dataset, clips, folder):
    """An input may round the other way, which moves a sum by up to 2."""
    task = task_of(model)
    passes = even_windows(dataset, model.card.preprocess.frames, 3) if task.name == "gait" else dataset
    expected = model.outputs(task.encode(passes, model.card).inputs).reshape(len(clips), -1, 16).mean(1)
    scores = run_example(
        build_example(model, folder, main=Path(__file__).with_name("print_scores.c")), *clips
    )
    assert np.abs(expected).mean() > 3
    np.testing.assert_allclose(
        np.loadtxt(scores.splitlines()), expected, atol=4.5 if model.card.inputs.bits else 0
    )


@pytest.mark.parametrize(
    ("dims", "settings"),
    [
        (3, Preprocess(5, 2, 3, wrap=True, streams=("bone", "joint-motion", "distance"))),
        (
            3,
            Preprocess(
                6, 1, 2, coverage=0.8, normalisation="minmax", face=False, streams=("joint", "offset")
            ),
        ),
        (2, Preprocess(1, 4, 0, normalisation="centre", streams=("pose", "bone-motion"))),
        (3, Preprocess(9, normalisation="centre", signals=Signals(("pose", "length", "bone"), velocities=3))),
    ],
)
def test_skeletons_are_repaired_and_encoded_as_in_python(dims, settings, tmp_path):
    clips = moving_bodies(dims)
    dataset = saved(tmp_path, clips, KARD)
    settings = with_scales(dataset, settings)
    task = "gait" if settings.signals else "action"
    card = card_for(task, KARD, dims, InputShape.of_poses(settings, KARD, dims), preprocess=settings)
    card = card.with_task_data(Recogniser(windows=3)) if settings.signals else card
    assert_same_scores(probe_model(tmp_path, card), dataset, clips, tmp_path / "c")


@pytest.mark.parametrize(
    ("shown", "face"), [(("pace", "direction", "partner"), True), (("direction", "pace"), False)]
)
def test_cues_and_two_people_are_as_in_python(shown, face, tmp_path):
    """The second person acts too, comes late and leaves early, stands by, passes by, or is not there."""
    rng = np.random.default_rng(4)
    clips = rng.normal(0, 300, (5, 2, 1, 15, 3)) + rng.normal(0, 4, (5, 2, 30, 15, 3)).cumsum(2)
    clips[:, 1] += 3000
    clips[1, 1, :6] = clips[1, 0, -5:] = clips[3, 1, 4:] = clips[4, 0] = np.nan
    clips[2, 0] = clips[2, 0, 0] + rng.normal(0, 0.2, (30, 15, 3))
    dataset = replace(saved(tmp_path, clips, KARD), fps=np.full(5, 30.0))
    assert (dataset.spans[..., 1] > 0).sum(1).tolist() == [2, 2, 1, 1, 1]
    settings = with_scales(dataset, Preprocess(4, 2, 1, face=face, streams=("bone",), cues=Cues(shown=shown)))
    model = probe_model(
        tmp_path, card_for("action", KARD, 3, InputShape.of_poses(settings, KARD, 3), preprocess=settings)
    )
    expected = task_of(model).outputs(model, replace(dataset, fps=np.full(5, 33.0)))
    library, scores = load_library(model, tmp_path / "c"), np.empty((5, 16), np.float32)
    library.sgn_set_fps(ctypes.c_float(33))
    for (first, second), row in zip(clips.astype(np.float32), scores, strict=True):
        assert library.sgn_score_pair(first.ctypes, second.ctypes, 30, row.ctypes) == 0
    np.testing.assert_allclose(scores, expected, atol=4.5)
    program = build_example(model, tmp_path / "c")
    for clip, label in zip(clips, python_labels(model, dataset), strict=True):
        assert run_example(program, clip.swapaxes(0, 1)).strip() == (*model.card.classes, "(no label)")[label]


@pytest.mark.parametrize("spikes", [False, True])
def test_arrays_are_encoded_as_in_python(spikes, tmp_path):
    rng = np.random.default_rng(2)
    clips = [rng.normal(5, 3, (frames, 40)) for frames in (2, 7, 12, 25, 100)]
    encoder = ArrayEncoder(
        4, 3, 0, tuple(rng.normal(5, 1, 40).tolist()), tuple(rng.uniform(1, 3, 40).tolist())
    )
    if spikes:
        clips, encoder = [(clip > 7) * 1.0 for clip in clips], ArrayEncoder(4, 3, span=25)
    else:
        clips[3][:2, 1] = clips[3][5:9, 2] = clips[3][-1] = np.nan
    card = card_for("arrays", NO_SKELETON, 40, InputShape(4, 2, 60, 0 if spikes else 8)).with_task_data(
        encoder
    )
    assert_same_scores(
        probe_model(tmp_path, card), saved(tmp_path, clips, NO_SKELETON), clips, tmp_path / "c"
    )


def test_the_example_prints_the_label_and_refuses_what_is_no_clip(actions, tmp_path):
    model = lava_sgn.open_model(ACTIONS_NET)
    program, test = build_example(model, tmp_path), model.load(actions).take(slice(None, None, 5))
    labels = [row.label or "(no label)" for row in lava_sgn.predict(model, test).predictions]
    assert len(set(labels[::3])) > 2
    for index in range(0, len(test), 3):
        assert run_example(program, test.tracks(index)[0]) == f"{labels[index]}\n"
    still = np.repeat(test.tracks(0)[0][:1], 20, axis=0)
    assert run_example(program, still) == "(no label)\n"
    values = still[0].size
    for text, message in {
        "": "without showing anything",
        "nan " * values: "without showing anything",
        ("1 " * values + "\n") * 1000: "far longer",
        "1 2 3": f"has 3 numbers, but a frame has {values}",
        "x,y,z": "not all numbers",
        "1" * 100: "too long",
    }.items():
        done = subprocess.run([program], input=text, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


def test_any_label_is_printed_as_it_is(tmp_path):
    label = 'a "*/ ??/ \\ %s\nü1'
    card = card_for("arrays", NO_SKELETON, 3, InputShape(1, 1, 3, 0)).with_task_data(
        ArrayEncoder(1, 1, span=1)
    )
    card = msgspec.structs.replace(card, classes=(label, *card.classes[1:]))
    assert (
        run_example(build_example(probe_model(tmp_path, card), tmp_path / "c"), np.zeros((1, 3)))
        == label + "\n"
    )


def test_a_network_made_elsewhere_takes_a_step_a_line(tmp_path):
    neurons = nir.IF(np.ones(3), np.ones(3))
    nir.write(
        tmp_path / "a.nir",
        nir.NIRGraph.from_list(nir.Linear(np.array([[1, 0], [0, 1], [-1, -1.0]])), neurons),
    )
    inputs = np.array([[[0.3, 0.6, -0.7] * 3, [0.6, 0.3, -0.7] * 3]])
    program = build_example(lava_sgn.open_model(tmp_path / "a.nir", inputs=inputs), tmp_path / "c")
    answers = [run_example(program, np.tile(step, (9, 1))) for step in inputs[0].T[:3]]
    assert answers == ["1\n", "0\n", "2\n"]


def test_exporting_again_replaces_only_our_own_files(tmp_path):
    folder = tmp_path / "c"
    done = CliRunner().invoke(
        app, ["export", str(ACTIONS_NET), "--format", "c", "--out", str(folder), "--json"]
    )
    result = json.loads(done.stdout)
    assert result["format"] == "c" and result["flash_bytes"] > 10_000 < result["ram_bytes"] * 10
    (folder / "mine.c").write_text("mine")
    card = card_for("arrays", NO_SKELETON, 3, InputShape(1, 1, 3, 0)).with_task_data(
        ArrayEncoder(1, 1, span=1)
    )
    lava_sgn.export(probe_model(tmp_path, card), folder, format="c")
    assert (folder / "mine.c").exists() and not (folder / "sgn_poses.c").exists()
    (folder / "example.c").write_text("mine")
    with pytest.raises(InputError, match=r"example\.c is in the way"):
        lava_sgn.export(ACTIONS_NET, folder, format="c")
    assert (folder / "example.c").read_text() == "mine" and (folder / "sgn_arrays.c").exists()


@pytest.mark.parametrize(("name", "data"), [("kard-edge", "kard"), ("nw-ucla-edge", "nw-ucla")])
def test_every_test_clip_gets_pythons_label(name, data, tmp_path):
    model = lava_sgn.open_model(ZOO / f"{name}.net")
    test, library = model.test_clips(real_data(data)), load_library(model, tmp_path)
    clips = (np.array(test.tracks(index)[0], np.float32) for index in range(len(test)))
    labels = [library.sgn_classify(clip.ctypes, len(clip)) for clip in clips]
    assert labels == python_labels(model, test)


def test_a_clip_gets_no_label_where_python_gives_none(actions, tmp_path):
    """Clips that move less and less, and blends of two classes."""
    model = lava_sgn.open_model(ACTIONS_NET)
    library, test = load_library(model, tmp_path), model.load(actions).take(slice(None, None, 5))
    tracks = [test.tracks(index)[0][:20] for index in range(len(test))]
    clips = [own[0] + share * (own - own[0]) for own in tracks[::3] for share in np.linspace(0, 1, 12)]
    clips += [(one + other) / 2 for one, other in zip(tracks, tracks[4:], strict=False)]
    clips = [np.ascontiguousarray(clip, np.float32) for clip in clips]
    expected = python_labels(model, saved(tmp_path, clips, model.card.layout))
    assert 10 < expected.count(-1) < len(clips) - 10
    labels = [library.sgn_classify(clip.ctypes, len(clip)) for clip in clips]
    assert np.count_nonzero(np.subtract(labels, expected)) <= 1


@pytest.mark.parametrize("unit_windows", [False, True])
def test_walks_are_as_far_apart_as_in_python(unit_windows, tmp_path):
    model = lava_sgn.open_model(ZOO / "kgbd-gait-edge.net")
    recogniser = msgspec.structs.replace(model.card.read_task_data(Recogniser), unit_windows=unit_windows)
    model.card = model.card.with_task_data(recogniser)
    rng, library = np.random.default_rng(3), load_library(model, tmp_path)
    means = np.reshape(model.card.preprocess.signals.means, (20, -1))[:, :3]
    clips = [
        (means + rng.normal(0, 20, (20, 3)) + rng.normal(0, 9, (n, 20, 3))).astype("f4") for n in (50, 90)
    ]
    windows = even_windows(saved(tmp_path, clips, model.card.layout), 60, recogniser.windows)
    expected = task_of(model).embed_windows(model, windows)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    ours = np.empty(expected.shape, np.float32)
    for clip, embedding in zip(clips, ours, strict=True):
        assert library.sgn_embed(clip.ctypes, len(clip), embedding.ctypes) == 0
    library.sgn_distance.restype = ctypes.c_float
    distance = library.sgn_distance(ours[0].ctypes, ours[1].ctypes)
    np.testing.assert_allclose(ours, expected, atol=0.004)
    assert distance == pytest.approx(np.linalg.norm(expected[0] - expected[1]), abs=0.01) and distance > 0.2
    library.sgn_threshold.restype = ctypes.c_float
    for people, walks in ((1, 1), (30, 3)):
        threshold = recogniser.expected_pairs.threshold(0.025, np.repeat(np.arange(people), walks))
        assert library.sgn_threshold(people, walks, ctypes.c_float(0.025)) == pytest.approx(
            threshold, rel=1e-3
        )


def test_a_users_own_graph_with_delays_and_recurrence(tmp_path):
    stored = ZOO.with_name("tests") / "fixtures/v2"
    model, clip = lava_sgn.open_model(stored / "own.net"), np.load(stored / "signal.npy")
    program, clips = build_example(model, tmp_path), [clip, clip[::-1].copy()]
    labels = [one.label for one in lava_sgn.predict(model, clips).predictions]
    assert [run_example(program, one).strip() for one in clips] == labels and len(set(labels)) == 2
