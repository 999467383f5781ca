"""Generated problems, and the timing of a race."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Race:
    """Two ways to one answer. `agree` raises unless they gave the same, and `goal` is the least lead that is wanted."""

    peer_name: str
    peer: Callable[[], object]
    ours: Callable[[], object]
    goal: float
    agree: Callable[..., object] | None = None


def best_time(call: Callable[[], object]) -> tuple[float, object]:
    """The least of as many runs as fit in a second, and of at least two unless one is long."""
    times: list[float] = []
    while sum(times) < 1 or (len(times) < 2 and times[0] < 3):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def correlated(rows: int, columns: int, rng: np.random.Generator, order: str = "F") -> tuple[Array, Array]:
    """Standardised columns whose neighbours have correlation 0.7, and a signal of variance 1 from twenty of them."""
    X = np.asfortranarray(rng.standard_normal((rows, columns)))
    for j in range(1, columns):
        X[:, j] = 0.7 * X[:, j - 1] + np.sqrt(0.51) * X[:, j]
    X = (X - X.mean(0)) / X.std(0)
    used = rng.choice(columns, min(20, columns), replace=False)
    signal = X[:, used] @ rng.standard_normal(len(used))
    return np.asarray(X, order=order), signal / signal.std()


def gaussian(rows: int, columns: int, rng: np.random.Generator, order: str = "F") -> tuple[Array, Array]:
    X, signal = correlated(rows, columns, rng, order)
    y = 1.5 * signal + rng.standard_normal(rows)
    return X, y - y.mean()


def logistic(rows: int, columns: int, rng: np.random.Generator) -> tuple[Array, Array]:
    X, signal = correlated(rows, columns, rng)
    return X, (1.5 * signal + rng.logistic(size=rows) > 0).astype(float)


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
