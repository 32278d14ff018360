"""Letting a process that has trained be forked, as a default `multiprocessing.Pool` does.

torch and numba share GNU OpenMP's threads, which a forked child does not inherit and would wait for in vain.
"""

import ctypes
import os
import sys

import numba
import torch


def _use_one_thread() -> None:
    torch.set_num_threads(1)
    if (pool := sys.modules.get("numba.np.ufunc.omppool")) is not None:
        # numba ends any child of the process that launched its pool. With one thread, that is not needed.
        ctypes.CFUNCTYPE(None, ctypes.c_int)(pool.launch_threads)(1)
        numba.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_use_one_thread)
