"""The manual's table of penalties, against the programs and formulas that it names."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import linear_model

from riata import Model

n = 40
i = np.arange(1, n + 1)
X = np.c_[3 * np.sin(i) + 1, 10 * np.cos(0.7 * i) + 5 * np.sin(i), i % 7 / 10]
y = 2 + X @ [1, -0.4, 6] + 2 * np.sin(2.3 * i)
RESPONSES = {"gaussian": y, "binomial": 1.0 * (y > 4), "poisson": np.floor(np.exp(y / 4))}

# From glmnet 5.0: coef(glmnet(X, response, family, alpha = mix, lambda = 0.15, thresh = 1e-20, maxit = 1e7)).
GLMNET = [
    ("gaussian", 0, [2.09149801, 0.910845708, -0.369041711, 6.0214546]),
    ("gaussian", 0.4, [2.16560101, 0.894384229, -0.366231882, 5.83633453]),
    ("gaussian", 1, [2.28142631, 0.868093478, -0.361669338, 5.54907395]),
    ("binomial", 0, [-0.655544769, 0.159103159, -0.129125753, 2.03780358]),
    ("binomial", 0.4, [-0.391048192, 0.0922960538, -0.124247278, 1.41068074]),
    ("binomial", 1, [0.133428934, 0, -0.115321627, 0]),
    ("poisson", 0, [0.406298149, 0.250881023, -0.100985681, 1.54064938]),
    ("poisson", 0.4, [0.436665696, 0.245663351, -0.0997511485, 1.49244282]),
    ("poisson", 1, [0.483915785, 0.23728063, -0.0977462052, 1.41835302]),
]


def ours(family, l1, l2, standardize=False):
    fit = Model.from_arrays(X, RESPONSES[family], family=family, standardize=standardize).fit(l1 + l2, l1 / (l1 + l2))
    return np.r_[fit.intercept, fit.coef]


@pytest.mark.parametrize(("family", "mix", "expected"), GLMNET)
def test_glmnet(family, mix, expected):
    s = y.std() if family == "gaussian" else 1
    assert_allclose(ours(family, 0.15 * mix, 0.15 * (1 - mix) / s, standardize=True), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "family", "l1", "l2"),
    [
        (linear_model.Ridge(3), "gaussian", 0, 3 / n),
        (linear_model.Lasso(0.1, tol=1e-12), "gaussian", 0.1, 0),
        (linear_model.ElasticNet(0.1, l1_ratio=0.4, tol=1e-12), "gaussian", 0.04, 0.06),
        (linear_model.PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12), "poisson", 0, 0.1),
        (
            linear_model.LogisticRegression(C=2, l1_ratio=0.4, solver="saga", tol=1e-12, max_iter=10**6),
            "binomial",
            0.4 / (2 * n),
            0.6 / (2 * n),
        ),
    ],
)
def test_scikit_learn(estimator, family, l1, l2):
    estimator.fit(X, RESPONSES[family])
    assert_allclose(ours(family, l1, l2), np.r_[estimator.intercept_, estimator.coef_.ravel()], atol=1e-6)


def test_statsmodels():
    A, slopes = sm.add_constant(X), np.array([0, 1, 1, 1])
    settings = {"alpha": 0.02 * slopes, "L1_wt": 0.4, "maxiter": 2000, "cnvrg_tol": 1e-10}
    assert_allclose(ours("gaussian", 0.008, 0.012), sm.OLS(y, A).fit_regularized(**settings).params, atol=1e-5)
    counts = sm.GLM(RESPONSES["poisson"], A, sm.families.Poisson()).fit_regularized(**settings)
    assert_allclose(ours("poisson", 0.008, 0.012), counts.params, atol=1e-4)
    logit = sm.Logit(RESPONSES["binomial"], A).fit_regularized(alpha=0.5 * slopes, acc=1e-12, disp=False)
    assert_allclose(ours("binomial", 0.5 / n, 0), logit.params, atol=1e-4)


@pytest.mark.parametrize(("half", "lambda1", "lambda2"), [(False, 0, 3), (False, 5, 0), (False, 5, 3), (True, 5, 0)])
def test_textbooks(half, lambda1, lambda2):
    def objective(parts):
        b = parts[1:4] - parts[4:]
        squares = np.sum((y - parts[0] - X @ b) ** 2)
        return squares / (2 if half else 1) + lambda1 * parts[1:].sum() + lambda2 * b @ b

    bounds = [(None, None)] + [(0, None)] * 6
    best = minimize(objective, np.zeros(7), method="SLSQP", jac="3-point", bounds=bounds, tol=1e-14).x
    found = ours("gaussian", lambda1 / (n if half else 2 * n), lambda2 / n)
    assert_allclose(found, np.r_[best[0], best[1:4] - best[4:]], atol=1e-5)
