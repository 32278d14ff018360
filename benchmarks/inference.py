"""Clips a second in the engine, with counting on, beside Lava and SpikingJelly on the same network.

The engine and SpikingJelly get the same clips and the same number of threads, and take turns. SpikingJelly
is run in several ways and with several batch sizes, and its fastest counts. Lava is `--backend lava`, with a
process for each Process, and without its start-up.

With LAVA_SGN_DATA set, the clips are NW-UCLA's and the networks are the zoo's. Without it, the clips are
synthetic, and as those have another skeleton, each model is first trained on them for two epochs.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np
import peer
import stock_netx
import torch
from torch._inductor import config as inductor

import lava_sgn
from lava_sgn.data.synthetic import write_actions
from lava_sgn.measure.workload import open_workload
from lava_sgn.stored import transfer
from lava_sgn.stored.build import build
from netx_export.files import read, slayer_inputs
from netx_export.lava_import import install
from sim.lava_run.supervisor import supervised
from sim.simulate import simulate

ZOO = Path(__file__).parents[1] / "zoo"
# model: (clips, clips for Lava, SpikingJelly's batch sizes)
SIZES = {"edge": (2048, 64, (32, 128, 512)), "signal-sgn": (32, 4, (2, 8))}
TURN_SECONDS = 0.3


def clips_per_second(contenders, clips, rounds):
    """Each contender's median. They take turns, so that a busy spell falls on all alike."""
    rates = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            started, done = time.perf_counter(), 0
            while time.perf_counter() - started < TURN_SECONDS:
                run()
                done += clips
            rates[name].append(done / (time.perf_counter() - started))
    return {name: statistics.median(rate) for name, rate in rates.items()}


def run_peer(model, inputs, batch, bf16):
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        return torch.cat([model(piece) for piece in torch.from_numpy(inputs).split(batch)])


def spikingjelly(stored, inputs, batches):
    """Each way to run SpikingJelly's build of the stored model. Compiling may fold norms into weights."""
    graph = build(stored.config, stored.own_card)
    transfer.start_from(stored, graph, stored.own_card)
    graph.prime(torch.from_numpy(inputs[:32]), trained=True)
    inductor.freezing = True
    torch._dynamo.reset()
    eager, contenders = peer.spikingjelly_model(graph.eval()), {}
    for batch in batches:
        for way, model, bf16 in (
            ("fp32", eager, False),
            ("bf16", eager, True),
            ("compiled", peer.spikingjelly_model(graph, compiled=True), True),
        ):
            name = f"spikingjelly_{way}_batch{batch}"
            print(f"Preparing {name}", file=sys.stderr, flush=True)
            contenders[name] = partial(run_peer, model, inputs, batch, bf16)
            contenders[name]()
    return contenders


def compare(network, inputs, lava_clips, peers, rounds):
    result = simulate(network, inputs)
    rates = clips_per_second({"engine": partial(simulate, network, inputs)} | peers, len(inputs), rounds)
    lava = simulate(network, inputs[:lava_clips], "lava")
    if not np.array_equal(lava.voltages, result.voltages[:lava_clips]):
        raise RuntimeError("Lava and the engine disagree.")
    rates["lava"] = lava_clips / lava.seconds
    events = [result.activity.events[n.name] for n in network.populations if network.emits_spikes(n.name)]
    figures = {
        "threads": numba.config.NUMBA_NUM_THREADS,
        "steps": inputs.shape[1],
        "firing_rate": np.concatenate(events, axis=None).mean() / inputs.shape[0] / inputs.shape[1],
        "vs_lava": rates["engine"] / rates["lava"],
    }
    if peers:
        figures["vs_spikingjelly_fastest"] = rates["engine"] / max(rates[name] for name in peers)
    return figures | {"clips_per_s": rates}


def skeleton_model(model, file, scratch, options):
    real = os.environ.get("LAVA_SGN_DATA")
    data = Path(real, "nw-ucla") if real else write_actions(scratch / "synthetic", 20)
    if not real:
        lava_sgn.train(data, scratch / model, model=model, epochs=2)
        file = lava_sgn.export(scratch / model, scratch / f"{model}.net")["file"]
    workload = open_workload(file, data)
    clips, lava_clips, batches = SIZES[model]
    inputs = next(workload.chunks())
    inputs = inputs[np.random.default_rng(0).integers(len(inputs), size=clips)]
    peers = spikingjelly(workload.model, inputs, batches)
    about = {"data": data.name, "weights": Path(file).name if real else "trained for 2 epochs"}
    return about | compare(workload.network, inputs, lava_clips, peers, options.rounds)


def pilotnet(options):
    """Intel's trained PilotNet LIF, shown the image that comes with it for 16 steps.

    Our Lava back end has a quicker Process for convolutions than Lava's own, so stock netx is timed too.
    """
    folder, bits = install() / "trained/gts/pilotnet_lif", 9
    network = read(folder / "network.net", bits)
    clip = np.stack([np.load(folder / "image.npy").T] * 16, axis=-1)
    inputs = slayer_inputs(network, np.stack([clip] * 32)).astype(np.int16)
    figures = compare(network, inputs, 8, {}, options.rounds)
    rates = figures["clips_per_s"]
    rates["stock_netx"] = 1 / supervised(
        partial(stock_netx.seconds_per_clip, folder / "network.net", clip, bits)
    )
    return {"data": "lava-dl's image", "vs_stock_netx": rates["engine"] / rates["stock_netx"]} | figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one line")
    parser.add_argument("--models", nargs="+", choices=[*SIZES, "pilotnet"], default=[*SIZES, "pilotnet"])
    parser.add_argument("--rounds", type=int, default=7)
    for model in SIZES:
        parser.add_argument(
            f"--{model}",
            dest=model,
            metavar="FILE.net",
            help="for NW-UCLA, in place of the zoo's",
            default=ZOO / f"nw-ucla-{model}.net",
        )
    options = parser.parse_args()
    torch.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        results = {
            model: skeleton_model(model, vars(options)[model], Path(scratch), options)
            if model in SIZES
            else pilotnet(options)
            for model in options.models
        }
    print(json.dumps(results, indent=None if options.json else 2))


if __name__ == "__main__":
    main()
