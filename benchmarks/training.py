"""The time and memory of a training step: ours, SpikingJelly's and stock SLAYER's, side by side.

Every contender trains the same network from the same weights on the same batches, with the same optimiser,
threads and device. On a GPU, each one that can be is replayed as a CUDA graph.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peer
import torch
from msgspec.structs import replace
from torch.profiler import ProfilerActivity, profile

from lava_sgn.cli.app import keep_freed_memory
from lava_sgn.data.synthetic import write_actions
from lava_sgn.jobs.prepare import Request, plan_training, prepare
from lava_sgn.stored import open_model, transfer
from lava_sgn.stored.build import build
from lava_sgn.stored.folder import RunFolder
from lava_sgn.training import devices
from lava_sgn.training.step import Step

ZOO = Path(__file__).parents[1] / "zoo"
PRODUCTS = ("aten::mm", "aten::bmm", "aten::addmm")
# name: (settings, how SpikingJelly is run)
CONTENDERS = {
    "ours": ({}, None),
    "ours_float": ({"neurons": "float"}, None),
    "spikingjelly_fp32": ({"precision": "fp32"}, "eager"),
    "spikingjelly_bf16": ({"precision": "bf16"}, "eager"),
    "spikingjelly_compiled": ({}, "compiled"),
    "stock_slayer": ({"kernels": "stock"}, None),
}


class Contender:
    def __init__(self, name, config, card, task, trained, device):
        settings, mode = CONTENDERS[name]
        config = replace(config, **settings)
        torch.manual_seed(0)
        model = build(config, card)
        if trained:
            transfer.start_from(trained, model, card)
        self.task, self.rng = task, np.random.default_rng(0)
        self.batches = [task.batch(clips, self.rng) for clips in list(task.draw(self.rng))[:4]]
        model.prime(torch.from_numpy(self.batches[0][0]), trained=bool(trained))
        if mode:
            model = peer.spikingjelly_model(model, compiled=mode == "compiled")
        self.name, self.fabric, self.seconds = name, devices.start(config, device), []
        self.step = Step(self.fabric, model, task, config.optimiser, replay=config.kernels == "fused")
        self.cuda = self.fabric.device.type == "cuda"

    def run(self, steps):
        started = time.perf_counter()
        for index in range(steps):
            loss = self.step(
                self.batches[index % len(self.batches)], 0.99
            )  # a low rate keeps the spike rates
        if not np.isfinite(loss.item()):
            raise RuntimeError(f"{self.name} diverged")
        return (time.perf_counter() - started) / steps

    def inspect(self):
        """The peak of the tensors that one step allocates, and the share of its time in matrix products."""
        replays, self.step.replays = self.step.replays, False
        self.run(2)
        self.step.optimiser.zero_grad()
        if self.cuda:
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            self.run(1)
            peak, share = torch.cuda.max_memory_allocated() - before, None
        else:
            with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as traced:
                self.run(1)
            events = [
                event for event in traced.profiler.kineto_results.events() if event.name() == "[memory]"
            ]
            peak = int(
                np.cumsum([event.nbytes() for event in sorted(events, key=lambda e: e.start_ns())]).max()
            )
            with profile(activities=[ProfilerActivity.CPU]) as traced:
                seconds = self.run(1)
            share = (
                sum(row.cpu_time_total for row in traced.key_averages() if row.key in PRODUCTS)
                / 1e6
                / seconds
            )
        self.step.replays = replays
        self.step.forget_graph()
        return {"peak_mb": peak / 1e6, "product_share": share}


def compare(model, data, options):
    file = ZOO / f"nw-ucla-{model}.net"
    trained = open_model(file) if file.exists() and data.name == "nw-ucla" else None
    settings = {"model": model} | ({"optimiser.batch": options.batch} if options.batch else {})
    settings |= {"init": str(file)} if trained else {}
    job = prepare(plan_training(Request(data, settings=settings), RunFolder(Path("unused"))))
    config, card = job.config, job.card
    task = job.task.objective(job.dataset.split("train"), config, card)
    contenders, rows = [], {}
    for name in options.only or CONTENDERS:
        print(f"{model}: preparing {name}", file=sys.stderr, flush=True)
        contenders.append(Contender(name, config, card, task, trained, options.device))
        rows[name] = contenders[-1].inspect()
        contenders[-1].run(3)
    for _ in range(options.rounds):  # in turns, so that a busy spell falls on all alike
        for contender in contenders:
            first = contender.run(1)  # not counted: it finds the memory and caches as the last one left them
            contender.seconds.append(contender.run(max(1, round(0.5 / first))))
    for contender in contenders:
        rows[contender.name]["step_ms"] = 1e3 * statistics.median(contender.seconds)
    rng, started = np.random.default_rng(0), time.perf_counter()
    loaded = sum(1 for clips in task.draw(rng) if task.batch(clips, rng))
    result = {
        "data": data.name,
        "weights": "trained" if trained else "random",
        "device": devices.describe(contenders[0].fabric),
        "threads": torch.get_num_threads(),
        "batch": task.size,
        "loading_ms": 1e3 * (time.perf_counter() - started) / loaded,
    }
    ours, peers = rows["ours"], [row for name, row in rows.items() if name.startswith("spikingjelly")]
    if peers:
        result["vs_spikingjelly_fastest"] = min(row["step_ms"] for row in peers) / ours["step_ms"]
        result["memory_vs_spikingjelly_least"] = ours["peak_mb"] / min(row["peak_mb"] for row in peers)
    if "stock_slayer" in rows:
        result["vs_stock_slayer"] = rows["stock_slayer"]["step_ms"] / ours["step_ms"]
    return result | {"contenders": rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one line")
    parser.add_argument("--models", nargs="+", default=["edge", "signal-sgn"])
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, help="these contenders, `ours` among them")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch", type=int, help="by default, the model's own")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    keep_freed_memory()  # as the command does
    with tempfile.TemporaryDirectory() as scratch:
        real = os.environ.get("LAVA_SGN_DATA")
        data = Path(real) / "nw-ucla" if real else write_actions(Path(scratch) / "synthetic", 60)
        results = {model: compare(model, data, options) for model in options.models}
    print(json.dumps(results, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
