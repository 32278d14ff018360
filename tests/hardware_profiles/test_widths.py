import numpy as np
import pytest

from hardware_profiles.fit import fit
from hardware_profiles.profile import load_profile
from hardware_profiles.widths import bound_sums
from netx_export.network import Network
from netx_export.nodes import Cuba, Input, Population, Projection, same_site
from sim.simulate import simulate
from sim.sums import measure_sums
from tests import reference
from tests.random_networks import random_inputs, random_network


def one_neuron(weights, threshold=100):
    synapses = Projection(("x",), "y", same_site(1), np.array([[weights]]))
    neuron = Population("y", 1, 1, Cuba(4096, 0, threshold))
    return Network(Input("x", 1, len(weights), bits=8), (neuron,), (synapses,))


def problems(network, frame, measure=True):
    inputs = np.array(frame).reshape(1, 1, 1, -1)
    sums = measure_sums(network, [inputs]) if measure else None
    return fit(network, simulate(network, inputs).activity, load_profile("loihi"), sums=sums).problems


def test_a_threshold_has_17_bits():
    assert problems(one_neuron([2], 2**17 - 1), [1]) == []
    (problem,) = problems(one_neuron([2], 2**17), [1])
    assert '"y" has a threshold of 131,072, outside the 17 bits' in problem


def test_a_sum_has_16_bits_as_measured_or_at_its_worst():
    network = one_neuron([254, -256, 1])
    assert bound_sums(network) == {"y": (-255 * 128 - 256 * 127, 255 * 127 + 256 * 128)}
    assert problems(network, [127, -2, -3]) == []
    assert "reaches 32,768 on these inputs" in problems(network, [127, -2, -2])[0]
    assert problems(network, [-127, 2, 2]) == []
    assert "reaches -32,769 on" in problems(network, [-127, 2, 1])[0]
    assert "can reach 65,153" in problems(network, [0, 0, 0], measure=False)[0]


@pytest.mark.parametrize("seed", range(2))
def test_measured_sums_are_the_equations_and_lie_within_the_bounds(seed):
    network = random_network(seed)
    inputs = random_inputs(network)
    measured, bounds = measure_sums(network, [inputs[:1], inputs[1:]], limit=0), bound_sums(network)
    assert {"recurrent", "mixed", "attended", "wavelet"} < set(measured)
    emitted = reference.run(network, inputs).outputs | {"input": inputs}
    for name, (least, most) in measured.items():
        assert bounds[name][0] <= least < most <= bounds[name][1]
    for name in ("encoder", "recurrent", "mixed", "summed"):
        drives = [
            sum(reference.drive(network, projection, emitted, step) for projection in network.into(name))
            for step in range(network.steps)
        ]
        assert measured[name] == (min(np.min(drives), 0), max(np.max(drives), 0))
