"""Races riata, from the data to the answer, against a peer or against its own plain fit.

python benchmarks/speed.py [NAME ...] [--seed N]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from harness import CLAIMS_FORMULA, Race, best_time, claims, correlated, gaussian, logistic
from numpy.random import Generator
from numpy.testing import assert_allclose
from sklearn import linear_model

import riata
from riata import Model


def cross_validation(rows: int, columns: int, order: str, rng: Generator) -> Race:
    from sklearn.model_selection import PredefinedSplit

    X, y = gaussian(rows, columns, rng, order)
    folds = np.arange(rows) % 10
    alphas = Model.from_arrays(X, y).path(l1_ratio=0.5).alphas
    peer = linear_model.ElasticNetCV(alphas=alphas, l1_ratio=0.5, cv=PredefinedSplit(folds), n_jobs=-1, max_iter=10**5)
    return Race(
        "scikit-learn ElasticNetCV",
        lambda: peer.fit(X, y).mse_path_.mean(1),
        lambda: Model.from_arrays(X, y, standardize=False).cv(l1_ratio=0.5, alphas=alphas, folds=folds).mean_loss,
        goal=2,
        agree=partial(assert_allclose, rtol=5e-3),
    )


def lars(rows: int, columns: int, rng: Generator) -> Race:
    X, y = gaussian(rows, columns, rng)
    settings = {
        "method": "lasso",
        "max_iter": 10**5,
        "Gram": "auto" if rows > columns else None,
        "copy_X": rows < columns,
    }
    return Race(
        "scikit-learn lars_path",
        lambda: linear_model.lars_path(X, y, **settings)[0][:100],
        lambda: Model.from_arrays(X, y, standardize=False).lars().alphas[:100],
        goal=3,
        agree=partial(assert_allclose, rtol=1e-6),
    )


def factor(rng: Generator) -> Race:
    import pandas as pd
    from glum import GeneralizedLinearRegressor

    frame = pd.DataFrame(claims(5_000_000, rng))
    peer = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
    return Race(
        "glum",
        lambda: peer.fit(frame[["region", "age", "value"]], frame["count"], offset=np.log(frame["years"])).coef_,
        lambda: Model(CLAIMS_FORMULA, frame, family="poisson").fit().coef,
        goal=2,
        agree=partial(assert_allclose, atol=5e-3),
    )


def separation(rng: Generator) -> Race:
    X, signal = correlated(100_000, 50, rng)
    overlapping, separated = 1.5 * signal + rng.logistic(size=len(X)) > 0, signal > 0
    return Race(
        "fit() on overlapping rows",
        lambda: Model.from_arrays(X, overlapping, family="binomial").fit(),
        lambda: Model.from_arrays(X, separated, family="binomial").separation(),
        goal=1 / 10,
    )


def exact_posterior(rng: Generator) -> Race:
    X, y = gaussian(100_000, 100, rng)
    return Race(
        "fit()",
        lambda: Model.from_arrays(X, y).fit().coef,
        lambda: Model.from_arrays(X, y).posterior(chains=4, draws=1000).draws["coef"].mean((0, 1)),
        goal=1 / 2,
        agree=partial(assert_allclose, atol=1e-3),
    )


def laplace_posterior(rng: Generator) -> Race:
    X, y = logistic(100_000, 100, rng)
    return Race(
        "fit()",
        lambda: Model.from_arrays(X, y, family="binomial").fit().coef,
        lambda: Model.from_arrays(X, y, family="binomial").posterior(method="laplace").coef,
        goal=1 / 1.5,
        agree=partial(assert_allclose, atol=1e-3),
    )


RACES: dict[str, Callable[[Generator], Race]] = {
    "cv 50,000 × 150, row-major": partial(cross_validation, 50_000, 150, "C"),
    "cv 200 × 4,000, row-major": partial(cross_validation, 200, 4000, "C"),
    "lars 5,000 × 500": partial(lars, 5000, 500),
    "lars 20,000 × 300": partial(lars, 20_000, 300),
    "lars 100,000 × 100": partial(lars, 100_000, 100),
    "lars 200 × 10,000": partial(lars, 200, 10_000),
    "lars 500 × 20,000": partial(lars, 500, 20_000),
    "factor 5,000,000 rows, 300 levels": factor,
    "separation 100,000 × 50": separation,
    "exact posterior 100,000 × 100": exact_posterior,
    "laplace posterior 100,000 × 100": laplace_posterior,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="beginnings of the races' names; all by default")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"riata {riata.__version__}\n\n| Job | Beside | Its time | riata | Lead | Goal |\n|" + " --- |" * 6)
    for name, make in RACES.items():
        if name.startswith(tuple(arguments.names)):
            race = make(np.random.default_rng(arguments.seed))
            (ours, answer), (theirs, expected) = best_time(race.ours), best_time(race.peer)
            if race.agree:
                race.agree(answer, expected)
            times = f"{1000 * theirs:,.1f} ms | {1000 * ours:,.1f} ms"
            print(f"| {name} | {race.peer_name} | {times} | {theirs / ours:.2f}x | {race.goal:.2g}x |", flush=True)


if __name__ == "__main__":
    main()
