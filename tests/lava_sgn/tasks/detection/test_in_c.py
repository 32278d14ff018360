"""A live model's exported C announces what a Monitor does."""

import numpy as np
import pytest

import lava_sgn
from benchmarks.microcontroller import has_tools, measure
from lava_sgn.tasks import task_of
from tests.c_tools import build_example, needs_compiler, run_example, strict  # noqa: F401

pytestmark = [needs_compiler, pytest.mark.usefixtures("strict")]


def first_recording(model, data):
    return np.array(task_of(model).cut(model.test_clips(data), model.card).tracks(0)[0])


def monitor_lines(model, frames, fps=None):
    monitor = lava_sgn.Monitor(model, fps)
    events = [event for frame in frames for event in monitor.push(frame)] + monitor.finish()
    return [
        f"start {e.start} {e.label}" if e.end is None else f"end {e.start} {e.end} {e.label}" for e in events
    ]


def assert_same_events(lines, expected):
    """An input that lies between two integers may round the other way, and move an event by a step."""
    assert len(lines) == len(expected) >= 6
    for line, wanted in zip(lines, expected, strict=True):
        for word, other in zip(line.split(), wanted.split(), strict=True):
            assert word == other or abs(int(word) - int(other)) <= 4
    assert np.mean(np.array(lines) == expected) >= 0.8


def test_skeletons_at_any_rate_and_with_gaps(live_net, recordings, tmp_path):
    model = lava_sgn.open_model(live_net)
    program, frames = build_example(model, tmp_path), first_recording(model, recordings)
    assert_same_events(run_example(program, frames).splitlines(), monitor_lines(model, frames))
    for fps, taken in ((11, np.arange(0, len(frames), 30 / 11)), (50, np.arange(0, len(frames), 0.6))):
        other = frames[taken.astype(int)]
        lines = run_example(program, other, arguments=[str(fps)]).splitlines()
        assert_same_events(lines, monitor_lines(model, other, fps))
    frames[np.random.default_rng(0).random(frames.shape[:2]) < 0.05] = np.nan
    frames[:3] = frames[100:129] = frames[200:230] = frames[-2:] = np.nan
    assert_same_events(run_example(program, frames).splitlines(), monitor_lines(model, frames))


def test_arrays_that_are_no_skeleton(small_live, tmp_path):
    rng, rows = np.random.default_rng(0), ["file,start,end,label"]
    for name in range(5):
        frames = rng.normal(100, 0.3, (800, 3))
        for start in range(50, 760, 120):
            frames[start : start + 30, 1] += 2 * np.sin(np.arange(30))
            rows.append(f"{name}.npy,{start},{start + 30},knock")
        np.save(tmp_path / f"{name}.npy", frames)
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    run = lava_sgn.train(
        tmp_path, tmp_path / "run", layout="none", epochs=25, settings=small_live, device="cpu"
    )
    model = lava_sgn.open_model(run)
    lines = run_example(build_example(model, tmp_path / "c"), frames).splitlines()
    assert_same_events(lines, monitor_lines(model, frames))


@pytest.mark.skipif(not has_tools(), reason="QEMU and the ARM compiler are not installed")
def test_on_a_cortex_m4(live_net, recordings, tmp_path):
    model = lava_sgn.open_model(live_net)
    stated, frames = lava_sgn.export(model, tmp_path, format="c"), first_recording(model, recordings)
    found = measure(tmp_path, [frames])
    ended = [line.split(" ", 3)[3] for line in monitor_lines(model, frames) if line.startswith("end")]
    assert found.scores[0].tolist() == [ended.count(name) for name in model.card.classes]
    assert found.flash_bytes <= stated.flash_bytes and found.ram_bytes <= stated.ram_bytes
