import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from lava_sgn import InputError
from lava_sgn.data import cache, dataset, parse
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from tests.pose_files import save, walker

# Reads in several processes. With a second argument, a worker writes its id there and hangs.
SCRIPT = """
import os, sys, time
from lava_sgn.data import cache, parse
from lava_sgn.data.load import load
cache.LEAST_BYTES, parse._LEAST_SOURCES, parse._SOURCES_PER_TASK = 0, 1, 2
os.process_cpu_count = lambda: 2
def hang(self, sources):
    os.symlink(str(os.getpid()), sys.argv[2]) if sources[0].id == "a/1" else None
    time.sleep(100)
if len(sys.argv) > 2:
    hang.__name__, parse.Parser._read_some = "_read_some", hang
print(load(sys.argv[1]).digests.tolist())
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "LEAST_BYTES", 0)
    for clip in range(9):
        save(tmp_path / f"data/a/{clip}.npy", walker(seed=clip))
    return tmp_path / "data"


def start(*arguments):
    return subprocess.Popen([sys.executable, "-c", SCRIPT, *arguments], stdout=subprocess.PIPE, text=True)


def test_files_are_parsed_once_even_for_a_model_and_the_copy_is_private(data, cache_folder, monkeypatch):
    first = load(data)
    monkeypatch.delattr(parse.Parser, "read")
    for layout in (None, first.layout):
        np.testing.assert_array_equal(load(data, layout).poses, first.poses)
    assert not any(path.stat().st_mode & 0o077 for path in (cache_folder, *cache_folder.iterdir()))
    assert "".join(path.suffix for path in data.rglob("*")) == ".npy" * 9


def test_every_kind_of_change_is_noticed_and_replaces_the_old_copy(data, cache_folder):
    before, file = load(data), data / "a/0.npy"
    status = file.stat()
    while save(file, walker(seed=99)).stat().st_ctime_ns == status.st_ctime_ns:
        pass
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    np.testing.assert_array_equal(load(data).tracks(0)[0], walker(seed=99))
    np.testing.assert_array_equal(before.tracks(0)[0], walker(seed=0))
    (data / "a").rename(data / "b")
    assert set(load(data).labels) == {"b"}
    (data / "b/3.npy").unlink()
    assert len(load(data)) == 8
    with pytest.raises(InputError, match="18 joints"):
        load(data, get_layout("coco17"))
    assert len(list(cache_folder.glob("*.clips"))) == 1


def test_a_layout_once_given_is_not_assumed_later(data):
    file = save(data / "seventeen.npy", walker(joints=17))
    load(file, "coco17")
    with pytest.raises(InputError, match="--layout h36m17"):
        load(file)


@pytest.mark.parametrize("kept", [0, 5, 0.5, -3])
def test_a_damaged_copy_is_made_again(data, cache_folder, kept):
    digests = load(data).digests.tolist()
    (file,) = cache_folder.glob("*.clips")
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2 if kept == 0.5 else kept])
    assert load(data).digests.tolist() == digests


def test_copies_of_data_that_is_gone_or_long_unused_are_removed(data, cache_folder):
    load(data / "a/0.npy")
    (unused,) = cache_folder.glob("*.clips")
    os.utime(unused, (0, 0))
    load(data / "a/1.npy")
    (data / "a/1.npy").unlink()
    load(data)
    assert len(list(cache_folder.glob("*.clips"))) == 1


def test_bad_data_leaves_no_copy(data, cache_folder):
    (data / "a/8.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(InputError, match=r"8\.npy"):
        load(data)
    assert [path.name for path in cache_folder.iterdir()] in ([], ["lock"])


@pytest.mark.skipif(sys.platform != "linux", reason="the script patches workers by forking")
def test_concurrent_starts_after_a_kill_agree_with_one_process(data, cache_folder, tmp_path, monkeypatch):
    mark = tmp_path / "worker"
    with start(data, mark) as killed:
        while not mark.is_symlink():
            assert killed.poll() is None
            time.sleep(0.02)
        killed.send_signal(signal.SIGKILL)
    assert list(cache_folder.glob(".*.partial.*"))
    outputs = [process.communicate(timeout=90)[0] for process in [start(data), start(data)]]
    assert not list(cache_folder.glob(".*.partial.*"))
    worker = int(mark.readlink().name)
    assert not psutil.pid_exists(worker) or psutil.Process(worker).status() == psutil.STATUS_ZOMBIE
    monkeypatch.setattr(cache, "LEAST_BYTES", 1 << 30)
    assert outputs == [f"{load(data).digests.tolist()}\n"] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_reading_a_large_store_leaves_little_of_it_in_memory(data, monkeypatch):
    poses = np.tile(walker(100), (2500, 1, 1))
    large = load(save(data / "large.npy", poses))
    rows = np.random.default_rng(0).permutation(len(poses)).reshape(-1, 50)

    def resident_share():
        np.testing.assert_array_equal(large.frames(rows), poses[rows])
        return (
            sum(area.rss for area in psutil.Process().memory_maps() if area.path.endswith(".clips"))
            / poses.nbytes
        )

    assert resident_share() > 0.9
    monkeypatch.setattr(dataset, "_RESIDENT_BYTES", 1 << 20)
    assert resident_share() < 0.2
