"""The gait backbones' attention kernel against the plain products that float64 gets."""

import pytest
import torch

from lava_sgn.kernels.softmax_attention import self_attention


@pytest.mark.parametrize(
    ("sequences", "tokens", "channels", "size"),
    [(1, 1, 32, 1), (11, 13, 32, 1), (40, 61, 32, 1), (23, 5, 12, 1), (9, 20, 32, 8)],
)
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 1e-2)])
def test_outputs_and_gradients(sequences, tokens, channels, size, dtype, error):
    """At a size of 8 the scores reach hundreds, whose exponentials would overflow."""
    torch.manual_seed(0)
    qkv = (size * torch.randn(sequences, tokens, 3, channels)).to(dtype)
    grad, results = torch.randn(sequences, tokens, channels).to(dtype), []
    for given in (qkv.requires_grad_(), qkv.double()):
        output = self_attention(given)
        results.append((output, *torch.autograd.grad(output, given, grad.to(given.dtype))))
    for ours, expected in zip(*results, strict=True):
        assert ours.dtype == dtype
        assert (ours - expected).abs().max() <= error * expected.abs().max()
