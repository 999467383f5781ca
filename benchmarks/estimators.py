"""`riata.sklearn` beside scikit-learn, both at their defaults, in processor time on one thread.

python benchmarks/estimators.py
"""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from harness import Array, gaussian, logistic
from sklearn import linear_model
from threadpoolctl import threadpool_limits

import riata
import riata.sklearn


def processor_time(call: Callable[..., object], *arguments: object) -> float:
    """The least of as many runs as fit in a second."""
    times: list[float] = []
    while sum(times) < 1:
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def problems(rows: int, columns: int) -> Iterator[tuple[str, dict[str, object], Array, Array]]:
    rng = np.random.default_rng(0)
    X, y = gaussian(rows, columns, rng, order="C")
    yield "LinearRegression", {}, X, y
    yield "Ridge", {}, X, y
    yield "Lasso", {"alpha": 0.05}, X, y
    yield "RidgeCV", {}, X, y
    yield "RidgeCV", {"cv": 5}, X, y
    yield "LassoCV", {}, X, y
    yield "ElasticNetCV", {}, X, y
    yield "PoissonRegressor", {"alpha": 0.01}, X, rng.poisson(np.exp(0.3 * y)).astype(float)
    X, events = logistic(rows, columns, rng)
    yield "LogisticRegression", {}, np.ascontiguousarray(X), events


def main() -> None:
    warnings.simplefilter("ignore")
    riata.set_threads(1)
    for rows, columns in (500, 20), (100_000, 100), (200, 2000):
        for name, settings, X, y in problems(rows, columns):
            with threadpool_limits(1):
                theirs, ours = (
                    processor_time(getattr(module, name)(**settings).fit, X, y)
                    for module in (linear_model, riata.sklearn)
                )
            label = f"{rows} × {columns}, {name} {settings or ''}"
            print(
                f"{label:50} scikit-learn {1000 * theirs:8.1f} ms, riata {1000 * ours:7.1f} ms, {theirs / ours:5.1f}x"
            )


if __name__ == "__main__":
    main()
