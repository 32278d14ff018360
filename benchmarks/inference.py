"""Clips a second in the engine, with counting on, beside SpikingJelly and Lava on the same network.

The engine and SpikingJelly get the same clips and the same number of threads, and take turns. SpikingJelly
has its norms folded into the weights and the processor's best precision. It is run compiled and not, at
several batch sizes, and its fastest counts. Lava has a process for each Process, and its start-up is left
out. "Times Lava" is against stock netx for a chain, with dense or sparse synapses, whichever is faster. For
any other network it is against `--backend lava`.
"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np
import torch

import lava_sgn
from benchmarks import cases, peer, stock_netx, turns
from lava_sgn.cli.app import keep_freed_memory
from lava_sgn.kernels.fused import has_bfloat16
from lava_sgn.measure.workload import open_workload
from lava_sgn.stored import transfer
from lava_sgn.stored.build import build
from netx_export.files import read, slayer_inputs
from netx_export.lava_import import install
from sim.lava_run.supervisor import supervised
from sim.simulate import simulate

# model: (clips, clips in a round of Lava, SpikingJelly's batch sizes, those of them that are also compiled)
SIZES = {
    "edge": (2048, 8, (32, 128, 512), (128,)),
    "signal-sgn": (32, 1, (2, 4, 8), (4,)),
    "other-edge": (2048, 8, (32, 128, 512), (128,)),
    "live": (512, 2, (16, 64, 256), (64,)),
    "recurrent": (1024, 4, (32, 128, 512), (128,)),
}
LAVA_ROUNDS, STREAM_STEPS = 3, 64
RIVALS = ("compiled", "eager", "lava")


def run_peer(model, inputs, batch):
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
        return torch.cat([model(piece) for piece in torch.from_numpy(inputs).split(batch)])


def spikingjelly(name, stored, inputs, only):
    """Each way to run SpikingJelly's build of the stored model."""
    graph = build(stored.config, stored.own_card)
    transfer.start_from(stored, graph, stored.own_card)
    graph.eval()
    torch._dynamo.reset()
    contenders = {}
    for way, batches in zip(("eager", "compiled"), SIZES[name][2:], strict=True):
        for batch in batches if way in only else ():
            label = f"SpikingJelly, {way}, batch {batch}"
            turns.say(f"{name}: preparing {label}")
            model = peer.spikingjelly_model(graph, compiled=way == "compiled", folded=True)
            contenders[label] = partial(run_peer, model, inputs, batch)
            contenders[label]()
    return contenders


def time_backend(network, inputs, voltages):
    """The seconds of each clip but the first in `--backend lava`, which must give the engine's voltages."""
    ends = []
    result = simulate(network, inputs, "lava", advance=lambda _: ends.append(time.perf_counter()))
    if not np.array_equal(result.voltages, voltages[: len(inputs)]):
        raise RuntimeError("Lava and the engine disagree.")
    return np.diff(ends)


def measure(network, inputs, peers, lava_clips, netx_jobs, options):
    result, count = simulate(network, inputs), LAVA_ROUNDS * lava_clips
    runs = {"the engine": partial(simulate, network, inputs)} | peers
    seconds = turns.take_turns(
        {k: turns.timed(run, options.clock) for k, run in runs.items()}, options.rounds
    )
    seconds = {label: np.divide(times, len(inputs)) for label, times in seconds.items()}
    rows = {"SpikingJelly at its fastest": turns.find_fastest(seconds, "SpikingJelly")}
    if "lava" in options.only:
        by_clip = {"`--backend lava`": time_backend(network, inputs[: count + 1], result.voltages)}
        by_clip |= {f"stock netx, {way}": supervised(partial(job, count)) for way, job in netx_jobs.items()}
        seconds |= {label: np.reshape(times, (LAVA_ROUNDS, -1)).mean(1) for label, times in by_clip.items()}
        rows["Lava"] = turns.find_fastest(seconds, "stock netx") or "`--backend lava`"
    shown = ["the engine", turns.find_fastest(seconds, "SpikingJelly"), "`--backend lava`", "stock netx"]
    column = {}
    for row, prefix in zip(("the engine", "SpikingJelly at its fastest", *shown[2:]), shown, strict=True):
        if prefix and (label := turns.find_fastest(seconds, prefix)):
            column[row] = 1 / statistics.median(seconds[label])
    for row, label in rows.items():
        if label:
            ratio = turns.compare(seconds[label], seconds["the engine"], in_turns=label in runs)
            column[f"**times as fast as {row}**"] = ratio
    events = [result.activity.events[n.name] for n in network.populations if network.emits_spikes(n.name)]
    return column | {
        "SpikingJelly's fastest way": (shown[1] or "").removeprefix("SpikingJelly, "),
        "neurons that fire, %": 100 * np.concatenate(events, axis=None).mean() / np.prod(inputs.shape[:2]),
        "steps, threads": f"{inputs.shape[1]}, {numba.config.NUMBA_NUM_THREADS}",
    }


def measure_case(name, folder, options):
    case = cases.open_case(name, folder)
    workload, (clips, lava_clips, *_) = open_workload(case.model, case.data), SIZES[name]
    network, inputs, rng = workload.network, next(workload.chunks()), np.random.default_rng(0)
    if network.steps is None:  # a stream, of which pieces are taken
        starts = rng.integers(inputs.shape[1] - STREAM_STEPS, size=clips)
        inputs = inputs[0, starts[:, None] + np.arange(STREAM_STEPS)]
    else:
        inputs = inputs[rng.integers(len(inputs), size=clips)]
    jobs, file = {}, folder / f"{name}.net"
    # Stock netx loads a recurrent block, but has no model to run it.
    if lava_sgn.export(case.model, file).format == "netx" and name != "recurrent":
        clip = inputs[0].reshape(inputs.shape[1], -1).T
        job = partial(stock_netx.time_clips, file, clip, network.input.bits)
        jobs = {"dense": partial(job, False), "sparse": partial(job, True)}
    peers = spikingjelly(name, workload.model, inputs, options.only)
    return measure(network, inputs, peers, lava_clips, jobs, options)


def measure_pilotnet(options):
    """Intel's trained PilotNet LIF, shown the image that comes with it for 16 steps."""
    folder, bits = install() / "trained/gts/pilotnet_lif", 9
    network = read(folder / "network.net", bits)
    clip = np.stack([np.load(folder / "image.npy").T] * 16, axis=-1)
    inputs = slayer_inputs(network, np.stack([clip] * 32)).astype(np.int16)
    job = partial(stock_netx.time_clips, folder / "network.net", clip, bits, False)
    return measure(network, inputs, {}, 1, {"dense": job}, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    cases.add_options(parser, extra=["pilotnet"])
    turns.add_options(parser)
    parser.add_argument("--only", nargs="*", choices=RIVALS, default=RIVALS, help="these beside the engine")
    options = parser.parse_args()
    torch.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    keep_freed_memory()  # which the peer needs, and the engine does not
    with tempfile.TemporaryDirectory() as scratch:

        def measure_named(name):
            if name == "pilotnet":
                return measure_pilotnet(options)
            return measure_case(name, options.keep or Path(scratch), options)

        turns.report("Clips a second", options.models, measure_named, options)


if __name__ == "__main__":
    main()
