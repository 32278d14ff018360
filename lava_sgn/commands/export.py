"""`export`: a model as a netx file, a NIR file or a folder of C."""

from os import PathLike
from pathlib import Path
from typing import Any

from lava_sgn.data.given import Data
from lava_sgn.measure.workload import open_workload
from lava_sgn.results import Export
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.stored.outputs import check_outputs
from netx_export.errors import InputError, RunError
from netx_export.files import write
from netx_export.headroom import readout_headroom

_SUFFIXES = {"netx": ".net", "nir": ".nir"}


def export(
    run: ModelChoice,
    out: str | PathLike[str],
    *,
    format: str | None = None,
    inputs: Data | None = None,
    input_bits: int | None = None,
    dt: float | None = None,
) -> Export:
    """Write the integer network, with everything that prediction needs.

    `format` is "netx", "nir" or "c", and by default follows the suffix of `out`.

    A NIR file from another tool is quantised to suit the array `inputs`, and the result says how many spikes
    that changed. Without `inputs`, its inputs are assumed to be spikes, or integers of `input_bits` bits.
    """
    out = Path(out)
    format = _settle_format(format, out)
    if format != "c":
        check_outputs([out], [run, inputs])
    model, about = _open(run, inputs, input_bits, dt)
    network = model.network()
    if model.card is not None:
        about |= {"readout_headroom": readout_headroom(network), "score_per_volt": model.card.score_per_volt}
        if about["readout_headroom"] < 1:
            raise RunError(
                f"The readout of {model.path} could exceed Loihi's voltage "
                f"{1 / about['readout_headroom']:.1f} times over. Train with fewer steps."
            )
    if format == "c":
        from lava_sgn.deploy.folder import write_c

        written = write_c(model, out)
        about |= {"flash_bytes": written.flash_bytes, "ram_bytes": written.ram_bytes}
        return Export(
            format=format, file=str(out), bytes=sum(f.stat().st_size for f in written.files), **about
        )
    if format == "nir":
        from netx_export.nir.writer import write_nir

        write_nir(network, out)
    else:
        format = write(network, out)
    return Export(format=format, file=str(out), bytes=out.stat().st_size, **about)


def _settle_format(format: str | None, out: Path) -> str:
    if format == "c":
        return format
    if format not in (None, *_SUFFIXES):
        raise InputError(f'There is no format "{format}". Choose netx, nir or c.')
    for name, suffix in _SUFFIXES.items():
        if format in (None, name) and out.suffix == suffix and not out.is_dir():
            return name
    wanted = _SUFFIXES[format] if format else ".net or .nir"
    raise InputError(
        f"{out} is not the name of a {wanted} file. Give --out one, such as model{wanted[:4]}, "
        "or add --format c for a folder of C."
    )


def _open(
    run: ModelChoice, inputs: Data | None, input_bits: int | None, dt: float | None
) -> tuple[Model, dict[str, Any]]:
    """Open the model. If it had to be quantised, also return what that changed."""
    if inputs is None:
        return open_model(run, input_bits, dt_s=dt), {}
    if Path(run).suffix.lower() == ".nir":
        workload = open_workload(run, inputs, input_bits=input_bits, dt_s=dt)
        if workload.model.circuit:
            return workload.model, workload.quantisation()
    raise InputError(
        f"--inputs is only for NIR files from other tools, and {Path(run)} is not one. Leave it out."
    )
