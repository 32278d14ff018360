"""Where and at what precision to train."""

import ctypes
import gc
import logging
import os
import platform
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

import torch
from lightning_fabric import Fabric
from lightning_fabric.strategies.ddp import DDPStrategy
from llvmlite.binding import get_host_cpu_features

from lava_sgn.config import Config
from netx_export.errors import InputError


def start(config: Config, device: str) -> Fabric:
    """One process, or this one's place among those that `torchrun` started."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f'There is no device "{device}". Use auto, cpu or cuda.')
    cuda = device != "cpu" and _gpu_is_usable()
    if device == "cuda" and not cuda:
        raise InputError(
            "Training on a GPU needs a CUDA device and Triton 3 or later. Use --device auto or cpu."
        )
    native = torch.cuda.get_device_capability()[0] >= 8 if cuda else get_host_cpu_features().get("avx512bf16")
    bf16 = config.precision == "bf16" or (config.precision == "auto" and native and config.kernels == "fused")
    precision: Literal["bf16-mixed", "32-true"] = "bf16-mixed" if bf16 else "32-true"
    processes, here = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    fabric = Fabric(
        accelerator="cuda" if cuda else "cpu",
        # Every process computes the same running statistics, so there are no buffers to send.
        strategy=DDPStrategy(broadcast_buffers=False) if processes > 1 else "auto",
        devices=here,
        num_nodes=processes // here,
        precision=precision,
    )
    fabric.launch()
    _keep_freed_memory()
    return fabric


def finish(fabric: Fabric) -> None:
    """Wait for every process, since torchrun ends them all if one fails on its way out.

    DDP's wrapper is collected now, so that its threads can be joined before the interpreter shuts down.
    """
    if fabric.world_size > 1:
        fabric.barrier()
        gc.collect()


def _gpu_is_usable() -> bool:
    if not (torch.cuda.is_available() and find_spec("triton")):
        return False
    return int(import_module("triton").__version__.partition(".")[0]) >= 3


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each step would then have to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_threshold, 1 << 25)


def describe(fabric: Fabric) -> str:
    name = torch.cuda.get_device_name(fabric.device) if fabric.device.type == "cuda" else "CPU"
    return name if fabric.world_size == 1 else f"{fabric.world_size} x {name}"
