"""Run a placed chain in SANA-FE. `sanafe_check.py` starts this as a program, since SANA-FE is GPL.

python sanafe_worker.py JOB.json RESULT.json
"""

import json
import sys
from collections import Counter
from pathlib import Path

import sanafe


def build(layers):
    """The chain on SANA-FE's own description of Loihi, with that description's constants."""
    architecture, network = sanafe.load_loihi(), sanafe.Network()
    previous = None
    for index, layer in enumerate(layers):
        settings = {"threshold": layer["threshold"], "input_decay": 0.0}
        group = network.create_neuron_group(str(index), len(layer["cores"]), settings)
        for neuron, (tile, core) in zip(group, layer["cores"], strict=True):
            neuron.map_to_core(architecture.tiles[tile].cores[core])
        if previous is not None:
            previous.connect_neurons_sparse(group, {"weight": layer["weights"]}, layer["pairs"])
        previous = group
    chip = sanafe.SpikingChip(architecture)
    chip.load(network)
    return chip


def run(layers, drive, steps):
    """Clips follow each other without a gap. Layer i is i steps late, and forgets at each clip's start."""
    chip, totals = build(layers), Counter()
    for step in range(len(drive) + len(layers) - 1):
        for index, layer in enumerate(layers):
            own = step - index
            if own < 0 or own > len(drive) or (index and own % steps > 1):
                continue
            bias = layer["bias"] if index else drive[own % len(drive)]
            leak = layer["leak"] if own % steps else 0.0
            for neuron, value in zip(chip.mapped_neuron_groups[str(index)], bias, strict=True):
                neuron.set_attributes({"bias": value if own < len(drive) else 0.0, "leak_decay": leak})
        result = chip.sim(1)
        totals.update(result["energy"])
        totals.update({key: result[key] for key in ("sim_time", "spikes", "packets_sent", "neurons_fired")})
        totals["steps"] += 1
    return totals


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps(run(**job)))
