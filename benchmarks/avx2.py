"""Run a command as on a processor that has only AVX2:  python benchmarks/avx2.py COMMAND ...

Each library that picks its own instructions is told not to use later ones.
"""

import os
import sys

from llvmlite.binding import get_host_cpu_features

_LATER = ("avx512", "avx10", "avxvnni", "avxifma", "avxneconvert", "amx", "evex", "gfni", "egpr")


def held_environment() -> dict[str, str]:
    features = get_host_cpu_features()
    if not features.get("avx2"):
        sys.exit("This processor has no AVX2.")
    model = "znver3" if features.get("sse4a") else "skylake"
    kept = (f"{'+' if has and not name.startswith(_LATER) else '-'}{name}" for name, has in features.items())
    return {
        "ATEN_CPU_CAPABILITY": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "TORCHINDUCTOR_CPP_MARCH": model,
        "NUMBA_CPU_NAME": model,
        "NUMBA_CPU_FEATURES": ",".join(sorted(kept)),
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Haswell",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW",
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | held_environment())
