"""Single fits, with and without a penalty, and diagnosis."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from harness import Call, Race, close
from problems import CLAIMS_FORMULA, Array, claims, correlated, gaussian, problem, response
from scipy import optimize
from sklearn import linear_model

from races.setting import Races, Setting
from riata import Model


def least_squares(rows: int, columns: int, order: str, robust: Any, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng, order)

    def by_normal_equations() -> Array:
        inverse = np.linalg.inv(X.T @ X)
        residuals = y - X @ (inverse @ (X.T @ y))
        if robust:
            scores = X * residuals[:, None]
            return np.sqrt(np.diag(inverse @ (scores.T @ scores) @ inverse))
        return np.sqrt(np.diag(inverse) * (residuals @ residuals) / (rows - columns - 1))

    peers: dict[str, Call] = {
        "statsmodels": lambda: sm.OLS(y, sm.add_constant(X)).fit(cov_type=robust or "nonrobust").bse[1:]
    }
    # On a small table, bare NumPy would be a race against Python's calls alone.
    peers = {"NumPy's normal equations": by_normal_equations} if rows > 1000 else peers
    return Race(lambda: Model.from_arrays(X, y).fit(robust=robust).stderr, peers, close(1e-4))


def likelihood(family: str, rows: int, columns: int, setting: Setting, link: str | None = None) -> Race:
    X, y = problem(family, rows, columns, setting.rng, "C")
    peers: dict[str, Call] = {}
    if link == "probit":
        peers["statsmodels"] = lambda: sm.Probit(y, sm.add_constant(X)).fit(disp=0).params[1:]
    elif family == "negative_binomial":
        peer = sm.NegativeBinomial(y, sm.add_constant(X))
        peers["statsmodels"] = lambda: peer.fit(disp=0, maxiter=500).params[1:-1]
    else:
        kinds = {"poisson": linear_model.PoissonRegressor, "gamma": linear_model.GammaRegressor}
        kind = (
            partial(kinds[family], alpha=0) if family in kinds else partial(linear_model.LogisticRegression, C=np.inf)
        )
        peers["scikit-learn"] = lambda: kind(solver="newton-cholesky", tol=1e-8).fit(X, y).coef_
        peers["glum"] = lambda: GeneralizedLinearRegressor(family=family, alpha=0, gradient_tol=1e-6).fit(X, y).coef_
    return Race(lambda: Model.from_arrays(X, y, family=family, link=link).fit().coef, peers, close(atol=1e-3))


def factor(rows: int, setting: Setting) -> Race:
    frame = pd.DataFrame(claims(rows, setting.rng))
    peer = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
    columns = ["region", "age", "value"]
    return Race(
        lambda: Model(CLAIMS_FORMULA, frame, family="poisson").fit().coef,
        {"glum": lambda: peer.fit(frame[columns], frame["count"], offset=np.log(frame["years"])).coef_},
        close(atol=5e-3),
    )


def vif(rows: int, columns: int, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng, "C")

    def peer() -> Array:
        """One eigendecomposition, which also gives the condition indices that riata reports."""
        values, vectors = np.linalg.eigh(np.corrcoef(X, rowvar=False))
        return (vectors**2 / values).sum(1)

    return Race(lambda: Model.from_arrays(X, y).vif().column_values, {"NumPy": peer}, close(1e-8))


def separation(rows: int, columns: int, setting: Setting) -> Race:
    X, signal = correlated(rows, columns, setting.rng)
    signed = sm.add_constant(X) * np.sign(signal)[:, None]
    return Race(
        lambda: Model.from_arrays(X, signal > 0, family="binomial").separation().kind != "none",
        {"HiGHS": lambda: optimize.linprog(-signed.sum(0), -signed, np.zeros(rows), bounds=(-1, 1)).fun < -1e-6},
        close(),
    )


def separation_beside_a_fit(setting: Setting) -> Race:
    X, signal = correlated(100_000, 50, setting.rng)
    overlapping = response("binomial", signal, setting.rng)
    return Race(
        lambda: Model.from_arrays(X, signal > 0, family="binomial").separation(),
        {"riata's fit of overlapping rows": lambda: Model.from_arrays(X, overlapping, family="binomial").fit()},
        goal=1 / 10,
    )


RACES: Races = {
    "least squares 200 × 9": partial(least_squares, 200, 9, "C", None),
    "least squares 1,000,000 × 5": partial(least_squares, 1_000_000, 5, "F", None),
    "least squares 100,000 × 63, row-major": partial(least_squares, 100_000, 63, "C", None),
    "least squares 3,000 × 1,000": partial(least_squares, 3000, 1000, "F", None),
    "least squares 100,000 × 63, robust": partial(least_squares, 100_000, 63, "F", "HC0"),
    "logistic fit 300 × 7": partial(likelihood, "binomial", 300, 7),
    "logistic fit 1,000,000 × 5": partial(likelihood, "binomial", 1_000_000, 5),
    "logistic fit 10,000 × 301": partial(likelihood, "binomial", 10_000, 301),
    "probit fit 50,000 × 21": partial(likelihood, "binomial", 50_000, 21, link="probit"),
    "Poisson fit 100,000 × 33": partial(likelihood, "poisson", 100_000, 33),
    "gamma fit 100,000 × 33": partial(likelihood, "gamma", 100_000, 33),
    "negative binomial fit 50,000 × 11": partial(likelihood, "negative_binomial", 50_000, 11),
    "Poisson fit 2,000,000 rows, 300 levels": partial(factor, 2_000_000),
    "VIF 100,000 × 41": partial(vif, 100_000, 41),
    "VIF 5,000 × 900": partial(vif, 5000, 900),
    "separation 5,000 × 30": partial(separation, 5000, 30),
    "separation 100,000 × 50": separation_beside_a_fit,
}
