"""Generated problems."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def correlated(rows: int, columns: int, rng: np.random.Generator, order: str = "F") -> tuple[Array, Array]:
    """Standardised columns whose neighbours have correlation 0.7, and a signal of variance 1 from twenty of them."""
    X = np.asfortranarray(rng.standard_normal((rows, columns)))
    for j in range(1, columns):
        X[:, j] = 0.7 * X[:, j - 1] + np.sqrt(0.51) * X[:, j]
    X = (X - X.mean(0)) / X.std(0)
    used = rng.choice(columns, min(20, columns), replace=False)
    signal = X[:, used] @ rng.standard_normal(len(used))
    return np.asarray(X, order=order), signal / signal.std()


def response(family: str, signal: Array, rng: np.random.Generator) -> Array:
    """A Gaussian response has variance one, at which every program means the same by the elastic net."""
    if family == "gaussian":
        y = 1.5 * signal + rng.standard_normal(len(signal))
        return (y - y.mean()) / y.std()
    if family == "binomial":
        return (1.5 * signal + rng.logistic(size=len(signal)) > 0).astype(float)
    mean = np.exp(0.5 * signal)
    if family == "poisson":
        return rng.poisson(mean).astype(float)
    spread = rng.gamma(2, mean / 2)
    return spread if family == "gamma" else rng.poisson(spread).astype(float)


def problem(family: str, rows: int, columns: int, rng: np.random.Generator, order: str = "F") -> tuple[Array, Array]:
    X, signal = correlated(rows, columns, rng, order)
    return X, response(family, signal, rng)


gaussian, logistic = partial(problem, "gaussian"), partial(problem, "binomial")


def claims(rows: int, rng: np.random.Generator) -> dict[str, object]:
    """Counts over an exposure, with a 300-level factor and two numeric columns."""
    import pandas as pd

    region = rng.choice(300, rows, p=rng.dirichlet(np.full(300, 5.0))).astype(np.int16)
    age, value, years = rng.standard_normal(rows), rng.standard_normal(rows), rng.uniform(0.1, 1, rows)
    count = rng.poisson(years * np.exp(rng.normal(-1, 0.3, 300)[region] + 0.2 * age - 0.1 * value)).astype(float)
    levels = [f"r{level:03}" for level in range(300)]
    return {
        "count": count,
        "region": pd.Categorical.from_codes(region, levels),
        "age": age,
        "value": value,
        "years": years,
    }


CLAIMS_FORMULA = "count ~ region + age + value + offset(log(years))"
