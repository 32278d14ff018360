import os
import stat

import pytest

from netx_export.atomic import replacing


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o666])
def test_a_file_keeps_its_mode_and_is_never_more_open_meanwhile(tmp_path, mode):
    path = tmp_path / "file.txt"
    path.touch()
    path.chmod(mode)
    os.utime(path, (0, 0))
    with replacing(path) as partial:
        assert mode_of(partial) == 0o600
        partial.write_text("new")
    assert (path.read_text(), mode_of(path)) == ("new", mode)
    assert path.stat().st_mtime > 0


def test_a_new_file_gets_the_mode_asked_for_even_from_a_writer_that_replaces_it(tmp_path):
    path = tmp_path / "folder" / ("long" * 62 + ".png")
    with replacing(path, 0o600) as partial:
        assert partial.suffix == ".png"
        partial.unlink()
        partial.touch(0o644)
    assert mode_of(path) == 0o600


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tmp_path, exists):
    target, link = tmp_path / "store" / "blob", tmp_path / "link.txt"
    target.parent.mkdir()
    if exists:
        target.write_text("old")
    link.symlink_to("store/blob")
    with replacing(link) as partial:
        partial.write_text("new")
    assert link.is_symlink() and target.read_text() == "new"


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with replacing(tmp_path / "pipe") as partial:
        partial.write_text("new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_a_failure_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
