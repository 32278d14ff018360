from dataclasses import replace

import msgspec
import numpy as np
import pytest

from hardware_profiles.activity import Activity
from hardware_profiles.fan_in import numbering
from hardware_profiles.fit import fit
from hardware_profiles.pricing import Traffic
from hardware_profiles.profile import Chip, load_profile
from netx_export.network import Network
from netx_export.nodes import Cuba, Input, Population, Projection, same_site
from tests import reference
from tests.random_networks import random_inputs, random_network

LIF = Cuba(4096, 2048, 10)
LOIHI = load_profile("loihi")


def loihi_with(**limits):
    return msgspec.structs.replace(LOIHI, chip=msgspec.structs.replace(LOIHI.chip, **limits))


def dense_chain(*widths, bits=0):
    """Fully connected layers, in which every neuron fires once in ten steps."""
    names = [f"layer{index}" for index in range(len(widths))]
    nodes = tuple(Population(name, 1, width, LIF) for name, width in zip(names[1:], widths[1:], strict=True))
    projections = tuple(
        Projection((names[i],), names[i + 1], same_site(1), np.ones((1, widths[i + 1], widths[i]), np.int16))
        for i in range(len(nodes))
    )
    events = {name: np.ones((1, width), np.int64) for name, width in zip(names, widths, strict=True)}
    return Network(Input(names[0], 1, widths[0], bits), nodes, projections), Activity(1, 10, events, {})


def sizes(placed):
    return [len(core.neurons) for core in placed.cores]


def test_neurons_bind():
    placed = fit(*dense_chain(8, 2500), LOIHI)
    assert (sizes(placed), placed.limit, placed.chips) == ([1024, 1024, 452], "neurons", 1)


def test_memory_binds_at_a_byte_a_synapse():
    placed = fit(*dense_chain(1024, 300), LOIHI)
    assert (sizes(placed), placed.limit) == ([128, 128, 44], "memory_bytes")
    assert placed.cores[0].memory_bytes == 128 * 1024


def test_on_loihi_2_neurons_share_the_memory():
    # 8 bytes of state and 56 of synapses a neuron, in 192 KB.
    assert sizes(fit(*dense_chain(56, 4000), load_profile("loihi2"))) == [3072, 928]


def test_a_graded_encoder_has_its_synapses_on_the_host_only_on_loihi_1():
    chain = dense_chain(1024, 300, bits=8)
    assert [core.memory_bytes for core in fit(*chain, LOIHI).cores] == [0]
    assert len(fit(*chain, load_profile("loihi2")).cores) == 2


def test_output_axons_bind():
    # The last layer takes five cores, so each neuron before it needs five axons.
    placed = fit(*dense_chain(2, 12, 100), loihi_with(neurons=20, output_axons=27))
    assert sizes(placed) == [5, 5, 2, 20, 20, 20, 20, 20]
    assert placed.cores[0].limit == "output_axons"


def test_a_fan_in_that_no_core_holds_is_reported():
    placed = fit(*dense_chain(5000, 10), LOIHI)
    assert placed.problems == [
        'A single neuron of "layer1" is over the limit on input axons, which is 4,096 a core.'
    ]
    assert (sizes(placed), placed.limit) == ([10], "input_axons")


def test_hops_chips_and_time_on_a_small_mesh():
    chip = Chip(mesh=(2, 2), cores_per_tile=1, neurons=4, memory_bytes=1000)
    placed = fit(*dense_chain(2, 3, 16), msgspec.structs.replace(LOIHI, chip=chip))
    assert placed.tiles.tolist() == [[0, 0], [0, 1], [1, 1], [1, 0], [2, 0]]
    assert placed.chips == 2
    assert placed.traffic == {"layer1": Traffic(3 * 4, 3 * (0 + 1 + 1 + 2), 3 * 2), "layer2": Traffic()}
    assert max(placed.core_step_ns) == pytest.approx(465 + 4 * 8.4)


def test_a_core_that_is_busier_receiving_than_updating():
    placed = fit(*dense_chain(100, 4), LOIHI)
    assert placed.core_step_ns == pytest.approx([113 + 10 * (2.1 + 4 * 3.5)])


def all_synapses(network):
    """(target, source): the number of synapses between every two neurons, one tap at a time."""
    numbers = numbering(network)
    matrix = np.zeros((numbers[network.output.name].stop,) * 2, int)
    for projection in network.projections:
        target = network[projection.target]
        weight = np.eye(target.channels)[None] if projection.weight is None else projection.weight
        for name in projection.sources:
            for part, to, origin in projection.taps:
                row = numbers[target.name].start + to * target.channels
                column = numbers[name].start + origin * weight.shape[2]
                matrix[row : row + target.channels, column : column + weight.shape[2]] += weight[part] != 0
    return matrix


@pytest.mark.parametrize("seed", range(3))
def test_cores_hold_every_synapse_within_every_limit(seed):
    network = random_network(seed, features={"delays", "recurrence", "skips"})
    copy = Population("copy", 1, network.output.channels, LIF)
    onward = Projection((network.output.name,), "copy", same_site(1))
    network = replace(network, nodes=(*network.nodes, copy), projections=(*network.projections, onward))
    activity = reference.run(network, random_inputs(network)).activity
    chip = Chip((3, 2), 2, neurons=13, memory_bytes=1800, input_axons=190, output_axons=90)
    placed = fit(network, activity, msgspec.structs.replace(load_profile("loihi2"), chip=chip))

    matrix, first = all_synapses(network), network.input.sites * network.input.channels
    assert [n for core in placed.cores for n in core.neurons] == list(range(first, len(matrix)))
    reached = np.array([matrix[core.neurons].sum(axis=0) for core in placed.cores])
    for core, synapses in zip(placed.cores, reached, strict=True):
        assert core.sources.tolist() == np.flatnonzero(synapses).tolist()
        assert core.synapses.tolist() == synapses[synapses > 0].tolist()
        assert core.output_axons == np.count_nonzero(reached[:, core.neurons]) <= 90
        assert len(core.neurons) <= 13 and len(core.sources) <= 190 and core.memory_bytes <= 1800
    assert len({core.limit for core in placed.cores}) > 2
