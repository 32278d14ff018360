"""Compiling generated C as strictly as the compiler can."""

import os
import shutil

import pytest

WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wdouble-promotion -Wstrict-prototypes -Werror"
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"

needs_compiler = pytest.mark.skipif(not shutil.which(os.environ.get("CC", "cc")), reason="no C compiler")


@pytest.fixture
def strict(monkeypatch):
    monkeypatch.setenv("CFLAGS", f"-O1 {WARNINGS} {SANITIZERS}")
