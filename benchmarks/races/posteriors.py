"""Posteriors that need no chain. `horseshoe.py` and `rstanarm.py` race samplers."""

from functools import partial
from typing import Any

import numpy as np
from harness import Race, close
from problems import Array, gaussian, logistic, problem
from scipy import special
from sklearn import linear_model

from races.setting import Races, Setting
from riata import Model, Normal


def exact(rows: int, columns: int, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng, "C")
    return Race(
        lambda: Model.from_arrays(X, y).posterior().coef,
        {"scikit-learn's BayesianRidge": lambda: linear_model.BayesianRidge().fit(X, y).coef_},
        close(atol=0.02),
    )


def laplace(rows: int, columns: int, setting: Setting) -> Race:
    X, y = logistic(rows, columns, setting.rng)

    def peer() -> Array:
        fit = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(X, y)
        weighted = X * np.sqrt(special.expit(eta := fit.decision_function(X)) * special.expit(-eta))[:, None]
        np.linalg.inv(weighted.T @ weighted + np.eye(columns))
        return fit.coef_

    return Race(
        lambda: Model.from_arrays(X, y, family="binomial").posterior(Normal(0, 1), method="laplace").coef,
        {"scikit-learn and NumPy": peer},
        close(atol=1e-3),
    )


def beside_a_fit(family: str, method: Any, goal: float, setting: Setting) -> Race:
    model = partial(Model.from_arrays, *problem(family, 100_000, 100, setting.rng), family=family)
    peers = {"riata's fit": lambda: model().fit().coef}
    return Race(lambda: model().posterior(method=method).draws["coef"].mean((0, 1)), peers, close(atol=2e-3), goal)


RACES: Races = {
    "exact posterior 2,000 × 15": partial(exact, 2000, 15),
    "exact posterior 100,000 × 100": partial(exact, 100_000, 100),
    "Laplace posterior 100,000 × 100": partial(laplace, 100_000, 100),
    "exact posterior and its draws": partial(beside_a_fit, "gaussian", "exact", 1 / 2),
    "Laplace posterior and its draws": partial(beside_a_fit, "binomial", "laplace", 1 / 1.5),
}
