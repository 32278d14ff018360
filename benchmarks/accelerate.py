"""The time of a forward and a backward pass of stock SLAYER models, as they are and after `accelerate`."""

import argparse
import copy
import statistics
from functools import partial

import torch

from benchmarks import turns
from lava_sgn.layers.accelerate import accelerate
from lava_sgn.layers.stock import slayer

NEURON = {
    "threshold": 1.25,
    "current_decay": 0.25,
    "voltage_decay": 0.03,
    "tau_grad": 0.03,
    "requires_grad": True,
}
# name: (the hidden blocks, their options, clips, inputs, hidden neurons, steps)
MODELS = {
    "dense": ("Dense", {}, 32, 200, 256, 100),
    "delays": ("Dense", {"delay": True}, 32, 200, 256, 100),
    "recurrent": ("Recurrent", {}, 32, 200, 256, 100),
    "wide": ("Dense", {}, 12, 2312, 512, 300),
    "small": ("Dense", {}, 8, 70, 90, 250),
}


def build(name):
    """A model of two hidden layers, and inputs of which a tenth fire."""
    kind, options, clips, inputs, width, steps = MODELS[name]
    cuba = slayer().block.cuba
    torch.manual_seed(0)
    hidden = [getattr(cuba, kind)(dict(NEURON), n, width, weight_scale=2, **options) for n in (inputs, width)]
    model = torch.nn.Sequential(*hidden, cuba.Dense(dict(NEURON), width, 10))
    return model, (torch.rand(clips, inputs, steps) < 0.1).float()


def take_pass(model, spikes):
    model(spikes).mean(-1).square().sum().backward()


def measure(name, options):
    stock, spikes = build(name)
    rate = stock[:2](spikes).mean().item()  # which also draws the delays, so that both models have the same
    stock.zero_grad()
    passes = {"stock": stock, "accelerated": accelerate(copy.deepcopy(stock))}
    passes = {
        key: turns.timed(partial(take_pass, model, spikes), options.clock) for key, model in passes.items()
    }
    passes["accelerated"]()
    seconds = turns.take_turns(passes, options.rounds)
    return {f"{key}, ms": 1e3 * statistics.median(times) for key, times in seconds.items()} | {
        "**times as fast**": turns.compare(*seconds.values()),
        "clips, inputs, width, steps": ", ".join(map(str, MODELS[name][2:])),
        "second layer's neurons that fire, %": 100 * rate,
        "threads": torch.get_num_threads(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    turns.add_options(parser)
    options = parser.parse_args()
    turns.report("A pass", options.models, lambda name: measure(name, options), options)


if __name__ == "__main__":
    main()
