"""Compiling a Network's C once, and running clips through it."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import IO, Any
from weakref import WeakKeyDictionary, finalize

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from netx_export.c.writer import network_code
from netx_export.errors import InputError, RunError
from netx_export.network import Network
from netx_export.nodes import Attention, Input, Integers, Node, Population
from sim.result import Advance, Result, empty_outputs

_PROGRAMS: WeakKeyDictionary[Network, Path] = WeakKeyDictionary()


def compile_program(sources: Sequence[Path], program: Path) -> Path:
    """With the compiler that CC names, or `cc`, and any flags in CFLAGS."""
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(compiler[0]):
        raise InputError(f'There is no C compiler "{compiler[0]}". Install gcc or clang, or name one in CC.')
    flags = ["-std=c99", "-O2", *shlex.split(os.environ.get("CFLAGS", ""))]
    _call([*compiler, *flags, *sources, "-lm", "-o", program], "Compiling the C")
    return program


def _call(
    command: list[Any], what: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
) -> None:
    done = subprocess.run(command, stdin=stdin, stdout=stdout or subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise RunError(
            f"{what} failed with status {done.returncode}. {done.stderr.decode(errors='replace')[:2000]}"
        )


def _program(network: Network) -> Path:
    if network not in _PROGRAMS:
        driver = resources.files(__package__).joinpath("driver.c").read_text("utf-8")
        files = network_code(network).files | {"driver.c": driver}
        folder = Path(tempfile.mkdtemp(prefix="lava-sgn-"))
        finalize(network, shutil.rmtree, folder, ignore_errors=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        _PROGRAMS[network] = compile_program(sorted(folder.glob("*.c")), folder / "network")
    return _PROGRAMS[network]


def run(network: Network, inputs: Integers, record: bool = False, advance: Advance | None = None) -> Result:
    """Simulate inputs that `sim.simulate` has checked."""
    program, (passes, steps) = _program(network), inputs.shape[:2]
    voltages = np.empty((passes, network.output.sites * network.output.channels), np.int32)
    outputs = empty_outputs(network, passes, steps) if record else {}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as written:

        def read(count: int, dtype: str) -> NDArray[Any]:
            return np.frombuffer(written.read(count * np.dtype(dtype).itemsize), dtype)

        for clip in inputs:
            given.write(np.ascontiguousarray(clip, np.int32).data)
        given.seek(0)
        started = time.perf_counter()
        _call([program, str(steps), str(int(record))], "The compiled network", given, written)
        seconds = time.perf_counter() - started
        written.seek(0)
        for index in range(passes):
            for array in (*outputs.values(), voltages):
                array[index] = read(array[index].size, "i4").reshape(array.shape[1:])
        layers: list[Input | Node] = [network.input, *network.nodes]
        counts = {node.name: read(node.sites * node.channels + 1, "i8") for node in layers}
    events = {
        node.name: counts[node.name][:-1].reshape(node.sites, node.channels).copy()
        for node in layers
        if isinstance(node, Input | Population)
    }
    coincidences = {
        node.name: int(counts[node.name][-1]) for node in network.nodes if isinstance(node, Attention)
    }
    if advance:
        advance(passes)
    return Result(Activity(passes, steps, events, coincidences), voltages, outputs, seconds)
