"""Columns, responses and weights in extreme units give the answer in mild ones, or a clear error."""

import numpy as np
import pytest
from extremes import BAYESIAN, EACH_FAMILY, assert_same_answers, mild, questions
from numpy.testing import assert_allclose

import riata

pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning")


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("units", [(1e150, 1e150, 1e150), (1e-150, 1e-150, 1e-150), (1e-150, 1, 1e150)], ids=str)
def test_units_of_columns(build, family, units):
    (X, y), units = mild(family), np.array(units)
    hard = questions(build(X * units, y, family), family, X * units, x=units)
    assert_same_answers(hard, questions(build(X, y, family), family, X))


@pytest.mark.parametrize("columns", [3, 120])
@pytest.mark.parametrize(("x", "unit"), [(1e-150, 1e150), (1e150, 1e-150), (1, 1e130), (1, 1e-130), (1e100, 1e-100)])
def test_units_of_a_gaussian_response(build, columns, x, unit):
    X, y = mild(columns=columns)
    hard = questions(build(X * x, y * unit), "gaussian", X * x, x, unit)
    is_refused = abs(np.log10(unit)) > 135 or abs(np.log10(x) - np.log10(unit)) > 152
    if is_refused:
        with pytest.raises(riata.DataError, match="too large or small to hold"):
            hard["mode"][0]()
    if is_refused or columns > len(y):
        hard = {name: hard[name] for name in hard if name not in BAYESIAN}
    assert_same_answers(hard, questions(build(X, y), "gaussian", X))


@pytest.mark.parametrize("unit", [1e150, 1e-150])
def test_units_of_a_gamma_response(build, unit):
    X, y = mild("gamma")
    hard = questions(build(X, y * unit, "gamma"), "gamma", X, z=unit)
    assert_same_answers(hard, questions(build(X, y, "gamma"), "gamma", X))


@pytest.mark.parametrize("family", EACH_FAMILY)
def test_timestamps(build, family):
    """Seconds since 1970, and the same in nanoseconds, that span a few seconds."""
    X, y = mild(family)
    units = np.array([1, 2.0**30, 1])
    stamps = (X + np.array([1.8e9, 1.8e9, 0])) * units
    hard = questions(build(stamps, y, family), family, stamps, x=units)
    assert_same_answers(hard, questions(build(X, y, family), family, X))


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("unit", [1e150, 1e-150])
def test_units_of_weights(build, family, unit):
    X, y = mild(family)
    weights = np.linspace(0.5, 2, len(y))
    hard = questions(build(X, y, family, weights=weights * unit), family, X, w=unit)
    assert_same_answers(hard, questions(build(X, y, family, weights=weights), family, X))


@pytest.mark.parametrize("unit", [1e-8, 1e-100, 1e100])
def test_a_large_spectrum_in_any_units(unit):
    """Eigenvalues are found in another way past 128 columns."""
    X, y = mild(rows=400, columns=150)
    hard, easy = (riata.Model.from_arrays(A, y, standardize=False) for A in (X * unit, X))
    assert_allclose(hard.path(0).alphas / unit**2, easy.path(0).alphas, rtol=1e-8)
    assert_allclose(hard.cv(0, folds="loo").mean_loss, easy.cv(0, folds="loo").mean_loss, rtol=1e-8)
    assert_allclose(hard.evidence().best.alpha / unit**2, easy.evidence().best.alpha, rtol=1e-5)


@pytest.mark.parametrize(("x", "y", "weight"), [(1e-170, 1, 1), (1e170, 1, 1), (1, 1e-170, 1), (1, 1e150, 1e12)])
def test_what_cannot_be_squared_is_refused(build, x, y, weight):
    X, response = mild()
    with pytest.raises(riata.DataError, match="to square"):
        build(X * x, response * y, weights=np.full(len(X), weight)).fit()
