"""Compiling generated C as strictly as the compiler can."""

import ctypes
import os
import shutil
import subprocess

import pytest

from lava_sgn.deploy.folder import write_c
from sim.c_run.runner import compile_program

COMPILER = os.environ.get("CC", "cc")
WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Wstrict-prototypes -Werror"
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"

needs_compiler = pytest.mark.skipif(not shutil.which(COMPILER), reason="no C compiler")


@pytest.fixture
def strict(monkeypatch):
    monkeypatch.setenv("CFLAGS", f"-O0 {WARNINGS} {SANITIZERS}")


def _sources(model, folder):
    write_c(model, folder)
    return [path for path in folder.glob("*.c") if path.name != "example.c"]


def build_example(model, folder, main=None):
    """The model's exported C as a program, with its own example or another `main`."""
    sources = _sources(model, folder)
    return compile_program(
        [*sources, shutil.copy(main, folder) if main else folder / "example.c"], folder / "run"
    )


def run_example(program, *clips, arguments=()):
    lines = ["\n".join(" ".join(f"{value:.9g}" for value in frame.flat) for frame in clip) for clip in clips]
    return subprocess.run(
        [program, *arguments], input="\n;".join(lines), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def load_library(model, folder):
    """As users compile it, without the sanitizers."""
    command = [
        COMPILER,
        "-std=c99",
        "-O2",
        "-shared",
        "-fPIC",
        *WARNINGS.split(),
        *_sources(model, folder),
        "-lm",
    ]
    subprocess.run([*command, "-o", folder / "model.so"], check=True)
    return ctypes.CDLL(folder / "model.so")
