"""Compare our Loihi estimate with SANA-FE's simulation of the same network on the same cores.

    python benchmarks/sanafe_check.py MODEL DATA [--limit N]

SANA-FE is given weights, thresholds and the placement, and works out its own spikes, messages and energy.
The encoder's synapses are the host's work on both sides: their sums enter as biases, and are not priced.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from hardware_profiles.counts import count
from hardware_profiles.fit import fit
from hardware_profiles.pricing import price
from hardware_profiles.profile import load_profile
from netx_export.blocks import expand
from netx_export.chain_writer import chain_layers
from netx_export.nodes import DECAY_UNIT
from sim.simulate import simulate

TOLERANCE = 0.1


def job(network, inputs, placed):
    plain = all(p.delay_steps is None for p in network.projections) and network.input.bits
    if not (chain_layers(network) and plain and placed.chips == 1) or any(
        node.neuron.current_decay != DECAY_UNIT for node in network.populations
    ):
        sys.exit("This needs a chain on one chip, with a graded input, no delays and no lasting current.")
    chip, layers = placed.chip, []
    for node in network.populations:
        (projection,) = network.into(node.name)
        weight = expand(network, projection, projection.weight)
        bias = np.resize(0 if node.bias is None else node.bias, len(weight)).astype(float)
        if not layers:
            drive = inputs.reshape(-1, weight.shape[1]).astype(float) @ weight.T + bias
        cores = [
            (int(x * chip.mesh[1] + y), index % chip.cores_per_tile)
            for index, (core, (x, y)) in enumerate(zip(placed.cores, placed.tiles, strict=True))
            if core.layer == node.name
            for _ in core.neurons
        ]
        layers.append(
            {
                "threshold": float(node.neuron.threshold),
                "leak": 1 - node.neuron.voltage_decay / DECAY_UNIT,
                "bias": bias.tolist(),
                "cores": cores,
                "pairs": np.argwhere(weight.T).tolist(),
                "weights": weight.T[weight.T != 0].astype(float).tolist(),
            }
        )
    return {"layers": layers, "drive": drive.tolist(), "steps": inputs.shape[1]}


def compare(network, inputs):
    """For each figure, ours and SANA-FE's, per clip."""
    profile = load_profile("loihi-measured")
    activity = simulate(network, inputs).activity
    counts, placed = count(network, activity), fit(network, activity, profile)
    with tempfile.TemporaryDirectory() as folder:
        given, returned = Path(folder, "job.json"), Path(folder, "result.json")
        given.write_text(json.dumps(job(network, inputs, placed)))
        worker = Path(__file__).with_name("sanafe_worker.py")
        subprocess.run([sys.executable, worker, given, returned], check=True, stdout=subprocess.DEVNULL)
        theirs = {key: total / len(inputs) for key, total in json.loads(returned.read_text()).items()}
    cost = price(counts, profile, placed.traffic)
    ours = cost.by_event
    return {
        "spikes": (counts.spikes, theirs["neurons_fired"]),
        "sops": (counts.sops, theirs["spikes"]),
        "messages": (sum(sent.messages for sent in placed.traffic.values()), theirs["packets_sent"]),
        "synapses_uj": (ours["sops"], theirs["synapse"] * 1e6),
        "neurons_uj": (ours["neuron_updates"] + ours["spikes"], theirs["soma"] * 1e6),
        "mesh_uj": (ours["messages"], theirs["network"] * 1e6),
        "energy_uj": (cost.energy_uj - ours["host"], theirs["total"] * 1e6),
        "step_us": (max(placed.core_step_ns) / 1e3, theirs["sim_time"] / theirs["steps"] * 1e6),
    }


def main():
    from lava_sgn.measure.workload import open_workload

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, default=32)
    arguments = parser.parse_args()
    workload = open_workload(arguments.model, arguments.data, limit=arguments.limit)
    figures = compare(workload.network, np.concatenate(list(workload.chunks())))
    print(f"{'':12}{'ours':>14}{'SANA-FE':>14}{'difference':>12}")
    for name, (ours, theirs) in figures.items():
        print(f"{name:12}{ours:14,.2f}{theirs:14,.2f}{ours / theirs - 1:12.2%}")
    ours, theirs = figures["energy_uj"]
    sys.exit(int(abs(ours / theirs - 1) > TOLERANCE))


if __name__ == "__main__":
    main()
