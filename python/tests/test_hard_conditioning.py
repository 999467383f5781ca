"""Nearly dependent, duplicate and constant columns give the answer of exact arithmetic or of a mild equivalent."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from extremes import (
    BAYESIAN,
    EACH_FAMILY,
    assert_exact,
    assert_same_answers,
    eliminated,
    exact_least_squares,
    folds,
    mild,
    noting,
    questions,
)
from numpy.testing import assert_allclose
from problems import FAMILIES

import riata

pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning")


def nearly_repeated(X, gap):
    """The same span as `X`, exactly, with a condition number of about `2 / gap`."""
    return np.column_stack([X[:, 0], X[:, 0] + gap * X[:, 1], X[:, 2]])


@pytest.mark.parametrize("power", [12, 20, 26, 33, 38])
def test_ill_conditioned_least_squares(build, power):
    X, y = mild()
    X = nearly_repeated(X, 2.0**-power)
    assert_exact(build(X, y), X, y, np.ones(len(y)), max(1e-6, 2.0**power * 1e-14))


def exact_lasso(X, y, alpha, signs):
    """The lasso without standardising, in rational arithmetic, once it is shown to have these signs."""
    exact = np.vectorize(Fraction)
    X, y, active = exact(X) - exact(X).mean(0), exact(y) - exact(y).mean(), np.flatnonzero(signs)
    pulls = X[:, active].T @ y - len(y) * Fraction(alpha) * signs[active].astype(int).astype(object)
    table, coef = np.column_stack([X[:, active].T @ X[:, active], pulls]), exact(np.zeros(len(signs)))
    coef[active] = eliminated(table, len(active))[:, -1]
    assert (np.sign(coef) == signs).all() and (np.abs(X.T @ (y - X @ coef)) <= len(y) * Fraction(alpha)).all()
    return coef.astype(float)


@pytest.mark.parametrize("power", [12, 20, 26, 33, 38])
def test_the_exact_path_of_near_repeats(build, power):
    X, y = mild()
    X, tolerance = nearly_repeated(X, 2.0**-power), max(1e-6, 2.0**power * 1e-14)
    model = build(X, y, standardize=False)
    lars, least = model.lars(), exact_least_squares(X, y, np.ones(len(y)))
    for path in (lars, model.lars(method="lar")):
        assert_allclose(path.coefs[-1], least[0][1:], rtol=tolerance)
        assert_allclose(path.deviances[-1], least[2], rtol=tolerance)
    alphas, middles = (lars.alphas[1:] + lars.alphas[:-1]) / 2, (lars.coefs[1:] + lars.coefs[:-1]) / 2
    # Knots that are closer than this are no more certain than their distance.
    is_long = lars.alphas[1:] < 0.9 * lars.alphas[:-1]
    alphas, middles = alphas[is_long], middles[is_long]
    for alpha, middle, on_grid in zip(alphas, middles, model.path(alphas=alphas).coefs, strict=True):
        expected = exact_lasso(X, y, alpha, np.sign(middle))
        for coef in (middle, on_grid, model.fit(alpha).coef, model.fit(alpha, solver="lars").coef):
            assert_allclose((X - X.mean(0)) @ (coef - expected), 0, atol=tolerance)


@pytest.mark.parametrize("power", [20, 26, 33])
def test_the_exact_path_of_wide_data_of_nearly_low_rank(power):
    """The last column alone differs from a combination of three others."""
    X, y = mild(columns=4)
    wide = np.column_stack(
        [X[:, :3] @ np.random.default_rng(0).integers(-3, 4, (3, 120)), X[:, 0] + X[:, 3] / 2**power]
    )
    lars = riata.Model.from_arrays(wide, y).lars()
    assert_allclose(lars.deviances[-1], exact_least_squares(X, y, np.ones(len(y)))[2], rtol=1e-5)


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("power", [20, 26, 33, 38])
def test_faint_penalties_and_idle_bounds_on_near_repeats(build, family, power):
    X, y = mild(family)
    build = partial(build, theta=3) if family == "negative_binomial" else build
    model, easy = build(nearly_repeated(X, 2.0**-power), y, family), build(X, y, family).fit()
    side = {"lower": [-np.inf, 0, -np.inf]} if easy.coef[1] > 0 else {"upper": [np.inf, 0, np.inf]}
    for name, ask in {
        "lasso": lambda: model.fit(1e-300).coef,
        "ridge": lambda: model.fit(1e-300, 0).coef,
        "net path": lambda: model.path(0.5, [1, 1e-3, 1e-40, 0]).coefs[-2],
        "ridge path": lambda: model.path(0, np.logspace(0, -40, 15)).coefs[-1],
        "bounds": lambda: model.fit(**side).coef,
        "free columns": lambda: model.fit(1e-9, penalty_factor=[0, 0, 1]).coef,
    }.items():
        with noting(name):
            assert_allclose(ask()[1:] * [2.0**-power, 1], easy.coef[1:], atol=max(1e-6, 2.0**power * 1e-14))


@pytest.mark.parametrize("family", ["gaussian", "logit"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("power", [20, 26, 33])
def test_folds_tell_near_repeats_apart_under_a_faint_penalty(build, family, l1_ratio, power):
    X, y = mild(family)
    hard, easy = build(nearly_repeated(X, 2.0**-power), y, family), build(X, y, family)
    assert np.isfinite(hard.cv(l1_ratio, folds=folds(hard, len(y))).mean_loss).all()
    if hard.is_streamed:
        with pytest.raises(riata.ModelError, match="too faint to decide among columns"):
            hard.cv(l1_ratio, [1, 1e-300])
        return
    for held in (folds(hard, len(y)), "loo"):
        assert_allclose(*(model.cv(l1_ratio, [1e-300], folds=held).mean_loss for model in (hard, easy)), rtol=1e-3)
    assert (hard.stability(alphas=1e-300, subsamples=4).frequencies == 1).all()


@pytest.mark.parametrize("family", FAMILIES[1:])
@pytest.mark.parametrize("power", [20, 26, 33, 38])
def test_ill_conditioned_likelihoods(build, family, power):
    X, y = mild(family)
    model, easy = build(nearly_repeated(X, 2.0**-power), y, family), build(X, y, family).fit()
    hard = model.fit()
    for ours, theirs in [(hard.coef, easy.coef), (hard.stderr, easy.stderr)]:
        assert_allclose(ours[1:] * [2.0**-power, 1], theirs[1:], atol=max(1e-6, 2.0**power * 1e-14))


@pytest.mark.parametrize("family", EACH_FAMILY)
def test_priors_and_penalties_treat_near_repeats_as_repeats(build, family):
    X, y = mild(family)
    # An unknown θ would come from the unpenalised fit, which does tell them apart.
    build = partial(build, theta=3) if family == "negative_binomial" else build
    hard, easy = (questions(build(A, y, family), family, A) for A in (nearly_repeated(X, gap) for gap in (2**-32, 0)))
    assert_same_answers(
        {name: hard[name] for name in hard if name in ("ridge", "ridge cv", "loo", *BAYESIAN[:4])}, easy
    )


@pytest.mark.parametrize("family", ["logit", "poisson"])
@pytest.mark.parametrize("power", [10, 20, 26, 30, 33])
def test_separation_hidden_in_near_repeats(build, family, power):
    """The second column separates the rows in which it is not zero, however it is mixed with the first."""
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, y = mild(family, columns=3)
        X[:, 1] = np.abs(X[:, 1]) * (random.random(len(y)) < 0.3)
        y[X[:, 1] > 0] = 0
        model = build(nearly_repeated(X, 2.0**-power), y, family)
        try:
            assert model.separation().separated_rows == np.count_nonzero(X[:, 1])
        except riata.DataError as error:
            assert power > 20 and "tiny difference between `x1`" in str(error)


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("value", [0, 0.1, 1e150])
def test_a_constant_column_changes_nothing(build, family, value):
    X, y = mild(family)
    wider = np.column_stack([X, np.full(len(y), value)])
    hard, easy = build(wider, y, family), build(X, y, family)
    for ask in (
        lambda model: model.fit(),
        lambda model: model.fit(0.01, 0.5),
        lambda model: model.path(0).at(0.01),
        lambda model: model.cv(folds=folds(model, len(y))).best,
        lambda model: model.mode(),
        lambda model: model.posterior(method="laplace"),
    ):
        ours, theirs = ask(hard), ask(easy)
        assert_allclose(ours.coef, [*theirs.coef, 0], atol=1e-4)
        assert_allclose(ours.predict(wider), theirs.predict(X), rtol=1e-4, atol=1e-4)
    assert hard.prune(np.inf).dropped == ("x3",)


@pytest.mark.parametrize("family", EACH_FAMILY)
def test_duplicate_columns_share_their_effect(build, family):
    X, y = mild(family)
    twice = np.hstack([X, X])
    hard, easy = build(twice, y, family), build(X, y, family)
    assert_allclose(hard.fit().coef, np.tile(easy.fit().coef / 2, 2), atol=1e-6)
    assert_allclose(hard.fit(0.1, 0).coef, np.tile(easy.fit(0.05, 0).coef / 2, 2), atol=1e-6)
    assert_allclose(hard.fit(0.02).predict(twice), easy.fit(0.02).predict(X), atol=1e-5)
    assert_allclose(*(model.cv(folds=folds(model, len(y))).mean_loss for model in (hard, easy)), rtol=1e-3)
    ours, theirs = (
        model.posterior(riata.Normal(0, scale), method="laplace") for model, scale in [(hard, 1), (easy, 2**0.5)]
    )
    assert_allclose(ours.log_evidence, theirs.log_evidence, rtol=1e-6)
    assert np.isinf(hard.vif().column_values).all() and hard.prune(np.inf).kept == ("x0", "x1", "x2")
    if family == "gaussian":
        assert_allclose(hard.lars().coefs[-1].reshape(2, 3).sum(0), easy.fit().coef, atol=1e-7)
