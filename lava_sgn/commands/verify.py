"""`verify`: do the trained model, the engine and Lava emit the same spikes?"""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lava_sgn import console
from lava_sgn.workload import Workload, open_workload
from netx_export import files
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.compare import Comparison, Trace
from sim.simulate import Backend, simulate

if TYPE_CHECKING:
    from lava_sgn.run import Run


def verify(
    model: str | Path,
    data: str | Path,
    *,
    limit: int | None = None,
    net: str | Path | None = None,
    input_bits: int | None = None,
    layers: int | None = None,
) -> dict[str, Any]:
    """Compare every spike of every layer, and the scores, between the engine, Lava and, for a run, torch.

    A run is compared with its own export, or with the file `net`. `first_difference` is None if all agree.
    """
    workload = open_workload(model, data, limit, input_bits, layers)
    run = cast("Run", workload.model) if workload.model.path.is_dir() else None
    if net is not None and run is None:
        raise InputError(f"--net compares a run with a file, but {model} is itself a file. Leave --net out.")
    network = workload.network if run is None else _exported(workload, net)
    comparison = Comparison(network)
    with console.progress(f"Verifying {workload.model.path.name}", workload.runs) as advance:
        for inputs in workload.chunks(record=True):
            traces = {} if run is None else {"torch": run.trace(inputs)}
            traces["engine"] = _trace(network, inputs, "engine")
            traces["lava"] = _trace(network, inputs, "lava", advance)
            comparison.add(traces)
    first, tallies = comparison.first_difference, comparison.layers
    return {
        "backends": list(traces),
        "clips": workload.clips,
        "values_compared": comparison.values_compared,
        "spikes_compared": sum(tally.spikes for tally in tallies.values()),
        "spikes_differing": sum(tally.differing for tally in tallies.values()),
        "scores_compared": comparison.scores_compared,
        "scores_differing": comparison.scores_differing,
        "first_difference": first and asdict(first) | {"clip": str(workload.clip_of_run[first.run])},
        "layers": [
            {"name": name, "spikes": t.spikes, "differing": t.differing} for name, t in tallies.items()
        ],
    }


def _exported(workload: Workload, net: str | Path | None) -> Network:
    """The run's network as it comes back from a file, so that writing and reading are checked too."""
    if net is None:
        with tempfile.TemporaryDirectory() as folder:
            files.write(workload.network, Path(folder, "export.net"))
            return files.read(Path(folder, "export.net"))
    network = files.read(net)
    if _shapes(network) != _shapes(workload.network):
        raise InputError(f"{net} does not have the layers of {workload.model.path}. Give that run's export.")
    return network


def _shapes(network: Network) -> list[tuple[str, int, int]]:
    names = [network.input.name, *(node.name for node in network.populations)]
    return [(name, network[name].sites, network[name].channels) for name in names]


def _trace(
    network: Network, inputs: Integers, backend: Backend, advance: Callable[[int], None] | None = None
) -> Trace:
    result = simulate(network, inputs, backend, record=True, advance=advance)
    return Trace(result.outputs, result.voltages)
