"""Columns that repeat others, exactly or nearly, where a small gradient does not prove that a fit is right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import riata
from riata.sklearn import RidgeCV

FAMILIES = ["binomial", "poisson", "gamma", "negative_binomial"]


def sample(family, rows=400):
    """Columns with few bits, so that their sums are exact, and a response."""
    random = np.random.default_rng(3)
    X = np.round(64 * random.normal(size=(rows, 3))) / 64
    mean = np.exp(X @ [0.4, -0.3, 0.5])
    y = {
        "gaussian": lambda: random.normal(mean),
        "binomial": lambda: random.binomial(1, mean / (1 + mean)),
        "poisson": lambda: random.poisson(mean),
        "gamma": lambda: random.gamma(3, mean),
        "negative_binomial": lambda: random.poisson(random.gamma(2, mean)),
    }[family]()
    return X, y


@pytest.mark.parametrize("bits", [12, 18, 24, 30, 36])
@pytest.mark.parametrize("family", FAMILIES)
def test_maximum_likelihood_finds_an_effect_in_the_gap_between_near_duplicates(family, bits):
    X, y = sample(family)
    gap = 2.0**-bits
    near = riata.Model.from_arrays(np.c_[X[:, :2], X[:, 0] + gap * X[:, 2]], y, family=family)
    apart = riata.Model.from_arrays(X, y, family=family)
    fit, expected = near.fit(), apart.fit()
    rounding = max(1e-7, 1e-14 / gap)
    assert_allclose(fit.deviance, expected.deviance, rtol=rounding)
    assert_allclose(fit.coef[1:] * [1, gap], expected.coef[1:], rtol=rounding)
    assert_allclose(fit.stderr[1:] * [1, gap], expected.stderr[1:], rtol=rounding)
    tests = [model.likelihood_ratio_tests().terms["x1"].statistic for model in (near, apart)]
    assert_allclose(*tests, rtol=100 * rounding)


@pytest.mark.parametrize("family", FAMILIES)
def test_profiles_allow_for_that_gap(family):
    X, y = sample(family)
    near = np.c_[X[:, :2], X[:, 0] + 2.0**-18 * X[:, 2]]
    assert_allclose(*(riata.Model.from_arrays(A, y, family=family).profile().lower[2] for A in (near, X)), rtol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_two_near_dependencies_leave_the_errors_of_predictions_alone(family):
    X, y = sample(family)
    X = np.c_[X, np.roll(X, 1, axis=0)] + 2
    near = X.copy()
    near[:, 2], near[:, 5] = X[:, 0] - X[:, 1] + 2.0**-28 * X[:, 2], X[:, 3] - X[:, 4] + 2.0**-28 * X[:, 5]
    hard, easy = (riata.Model.from_arrays(A, y, family=family) for A in (near, X))
    assert_allclose(hard.fit().intercept_stderr, easy.fit().intercept_stderr, rtol=1e-5)
    assert_allclose(hard.fit().confidence(near).sd, easy.fit().confidence(X).sd, rtol=1e-5)
    if family == "gaussian":
        assert_allclose(hard.influence().leverage, easy.influence().leverage, rtol=1e-5)


@pytest.mark.parametrize("alpha", [1e-10, 1e-14, 1e-30])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_faint_ridge_shares_an_effect_so_that_its_penalty_is_least(family, alpha):
    X, y = sample(family)
    whole = riata.Model.from_arrays(X, y, family=family).fit().coef
    model = riata.Model.from_arrays(np.c_[X, 3 * X[:, 0]], y, family=family, standardize=False)
    # With a + 3·b fixed, a² + 2·b² is least at b = 1.5·a.
    expected = [whole[0] / 5.5, *whole[1:], 1.5 * whole[0] / 5.5]
    factors = [1, 1, 1, 2]
    assert_allclose(model.fit(alpha, 0, penalty_factor=factors).coef, expected, rtol=1e-6)
    path = model.path(0, alphas=np.geomspace(1, alpha, 20), penalty_factor=factors)
    assert_allclose(path.coefs[-1], expected, rtol=1e-6 if family == "gaussian" else 1e-2)


@pytest.mark.parametrize("cv", [None, 3])
def test_a_vanishing_ridge_on_a_square_matrix_has_the_least_norm(cv):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40, 40)), random.normal(size=40)
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-12) @ (y - y.mean())
    assert_allclose(RidgeCV(alphas=[1e-16], cv=cv).fit(X, y).coef_, expected, atol=1e-9)
