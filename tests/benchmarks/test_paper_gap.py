from contextlib import nullcontext

import pytest
import torch

from benchmarks.paper_gap import CHANGES, NARROW
from lava_sgn.config import merged, resolve
from lava_sgn.layers.graph import Graph
from lava_sgn.layers.neurons import Style
from lava_sgn.models.signal_sgn import add_signal_sgn
from tests.models import TREE

PATCHES = [name for name, change in CHANGES.items() if not isinstance(change, dict)]


@pytest.mark.parametrize("name", [name for name in CHANGES if name not in (*PATCHES, "none")])
def test_settings_change_something(name):
    assert resolve(merged([NARROW, CHANGES[name]])) != resolve(NARROW)


def measure_gradients(patched):
    torch.manual_seed(0)
    graph = Graph(Style("float", "fused", 0.5, 1), 4, len(TREE.joints), 3, 32)
    with patched:
        add_signal_sgn(graph, TREE, 5, resolve(NARROW).signal)
    graph(torch.randint(-64, 64, (6, 4, len(TREE.joints), 3))).square().sum().backward()
    return torch.cat([parameter.grad.flatten() for parameter in graph.parameters()])


@pytest.mark.parametrize("name", PATCHES)
def test_a_patch_changes_the_network_and_leaves_it_trainable(name):
    plain, changed = measure_gradients(nullcontext()), measure_gradients(CHANGES[name])
    assert changed.isfinite().all() and (changed.shape != plain.shape or (changed - plain).abs().max() > 1e-3)
