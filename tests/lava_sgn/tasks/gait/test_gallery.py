import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import lava_sgn
from lava_sgn import InputError
from lava_sgn.cli.app import app
from lava_sgn.data.layout import get_layout
from lava_sgn.stored import open_model
from netx_export.files import read, write

V1 = Path(__file__).parents[3] / "fixtures/v1"


def replace_card(source, target, **changes):
    network = read(Path(source))
    write(replace(network, metadata={**network.metadata, "card": network.metadata["card"] | changes}), target)
    return target


def people(model, clips, gallery, **options):
    return [
        match["person"] for match in lava_sgn.identify(model, clips, gallery=gallery, **options)["matches"]
    ]


def test_identify_agrees_with_evaluate_for_a_run_and_its_file(edge_run, edge_net, walks, gallery):
    probes = sorted(walks.glob("probe/*/*.npy"))
    found = people(edge_run, probes, gallery, threshold=2)
    assert found == people(edge_net, probes, gallery, threshold=2)
    right = np.mean([name == probe.parent.name for name, probe in zip(found, probes, strict=True)])
    assert right == lava_sgn.evaluate(edge_net, walks)["rank1"]


def test_a_removed_person_becomes_unknown(edge_net, walks, gallery):
    walk = walks / "gallery/person009/walk1.npy"
    assert people(edge_net, walk, gallery) == ["person009"]
    assert "person009" not in lava_sgn.enrol(gallery=gallery, remove="person009")["people"]
    assert "person009" not in gallery.read_text()
    assert people(edge_net, walk, gallery, false_accept_rate=1e-4) == [None]
    assert people(edge_net, walk, gallery, threshold=2) != [None]


def test_the_file_is_private_and_holds_only_embeddings(edge_net, walks, gallery):
    gallery.chmod(0o644)
    assert lava_sgn.enrol(edge_net, walks, gallery=gallery)["added"] == 0
    assert sys.platform == "win32" or gallery.stat().st_mode & 0o777 == 0o600
    stored = json.loads(gallery.read_text())
    assert set(stored) == {"format_version", "model_digest", "people"}
    embeddings = np.array(list(stored["people"].values()))
    assert embeddings.shape == (8, 2, 128)
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=2), 1, atol=1e-4)


def test_another_model_is_refused(edge_run, walks, gallery, tmp_path):
    other, before = tmp_path / "other", gallery.read_bytes()
    lava_sgn.train(walks, other, init=edge_run, epochs=1, device="cpu")
    with pytest.raises(InputError, match="another model"):
        lava_sgn.enrol(other, walks, gallery=gallery)
    with pytest.raises(InputError, match="another model"):
        people(other, walks / "probe/person009/walk3.npy", gallery)
    assert gallery.read_bytes() == before


def test_a_failed_change_loses_nothing(edge_net, walks, gallery, monkeypatch):
    before = gallery.read_bytes()
    with pytest.raises(InputError, match='no "nobody"'):
        lava_sgn.enrol(gallery=gallery, remove=["person009", "nobody"])
    with pytest.raises(InputError, match="8 people"):
        lava_sgn.enrol(edge_net, walks, gallery=gallery, person="Ada")

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        lava_sgn.enrol(gallery=gallery, remove="person009")
    assert gallery.read_bytes() == before and not list(gallery.parent.glob("*partial*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "not a gallery"),
        (b'{"format_version": 1}', "damaged"),
        (b'{"format_version": 2}', "Upgrade"),
    ],
)
def test_other_files_are_not_overwritten(edge_net, walks, tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        lava_sgn.enrol(edge_net, walks, gallery=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_bad_walks_and_thresholds_are_refused(edge_net, walks, gallery, tmp_path):
    walk = walks / "probe/person009/walk3.npy"
    np.save(tmp_path / "short.npy", np.load(walk)[:29])
    with pytest.raises(InputError, match="29 frames"):
        people(edge_net, tmp_path / "short.npy", gallery)
    with pytest.raises(InputError, match="from 0 to 2"):
        people(edge_net, walk, gallery, threshold=float("nan"))
    for rate in (0, 1, float("nan")):
        with pytest.raises(InputError, match="between 0 and 1"):
            people(edge_net, walk, gallery, false_accept_rate=rate)
    with pytest.raises(InputError, match="one of them"):
        people(edge_net, walk, gallery, threshold=1, false_accept_rate=0.1)
    with pytest.raises(InputError, match="--person NAME"):
        lava_sgn.enrol(edge_net, walk, gallery=gallery)


def test_the_command_line_enrols_one_walk_and_identifies_without_torch(edge_net, walks, tmp_path):
    walk, gallery = (
        shutil.copy(walks / "probe/person009/walk3.npy", tmp_path),
        str(tmp_path / "new/people.json"),
    )
    enrolled = CliRunner().invoke(app, ["enrol", edge_net, walk, "--gallery", gallery, "--person", "Ada"])
    assert "Walks added: 1." in enrolled.stdout
    script = "import sys; sys.modules['torch'] = None; from lava_sgn.cli.app import main; main()"
    command = [sys.executable, "-c", script, "identify", edge_net, walk, "--gallery", gallery]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{walk}: Ada" in printed and "2.5 % of strangers" in printed
    assert "Removed Ada" in CliRunner().invoke(app, ["enrol", "--gallery", gallery, "--remove", "Ada"]).stdout
    with pytest.raises(InputError, match="Nobody is enrolled"):
        people(edge_net, walk, gallery)


def test_enrolling_and_identifying_leave_no_poses_in_the_cache(edge_net, walks, tmp_path, monkeypatch):
    monkeypatch.setenv("LAVA_SGN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("lava_sgn.data.cache.LEAST_BYTES", 0)
    assert lava_sgn.enrol(edge_net, walks, gallery=tmp_path / "people.json")["added"] == 16
    assert len(people(edge_net, sorted(walks.glob("probe/*/*.npy")), tmp_path / "people.json")) == 16
    assert not list(tmp_path.rglob("*.clips"))
    lava_sgn.evaluate(edge_net, walks)
    assert list(tmp_path.rglob("*.clips"))


def test_a_video_leaves_no_poses_in_the_cache(tmp_path, monkeypatch):
    from tests.video_files import use_square_finder, walk, write_video

    layout = {"joints": get_layout("mediapipe33").joints[11:26], "parents": [-1, *range(14)]}
    model = replace_card(V1 / "gait.net", tmp_path / "gait.net", layout=layout)
    estimated, video = (
        use_square_finder(monkeypatch, tmp_path / "cache"),
        write_video(tmp_path / "a.mp4", walk()),
    )
    with pytest.raises(InputError, match="2D poses"):
        lava_sgn.enrol(model, video, gallery=tmp_path / "new", person="Ada")
    with pytest.raises(InputError, match="2D poses"):
        lava_sgn.identify(model, video, gallery=V1 / "people.gallery")
    assert len(estimated) == 2 and not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"windows": 0}, "damaged description"),
        ({"strangers": {"distances": [1.0, 0.5], "shares": [0.1, 1.0]}}, "two rising lists"),
        ({"body": {"radius": 0.5, "bones": [1.0]}}, "other bones"),
        ({"body": {"radius": float("nan")}}, "damaged description"),
        ({"strangers": None}, "Give --threshold"),
    ],
)
def test_a_damaged_card_is_refused(edge_net, walks, gallery, tmp_path, damage, message):
    task_data = open_model(edge_net).card.task_data | damage
    model = replace_card(edge_net, tmp_path / "damaged.net", task_data=task_data)
    with pytest.raises(InputError, match=message):
        people(model, walks / "probe/person009/walk3.npy", gallery)


def test_embeddings_of_another_length_are_refused(edge_net, walks, gallery):
    gallery.write_text(json.dumps(json.loads(gallery.read_text()) | {"people": {"Ada": [[0.6, 0.8]]}}))
    with pytest.raises(InputError, match="128 values"):
        people(edge_net, walks / "probe/person009/walk3.npy", gallery)
    with pytest.raises(InputError, match="128 values"):
        lava_sgn.enrol(edge_net, walks, gallery=gallery)
