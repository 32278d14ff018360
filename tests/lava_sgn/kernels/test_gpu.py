"""The Triton kernels against the numba ones: on a GPU if there is one, and else in Triton's interpreter."""

from contextlib import nullcontext

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
pytest.importorskip("triton")

from lava_sgn.kernels import cpu, gpu, gpu_check  # noqa: E402
from lava_sgn.kernels.dynamics import CUBA, LIF, LINEAR, REAL, RELU, SATURATES, WRAPS, Dynamics  # noqa: E402
from lava_sgn.kernels.statistics import BatchNorm  # noqa: E402

SHAPE = (6, 37, 70)


def both(function, *arguments):
    moved = [
        argument.to(DEVICE) if isinstance(argument, torch.Tensor) else argument for argument in arguments
    ]
    if function in ("forward", "backward"):
        arguments = (arguments[0], cpu.values(arguments[1]), *arguments[2:])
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
    for mine, other in zip(map(torch.as_tensor, ours), theirs, strict=True):
        torch.testing.assert_close(other.cpu(), mine, rtol=1e-3, atol=1e-4 * mine.abs().max().item())


def test_moments_combine_and_quantise_agree():
    torch.manual_seed(0)
    z, grad, factors = torch.randn(SHAPE) + 1, torch.randn(SHAPE), torch.randn(3, SHAPE[2])
    for sums in map(torch.as_tensor, both("moments", z)):
        torch.testing.assert_close(
            sums.cpu(), torch.stack([z.sum((0, 1)), z.square().sum((0, 1))]), rtol=1e-4, atol=0
        )
    for kernels, device in ((cpu, "cpu"), (gpu, DEVICE)):
        result = grad.to(device, copy=True)
        kernels.combine(result, z.to(device), kernels.values(factors.to(device)))
        torch.testing.assert_close(result.cpu(), factors[0] * grad + factors[1] * z + factors[2])
    ours, theirs = both("quantise", z[0], torch.rand(SHAPE[1]) * 50, torch.float32, torch.tensor(4.0))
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


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("limit", [REAL, SATURATES, WRAPS])
def test_leaky_sums_are_identical(limit, reverse):
    z = (torch.randn(9, 1100, generator=torch.Generator().manual_seed(0)) * 30_000).round()
    ours, theirs = both("leaky_sum", z, 3900, limit, reverse)
    assert torch.equal(ours, theirs.cpu())


def assert_agree(function, leaves, *rest):
    """Identical results from whole numbers, and gradients within rounding."""
    ours, theirs = both(function, *(leaf.requires_grad_() for leaf in leaves), *rest)
    assert ours.any()
    assert torch.equal(ours, theirs.cpu())
    incoming = torch.randn_like(ours)
    for mine, other in zip(
        *(torch.autograd.grad(out.cpu(), leaves, incoming) for out in (ours, theirs)), strict=True
    ):
        torch.testing.assert_close(other, mine, rtol=1e-3, atol=1e-3 * mine.abs().max().item())


@pytest.mark.parametrize(("steps", "rows"), [(15, 11), (3, 1)])
def test_delayed_products_agree(steps, rows):
    torch.manual_seed(0)
    x, weight = torch.randint(-9, 9, (steps, rows, 7)).float(), torch.randint(-3, 4, (10, 7)).float()
    assert_agree("delayed_product", [x, weight, torch.rand(10, 7) * 5.99], 5)


@pytest.mark.parametrize("kind", [RELU, LIF, CUBA])
def test_recurrence_agrees(kind):
    torch.manual_seed(kind)
    unit = 64.0 if kind == CUBA else 1.0
    # Few enough bits that no sum is rounded, in whatever order it is taken.
    z, bias, weight = ((torch.randn(shape) * 4).round() * unit / 8 for shape in ((4, 5, 13), (13,), (13, 13)))
    dynamics = Dynamics(kind) if kind == RELU else Dynamics(kind, 0.5, width=0.8, current_leak=0.75)
    assert_agree("recur", [z, bias, weight / 2], torch.tensor(unit), dynamics)


def test_the_check_of_a_gpu_passes_and_notices_a_wrong_spike(monkeypatch):
    assert gpu_check.find_mismatch(DEVICE) is None
    monkeypatch.setattr(gpu, "forward", lambda z, *_: torch.zeros_like(z))
    assert "spikes differ" in gpu_check.find_mismatch(DEVICE)


@pytest.mark.parametrize(
    ("card", "reason"), [(None, "no CUDA device"), ((6, 1), "6.1"), ((8, 0), "C compiler")]
)
def test_a_gpu_that_cannot_be_used_gives_a_reason(monkeypatch, card, reason):
    def fail(_):
        raise RuntimeError("Failed to find C compiler.\nA long trace follows.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: card is not None)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: card)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(gpu_check, "find_mismatch", fail)
    assert reason in gpu_check.find_gpu_problem()


def test_the_norm_s_arithmetic_agrees():
    z, affine, unit, _ = case(CUBA)
    moments, sums = torch.stack([z.mean((0, 1)), z.square().mean((0, 1))]), torch.randn(2, SHAPE[2])
    results = []
    for kernels, device in ((cpu, "cpu"), (gpu, DEVICE)):
        running, own, one = torch.ones(2, SHAPE[2], device=device), affine.to(device), unit.to(device)
        factors = kernels.magnify(own, running, one, 0.4)
        settled = kernels.settle(
            kernels.values(moments.to(device)), own, one, BatchNorm(running, 0.1, factors, 0.4)
        )
        given = kernels.values(sums.to(device))
        pulled = kernels.pull_back(given, given / 9, settled, one, 0.4)
        results.append([torch.as_tensor(part).cpu() for part in (factors, running, settled, *pulled)])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
