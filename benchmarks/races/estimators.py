"""`riata.sklearn` beside scikit-learn, on row-major arrays. A peer that iterates does so until its coefficients are
within 1% of the largest of riata's."""

from functools import partial
from typing import Any

import numpy as np
from harness import Race
from problems import Array, problem
from sklearn import linear_model

import riata.sklearn
from races.setting import Races, Setting

ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "LinearRegression": ("gaussian", {}),
    "Ridge": ("gaussian", {}),
    "Lasso": ("gaussian", {"alpha": 0.02}),
    "RidgeCV": ("gaussian", {}),
    "LassoCV": ("gaussian", {}),
    "LogisticRegression": ("binomial", {}),
    "PoissonRegressor": ("poisson", {"alpha": 0.01}),
}


def race(name: str, rows: int, columns: int, setting: Setting) -> Race:
    family, options = ESTIMATORS[name]
    X, y = problem(family, rows, columns, setting.rng, "C")

    def fit(module: Any, **more: Any) -> Array:
        return getattr(module, name)(**options, **more).fit(X, y).coef_

    tighter = [{"tol": tol, "max_iter": 10**5} for tol in (1e-5, 1e-6, 1e-8)]
    tighter = tighter if "max_iter" in getattr(linear_model, name)().get_params() else []
    return Race(
        partial(fit, riata.sklearn),
        {"scikit-learn": [partial(fit, linear_model, **more) for more in [{}, *tighter]]},
        lambda ours, theirs: np.abs(ours - theirs).max() <= 0.01 * np.abs(ours).max(),
    )


RACES: Races = {
    f"{name} {rows:,} × {columns:,}": partial(race, name, rows, columns)
    for rows, columns in [(500, 20), (100_000, 100), (200, 2000)]
    for name in ESTIMATORS
}
