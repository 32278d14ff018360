"""Functions for going from a model to its energy one step at a time."""

from __future__ import annotations  # or inspect.signature fails on the names under TYPE_CHECKING

from typing import TYPE_CHECKING

from lava_sgn.data.given import Data
from lava_sgn.measure.workload import open_workload
from lava_sgn.stored import ModelChoice
from netx_export.files import read as read_network
from netx_export.files import slayer_inputs
from netx_export.files import write as write_network
from netx_export.nodes import Integers
from sim.simulate import simulate as run_network

if TYPE_CHECKING:
    from torch import nn

__all__ = ["encode", "read_network", "run_network", "slayer_block", "slayer_inputs", "write_network"]


def encode(model: ModelChoice, data: Data, limit: int | None = None) -> Integers:
    """The model's integer inputs for DATA's test clips, as (passes, steps, sites, channels)."""
    return open_workload(model, data, limit).inputs(slice(None))


def slayer_block(inputs: int, outputs: int) -> nn.Module:
    """A dense layer of CUBA neurons on (clips, channels, steps), which mixes with SLAYER's own blocks."""
    from lava_sgn.layers.block import Block
    from lava_sgn.layers.neurons import Style
    from lava_sgn.layers.wire import Wire

    return Block(Style("slayer"), outputs, Wire(("input",), 1, inputs))
