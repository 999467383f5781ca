"""Vanishing or overwhelming penalties and priors give the answer of their limit."""

from functools import partial

import numpy as np
import pytest
from extremes import EACH_FAMILY, folds, mild
from numpy.testing import assert_allclose
from problems import FAMILIES, deviance, score
from scipy.optimize import brentq, minimize

import riata

pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_extreme_alphas(build, family, l1_ratio):
    X, y = mild(family)
    model = build(X, y, family, **{"theta": 3} if family == "negative_binomial" else {})
    free, alphas = model.fit(), [1e300, 1e-300]
    assert_allclose([model.fit(alpha, l1_ratio).coef for alpha in alphas], [np.zeros(3), free.coef], atol=1e-6)
    path = model.path(l1_ratio, alphas)
    assert_allclose(path.deviances, [free.null_deviance, free.deviance], rtol=1e-6)
    for held in [folds(model, len(y)), "loo"][: 2 - model.is_streamed]:
        ours, theirs = (model.cv(l1_ratio, grid, folds=held).mean_loss for grid in (alphas, [1e9, 1e-9]))
        assert_allclose(ours, theirs, rtol=1e-3)


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_extreme_alphas_on_wide_data(build, family, l1_ratio):
    X, y = mild(family, rows=20, columns=50)
    model = build(X, y, family, **{"theta": 3} if family == "negative_binomial" else {})
    assert_allclose(model.fit(1e300, l1_ratio).coef, 0, atol=1e-290)
    if family in ("gaussian", "gamma"):
        fit = model.fit(1e-300, l1_ratio)
        for coef in (fit.coef, model.path(l1_ratio, [0.1, 1e-300]).coefs[-1]):
            assert_least_penalty(X, coef, l1_ratio)
    else:
        with pytest.warns(riata.SeparationWarning):
            fit = model.fit(1e-300, l1_ratio)
        with pytest.raises(riata.ModelError, match="too faint to tell from none"):
            model.path(l1_ratio, [0.1, 1e-300])
    assert_allclose(fit.predict(X), y, atol=1e-6)


def assert_least_penalty(X, coef, l1_ratio):
    """Among equal fits: some combination of the rows is a subgradient of the penalty."""
    Z, b = (X - X.mean(0)) / X.std(0), coef * X.std(0)
    slopes, is_free = l1_ratio * np.sign(b) + (1 - l1_ratio) * b, np.abs(b) > 1e-9
    pulls = Z.T @ np.linalg.lstsq(Z[:, is_free].T, slopes[is_free], rcond=1e-10)[0]
    assert_allclose(pulls[is_free], slopes[is_free], atol=1e-5)
    assert (np.abs(pulls[~is_free]) <= l1_ratio + 1e-5).all()


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_vanishing_penalty_still_chooses_among_dependent_columns(build, family, l1_ratio):
    X, y = mild(family)
    X = np.column_stack([X, X[:, 0] - X[:, 1], X[:, 0] + 2 * X[:, 2]])
    model = build(X, y, family)
    fit = model.fit(1e-300, l1_ratio)
    assert_allclose(fit.predict(X), model.fit().predict(X), rtol=1e-6, atol=1e-6)
    assert_least_penalty(X, fit.coef, l1_ratio)


@pytest.mark.parametrize("alpha", [1e-9, 1e-12, 1e-15])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_faint_penalty_under_separation(build, alpha, l1_ratio):
    X, y = np.array([[-1.0], [1]] * 3), np.array([0.0, 1] * 3)
    slope = brentq(lambda b: np.logaddexp(0, b) + np.log(alpha * (l1_ratio or b)), 1, 100)
    assert_allclose(build(X, y, "logit").fit(alpha, l1_ratio).coef, slope, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_a_constant_response_with_bounds_that_exclude_zero(build, family, alpha):
    """The second column repeats the first, and can undo what the bound forces on that."""
    X = mild()[0][:, [0, 0, 2]]
    options = {"weights": np.full(len(X), 4)} | ({"theta": 3} if family == "negative_binomial" else {})
    y = np.full(len(X), 0.25)
    fit = build(X, y, family, **options).fit(alpha, 0, lower=[0.05, -np.inf, -np.inf])
    assert fit.coef[0] >= 0.05
    scores = score(family, y, fit.predict(X, scale="link"), 3)
    assert_allclose(X[:, 1:].T @ scores / len(X) + alpha * X.var(0)[1:] * fit.coef[1:], 0, atol=1e-10)


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("mean", [1e3, 1e6, 1e9])
def test_a_prior_on_the_intercept_far_from_the_data(build, family, mean):
    X, y = mild(family)
    known = {"gaussian": {"sigma": 1}, "gamma": {"dispersion": 1}}.get(family, {})
    theta = {"theta": 3} if family == "negative_binomial" else {}
    X[:, 0] += mean
    model = build(X, y, family, standardize=False, **theta)
    centred = np.column_stack([np.ones(len(y)), X - [mean, 0, 0]])
    for scale in (1, mean):
        # The intercept at the mean and the slopes, in units that make the problem mild.
        units = np.array([1, scale / mean, 1, 1])

        def objective(b, units=units, scale=scale):
            b = b * units
            return deviance(family, y, centred @ b, 3).sum() + b[1:] @ b[1:] + ((b[0] - mean * b[1]) / scale) ** 2

        best = minimize(objective, np.zeros(4), jac="3-point", tol=1e-7).x * units
        priors = {"prior": riata.Normal(0, 1), "intercept_prior": riata.Normal(0, scale), **known}
        for answer in (model.mode(**priors), model.posterior(method="laplace", **priors)):
            assert_allclose(answer.coef / units[1:], best[1:] / units[1:], atol=1e-4)
            assert_allclose(answer.predict(X, scale="link"), centred @ best, atol=1e-4)


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("scale", [1e-6, 1e-12, 1e-100])
def test_a_very_narrow_prior_fixes_its_coefficient(build, family, scale):
    X, y = mild(family)
    known = {"gaussian": {"sigma": 1}, "gamma": {"dispersion": 1}}.get(family, {})
    build, flat = partial(build, theta=3) if family == "negative_binomial" else build, riata.Flat()
    mode = build(X, y, family).mode({".": flat, "x0": riata.Normal(0.3, scale)}, intercept_prior=flat, **known)
    assert_allclose(mode.coef, [0.3, *build(X[:, 1:], y, family, offset=0.3 * X[:, 0]).fit().coef], atol=1e-6)


@pytest.mark.parametrize(
    "prior",
    [
        lambda _: riata.Laplace(0.1, 0.05),
        lambda _: riata.StudentT(3, 0, 1),
        lambda size: riata.MultivariateNormal(np.arange(size) / 5, np.eye(size) + 1),
    ],
    ids=["laplace", "t", "joint"],
)
@pytest.mark.parametrize("shape", [riata.Laplace, riata.Cauchy, riata.Normal])
def test_any_prior_on_a_far_intercept_has_the_mode_of_a_column_of_ones(prior, shape):
    """At a mean of 1,000 that column is still easy to solve for."""
    X, y = mild("poisson")
    X, options = X + np.array([1000, -500, 0]), {"family": "poisson", "standardize": False}
    ours = riata.Model.from_arrays(X, y, **options).mode(prior(3), intercept_prior=shape(2, 300))
    ones = riata.Model.from_arrays(np.c_[X, np.ones(len(y))], y, intercept=False, **options)
    theirs = ones.mode({".": prior(4), "x3": shape(2, 300)})
    assert_allclose([*ours.coef, ours.intercept], theirs.coef, rtol=1e-4, atol=1e-6)


def test_theta_is_estimated_under_a_prior_on_a_far_intercept():
    X, y = mild("negative_binomial")
    X, options = X + np.array([1000, -500, 0]), {"family": "negative_binomial", "standardize": False}
    ours = riata.Model.from_arrays(X, y, **options).mode(riata.Normal(0, 1), intercept_prior=riata.Normal(2, 300))
    ones = riata.Model.from_arrays(np.c_[X, np.ones(len(y))], y, intercept=False, **options)
    theirs = ones.mode({".": riata.Normal(0, 1), "x3": riata.Normal(2, 300)})
    assert_allclose([*ours.coef, ours.intercept, ours.theta], [*theirs.coef, theirs.theta], rtol=1e-4, atol=1e-6)
