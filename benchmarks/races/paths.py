"""Paths of 100 alphas, and the searches over them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import Race, close
from problems import Array, correlated, gaussian, problem, response
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit

from races.path_peers import LOOSE, Answer, PathProblem
from races.setting import Races, Setting
from riata import Model


def grid(X: Any, y: Array, l1_ratio: float = 1.0) -> Array:
    top = np.abs(X.T @ (y - y.mean())).max() / len(y) / l1_ratio
    return np.geomspace(top, top * (1e-3 if X.shape[0] > X.shape[1] else 1e-2), 100)


def race(setting: Setting, X: Any, y: Array, **options: Any) -> Race:
    it = PathProblem(X, y, grid(X, y, options.get("l1_ratio", 1.0)), **options)

    def ours() -> Answer:
        model = Model.from_arrays(X, y, family=it.family, weights=it.weights, standardize=False)
        path = model.path(it.l1_ratio, it.alphas, lower=it.lower)
        return path.intercepts, path.coefs

    return Race(ours, it.peers(setting), it.agrees)


def dense(family: str, rows: int, columns: int, setting: Setting, order: str = "F", **options: Any) -> Race:
    X, y = problem(family, rows, columns, setting.rng, order)
    X = X.astype(options.pop("dtype", np.float64), copy=False)
    if options.pop("is_weighted", False):
        options["weights"] = setting.rng.gamma(2, size=rows)
    return race(setting, X, y, family=family, **options)


def every_column_matters(family: str, rows: int, columns: int, setting: Setting) -> Race:
    X, _ = correlated(rows, columns, setting.rng)
    signal = X @ setting.rng.standard_normal(columns)
    return race(setting, X, response(family, 2 * signal / signal.std(), setting.rng), family=family)


def scattered(family: str, rows: int, columns: int, density: float, setting: Setting) -> Race:
    X = sparse.csr_matrix(sparse.random_array((rows, columns), density=density, rng=setting.rng))
    signal = X[:, :100] @ setting.rng.standard_normal(100)
    return race(setting, X, response(family, (signal - signal.mean()) / signal.std(), setting.rng), family=family)


def factors(family: str, rows: int, count: int, levels: int, setting: Setting) -> Race:
    """riata gets the table, and the peers its indicators ready made."""
    codes = setting.rng.integers(levels, size=(count, rows))
    X = sparse.hstack([sparse.csc_matrix((np.ones(rows), (np.arange(rows), column))) for column in codes]).tocsc()
    signal = X @ (setting.rng.standard_normal(X.shape[1]) * (setting.rng.random(X.shape[1]) < 0.2))
    y = response(family, (signal - signal.mean()) / signal.std(), setting.rng)
    names = [f"level{level:04}" for level in range(levels)]
    frame = pd.DataFrame({f"f{j}": pd.Categorical.from_codes(column, names) for j, column in enumerate(codes)})
    frame["y"], alphas = y, grid(X, y)

    def ours() -> Answer:
        path = Model("y ~ .", frame, family=family).path(alphas=alphas)
        return path.intercepts, path.coefs

    return replace(race(setting, X, y, family=family), ours=ours)


def public(file: str, target: str | int, family: str, setting: Setting) -> Race | None:
    if setting.data is None:
        return None
    table = pd.get_dummies(pd.read_csv(setting.data / file), drop_first=True).astype(float)
    y = table.pop(target if isinstance(target, str) else table.columns[target]).to_numpy()
    y = (y - y.mean()) / y.std() if family == "gaussian" else (y == y.max()).astype(float)
    return race(setting, np.asfortranarray((table - table.mean()) / table.std(ddof=0)), y, family=family)


def lars(rows: int, columns: int, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng)
    options = {"method": "lasso", "max_iter": 10**5, "Gram": "auto" if rows > columns else None}
    return Race(
        lambda: Model.from_arrays(X, y, standardize=False).lars().alphas[:100],
        {"scikit-learn": lambda: linear_model.lars_path(X, y, copy_X=rows < columns, **options)[0][:100]},
        close(1e-6),
        goal=3,
    )


def ridge(rows: int, columns: int, setting: Setting) -> Race:
    (X, y), alphas = gaussian(rows, columns, setting.rng), np.geomspace(100, 1e-3, 100)

    def by_spectrum() -> Array:
        values, vectors = np.linalg.eigh(X.T @ X if rows > columns else X @ X.T)
        shrunk = (vectors.T @ (X.T @ y if rows > columns else y)) / (values + rows * alphas[:, None])
        return shrunk @ vectors.T if rows > columns else shrunk @ vectors.T @ X

    def ours() -> Any:
        return Model.from_arrays(X, y, standardize=False).path(0.0, alphas).coefs

    def agrees(ours: Any, theirs: Array) -> bool:
        return close(atol=1e-6)(sparse.csr_array(ours).toarray(), theirs)

    return Race(ours, {"NumPy": by_spectrum}, agrees)


def cross_validation(rows: int, columns: int, l1_ratio: float, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng, "C")
    folds, alphas = np.arange(rows) % 10, grid(X, y, l1_ratio)

    def peer(tol: float) -> Array:
        options = {"cv": PredefinedSplit(folds), "n_jobs": setting.threads, "max_iter": 10**5, "tol": tol}
        return linear_model.ElasticNetCV(alphas=alphas, l1_ratio=l1_ratio, **options).fit(X, y).mse_path_.mean(1)

    return Race(
        lambda: Model.from_arrays(X, y, standardize=False).cv(l1_ratio, alphas, folds=folds).mean_loss,
        {"scikit-learn": [partial(peer, tol) for tol in LOOSE]},
        close(5e-3),
    )


def leave_one_out(rows: int, columns: int, setting: Setting) -> Race:
    (X, y), alphas = gaussian(rows, columns, setting.rng, "C"), np.geomspace(100, 1e-3, 100)
    peer = linear_model.RidgeCV(rows * alphas, store_cv_results=True)
    return Race(
        lambda: Model.from_arrays(X, y, standardize=False).cv(0.0, alphas, folds="loo").mean_loss,
        {"scikit-learn": lambda: peer.fit(X, y).cv_results_.mean(0)},
        close(5e-3),
    )


def stability(rows: int, columns: int, setting: Setting) -> Race:
    X, y = gaussian(rows, columns, setting.rng)
    alphas = grid(X, y)[:40]

    def peer() -> Array:
        halves = (setting.rng.permutation(rows)[: rows // 2] for _ in range(100))
        paths = (linear_model.lasso_path(X[half], y[half], alphas=alphas, tol=1e-3)[1] for half in halves)
        return np.mean([path != 0 for path in paths], 0).max(1)

    def ours() -> Array:
        return Model.from_arrays(X, y, standardize=False).stability(alphas=alphas).frequencies

    return Race(ours, {"scikit-learn": peer}, close(atol=0.3))


PATHS: Races = {
    "lasso 150 × 13": partial(dense, "gaussian", 150, 13),
    "lasso 1,000,000 × 5": partial(dense, "gaussian", 1_000_000, 5),
    "lasso 50,000 × 131, row-major": partial(dense, "gaussian", 50_000, 131, order="C"),
    "lasso 50,000 × 131, float32": partial(dense, "gaussian", 50_000, 131, dtype=np.float32),
    "lasso 30,000 × 257, weights": partial(dense, "gaussian", 30_000, 257, is_weighted=True),
    "lasso 3,000 × 600, every column matters": partial(every_column_matters, "gaussian", 3000, 600),
    "lasso 1,000 × 1,000": partial(dense, "gaussian", 1000, 1000),
    "lasso 100 × 100,000": partial(dense, "gaussian", 100, 100_000),
    "lasso 401 × 15,001, row-major": partial(dense, "gaussian", 401, 15_001, order="C"),
    "lasso 300 × 5,000, bounds": partial(dense, "gaussian", 300, 5000, lower=0.0),
    "elastic net 0.1, 200 × 5,000": partial(dense, "gaussian", 200, 5000, l1_ratio=0.1),
    "elastic net 0.5, 1,500 × 3,000": partial(dense, "gaussian", 1500, 3000, l1_ratio=0.5),
    "lasso 30,000 × 5,000, CSR": partial(scattered, "gaussian", 30_000, 5000, 0.005),
    "lasso 100,000 rows, 20 factors of 30 levels": partial(factors, "gaussian", 100_000, 20, 30),
    "logistic 300 × 17": partial(dense, "binomial", 300, 17),
    "logistic 1,000,000 × 5": partial(dense, "binomial", 1_000_000, 5),
    "logistic 30,000 × 77, row-major, weights": partial(dense, "binomial", 30_000, 77, order="C", is_weighted=True),
    "logistic 4,000 × 400, every column matters": partial(every_column_matters, "binomial", 4000, 400),
    "logistic 800 × 801": partial(dense, "binomial", 800, 801, l1_ratio=0.9),
    "logistic 100 × 100,000": partial(dense, "binomial", 100, 100_000),
    "logistic 0.2, 200 × 5,000": partial(dense, "binomial", 200, 5000, l1_ratio=0.2),
    "logistic 10,000 × 20,000, CSR": partial(scattered, "binomial", 10_000, 20_000, 0.003),
    "Poisson 20,000 × 60": partial(dense, "poisson", 20_000, 60),
    "Poisson 50,000 rows, 12 factors of 25 levels": partial(factors, "poisson", 50_000, 12, 25),
    "ridge 20,000 × 300": partial(ridge, 20_000, 300),
    "ridge 300 × 20,000": partial(ridge, 300, 20_000),
    "lars 5,000 × 500": partial(lars, 5000, 500),
    "lars 100,000 × 100": partial(lars, 100_000, 100),
    "lars 200 × 10,000": partial(lars, 200, 10_000),
    "public: diabetes": partial(public, "diabetes.csv", "Y", "gaussian"),
    "public: prostate": partial(public, "prostate_esl.csv", "lpsa", "gaussian"),
    "public: riboflavin": partial(public, "riboflavin.csv.gz", 0, "gaussian"),
    "public: Pima": partial(public, "pima.csv", "type", "binomial"),
    "public: German credit": partial(public, "german_credit.csv", "CLASSIFICATION", "binomial"),
    "public: colon": partial(public, "colon_alon.csv", 0, "binomial"),
    "public: leukaemia": partial(public, "leukemia_golub.csv", 0, "binomial"),
}

SELECTION: Races = {
    "cv 400 × 21": partial(cross_validation, 400, 21, 1.0),
    "cv 50,000 × 150": partial(cross_validation, 50_000, 150, 0.5),
    "cv 200 × 4,000": partial(cross_validation, 200, 4000, 0.5),
    "leave-one-out 3,000 × 201": partial(leave_one_out, 3000, 201),
    "leave-one-out 300 × 9,000": partial(leave_one_out, 300, 9000),
    "stability 300 × 1,000": partial(stability, 300, 1000),
}
