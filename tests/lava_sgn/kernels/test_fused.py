"""The fused kernels against a trace worked out on paper, stock SLAYER, and plain autograd."""

import pytest
import torch
from torch.nn import functional

from lava_sgn.kernels.dynamics import CUBA, LIF, LINEAR, REAL, RELU, SATURATES, WRAPS, Dynamics
from lava_sgn.kernels.fused import fire, leaky_sum, quantise
from lava_sgn.layers.neurons import Neurons, Style, slayer
from lava_sgn.layers.norm import Norm

IDENTITY = torch.tensor([[1.0], [0.0]])


def test_a_trace_worked_out_on_paper():
    # The threshold is 9, or 576 volts. Voltages: 576 (a tie), 288 + 320, 0 - 192, -96 + 640, 272 + 320.
    drive = torch.tensor([9.0, 5, -3, 10, 5]).view(5, 1, 1)
    spikes = fire(drive, IDENTITY, torch.tensor(10.0), Dynamics(CUBA, leak=0.5))
    assert spikes.flatten().tolist() == [0, 1, 0, 0, 1]


def test_leaky_sums_worked_out_on_paper():
    def volts(drives, kept, limit):
        return (leaky_sum(torch.tensor(drives)[:, None], kept, limit) * 64).flatten().tolist()

    assert volts([1.0, 0, 0, -1, 0], 1229, WRAPS) == [64, 19, 5, -63, -18]  # 0.3 is kept, rounded toward 0
    assert volts([1.0, 0, 2], 2048, REAL) == [64, 32, 144]
    assert volts([100_000.0, 100_000], 4096, WRAPS) == [6_400_000, 12_800_000 - 2**24]
    assert volts([100_000.0, 100_000], 4096, SATURATES) == [6_400_000, 2**23 - 1]


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize(("leak", "unit"), [(0.5, 20), (0.83, 300), (0.0, 7), (0.97, 4096)])
def test_stock_slayer_gives_the_same_spikes_and_gradients(leak, unit, batch_norm):
    torch.manual_seed(unit)
    z = (torch.randn(13, 4, 5, 11) * unit).round()
    z[0, 0] = unit - 1  # a tie with the threshold
    affine = torch.stack([torch.ones(11), (torch.randn(11) * unit / 8).round() * (torch.arange(11) > 3)])
    affine[1] /= unit if batch_norm else 1
    incoming, results = torch.randn_like(z), []
    for kernels in ("fused", "stock"):
        neurons = Neurons(Style("slayer", kernels, leak, 0.7), unit=unit)
        leaves = [z.clone().requires_grad_(), affine.clone().requires_grad_()]
        spikes = neurons(*leaves, Norm(11).of_batch() if batch_norm else None)
        results.append((spikes, torch.autograd.grad(spikes, leaves, incoming)))
    (spikes, gradients), (stock_spikes, stock_gradients) = results
    assert 0.05 < spikes.mean() < 0.6
    assert torch.equal(spikes, stock_spikes)
    for ours, stock in zip(gradients, stock_gradients, strict=True):
        torch.testing.assert_close(ours, stock, rtol=1e-3, atol=1e-4 * stock.abs().max().item())


def plain(y, kind):
    if kind in (LINEAR, RELU):
        return y if kind == LINEAR else y.relu()
    voltage, spikes = 0, []
    for drive in y:
        voltage = voltage / 2 + drive
        soft, hard = torch.sigmoid(4 * (voltage - 1)), (voltage >= 1).float()
        spikes.append(hard + (soft - soft.detach()))
        voltage = voltage * (1 - hard)
    return torch.stack(spikes)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("kind", [LINEAR, RELU, LIF])
def test_float_neurons_follow_torch_s_batch_norm_and_autograd(kind, dtype):
    torch.manual_seed(kind)
    z = (torch.randn(7, 30, 40) * 3 + 1).to(dtype).requires_grad_()
    affine, incoming = torch.randn(2, 40).requires_grad_(), torch.randn(7, 30, 40).to(dtype)
    ours = fire(z, affine, torch.tensor(1.0), Dynamics(kind, leak=0.5 * (kind == LIF)), Norm(40).of_batch())
    y = functional.batch_norm(z.float().flatten(0, 1), None, None, *affine, training=True).view_as(z)
    theirs = plain(y, kind).to(dtype)
    tolerance = 1e-4 if dtype == torch.float32 else 1e-2
    pairs = zip(
        *((out, *torch.autograd.grad(out, (z, affine), incoming)) for out in (ours, theirs)), strict=True
    )
    for mine, other in pairs:
        torch.testing.assert_close(mine, other, rtol=0, atol=tolerance * other.abs().max().item())


def test_weights_are_rounded_as_slayer_rounds_them():
    weight = torch.randn(9, 50, generator=torch.Generator().manual_seed(0)) * 2
    expected = slayer().neuron.cuba.Neuron(1, 1, 0.5).quantize_8bit(weight, descale=True)
    assert (expected.min(), expected.max()) == (-256, 254)
    for dtype in (torch.float32, torch.bfloat16):
        assert torch.equal(quantise(weight, torch.full((9,), 64.0), dtype, torch.ones(())).float(), expected)
