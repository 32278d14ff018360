"""The Triton kernels against the numba ones: on a GPU if there is one, and else in Triton's interpreter."""

import os

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"
pytest.importorskip("triton", minversion="3")

from lava_sgn.kernels import cpu, gpu  # noqa: E402
from lava_sgn.kernels.dynamics import CUBA, LIF, LINEAR, RELU, Dynamics  # noqa: E402

SHAPE = (6, 37, 70)


def both(function, *arguments):
    moved = [
        argument.to(DEVICE) if isinstance(argument, torch.Tensor) else argument for argument in arguments
    ]
    return getattr(cpu, function)(*arguments), getattr(gpu, function)(*moved)


def case(kind):
    torch.manual_seed(kind)
    unit = 100.0 if kind == CUBA else 1.0
    z = torch.randn(SHAPE) * unit
    affine = torch.stack([torch.rand(SHAPE[2]) + 0.5, torch.randn(SHAPE[2]) * unit / 4])
    return z, affine, torch.tensor(unit), Dynamics(kind, leak=0.7, width=0.8)


@pytest.mark.parametrize("kind", [LINEAR, RELU, LIF, CUBA])
def test_forward_is_identical(kind):
    ours, theirs = both("forward", *case(kind))
    assert 0.05 < (ours > 0).float().mean() < 0.95
    assert torch.equal(ours, theirs.cpu())


def test_ties_wrapping_and_saturation_are_identical():
    torch.manual_seed(0)
    z = torch.tensor([0.0, 99, 100, -130_000, 131_072, 131_073, -131_072])[torch.randint(7, SHAPE)]
    affine = torch.tensor([[1.0], [0.0]]).repeat(1, SHAPE[2])
    ours, theirs = both("forward", z, affine, torch.tensor(100.0), Dynamics(CUBA, leak=0.9))
    assert not ours[0][z[0] == 99].any(), "a voltage at the threshold does not fire"
    assert ours[0][z[0] == -131_072].all(), "a current past 24 bits wraps"
    assert torch.equal(ours, theirs.cpu())


@pytest.mark.parametrize("kind", [LINEAR, RELU, LIF, CUBA])
def test_backward_agrees(kind):
    arguments = case(kind)
    ours, theirs = both("backward", *arguments, torch.randn(SHAPE))
    for mine, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(other.cpu(), mine, rtol=1e-3, atol=1e-4 * mine.abs().max().item())


def test_moments_combine_and_quantise_agree():
    z, grad, factors = torch.randn(SHAPE) + 1, torch.randn(SHAPE), torch.randn(3, SHAPE[2])
    for sums in both("moments", z):
        torch.testing.assert_close(
            sums.cpu(), torch.stack([z.sum((0, 1)), z.square().sum((0, 1))]), rtol=1e-4, atol=0
        )
    for kernels, device in ((cpu, "cpu"), (gpu, DEVICE)):
        result = grad.to(device, copy=True)
        kernels.combine(result, z.to(device), factors.to(device))
        torch.testing.assert_close(result.cpu(), factors[0] * grad + factors[1] * z + factors[2])
    ours, theirs = both("quantise", z[0], torch.rand(SHAPE[1]) * 200, torch.float32)
    assert torch.equal(ours, theirs.cpu())


@pytest.mark.parametrize(("sites", "heads", "size"), [(7, 3, 5), (20, 2, 8), (13, 2, 32), (1, 1, 1)])
def test_attention_agrees_with_plain_products(sites, heads, size):
    torch.manual_seed(0)
    spikes = [(torch.rand(19, sites, heads * size) < 0.4).float().requires_grad_() for _ in range(3)]
    ours, theirs = both("attend", *spikes, heads)
    assert ours.any()
    assert torch.equal(ours, theirs.cpu())
    incoming = torch.randn_like(ours)
    gradients = (torch.autograd.grad(out.cpu(), spikes, incoming) for out in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
