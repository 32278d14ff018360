import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_features

ROOT = Path(__file__).parents[2]
PROBE = """
import re

import numba
import numpy as np
import torch
from numpy._core._multiarray_umath import __cpu_features__

from sim.engine.kernels.tile import REGISTER_BYTES

assert torch.backends.cpu.get_cpu_capability() == "AVX2"
assert REGISTER_BYTES == 32 and not __cpu_features__["AVX512_ICL"]

larger = numba.njit(lambda x, y: np.where(x > y, x + 1, y))
larger(*np.ones((2, 999), np.float32))
code = larger.inspect_asm(larger.signatures[0])
assert "%ymm" in code and not re.search(r"%zmm|%k[0-7]", code)

with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
    torch.conv2d(torch.ones(2, 16, 9, 9), torch.ones(16, 16, 3, 3))
"""


@pytest.mark.skipif(not get_host_cpu_features().get("avx2"), reason="this processor has no AVX2")
def test_each_library_is_held_to_avx2():
    command = [sys.executable, "benchmarks/avx2.py", sys.executable, "-c", PROBE]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "avx2" in done.stdout and "avx512" not in done.stdout
