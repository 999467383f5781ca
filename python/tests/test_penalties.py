import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor, Ridge
from support import breach, correlated, dense

from riata import Model


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize("shape", [(300, 12), (50, 1500)])
def test_every_point_of_a_default_path_is_optimal(shape, l1_ratio):
    X, y = correlated(*shape)
    path = Model.from_arrays(X, y).path(l1_ratio)
    assert path.coefs.shape == (100, shape[1])
    assert isinstance(path.coefs, sp.csr_array if shape[1] > 1000 else np.ndarray)
    for alpha, intercept, coef in zip(path.alphas, path.intercepts, dense(path.coefs), strict=True):
        assert breach(X, y, intercept, coef, alpha, l1_ratio) < 1e-4


@pytest.mark.parametrize("solver", ["auto", "coordinate"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.3])
def test_a_weighted_fit_agrees_with_scikit_learn(l1_ratio, solver):
    X, y = correlated(80, 10)
    weights = np.random.default_rng(1).uniform(0.2, 3, 80)
    fit = Model.from_arrays(X, y, weights=weights, standardize=False).fit(0.4, l1_ratio, solver=solver)
    peer = ElasticNet(alpha=0.4, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6).fit(X, y, weights)
    assert_allclose([fit.intercept, *fit.coef], [peer.intercept_, *peer.coef_], atol=1e-5)
    assert fit.deviance == pytest.approx(weights @ (y - peer.predict(X)) ** 2, rel=1e-5)


def test_the_lasso_soft_thresholds_an_orthogonal_design():
    X = np.linalg.qr(correlated(40, 5)[0])[0] * np.sqrt(40)
    fit = Model.from_arrays(X, X @ [4, -3, 0.9, 0, -0.2], intercept=False, standardize=False).fit(alpha=1)
    assert_allclose(fit.coef, [3, -2, 0, 0, 0], rtol=1e-9)
    assert fit.intercept == 0


@pytest.mark.parametrize("shape", [(50, 7), (10, 35)])
def test_ridge_is_the_textbooks(shape):
    X, y = correlated(*shape)
    fit = Model.from_arrays(X, y, standardize=False).fit(alpha=3 / len(y), l1_ratio=0)
    assert_allclose(fit.coef, Ridge(alpha=3, solver="svd").fit(X, y).coef_, rtol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5])
def test_a_column_repeated_in_other_units_takes_half(l1_ratio):
    X, y = correlated(70, 4)
    coef = Model.from_arrays(np.c_[X, 1000 * X[:, 0]], y).fit(0.1, l1_ratio).coef
    assert coef[0] > 0
    assert coef[0] == pytest.approx(1000 * coef[4], rel=1e-4)


@pytest.mark.parametrize("role", ["weights", "frequency"])
def test_whole_weights_are_repeated_rows(role):
    X, y = correlated(90, 6)
    counts = np.arange(90) % 4
    weighted = Model.from_arrays(X, y, **{role: counts}).path(0.6)
    repeated = Model.from_arrays(X.repeat(counts, 0), y.repeat(counts)).path(0.6)
    assert_allclose(weighted.alphas, repeated.alphas, rtol=1e-10)
    assert_allclose(weighted.coefs, repeated.coefs, atol=1e-5)


def test_units_and_origins_do_not_matter():
    X, y = correlated(150, 4)
    units = np.array([1e10, 1e-10, 1, 1])
    moved = Model.from_arrays(X * units + [0, 0, 2e9, 0], y).fit(alpha=0.05)
    assert_allclose(moved.coef * units, Model.from_arrays(X, y).fit(alpha=0.05).coef, rtol=1e-4, atol=1e-9)


def test_an_offset_comes_off_the_response_and_back_onto_predictions():
    X, y = correlated(50, 4)
    offset = np.linspace(-3, 3, 50)
    fit, plain = Model.from_arrays(X, y, offset=offset).fit(0.1), Model.from_arrays(X, y - offset).fit(0.1)
    assert_allclose(fit.predict(X, offset=offset), plain.intercept + X @ plain.coef + offset, atol=1e-6)


@pytest.mark.parametrize("factors", [[0, 0, 1, 1, 1], {"x0": 0, "x1": 0}])
def test_free_columns_get_least_squares(factors):
    X, y = correlated(60, 5)
    fit = Model.from_arrays(X, y).fit(alpha=1e4, penalty_factor=factors)
    expected = np.linalg.lstsq(np.c_[np.ones(60), X[:, :2]], y, rcond=None)[0]
    assert_allclose([fit.intercept, *fit.coef], [*expected, 0, 0, 0], rtol=1e-5)


def test_bounds_give_non_negative_least_squares():
    X, y = correlated(60, 5)
    expected = nnls(X - X.mean(0), y - y.mean())[0]
    assert (expected == 0).any()
    assert_allclose(Model.from_arrays(X, y).fit(lower=0).coef, expected, atol=1e-6)
    assert_allclose(Model.from_arrays(-X, y).fit(upper=0).coef, -expected, atol=1e-6)


def test_a_path_sorts_its_alphas_and_solves_between_them():
    X, y = correlated(60, 8)
    path = Model.from_arrays(X, y).path(0.5, [0.01, 1, 0.1])
    assert_array_equal(path.alphas, [1, 0.1, 0.01])
    between = path.at(0.3)
    assert breach(X, y, between.intercept, between.coef, 0.3, 0.5) < 1e-7


def test_degenerate_input_is_legal():
    X, y = correlated(30, 3)
    level = Model.from_arrays(X, np.full(30, 4.0)).fit(alpha=0.1)
    assert not level.coef.any() and level.intercept == pytest.approx(4)
    assert "0.0% explained" in level.summary()
    assert Model.from_arrays(np.c_[X, np.full(30, 0.3)], y).fit(alpha=0.1).coef[3] == 0
    assert Model.from_arrays(X[:, :1], y).cv().best.coef.shape == (1,)
    assert Model.from_arrays(X[:, :0], y).fit(alpha=0.1).intercept == pytest.approx(y.mean())


@pytest.mark.parametrize(("labels", "event"), [([0, 1], None), ([False, True], None), (["b", "a"], "a"), ([5, 2], 2)])
def test_binomial_ridge_agrees_with_scikit_learn(labels, event):
    X, y = correlated(120, 4)
    classes = (y > 5).astype(int)
    model = Model.from_arrays(X, np.array(labels)[classes], family="binomial", event=event, standardize=False)
    fit = model.fit(alpha=0.1, l1_ratio=0)
    peer = LogisticRegression(C=1 / 12, solver="newton-cholesky", tol=1e-12).fit(X, classes)
    assert_allclose(fit.predict(X), peer.predict_proba(X)[:, 1], atol=1e-5)
    assert_allclose(fit.predict(X, scale="link"), peer.decision_function(X), atol=1e-4)


def test_poisson_ridge_agrees_with_scikit_learn():
    X, y = correlated(120, 4)
    counts = np.round(np.abs(y))
    fit = Model.from_arrays(X, counts, family="poisson", standardize=False).fit(alpha=0.1, l1_ratio=0)
    peer = PoissonRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12).fit(X, counts)
    assert_allclose(fit.predict(X), peer.predict(X), rtol=1e-5)
