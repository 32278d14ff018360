"""`export`: a run as a netx file."""

from os import PathLike
from pathlib import Path

import numpy as np

from lava_sgn.results import Export
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.outputs import check_outputs
from netx_export.errors import InputError, RunError
from netx_export.files import write
from netx_export.network import Network
from netx_export.nodes import STATE_LIMIT, STATE_SHIFT


def export(run: ModelChoice, out: str | PathLike[str]) -> Export:
    """Write the integer network, with all that prediction needs: as stock netx if it is a chain."""
    out = Path(out)
    if out.suffix != ".net" or out.is_dir():
        raise InputError(f"{out} is not the name of a .net file. Give --out one, such as model.net.")
    check_outputs([out], [run])
    model = open_model(run)
    network, card = model.network(), model.own_card
    headroom = readout_headroom(network)
    if headroom < 1:
        raise RunError(
            f"The readout of {model.path} could exceed Loihi's voltage {1 / headroom:.1f} times over. "
            "Train with fewer steps."
        )
    return Export(
        format=write(network, out),
        file=str(out),
        bytes=out.stat().st_size,
        readout_headroom=headroom,
        score_per_volt=card.score_per_volt,
    )


def readout_headroom(network: Network) -> float:
    """The voltage limit, over the most that any pattern of spikes could drive the readout to."""
    output = network.output
    reach = np.zeros((2, output.channels)) + (0 if output.bias is None else np.abs(output.bias))
    for projection in network.into(output.name):
        assert projection.weight is not None
        weight = projection.weight.astype(np.int64)[projection.taps[:, 0]]
        extremes = np.stack([weight.clip(min=0).sum((0, 2)), -weight.clip(max=0).sum((0, 2))])
        reach += np.ceil(extremes * len(projection.sources) * 2.0**projection.exponent)
    return float(STATE_LIMIT / (max(reach.max(), 1) * (network.steps or 1) * (1 << STATE_SHIFT)))
