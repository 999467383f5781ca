"""Pólya-Gamma draws from Python. Their distribution is tested in the core."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import riata


def test_shapes_and_tilts_broadcast():
    b, c = np.array([0.5, 3, 200]), np.array([[-2.0], [9.0]])
    draws = riata.random.polya_gamma(b, np.broadcast_to(c, (50_000, 2, 1)), seed=1)
    assert_allclose(draws.mean(0), b * np.tanh(c / 2) / (2 * c), rtol=0.025)
    assert riata.random.polya_gamma(1).shape == ()
    assert riata.random.polya_gamma(np.ones((0, 3)), [1, 2, 3]).shape == (0, 3)


def test_a_seed_fixes_the_draws_whatever_the_layout_and_threads():
    c = np.linspace(-5, 5, 200_000).reshape(400, 500)
    first = riata.random.polya_gamma(1, c, seed=3)
    riata.set_threads(1)
    try:
        assert_array_equal(riata.random.polya_gamma(1, np.asfortranarray(c), seed=3), first)
    finally:
        riata.set_threads(0)
    assert np.unique(first).size == first.size
    assert riata.random.polya_gamma(1) != riata.random.polya_gamma(1)


@pytest.mark.parametrize(
    ("b", "c", "message"),
    [
        ([1, -1], 0, "`b` is -1 at position 1"),
        (1, np.inf, "`c` is inf"),
        ([1, 2], [1, 2, 3], "must broadcast"),
        ("one", 0, "`b` must hold real numbers"),
    ],
)
def test_bad_input_is_named(b, c, message):
    with pytest.raises(riata.DataError, match=message):
        riata.random.polya_gamma(b, c)
