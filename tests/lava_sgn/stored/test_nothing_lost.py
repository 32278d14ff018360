import os
import shutil

import numpy as np
import pytest

import lava_sgn
from lava_sgn import InputError
from lava_sgn.stored.folder import RunFolder
from lava_sgn.training import loop
from tests.models import SMALL_EDGE


def contents(folder):
    return {
        file: file.read_bytes()
        for file in folder.rglob("[!.]*")
        if file.is_file() and ".overwrite" not in file.parts
    }


@pytest.fixture
def run(edge_run, tmp_path):
    return shutil.copytree(edge_run, tmp_path / "run")


@pytest.mark.parametrize("options", [{}, {"resume": True}, {"overwrite": True}], ids=str)
def test_a_second_training_into_one_folder_is_refused(actions, tmp_path, options):
    with RunFolder(tmp_path / "run").claim(False, False), pytest.raises(InputError, match="Another training"):
        lava_sgn.train(actions, tmp_path / "run", **options)


def test_overwriting_keeps_the_old_run_until_the_new_one_is_finished(actions, run, monkeypatch):
    (run / "notes.txt").write_text("mine")
    before, save = contents(run), loop.checkpoint.save

    def interrupted(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.checkpoint, "save", interrupted)
        lava_sgn.train(actions, run, overwrite=True, epochs=2, settings=SMALL_EDGE)
    assert contents(run) == before and lava_sgn.evaluate(run, actions).clips == 18
    assert lava_sgn.train(actions, run, resume=True).epochs == 2 == lava_sgn.open_model(run).config.epochs
    assert {file.name for file in run.iterdir()} == {file.name for file in before}


def test_somebody_else_s_card_json_is_no_run(actions, tmp_path):
    (tmp_path / "card.json").write_text('{"title": "my data"}')
    (tmp_path / "metrics.csv").write_text("mine")
    for option in ("overwrite", "resume"):
        with pytest.raises(InputError, match="not a run"):
            lava_sgn.train(actions, tmp_path, **{option: True})
    assert (tmp_path / "metrics.csv").read_text() == "mine"


def test_no_output_lands_on_an_input(actions, run, tmp_path):
    data, other = shutil.copytree(actions, tmp_path / "data"), shutil.copytree(run, tmp_path / "other")
    clips = sorted(data.glob("*/*.npy"))
    np.savez(tmp_path / "outside.npz", np.load(clips[0]))
    rows = [f"{clip.relative_to(data)},{clip.parent.name}" for clip in clips[1:]]
    (data / "list.csv").write_text("\n".join(["file,label", *rows, f"../outside.npz,{clips[0].parent.name}"]))
    (tmp_path / "link.html").symlink_to(clips[1])
    os.link(clips[2], tmp_path / "hard.csv")
    before = contents(tmp_path)
    targets = [data / "list.csv", data / "layout.toml", data / "new.csv", clips[1], tmp_path / "link.html"]
    targets += [
        tmp_path / "hard.csv",
        run / "weights.safetensors",
        other / "metrics.csv",
        tmp_path / "outside.npz",
    ]
    for target in targets:
        for flag in ("csv", "html"):
            with pytest.raises(InputError, match=r"an input|belongs to the run|among the clips"):
                lava_sgn.profile(run, data, **{flag: target})
    with pytest.raises(InputError, match="an input"):
        lava_sgn.simulate(run, data / "list.csv", save_spikes=tmp_path / "outside.npz")
    assert contents(tmp_path) == before
    for _ in range(2):
        lava_sgn.profile(run, data, csv=run / "layers.csv", html=data / "report.html", limit=1)
