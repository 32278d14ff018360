"""`simulate`: run a network on clips, and count each layer's spikes."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from lava_sgn import console
from lava_sgn.data.given import Data
from lava_sgn.measure.workload import Workload, add_activity, open_workload
from lava_sgn.results import LayerSpikes, Simulation
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.outputs import check_outputs
from netx_export.atomic import replacing
from netx_export.errors import InputError
from netx_export.nodes import Integers
from sim.lava_backend import check_platform
from sim.silence import explain_silence
from sim.simulate import Backend


def simulate(
    model: ModelChoice,
    data: Data,
    *,
    backend: Backend = "engine",
    limit: int | None = None,
    save_spikes: str | Path | None = None,
    input_bits: int | None = None,
    layers: int | None = None,
    dt: float | None = None,
) -> Simulation:
    """Run MODEL on DATA's test clips, in lava-sgn's engine, in Lava or as compiled C.

    `save_spikes` gets an array for each layer, of shape (passes, steps, sites, channels). Each person in a
    clip is one pass. If any clip has several, an array `clip_of_run` gives the clip of each pass. Passes of
    unequal lengths are joined into one, and an array `steps_of_run` gives their lengths.
    """
    path = None if save_spikes is None else Path(save_spikes)
    if path and (path.suffix != ".npz" or path.is_dir()):
        raise InputError(
            f"{path} is not the name of a .npz file. Give --save-spikes one, such as spikes.npz."
        )
    check_outputs([path], [model, data])
    if backend == "lava":
        check_platform()
    workload = open_workload(model, data, limit, input_bits, layers, dt_s=dt)
    network, activity, seconds = workload.network, None, 0.0
    with ExitStack() as stack:
        append = stack.enter_context(_spike_file(path, workload)) if path else None
        for result in workload.results(backend, record=bool(append)):
            activity, seconds = add_activity(activity, result.activity), seconds + result.seconds
            if append:
                append(result.outputs)
    assert activity is not None
    rows = []
    for node in network.populations:
        neurons, spikes = node.sites * node.channels, int(activity.events[node.name].sum())
        rate, graded = (
            spikes / (neurons * activity.total_steps),
            not network.emits_spikes(node.name),
        )
        rows.append(LayerSpikes(name=node.name, neurons=neurons, spikes=spikes, rate=rate, graded=graded))
    if workload.model.card is None and not any(row.spikes for row in rows):
        console.note(f"No neuron fired. {explain_silence(network)}")
    return Simulation(
        backend=backend,
        clips=len(workload.ids),
        runs=len(workload.owners),
        steps=activity.total_steps // len(workload.owners),
        seconds=seconds,
        clips_per_s=len(workload.ids) / seconds,
        layers=rows,
        spikes_file=None if path is None else str(path),
        **workload.quantisation(),
    )


@contextmanager
def _spike_file(path: Path, workload: Workload) -> Iterator[Callable[[Mapping[str, Integers]], None]]:
    """Yield a function that takes chunks of outputs.

    They are buffered on disk, because a zip file is written one array at a time.
    """
    network = workload.network
    dtypes = {node.name: "|i1" if network.emits_spikes(node.name) else "<i4" for node in network.populations}
    with replacing(path) as partial, tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        waiting = {name: Path(folder, str(index)) for index, name in enumerate(dtypes)}

        steps: list[int] = []

        def append(outputs: Mapping[str, Integers]) -> None:
            passes, length = outputs[network.output.name].shape[:2]
            steps.extend([length] * passes)
            for name, values in outputs.items():
                with waiting[name].open("ab") as file:
                    file.write(np.ascontiguousarray(values, dtypes[name]).data)

        yield append
        joined = len(set(steps)) > 1
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for node in network.populations:
                shape = (*((1, sum(steps)) if joined else (len(steps), steps[0])), node.sites, node.channels)
                header = {"descr": dtypes[node.name], "fortran_order": False, "shape": shape}
                with (
                    archive.open(f"{node.name}.npy", "w", force_zip64=True) as member,
                    waiting[node.name].open("rb") as values,
                ):
                    np.lib.format.write_array_header_1_0(member, header)
                    shutil.copyfileobj(values, member)
            if joined:
                with archive.open("steps_of_run.npy", "w", force_zip64=True) as member:
                    np.save(member, steps)
            if len(workload.owners) != len(workload.ids):
                with archive.open("clip_of_run.npy", "w", force_zip64=True) as member:
                    np.save(member, workload.ids[workload.owners])
