import numpy as np
import pytest

from netx_export.errors import InputError
from netx_export.nodes import Input
from sim.simulate import simulate
from tests.random_networks import Builder


def network(bits):
    source = Input("x", 2, 3, bits)
    grow = Builder(0, source, steps=4)
    grow.layer("y", [source], 2, 5)
    return grow.network()


@pytest.mark.parametrize(
    ("bits", "inputs", "message"),
    [
        (8, np.zeros((1, 4, 2, 3)), "float64"),
        (8, np.zeros((1, 4, 3, 2), int), r"\(clips, steps, 2, 3\)"),
        (8, np.zeros((4, 2, 3), int), "shape"),
        (8, np.zeros((0, 4, 2, 3), int), "at least one clip"),
        (8, np.zeros((1, 5, 2, 3), int), "5 steps"),
        (8, np.full((1, 4, 2, 3), 128), "--input-bits 9"),
        (8, np.full((1, 4, 2, 3), -129), "--input-bits 9"),
        (0, np.full((1, 4, 2, 3), 2), "takes spikes"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(bits, inputs, message):
    with pytest.raises(InputError, match=message):
        simulate(network(bits), inputs)


def test_the_whole_range_is_taken_in_any_integer_type_and_memory_order():
    inputs = np.resize([-128, 127, 5, 0, 77], (2, 4, 2, 3))
    expected = simulate(network(8), inputs.astype(np.int8)).voltages
    assert expected.any()
    np.testing.assert_array_equal(simulate(network(8), np.asfortranarray(inputs, ">i2")).voltages, expected)


def test_an_unknown_back_end_is_refused():
    with pytest.raises(InputError, match="engine or lava"):
        simulate(network(0), np.zeros((1, 4, 2, 3), int), "loihi")
