"""Extreme numbers give the answer of an equivalent mild problem, a closed form or exact arithmetic, or a clear error."""

import itertools
from contextlib import contextmanager
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from problems import FAMILIES, deviance, keywords, mean_of, responses, score
from scipy.optimize import brentq, minimize
from scipy.special import digamma

import riata

pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning")
STORES = ("dense", "sparse", "streamed")
BAYESIAN = ("mode", "laplace", "exact", "nuts", "shrunk")
EACH_FAMILY = ("gaussian", "logit", "poisson", "gamma", "negative_binomial")


@pytest.fixture(params=STORES)
def build(request, tmp_path):
    """Makes models whose rows are in an array, a sparse matrix or three Parquet files."""
    numbers = itertools.count()

    def build(X, y, family="gaussian", **options):
        options |= keywords(family)
        if request.param != "streamed":
            return riata.Model.from_arrays(sp.csc_array(X) if request.param == "sparse" else X, y, **options)
        roles = {role: options[role] for role in ("weights", "frequency", "offset") if role in options}
        frame = pd.DataFrame(X).add_prefix("x")
        formula = f"y ~ {options.pop('intercept', True):d} + " + " + ".join(frame)
        frame = frame.assign(y=y, fold=np.arange(len(y)) % 3, **roles)
        (folder := tmp_path / str(next(numbers))).mkdir()
        for part, rows in enumerate(np.array_split(np.arange(len(y)), min(3, len(y)))):
            frame.iloc[rows].to_parquet(folder / f"{part}.parquet")
        return riata.Model(formula, folder, **options | {role: role for role in roles})

    return build


@contextmanager
def noting(name):
    try:
        yield
    except Exception as error:
        error.add_note(f"when asked for {name}")
        raise


def mild(family="gaussian", rows=90, columns=3):
    """Columns on a grid of 2⁻¹⁰, so that a large shift loses nothing."""
    random = np.random.default_rng(5)
    X = np.round(1024 * (random.standard_normal((rows, columns)) + random.standard_normal((rows, 1)))) / 1024
    return X, responses(family, 0.3 + X[:, :3] @ [0.6, -0.4, 0.0], random)


def folds(model, rows):
    return "fold" if model.is_streamed else np.arange(rows) % 3


def questions(model, family, X, x=1.0, y=1.0, z=1.0, w=1.0):
    """Each verb's answer, less the units of the columns (`x`), a Gaussian (`y`) or gamma (`z`) response, and weights."""
    new = X[:4]

    def estimates(fit):
        return [fit.coef * x / y, fit.predict(new) / y / z]

    def fit():
        fit = model.fit()
        interval = fit.confidence(new)
        return [*estimates(fit), fit.stderr * x / y, fit.pvalues, fit.deviance / y / y / w + 1, interval.upper / y / z]

    def path(l1_ratio):
        path = model.path(l1_ratio)
        return [path.alphas / y**l1_ratio, path.coefs * x / y]

    def cv(l1_ratio, folds):
        cv = model.cv(l1_ratio, np.array([0.3, 0.03, 0.003]) * y**l1_ratio, folds=folds)
        return [cv.mean_loss / y / y, cv.se_loss / y / y, *estimates(cv.best)]

    def lars():
        lars = model.lars()
        return [lars.alphas / y, lars.coefs * x / y, lars.cp]

    def posterior(method, **options):
        posterior = model.posterior(method=method, chains=2, draws=300, **options)
        table, slopes, interval = (
            posterior.table(),
            slice(1, 1 + X.shape[1]),
            posterior.predictive(new, weights=np.full(len(new), w)),
        )
        return [*estimates(posterior), table.sd[slopes] * x / y, table.upper[slopes] * x / y, interval.sd / y / z]

    asked = {
        "fit": (fit, 1e-6),
        "lasso": (lambda: estimates(model.fit(0.02 * y)), 1e-5),
        "ridge": (lambda: estimates(model.fit(0.02, 0)), 1e-5),
        "lasso path": (lambda: path(1), 3e-3),
        "ridge path": (lambda: path(0), 3e-3),
        "lasso cv": (lambda: cv(1, folds(model, len(X))), 3e-3),
        "ridge cv": (lambda: cv(0, folds(model, len(X))), 3e-3),
        "vif": (lambda: [model.vif().column_values, model.prune(1.5).kept_indices], 1e-6),
        "mode": (lambda: estimates(model.mode()), 1e-5),
        "laplace": (lambda: posterior("laplace"), 1e-4),
    }
    if family == "gaussian":
        asked |= {"lars": (lars, 1e-6), "exact": (lambda: posterior("exact"), 1e-5)}
    elif family != "gamma":
        asked["separation"] = (lambda: [model.separation().separated_rows], 0)
    if not model.is_streamed:
        asked["loo"] = (lambda: cv(0, "loo"), 3e-3)
        asked["nuts"] = (lambda: posterior("nuts"), 0.3)
        asked["shrunk"] = (lambda: posterior("auto", prior=riata.Laplace(0, y)), 0.3)
    return asked


def assert_same_answers(hard, easy):
    for name, (ask, tolerance) in hard.items():
        with noting(name):
            for ours, theirs in zip(ask(), easy[name][0](), strict=True):
                assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * np.nanmax(np.abs(theirs), initial=0))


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


def eliminated(table, size):
    for pivot in range(size):
        table[pivot] /= table[pivot, pivot]
        others = np.arange(len(table)) != pivot
        table[others] -= np.outer(table[others, pivot], table[pivot])
    return table


def exact_least_squares(X, y, weights):
    """The intercept and slopes, their unscaled variances, and the sum of squares, in rational arithmetic."""
    exact = np.vectorize(Fraction)
    rows, size = exact(np.column_stack([np.ones(len(y)), X, y])), X.shape[1] + 1
    table = np.hstack([rows.T @ (rows * exact(weights)[:, None]), np.eye(size + 1, dtype=int).astype(object)])
    table = eliminated(table, size)
    return table[:size, size].astype(float), table[:size, size + 1 :].diagonal().astype(float), float(table[size, size])


def assert_exact(model, X, y, weights, tolerance):
    coef, variances, squares = exact_least_squares(X, y, weights)
    errors = np.sqrt(variances * squares / (len(y) - len(coef)))
    flat = {"prior": riata.Flat(), "intercept_prior": riata.Flat(), "sigma": 1}
    answers = {"fit": model.fit, "exact": lambda: model.posterior(**flat)}
    fit = model.fit()
    assert_allclose(fit.stderr, errors[1:], rtol=tolerance)
    assert_allclose(fit.deviance, squares, rtol=tolerance)
    centred = X - np.average(X, axis=0, weights=weights)
    assert_allclose(model.vif().column_values, variances[1:] * (weights @ centred**2), rtol=tolerance)
    answers |= {"mode": lambda: model.mode(**flat), "laplace": lambda: model.posterior(method="laplace", **flat)}
    for name, ask in answers.items():
        with noting(name):
            answer = ask()
            assert_allclose(
                getattr(answer, "coef", answer), coef[1:], rtol=tolerance, atol=tolerance * errors[1:].min()
            )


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


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "negative_binomial"])
def test_one_row(build, family):
    X, y = np.array([[2.0, 0, -1]]), np.array([3.0])
    model = build(X, y, family)
    fits = [model.fit(), model.fit(0.1), model.path().at(0.1), model.path(0).at(0.1)]
    assert_allclose([fit.predict(2 * X) for fit in fits], 3, rtol=1e-6)
    assert np.isnan(fits[0].stderr).all() and np.isinf(model.vif().column_values).all()
    assert model.prune().kept == () and model.separation().kind == "none"
    with pytest.raises(riata.DataError, match="two rows"):
        model.cv()
    known = {"gaussian": {"sigma": 1}, "poisson": {}}.get(family, {"dispersion": 1})
    for answer in (
        model.mode(riata.Normal(0, 1), **known),
        model.posterior(riata.Normal(0, 1), method="laplace", **known),
    ):
        assert_allclose(answer.predict(X, scale="link"), 3 if family == "gaussian" else np.log(3), rtol=1e-6)


def test_weights_spanning_twelve_powers_in_least_squares(build):
    X, y = mild()
    for weights in (np.logspace(-6, 6, 90), *(np.where(np.arange(90) < heavy, 1e12, 1) for heavy in (1, 2))):
        assert_exact(build(X, y, weights=weights), X, y, weights, 1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_of_negligible_weight_change_nothing(build, family):
    X, y = mild(family, rows=180)
    weights = np.where(np.arange(180) < 90, 1, 1e-12)
    theta = {"theta": 3} if family == "negative_binomial" else {}
    hard = questions(build(X, y, family, weights=weights, **theta), family, X)
    easy = questions(build(X[:90], y[:90], family, **theta), family, X[:90])
    # Where the noise is unknown, each row still counts as an observation of it.
    skipped = ("fit", "lars", *BAYESIAN) * (family in ("gaussian", "gamma"))
    assert_same_answers({name: hard[name] for name in hard if name not in (*skipped, "loo")}, easy)


def newton(X, y, family, weights=1.0, theta=None):
    """Maximum likelihood with the logit or log link, and its standard errors."""
    A = np.column_stack([np.ones(len(y)), X])
    mean = np.average(y, weights=weights * np.ones(len(y)))
    coef = np.r_[np.log(mean), np.zeros(X.shape[1])]
    for _ in range(60):
        mean = mean_of(family, A @ coef)
        curvature = mean * (1 - mean) if family == "logit" else mean / (1 + mean / (theta or np.inf))
        root = np.linalg.pinv(A * np.sqrt(weights * curvature)[:, None])
        step = root @ (np.sqrt(weights / curvature) * score(family, y, A @ coef, theta))
        coef -= step / max(1, np.abs(step).max())
    return coef, np.linalg.norm(root, axis=1)


def assert_likeliest(model, coef, errors):
    """With so much information, default priors move no estimate by a tenth of its standard error."""
    fit = model.fit()
    assert_allclose(fit.stderr, errors[1:], rtol=1e-5)
    answers = {"fit": lambda: fit, "lasso": lambda: model.fit(1e-300), "mode": model.mode}
    answers["laplace"] = lambda: model.posterior(method="laplace")
    if not model.is_streamed:
        answers |= {"auto": model.posterior, "nuts": lambda: model.posterior(method="nuts", draws=400)}
    for name, ask in answers.items():
        with noting(name):
            answer = ask()
            assert_allclose((np.r_[answer.intercept, answer.coef] - coef) / errors, 0, atol=0.2)
            if isinstance(answer, riata.Posterior):
                assert_allclose(answer.table().sd[: len(coef)], errors, rtol=0.15)
                assert np.isfinite(answer.predictive(np.ones((1, len(coef) - 1))).upper).all()


@pytest.mark.parametrize("kind", ["poisson", "negative_binomial", "trials", "repeats", "spanning"])
def test_counts_of_a_billion(build, kind):
    (X, y), random = mild("logit"), np.random.default_rng(1)
    eta, billions = X @ [0.6, -0.4, 0], np.full(len(X), 10**9)
    family, options = {"poisson": (kind, {}), "negative_binomial": (kind, {"theta": 3})}.get(kind, ("logit", {}))
    if kind == "repeats":
        options = {"frequency": billions}
    else:
        if family == "logit":
            options = {"weights": billions if kind == "trials" else np.round(np.logspace(0, 12, len(X))).astype(int)}
        y = responses(family, eta + np.log(1e9) * (family != "logit"), random, options.get("weights", 1))
    weights = options.get("weights", options.get("frequency", 1.0))
    model = build(X, y, family, **options)
    assert_likeliest(model, *newton(X, y, family, weights, options.get("theta")))
    assert np.isfinite(model.cv(folds=folds(model, len(y))).mean_loss).all()


def test_theta_from_counts_of_a_billion(build):
    """They are a gamma variable, to within their Poisson noise."""
    X, y = mild("gamma")
    counts = build(X, np.round(1e9 * y), "negative_binomial")
    fit, gamma = counts.fit(), build(X, y, "gamma").fit()
    assert_allclose(fit.coef, gamma.coef, atol=1e-6)
    shape = brentq(lambda shape: np.log(shape) - digamma(shape) - gamma.deviance / 2 / len(y), 0.1, 100)
    assert_allclose(fit.theta, shape, rtol=1e-5)
    assert_allclose(counts.mode().coef, gamma.coef, atol=0.01)
    assert_allclose(counts.posterior(method="laplace").coef, gamma.coef, atol=0.01)


@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_one_event_in_a_million_rows(build, family):
    """The column has three values, so that three rows with repeats are the same data."""
    X, y = np.tile([-1.0, 0, 0, 1, 1], 200_000)[:, None], np.zeros(1_000_000)
    y[500_001] = 1
    few, outcomes, repeats = np.array([[-1.0], [0], [1], [0]]), np.array([0.0, 0, 0, 1]), [200_000, 399_999, 400_000, 1]
    hard, easy = build(X, y, family), build(few, outcomes, family, frequency=np.array(repeats))
    coef, errors = newton(few, outcomes, family, np.array(repeats))
    fit = hard.fit()
    assert_allclose([fit.intercept, *fit.coef, *fit.stderr], [*coef, errors[1]], rtol=1e-6)
    assert hard.separation().kind == "none"
    assert_allclose(hard.mode().coef, easy.mode().coef, rtol=1e-5)
    assert_allclose(hard.fit(1e-7).coef, easy.fit(1e-7).coef, rtol=1e-5)
    with pytest.raises(ValueError, match="fold"):
        hard.cv()


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("stream", [False, True])
def test_a_level_missing_from_a_fold(family, stream, tmp_path):
    X, y = mild(family)
    frame = pd.DataFrame({"y": y, "x": X[:, 0], "g": ["a", *"bc" * 44, "b"], "fold": np.arange(90) % 3})
    frame.to_parquet(tmp_path / "rows.parquet")
    options = keywords(family) | ({"theta": 3} if family == "negative_binomial" else {})
    cv = riata.Model("y ~ x + g", tmp_path / "rows.parquet", stream=stream, **options).cv(0.5, [0.01], folds="fold")
    fit = riata.Model("y ~ x + g", frame[frame.fold != 0], **options).fit(0.01, 0.5)
    held = frame[frame.fold == 0]
    eta = fit.intercept + np.column_stack([held.x, held.g == "b", held.g == "c"]) @ fit.coef
    assert np.isclose(cv.fold_losses[0], deviance(family, held.y, eta, 3).mean(), rtol=1e-3).any()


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


@pytest.mark.parametrize("unit", [1e-8, 1e-100, 1e100])
def test_a_large_spectrum_in_any_units(unit):
    """Eigenvalues are found in another way past 128 columns."""
    X, y = mild(rows=400, columns=150)
    hard, easy = (riata.Model.from_arrays(A, y, standardize=False) for A in (X * unit, X))
    assert_allclose(hard.path(0).alphas / unit**2, easy.path(0).alphas, rtol=1e-8)
    assert_allclose(hard.cv(0, folds="loo").mean_loss, easy.cv(0, folds="loo").mean_loss, rtol=1e-8)
    assert_allclose(hard.evidence().best.alpha / unit**2, easy.evidence().best.alpha, rtol=1e-5)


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


@pytest.mark.parametrize("family", ["logit", "poisson"])
@pytest.mark.parametrize("rows", [12, 5000])
def test_a_path_follows_a_rare_level_with_no_events(family, rows):
    """Its rows lose their curvature, which an older Hessian hides."""
    X, y = mild(family, rows=rows)
    X[:, 2] = np.arange(rows) < 2 + rows // 500
    y[X[:, 2] > 0] = 0
    model = riata.Model.from_arrays(X, y, family=keywords(family)["family"])
    path = model.path(0, np.logspace(0, -10, 150))
    for alpha, coef, ours in zip(path.alphas, path.coefs, path.deviances, strict=True):
        best = path.at(alpha)
        excess = ours - best.deviance + rows * alpha * X.var(0) @ (coef**2 - best.coef**2)
        assert excess <= 1e-6 * path.null_deviance


def test_updating_with_rows_that_fit_exactly_is_improper():
    for seed in range(60):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(2, 1 + seed % 3)), random.normal(size=2)
        posterior = riata.Model.from_arrays(X, y).posterior(riata.Normal(0, 1))
        with pytest.raises(riata.ModelError, match="improper"):
            posterior.update(X, y)


@pytest.mark.parametrize(("x", "y", "weight"), [(1e-170, 1, 1), (1e170, 1, 1), (1, 1e-170, 1), (1, 1e150, 1e12)])
def test_what_cannot_be_squared_is_refused(build, x, y, weight):
    X, response = mild()
    with pytest.raises(riata.DataError, match="to square"):
        build(X * x, response * y, weights=np.full(len(X), weight)).fit()
