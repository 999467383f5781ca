"""Paths on tall dense data, which solve several alphas in each pass, against the objective itself."""

import numpy as np
import pytest

from riata import Model

MEANS = {"binomial": lambda eta: 1 / (1 + np.exp(-eta)), "poisson": np.exp}


@pytest.mark.parametrize("order", "FC")
@pytest.mark.parametrize(
    ("family", "strength", "shift", "l1_ratio", "lower"),
    [
        ("binomial", 1.5, 0, 1, -np.inf),
        ("binomial", 12, 0, 0.5, -np.inf),
        ("binomial", 1, -7, 1, -0.05),
        ("poisson", 2, 0, 1, -np.inf),
        ("poisson", 0.5, -1, 0, 0),
    ],
)
def test_every_alpha_is_optimal(family, strength, shift, l1_ratio, lower, order):
    random = np.random.default_rng(1)
    rows, columns = 9001, 33
    X = 0.3 * random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    X = np.asarray((X - X.mean(0)) / X.std(0), order=order)
    signal, offset, weights = X[:, :6] @ random.normal(size=6), random.normal(0, 0.2, rows), random.random(rows)
    mean = MEANS[family](strength * signal / signal.std() + shift + offset)
    y = random.poisson(mean) if family == "poisson" else 1.0 * (random.random(rows) < mean)
    model = Model.from_arrays(X, y, family=family, offset=offset, weights=weights, standardize=False)
    path = model.path(l1_ratio=l1_ratio, lower=lower)

    def gradients(intercepts, coefs):
        residuals = (MEANS[family](X @ coefs.T + intercepts + offset[:, None]) - y[:, None]) * weights[:, None]
        return residuals.T @ X / weights.sum(), residuals.sum(0) / weights.sum()

    null = model.fit(alpha=1, penalty_factor=np.inf)
    largest = np.abs(gradients(null.intercept, np.zeros((1, columns)))[0]).max()
    (smooth, of_intercept), alphas = gradients(path.intercepts, path.coefs), path.alphas[:, None]
    smooth += alphas * (1 - l1_ratio) * path.coefs
    rightwards = smooth + alphas * l1_ratio * np.where(path.coefs >= 0, 1, -1)
    leftwards = smooth + alphas * l1_ratio * np.where(path.coefs > 0, 1, -1)
    breach = np.maximum(-rightwards, np.where(path.coefs > lower, leftwards, 0))
    assert max(breach.max(), np.abs(of_intercept).max()) <= 1e-4 * largest
    for index in [10, 40, 99]:
        exact = model.fit(alpha=path.alphas[index], l1_ratio=l1_ratio, lower=lower)
        objectives = [
            deviance / (2 * weights.sum()) + path.alphas[index] * (l1_ratio * abs(b) + (1 - l1_ratio) / 2 * b**2).sum()
            for deviance, b in [(path.deviances[index], path.coefs[index]), (exact.deviance, exact.coef)]
        ]
        assert objectives[0] - objectives[1] <= 1e-6 * null.deviance / (2 * weights.sum())
