"""Least angle regression against scikit-learn, and stability selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LassoLarsIC, lars_path
from support import correlated

from riata import Model, ModelError


def test_the_lasso_knots_are_scikit_learns():
    X, y = correlated(100, 6)
    lars = Model.from_arrays(X, y).lars()
    alphas, _, coefs = lars_path((X - X.mean(0)) / X.std(0), y - y.mean(), method="lasso")
    assert_allclose(lars.alphas, alphas, atol=1e-10)
    assert_allclose(lars.coefs * X.std(0), coefs.T, atol=1e-9)
    assert_allclose(lars.intercepts, y.mean() - lars.coefs @ X.mean(0))
    assert lars.entered[0] == (f"x{np.abs(coefs[:, 1]).argmax()}",)


def test_least_angle_regression_keeps_the_active_correlations_equal():
    # scikit-learn's "lar" is no oracle: it adds a knot where a coefficient crosses zero, as one does here.
    X, y = correlated(100, 6)
    lars, active = Model.from_arrays(X, y).lars("lar"), set()
    assert len(lars.alphas) == 7 and not any(lars.left)
    for alpha, intercept, coef, entered in zip(lars.alphas, lars.intercepts, lars.coefs, lars.entered, strict=True):
        active |= {lars.names.index(name) for name in entered}
        pulls = np.abs((X / X.std(0)).T @ (y - intercept - X @ coef)) / 100
        assert_allclose([*pulls[list(active)], pulls.max()], alpha, atol=1e-10)


def test_the_criteria_are_scikit_learns_with_the_intercept_counted():
    X, y = correlated(100, 6)
    lars = Model.from_arrays(X, y).lars(sigma=1.5)
    theirs = LassoLarsIC("bic", noise_variance=1.5**2).fit((X - X.mean(0)) / X.std(0), y)
    assert_allclose(lars.bic, theirs.criterion_ + np.log(100))
    assert lars.sigma_source == "given"


def test_the_lars_solver_and_a_knot_are_the_lasso_fit(homes):
    model = Model("price ~ area + rooms + garden + town", homes)
    lars = model.lars()
    for solver in ["auto", "lars"]:
        fit = model.fit(lars.alphas[3], solver=solver)
        assert fit.names == lars.names
        assert_allclose(fit.coef, lars.coefs[3], atol=1e-4)


def test_the_elastic_net_selects_a_group_that_the_lasso_splits():
    random = np.random.default_rng(0)
    X, signal = random.standard_normal((200, 30)), random.standard_normal(200)
    X[:, :4] = signal[:, None] + 0.01 * X[:, :4]
    model = Model.from_arrays(X, 2 * signal + random.standard_normal(200))
    lasso, net = model.stability(), model.stability(l1_ratio=0.5)
    assert lasso.frequencies[:4].min() < 0.5 and lasso.frequencies[:4].sum() >= 1
    assert net.selected == ("x0", "x1", "x2", "x3") and list(net.selected_indices) == [0, 1, 2, 3]
    assert_array_equal(net.frequencies, net.frequency_path.max(0))


def test_stability_takes_its_settings(homes):
    model = Model("garden ~ .", homes, family="binomial")
    found = model.stability(0.5, 10, alphas=[100], threshold=1, penalty_factor={"rooms": 0})
    assert found.selected == ("rooms",) and found.frequencies.sum() == 1
    first, again, other = (model.stability(subsamples=20, seed=seed, alphas=[0.05]).frequencies for seed in (1, 1, 2))
    assert list(first) == list(again) != list(other)
    with pytest.raises(ModelError, match="ridge"):
        model.stability(0)
