import numpy as np
import pytest
import pywt

from lava_sgn.models.multiwavelets import bands, filters


@pytest.mark.parametrize("order", [1, 2, 4, 8, 16])
def test_filters_are_orthonormal_and_reconstruct(order):
    low, high = filters(order)
    both = np.vstack([low, high])
    np.testing.assert_allclose(both @ both.T, np.eye(2 * order), atol=1e-12)
    pair = np.random.default_rng(0).normal(size=2 * order)
    np.testing.assert_allclose(low.T @ (low @ pair) + high.T @ (high @ pair), pair, atol=1e-12)


def test_order_two_in_closed_form():
    a, b, c = 2**-0.5, 6**0.5 / 4, 2**0.5 / 4
    np.testing.assert_allclose(
        np.vstack(filters(2)), [[a, 0, a, 0], [-b, c, b, c], [c, b, -c, b], [0, a, 0, -a]], atol=1e-12
    )


def test_order_one_is_haar():
    signal = np.random.default_rng(0).normal(size=16)
    for ours, haar in zip(filters(1), pywt.dwt(signal, "haar"), strict=True):
        np.testing.assert_allclose(signal.reshape(8, 2) @ ours[0], haar)
    scaling, *details = pywt.wavedec(signal, "haar", level=3)
    stretched = bands(16, 1, 3)[:, :, 0, :, 0] @ signal
    np.testing.assert_allclose(stretched[[0, 1, 2, 5], 0], [band[0] for band in (*details[::-1], scaling)])
