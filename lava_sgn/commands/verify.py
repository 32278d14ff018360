"""`verify`: do the trained model, the engine and Lava emit the same spikes?"""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from lava_sgn import console
from lava_sgn.data.given import Data
from lava_sgn.measure.workload import Workload, open_workload
from lava_sgn.results import LayerSpikes, Verification
from lava_sgn.stored import ModelChoice, open_model
from netx_export import files
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.compare import Comparison, Trace
from sim.lava_backend import check_platform
from sim.simulate import Backend, simulate


def verify(
    model: ModelChoice,
    data: Data,
    *,
    limit: int | None = None,
    net: ModelChoice | None = None,
    input_bits: int | None = None,
    layers: int | None = None,
    dt: float | None = None,
    c: bool = False,
) -> Verification:
    """Compare every spike of every layer, and the scores, between the engine, Lava and, for a run, torch.

    `c` adds the compiled C. A run is compared with its own export, or with the file `net`.
    `first_difference` is None if all agree.
    """
    check_platform()
    workload = open_workload(model, data, limit, input_bits, layers, dt_s=dt)
    is_run = workload.model.path.is_dir()
    if net is not None and not is_run:
        raise InputError(f"--net compares a run with a file, but {model} is itself a file. Leave --net out.")
    network = _exported(workload, net) if is_run else workload.network
    comparison = Comparison(network)
    with console.progress(f"Verifying {workload.model.path.name}", len(workload.owners)) as advance:
        for inputs in workload.chunks(record=True):
            traces = {"torch": trace} if (trace := workload.model.trace(inputs)) else {}
            traces["engine"] = _trace(network, inputs, "engine")
            if c:
                traces["c"] = _trace(network, inputs, "c")
            traces["lava"] = _trace(network, inputs, "lava", advance)
            comparison.add(traces)
    first, tallies = comparison.first_difference, comparison.layers
    spikes = sum(tally.spikes for tally in tallies.values())
    return Verification(
        passed=comparison.passed,
        silence=comparison.silence,
        backends=list(traces),
        clips=len(workload.ids),
        values_compared=comparison.values_compared,
        spikes_compared=spikes,
        spikes_differing=sum(tally.differing for tally in tallies.values()),
        scores_compared=comparison.scores_compared,
        scores_differing=comparison.scores_differing,
        first_difference=None
        if first is None
        else asdict(first) | {"clip": str(workload.ids[workload.owners[first.run]])},
        layers=[
            LayerSpikes(name=name, spikes=t.spikes, differing=t.differing) for name, t in tallies.items()
        ],
        **workload.quantisation(),
    )


def _exported(workload: Workload, net: ModelChoice | None) -> Network:
    """The run's network as it comes back from a file, so that writing and reading are checked too."""
    if net is None:
        with tempfile.TemporaryDirectory() as folder:
            files.write(workload.network, Path(folder, "export.net"))
            return files.read(Path(folder, "export.net"))
    network = open_model(net).network()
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
