"""A user's network as data, and what is said of mistakes in it."""

import re
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

from lava_sgn.models.architecture import Architecture
from lava_sgn.models.sketch import Block, Conv, Graph, Pool, Readout
from netx_export.errors import InputError
from tests.lava_sgn.layers.sketches import SKETCHES, assert_exact, chain, prime


@pytest.mark.parametrize("form", [msgspec.json, msgspec.toml])
@pytest.mark.parametrize("name", SKETCHES)
def test_an_architecture_survives_a_file(name, form):
    architecture = SKETCHES[name]().architecture()
    stored = form.decode(form.encode(architecture), type=Architecture)
    assert stored == architecture


def test_sketching_imports_no_torch():
    program = "import sys, lava_sgn.models.sketch; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_numpy_s_numbers_are_taken():
    assert (
        chain(np.int64(3), [np.int32(5)], leak=np.float32(0.5)).architecture()
        == chain(3, [5], leak=0.5).architecture()
    )


MISTAKES = {
    "another graph": lambda g, x: g.add("b", Block(4, Graph(3).input)),
    "same graph": lambda g, x: x + Graph(3).input,
    "is taken": lambda g, x: g.add("a", Block(4, x)),
    "name that is taken": lambda g, x: g.add("input", Block(4, x)),
    "cannot name": lambda g, x: g.add("a.b", Block(4, x)),
    "no readout": lambda g, x: g.architecture(),
    "read by nothing": lambda g, x: (g.add("readout", Readout(2, g.input)), g.architecture()),
    "misnamed": lambda g, x: g.add("scores", Readout(2, x)),
    "no other layer": lambda g, x: g.add("readout", Block(2, x)),
    "after the readout": lambda g, x: g.add("b", Block(2, g.add("readout", Readout(2, x)))),
    "equal shapes": lambda g, x: g.add("b", Block(4, x + g.input)),
    "larger image": lambda g, x: g.add("b", Conv(4, x)),
    "window of 7 x 7": lambda g, x: g.add("b", Pool(g.input, 7)),
    "one size": lambda g, x: g.add("b", Conv(4, g.input, g.add("c", Pool(g.input)))),
    "reads nothing": lambda g, x: Block(4),
    "reads Block": lambda g, x: Block(4, Block(4, x)),
    "<= 62.*delays": lambda g, x: g.add("b", Block(4, x, delays=63)),
    "leak": lambda g, x: g.add("b", Block(4, x, leak=1)),
    "current_leak": lambda g, x: g.add("b", Block(4, x, current_leak=float("nan"))),
    "expected a number": lambda g, x: g.add("b", Block(np.ones(2), x)),
    "Give a Block": lambda g, x: g.add("b", x),
    "weights, above the limit": lambda g, x: g.add("c", Block(8192, g.add("b", Conv(8192, g.input)))),
    "values a step": lambda g, x: Graph(3, height=60_000, width=60_000),
    "give it a leak": lambda g, x: prime(chain(), steps=None),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    graph = Graph(3, height=6, width=5)
    x = graph.add("a", Block(8, graph.input))
    with pytest.raises(InputError, match=message):
        MISTAKES[message](graph, x)


@pytest.mark.parametrize(
    "change", [{"sources": [["layer1"]]}, {"channels": 10**9}, {"kind": "exec"}, {"name": "../a"}]
)
def test_an_edited_file_is_refused(change):
    table = msgspec.to_builtins(chain().architecture())
    table["layers"][0].update(change)
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(table, Architecture)


def test_the_programs_of_the_layers_page():
    page, names = (Path(__file__).parents[3] / "docs/layers.md").read_text(), {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), names)
    assert_exact(*prime(names["graph"], steps=8))
    assert names["model"][0].synapse.weight.grad.any()
