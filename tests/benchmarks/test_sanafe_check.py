import numpy as np
import pytest

from benchmarks.sanafe_check import compare
from netx_export.network import Network
from netx_export.nodes import Cuba, Input, Population, Projection, same_site, taps_of
from tests.random_networks import READOUT, random_inputs


def edge_shaped(sites=20, channels=200):
    """Sparse, but wide enough to cross the mesh along both axes."""
    rng = np.random.default_rng(0)

    def weight(*shape, filled=1.0):
        return 2 * rng.integers(-60, 100, shape) * (rng.random(shape) < filled)

    chain = np.stack([np.eye(sites, k=k) for k in (0, 1, -1)])
    layers = {
        "encoder": (sites, channels, 9000, same_site(sites), weight(1, channels, 3)),
        "graph1": (sites, channels, 200, taps_of(chain), weight(3, channels, channels, filled=0.01)),
        "graph2": (sites, channels, 200, taps_of(chain), weight(3, channels, channels, filled=0.01)),
        "graph3": (sites, channels, 200, taps_of(chain), weight(3, channels, channels, filled=0.01)),
        "body": (1, 30, 2000, taps_of(np.eye(sites)[:, None]), weight(sites, 30, channels, filled=0.1)),
    }
    nodes, projections, previous = [], [], "input"
    for name, (rows, columns, threshold, taps, weights) in layers.items():
        nodes.append(
            Population(name, rows, columns, Cuba(4096, 2048, threshold), rng.integers(-9, 9, columns))
        )
        projections.append(Projection((previous,), name, taps, weights))
        previous = name
    nodes.append(Population("readout", 1, 5, READOUT))
    projections.append(Projection((previous,), "readout", same_site(1), weight(1, 5, 30)))
    return Network(Input("input", sites, 3, bits=8), tuple(nodes), tuple(projections), steps=16)


def test_sanafe_finds_the_same_events_and_nearly_the_same_energy():
    network = edge_shaped()
    figures = compare(network, random_inputs(network, passes=3))
    for name in ("spikes", "sops", "messages", "synapses_uj", "mesh_uj"):
        ours, theirs = figures[name]
        assert ours == pytest.approx(theirs, rel=1e-9) and ours > 0, name
    ours, theirs = figures["energy_uj"]
    assert ours == pytest.approx(theirs, rel=0.1)
