"""The time and memory of a training step: ours, SpikingJelly's and stock SLAYER's, side by side.

Every contender starts from the same trained weights, and takes the middle epoch of a training over and over:
its batches and its learning rates, and for us its pruning and calibration. So weights and firing rates are
those of real training. All have the same optimiser, threads and device. On a GPU, ours and SpikingJelly are
replayed as CUDA graphs.
"""

import argparse
import itertools
import statistics
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from torch.profiler import ProfilerActivity, profile

from benchmarks import cases, peer, turns
from benchmarks.stock_slayer import StockModel
from lava_sgn.cli.app import keep_freed_memory
from lava_sgn.jobs.prepare import Request, plan_training, prepare
from lava_sgn.kernels.dynamics import CUBA
from lava_sgn.kernels.fused import has_bfloat16
from lava_sgn.stored import transfer
from lava_sgn.stored.build import build
from lava_sgn.stored.folder import RunFolder
from lava_sgn.training import devices
from lava_sgn.training.schedule import Schedule
from lava_sgn.training.step import Step

HALF = "SpikingJelly, compiled, bfloat16 voltages"
CONTENDERS = {
    "ours": lambda graph: graph,
    "SpikingJelly, compiled": partial(peer.spikingjelly_model, compiled=True),
    HALF: partial(peer.spikingjelly_model, compiled=True, voltages=None),
    "SpikingJelly": peer.spikingjelly_model,
    "stock SLAYER": StockModel,
}
KEYS = dict(zip(("ours", "compiled", "half", "eager", "slayer"), CONTENDERS, strict=True))


def choose_rivals_precision(options):
    """What the device only emulates is left out, since it is many times slower than float32."""
    if options.precision != "auto":
        return options.precision
    cuda = options.device != "cpu" and torch.cuda.is_available()
    return "bf16" if (torch.cuda.is_bf16_supported(False) if cuda else has_bfloat16()) else "fp32"


def run_plainly(model, precision, inputs):
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
        return model(inputs).float()


class Contender:
    def __init__(self, name, job, objective, options):
        precision = options.precision if name == "ours" else choose_rivals_precision(options)
        config = replace(job.config, precision=precision)
        self.name, self.clock, self.fabric = name, options.clock, devices.start(config, options.device)
        torch.manual_seed(0)
        graph = build(config, job.card).to(self.fabric.device)
        transfer.start_from(job.source, graph, job.card)
        Schedule(self.fabric, graph, objective, config).begin()
        self.model = CONTENDERS[name](graph)
        self.step = Step(self.fabric, self.model, objective, config.optimiser, replay=name != "stock SLAYER")
        if name != "ours" and self.fabric.device.type == "cpu":  # ours goes round Fabric's wrappers there too
            self.step.forward = partial(run_plainly, self.model, precision)
            self.step._backward = torch.Tensor.backward
        schedule = Schedule(self.fabric, self.model, objective, config)
        self.batches = (item for _ in itertools.count() for item in schedule.epoch(config.epochs // 2 + 1))
        self.between = []

    def __call__(self):
        """Take a step, and return its seconds."""
        asked = self.clock()
        self.batch = next(self.batches)
        started = self.clock()
        loss = self.step(*self.batch).item()
        ended = self.clock()
        if not np.isfinite(loss):
            raise RuntimeError(f"{self.name} diverged.")
        self.between.append(started - asked)
        return ended - started

    def measure_memory(self):
        """The peak of what one step allocates, its gradients included, in MB."""
        replays, self.step.replays = self.step.replays, False
        for _ in range(2):
            self()
        self.model.zero_grad()
        if self.fabric.device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            self.step(*self.batch)
            peak = torch.cuda.max_memory_allocated() - before
        else:
            with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as traced:
                tracemalloc.start()  # which sees what numpy and numba allocate
                self.step(*self.batch)
                outside_torch = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
            events = [e for e in traced.profiler.kineto_results.events() if e.name() == "[memory]"]
            sizes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
            peak = np.cumsum(sizes).max() + outside_torch
        self.step.replays = replays
        self.step.forget_graph()
        return float(peak / 1e6)

    @torch.no_grad()
    def measure_firing(self):
        """The share of our neurons that fire in a step of the last batch."""
        emitted = self.model.eval().trace(torch.from_numpy(self.batch[0][0]).to(self.fabric.device))
        neurons = {
            name: layer.neurons for name, layer in self.model.named_layers() if hasattr(layer, "neurons")
        }
        spikes = [emitted[name] for name in neurons if neurons[name].dynamics.kind == CUBA]
        return sum(x.sum().item() for x in spikes) / sum(x.numel() for x in spikes)


def measure(name, folder, options):
    case = cases.open_case(name, folder)
    settings = {"init": str(case.model)} | ({"optimiser.batch": options.batch} if options.batch else {})
    job = prepare(plan_training(Request(case.data, settings=settings), RunFolder(folder / "unused")))
    objective = job.task.objective(job.dataset.split("train"), job.config, job.card)
    contenders, memory = {}, {}
    for label in dict.fromkeys(KEYS[key] for key in ["ours", *options.only]):
        if label == HALF and choose_rivals_precision(options) != "bf16":
            continue
        turns.say(f"{name}: preparing {label}")
        contenders[label] = contender = Contender(label, job, objective, options)
        memory[label] = contender.measure_memory()
        if contender.step.replays:
            contender(), contender()
        contender.between.clear()
    seconds, ours = turns.take_turns(contenders, options.rounds), contenders["ours"]
    column = {f"{label}, ms": 1e3 * statistics.median(times) for label, times in seconds.items()}
    column |= {f"{label}, MB": size for label, size in memory.items()}
    for rival, row in (("SpikingJelly", "SpikingJelly at its fastest"), ("stock SLAYER", "stock SLAYER")):
        if fastest := turns.find_fastest(seconds, rival):
            column[f"**times as fast as {row}**"] = turns.compare(seconds[fastest], seconds["ours"])
    if least := [size for label, size in memory.items() if label.startswith("SpikingJelly")]:
        column["our memory over SpikingJelly's least"] = memory["ours"] / min(least)
    return column | {
        "between our steps (batches, pruning, calibration), ms": 1e3 * statistics.mean(ours.between),
        "our neurons that fire, %": 100 * ours.measure_firing(),
        "clips x steps": "{} x {}".format(*ours.batch[0][0].shape),
        "device, threads": f"{devices.describe(ours.fabric)}, {torch.get_num_threads()}",
        "rivals' precision": choose_rivals_precision(options),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    cases.add_options(parser)
    turns.add_options(parser)
    parser.add_argument("--only", nargs="+", choices=KEYS, default=list(KEYS), help="these beside ours")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", choices=("auto", "fp32", "bf16"), default="auto", help="for all")
    parser.add_argument("--batch", type=int, help="by default, the model's own")
    options = parser.parse_args()
    keep_freed_memory()  # as the command does
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        turns.report("A step", options.models, lambda name: measure(name, folder, options), options)


if __name__ == "__main__":
    main()
