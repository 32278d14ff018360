import re
from copy import deepcopy

import numpy as np
import pytest

from netx_export.files import read
from sim.compare import Comparison, Difference, Trace
from tests import reference
from tests.netx_files import cuba, dense, save_layers
from tests.random_networks import random_inputs, random_network


def traces():
    network = random_network(1, features=())
    result = reference.run(network, random_inputs(network))
    return network, Trace(result.outputs, result.voltages)


def test_the_first_layer_and_its_earliest_step_are_found_across_chunks():
    network, trace = traces()
    late, early = deepcopy(trace), deepcopy(trace)
    late.outputs["body"][0, 0, 0, 1] ^= 1
    late.outputs["graph"][1, 4, 0, 0] ^= 1
    early.outputs["graph"][0, 3, 0, 0] ^= 1
    early.outputs["graph"][2, 2, 1, 2] ^= 1
    comparison = Comparison(network)
    comparison.add({"a": trace, "b": late, "c": trace})
    comparison.add({"a": trace, "b": trace, "c": early})
    value = trace.outputs["graph"][2, 2, 1, 2]
    values = {"a": value, "b": value, "c": 1 - value}
    assert comparison.first_difference == Difference("graph", 2, 5, 1, 2, "spike", values)
    differing = {name: tally.differing for name, tally in comparison.layers.items()}
    assert differing == {"encoder": 0, "graph": 3, "body": 1, "readout": 0}
    assert comparison.layers["encoder"].spikes == 2 * trace.outputs["encoder"].sum()


def test_scores_are_compared_too():
    network, trace = traces()
    other = deepcopy(trace)
    comparison = Comparison(network)
    comparison.add({"a": trace, "b": other})
    assert comparison.first_difference is None and comparison.passed
    other.voltages[1, 2] += 1
    comparison.add({"a": trace, "b": other})
    first = comparison.first_difference
    assert (first.layer, first.step, first.run, first.channel) == ("readout", network.steps - 1, 4, 2)
    assert (first.quantity, comparison.scores_differing) == ("voltage", 1)


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ([{"type": "input", "shape": [3], "neuron": cuba(64)}], '"input_0".*64 times.*--input-bits'),
        ([], '"dense_0".*threshold of 9,000'),
    ],
)
def test_a_comparison_of_no_spikes_is_no_pass(tmp_path, first, cause):
    network = read(
        save_layers(tmp_path / "silent.net", [*first, dense(np.random.default_rng(0), 3, 4, cuba(9000))])
    )
    result = reference.run(network, random_inputs(network, steps=9))
    comparison = Comparison(network)
    comparison.add(dict.fromkeys("ab", Trace(result.outputs, result.voltages)))
    assert comparison.first_difference is None and not comparison.passed
    assert re.search(cause, comparison.silence)
