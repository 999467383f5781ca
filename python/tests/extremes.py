"""Mild problems, and the questions whose answers their extreme equivalents must share."""

import itertools
from contextlib import contextmanager
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from problems import keywords, responses

import riata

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
