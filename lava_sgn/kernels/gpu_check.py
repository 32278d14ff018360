"""Whether a GPU can train: our kernels must run on it, and give the CPU's results."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

import torch
from torch import Tensor

from lava_sgn.kernels.dynamics import CUBA, LIF, Dynamics

_OLDEST_CARD = (7, 5)
_SHAPE = (5, 19, 24)


def find_gpu_problem(device: torch.device | str = "cuda") -> str | None:
    """Why `device` cannot be used, as a phrase, or None if it can. It never raises."""
    try:
        if not torch.cuda.is_available():
            return "torch finds no CUDA device"
        # Checked first, since compiling for an older card can end the process.
        if (capability := torch.cuda.get_device_capability(device)) < _OLDEST_CARD:
            return f"the card's compute capability is {capability[0]}.{capability[1]}, and Triton needs 7.5"
        with torch.cuda.device(device):
            return find_mismatch(device)
    except Exception as error:  # Triton, the C compiler and the driver each have errors of their own
        reason = str(error).strip().partition("\n")[0][:200]
        return f"the kernels do not run on it ({type(error).__name__}: {reason})"


def find_mismatch(device: torch.device | str) -> str | None:
    """Run the GPU's kernels on `device`, and name the first whose result is not the CPU's."""
    cpu, gpu = (import_module(f"lava_sgn.kernels.{name}") for name in ("cpu", "gpu"))
    for (name, exact, expected), (*_, found) in zip(_results(cpu, "cpu"), _results(gpu, device), strict=True):
        expected = torch.as_tensor(expected)
        tolerance = 0 if exact else 1e-3 * expected.abs().max()
        if not ((found.cpu() - expected).abs() <= tolerance).all():
            return f"its {name} differ from the CPU's"
    return None


def _results(kernels: ModuleType, device: torch.device | str) -> Iterator[tuple[str, bool, Tensor]]:
    """What each kernel gives for fixed inputs, and whether that must be matched exactly."""
    generator = torch.Generator().manual_seed(0)
    noise, grad = torch.randn((2, *_SHAPE), generator=generator, dtype=torch.float32).to(device)
    yield "batch statistics", False, kernels.moments(noise)
    for kind, unit in ((CUBA, noise.new_tensor(64.0)), (LIF, noise.new_tensor(1.0))):
        dynamics, z = Dynamics(kind, leak=0.5, current_leak=0.75), (noise * 64).round() * (unit / 64)
        affine = kernels.values(torch.stack([torch.ones_like(z[0, 0]), z[0, 0] / 4]))
        yield "spikes", True, kernels.forward(z, affine, unit, dynamics)
        for gradient in kernels.backward(z, affine, unit, dynamics, grad):
            yield "gradients", False, gradient
        currents = kernels.leaky_sum(z.flatten(1), dynamics.current_kept, dynamics.current_limit, False)
        yield "currents", True, currents
    kernels.combine(grad, noise, kernels.values(noise[0, :3]))
    yield "gradients", False, grad
