"""The integer products, the mixing of sites and AdamW, against torch in float64 or float32."""

import numba
import pytest
import torch

from lava_sgn.kernels import adamw, product
from lava_sgn.kernels.fused import mix, quantise, weigh

SHAPES = [
    (1, 1, 1),
    (7, 5, 3),
    (64, 96, 64),
    (70, 600, 300),
    (33, 1100, 130),
    (1400, 40, 257),
    (2700, 33, 20),
]
INPUTS = {
    "few spikes": lambda shape: torch.rand(shape) < 0.1,
    "many spikes": lambda shape: torch.rand(shape) < 0.9,
    "silence": torch.zeros,
    "sums of spikes": lambda shape: (torch.rand(3, *shape) < 0.05).sum(0),
    "differences of spikes": lambda shape: (torch.rand(shape) < 0.1).int() - (torch.rand(shape) < 0.1).int(),
    "bytes": lambda shape: torch.randint(-127, 128, shape),
    "nine bits": lambda shape: torch.randint(-256, 256, shape),
    "one busy row": lambda shape: (torch.arange(shape[0]) == 0)[:, None].expand(shape) * 2,
}


def error(found, expected):
    return ((found.double() - expected).norm() / expected.norm().clamp_min(1e-30)).item()


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize(("rows", "inputs", "channels"), SHAPES)
def test_integer_sums_are_exact_and_gradients_close(rows, inputs, channels, kind):
    torch.manual_seed(rows)
    x, weight = INPUTS[kind]((rows, inputs)).double(), torch.randint(-128, 128, (channels, inputs)) * 2.0
    weight[0] = -256  # the largest sum that there is
    grad, factors = torch.randn(rows, channels).bfloat16(), torch.rand(channels) + 0.5
    half_x, half_weight = x.bfloat16().contiguous(), weight.bfloat16()
    assert torch.equal(product.forward(half_x, half_weight), (x @ weight.double().T).float().bfloat16())
    assert error(product.to_inputs(grad, half_weight, x.shape), grad.double() @ weight.double()) < 0.01
    expected = grad.double().T @ x * factors[:, None]
    assert error(product.to_weights(grad, half_x, factors, weight.shape), expected) < 0.025


def test_channels_of_any_size_keep_their_precision():
    torch.manual_seed(0)
    sizes = torch.logspace(-20, 20, 40)
    x, weight = torch.randn(300, 50).bfloat16(), (torch.randn(40, 50) * sizes[:, None]).bfloat16()
    grad = (torch.randn(300, 40) * sizes).bfloat16()
    assert error(product.forward(x, weight) / sizes, x.double() @ weight.double().T / sizes) < 0.01
    assert (
        error(product.to_weights(grad, x, 1 / sizes, weight.shape), (grad.double() / sizes).T @ x.double())
        < 0.01
    )


def test_rounding_does_not_push_a_weight_one_way():
    torch.manual_seed(0)
    x, grad = (torch.rand(4096, 64) < 0.1).bfloat16(), torch.randn(4096, 256).bfloat16()
    errors = product.to_weights(grad, x, torch.ones(256), (256, 64)) - grad.double().T @ x.double()
    assert errors.mean().abs() < 0.1 * errors.std()


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_what_is_not_finite_stays_so(bad):
    x, weight = torch.eye(4, 70).bfloat16(), torch.ones(3, 70).bfloat16()
    weight[1, 0] = bad
    assert product.forward(x, weight).isfinite().all(0).tolist() == [True, False, True]
    assert not product.forward(weight, x)[1].isfinite().any()


def test_the_number_of_threads_changes_nothing():
    torch.manual_seed(0)
    x, grad, before = (
        torch.randn(3000, 200).bfloat16(),
        torch.randn(3000, 90).bfloat16(),
        torch.get_num_threads(),
    )
    results = []
    for threads in (1, 3):
        numba.get_num_threads()  # starting numba's pool would set torch's number too
        torch.set_num_threads(threads)
        results.append((product.forward(x, x[:90]), product.to_weights(grad, x, torch.ones(90), (90, 200))))
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results, strict=True))


@pytest.mark.parametrize("divisor", [None, torch.tensor(4.0)])
@pytest.mark.parametrize("factor_learns", [False, True])
def test_weighing_has_autograd_s_gradients(divisor, factor_learns):
    torch.manual_seed(0)
    x = (torch.rand(4, 9, 5, 48) < 0.2).float().requires_grad_()
    weight, factor = (
        torch.randn(70, 48, 1, 1, 1).requires_grad_(),
        (torch.rand(70) * 9 + 5).requires_grad_(factor_learns),
    )
    flat, leaves = weight.flatten(1), (x, weight, factor)[: 2 + factor_learns]
    used = flat * factor[:, None] if divisor is None else quantise(flat, factor, torch.float32, divisor)
    incoming = torch.randn(4, 9, 5, 70)
    results = [
        (out, *torch.autograd.grad(out, leaves, incoming))
        for out in (weigh(x.bfloat16(), weight, factor, divisor).float(), x @ used.T)
    ]
    assert all(error(ours, theirs.double()) < 0.025 for ours, theirs in zip(*results, strict=True))


@pytest.mark.parametrize("channels", [3, 8, 64, 139])
def test_mixing_sites_is_a_matrix_product(channels):
    torch.manual_seed(0)
    matrix = (torch.randn(11, 7) * (torch.rand(11, 7) < 0.4)).requires_grad_()
    frames, incoming = torch.randn(19, 7, channels).requires_grad_(), torch.randn(19, 11, channels)
    results = [
        (out, *torch.autograd.grad(out, (matrix, frames), incoming))
        for out in (mix(matrix, frames.bfloat16()).float(), matrix @ frames)
    ]
    assert all(error(ours, theirs.double()) < 0.01 for ours, theirs in zip(*results, strict=True))


def test_adamw_is_torch_s():
    results = []
    for update in (adamw.update, torch.optim.AdamW.step):
        torch.manual_seed(0)
        weights = [torch.randn(shape).requires_grad_() for shape in ((37, 5), (), (3,))]
        groups = [{"params": weights[:1], "weight_decay": 0.3}, {"params": weights[1:], "lr": 0.02}]
        optimiser = torch.optim.AdamW(groups, lr=0.1)
        for _ in range(20):
            for weight in weights[:2]:
                weight.grad = torch.randn_like(weight)
            update(optimiser)
        results.append((weights, optimiser.state_dict()["state"]))
    torch.testing.assert_close(*results)
