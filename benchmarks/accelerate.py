"""Time forward and backward of stock SLAYER models, as they are and after `accelerate`."""

import copy
import time

import numpy as np
import torch

from lava_sgn.layers.accelerate import accelerate
from lava_sgn.layers.stock import slayer

NEURON = {
    "threshold": 1.25,
    "current_decay": 0.25,
    "voltage_decay": 0.03,
    "tau_grad": 0.03,
    "requires_grad": True,
}
CLIPS, INPUTS, WIDTH, STEPS, ROUNDS = 32, 200, 256, 100, 7


def build(kind: str) -> torch.nn.Module:
    cuba = slayer().block.cuba
    block, options = cuba.Recurrent if kind == "recurrent" else cuba.Dense, {"delay": kind == "delays"}
    hidden = [block(dict(NEURON), inputs, WIDTH, weight_scale=2, **options) for inputs in (INPUTS, WIDTH)]
    return torch.nn.Sequential(*hidden, cuba.Dense(dict(NEURON), WIDTH, 10))


def time_step_ms(model: torch.nn.Module, spikes: torch.Tensor) -> float:
    started = time.process_time()
    model(spikes).mean(-1).square().sum().backward()
    return (time.process_time() - started) * 1e3


if __name__ == "__main__":
    torch.manual_seed(0)
    for kind in ("dense", "delays", "recurrent"):
        stock, spikes = build(kind), (torch.rand(CLIPS, INPUTS, STEPS) < 0.1).float()
        models = stock, accelerate(copy.deepcopy(stock))
        times = np.array([[time_step_ms(model, spikes) for model in models] for _ in range(ROUNDS + 1)])[1:]
        (before, after), ratios = np.median(times, 0), times[:, 0] / times[:, 1]
        print(f"{kind}: {before:.0f} ms, then {after:.0f} ms; {ratios.min():.1f} to {ratios.max():.1f} times")
