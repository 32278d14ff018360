"""Where and at what precision to train, and leaving the caller's torch as it was."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning_fabric.strategies.ddp import DDPStrategy

from lava_sgn import console
from lava_sgn.config import Config
from lava_sgn.kernels.fused import has_bfloat16
from lava_sgn.kernels.gpu_check import find_gpu_problem
from netx_export.errors import InputError


@contextmanager
def own_torch_state(cuda: bool = False) -> Iterator[None]:
    """Within the block gradients are on, whatever the caller has set. Its random state is restored."""
    gpus = range(torch.cuda.device_count() if cuda else 0)
    with torch.random.fork_rng(gpus), torch.inference_mode(False), torch.enable_grad():
        yield


@contextmanager
def training_on(config: Config, device: str) -> Iterator[Fabric]:
    fabric = start(config, device)
    with own_torch_state(torch.cuda.is_initialized()):
        yield fabric


def start(config: Config, device: str) -> Fabric:
    """Start Fabric, as a single process or as one of those that `torchrun` started."""
    cuda = _chooses_gpu(device)
    native = torch.cuda.get_device_capability()[0] >= 8 if cuda else has_bfloat16()
    bf16 = config.precision == "bf16" or (config.precision == "auto" and native and config.kernels == "fused")
    precision: Literal["bf16-mixed", "32-true"] = "bf16-mixed" if bf16 else "32-true"
    processes = int(os.environ.get("WORLD_SIZE", 1))
    here = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if processes > 1 else 1
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    fabric = Fabric(
        accelerator="cuda" if cuda else "cpu",
        # Every process computes the same running statistics, so there are no buffers to send.
        strategy=DDPStrategy(broadcast_buffers=False) if processes > 1 else "auto",
        # Named, or Fabric would take the tasks of a SLURM or MPI job for processes of this training.
        plugins=TorchElasticEnvironment() if processes > 1 else LightningEnvironment(),
        devices=here,
        num_nodes=processes // here,
        precision=precision,
    )
    fabric.launch()
    return fabric


def _chooses_gpu(device: str) -> bool:
    """Whether to train on a GPU. One is used only if our kernels give the CPU's results on it."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f'There is no device "{device}". Use auto, cpu or cuda.')
    if device == "cpu" or (device == "auto" and not torch.cuda.is_available()):
        return False
    with own_torch_state():
        reason = find_gpu_problem(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    if reason and device == "cuda":
        raise InputError(f"The GPU cannot be used: {reason}. Use --device auto or cpu.")
    if reason:
        console.note(f"Training on the CPU, since the GPU cannot be used: {reason}.")
    return not reason


def wait_for_all(fabric: Fabric) -> None:
    """Wait for every process, since torchrun ends them all if one fails on its way out.

    DDP's wrapper is collected now, so that its threads can be joined before the interpreter shuts down.
    """
    if fabric.world_size > 1:
        fabric.barrier()
        gc.collect()


def describe(fabric: Fabric) -> str:
    name = torch.cuda.get_device_name(fabric.device) if fabric.device.type == "cuda" else "CPU"
    return name if fabric.world_size == 1 else f"{fabric.world_size} x {name}"
