"""AdamW for all of a model's parameters in one compiled call, on the CPU."""

from typing import Any

import numpy as np
import torch
from numba import prange

from lava_sgn.kernels.scalars import compiled, kernel, pointer

f32 = np.float32


@compiled
def _update_slice(tensors: Any, numbers: Any, first: int, last: int) -> None:
    weight, grad = pointer(f32, tensors[0]), pointer(f32, tensors[1])
    mean, square = pointer(f32, tensors[2]), pointer(f32, tensors[3])
    rate, decay, beta1, beta2, epsilon = numbers
    steps = pointer(f32, tensors[4])[0] + 1
    kept, pace, correction = (
        f32(1 - rate * decay),
        f32(rate / (1 - beta1**steps)),
        f32((1 - beta2**steps) ** -0.5),
    )
    new1, new2, floor = f32(1 - beta1), f32(1 - beta2), f32(epsilon)
    for i in range(first, last):
        m = mean[i] + new1 * (grad[i] - mean[i])
        v = square[i] + new2 * (grad[i] * grad[i] - square[i])
        mean[i], square[i] = m, v
        weight[i] = weight[i] * kept - pace * m / (np.sqrt(v) * correction + floor)


@kernel
def _update(tensors: Any, numbers: Any, parts: int) -> None:
    for part in prange(parts):
        for index in range(len(tensors)):
            size = tensors[index, 5]
            _update_slice(tensors[index], numbers[index], part * size // parts, (part + 1) * size // parts)
    for index in range(len(tensors)):
        pointer(f32, tensors[index, 4])[0] += 1


def update(optimiser: torch.optim.AdamW) -> None:
    """What `optimiser.step()` does to contiguous float32 parameters, with the same state."""
    tensors, numbers = [], []
    for group in optimiser.param_groups:
        settings = float(group["lr"]), group["weight_decay"], *group["betas"], group["eps"]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := optimiser.state[weight]):
                moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
                state |= {"step": weight.new_zeros(()), **moments}
            parts = weight, weight.grad, state["exp_avg"], state["exp_avg_sq"], state["step"]
            tensors.append([*(part.data_ptr() for part in parts), weight.numel()])
            numbers.append(settings)
    _update(np.array(tensors).reshape(-1, 6), np.array(numbers).reshape(-1, 5), torch.get_num_threads())
