"""Priors, modes and prior predictions from Python."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import correlated

import riata
from riata import Cauchy, Flat, HalfCauchy, Horseshoe, InverseGamma, Model, MultivariateNormal, Normal, StudentT

X, y = correlated(60, 4)


@pytest.mark.parametrize(("l1_ratio", "kind"), [(0, Normal), (1, riata.Laplace), (0.5, riata.NormalLaplace)])
def test_a_penalty_is_a_prior_and_back(l1_ratio, kind):
    model = Model("y ~ .", {"y": y, "a": X[:, 0], "b": X[:, 1], "kind": list("pqr") * 20}, coding="full")
    prior = model.equivalent_prior(0.2, l1_ratio, sigma=1.3)
    assert type(prior) is kind
    mode = model.mode(prior, intercept_prior=Flat(), sigma=1.3)
    assert_allclose(mode.coef, model.fit(0.2, l1_ratio).coef, atol=1e-7)
    assert_allclose(model.fit(**model.equivalent_penalty(prior, sigma=1.3)._asdict()).coef, mode.coef, atol=1e-7)
    assert (mode.is_convex, mode.sigma) == (True, 1.3)


def test_a_conjugate_mode_has_its_closed_form_and_survives_a_pickle():
    b0, V0 = np.linspace(-1, 1, 4), np.eye(4) / 100 + 0.01
    model = Model.from_arrays(X, y, intercept=False)
    mode = pickle.loads(pickle.dumps(model.mode(MultivariateNormal(b0, V0, per_sigma=True), sigma=InverseGamma(2, 3))))
    b = np.linalg.solve(X.T @ X + np.linalg.inv(V0), X.T @ y + np.linalg.solve(V0, b0))
    squares = np.sum((y - X @ b) ** 2) + (b - b0) @ np.linalg.solve(V0, b - b0)
    assert_allclose(np.r_[mode.coef, mode.sigma**2], np.r_[b, (squares + 6) / (60 + 4 + 5)], rtol=1e-6)
    assert_allclose(mode.predict(X), X @ b, rtol=1e-6)
    assert (mode.priors["sigma"], mode.priors["joint"]) == ("inverse_gamma(2, 3)", (mode.names,))


def test_claims_follow_names_and_units():
    model = Model.from_arrays(X, y > 5, family="binomial", names=["age", "dose", "c", "d"])
    claim = model.prior_predictive({"dose": Normal(0.1, 0.01), "c": Cauchy(0, 0.1, per="sd")}, draws=50, seed=3)
    assert claim.claims[0] == "one SD of age multiplies the odds by 0.00745 to 134"
    assert_allclose(np.log([claim.median[1], claim.upper[2]]), [0.1 * X[:, 1].std(), 0.1 * np.tan(0.475 * np.pi)])
    assert claim.responses.shape == (50, 60)
    assert set(claim.responses.flat) == {0, 1}
    assert pickle.loads(pickle.dumps(claim)).to_json() == claim.to_json()
    rest = {".": Horseshoe(nonzero=1), "d": Normal(0, HalfCauchy(1))}
    first, again = (model.prior_predictive(rest, seed=1) for _ in range(2))
    assert_array_equal(first.responses, again.responses)
    assert [group["names"] for group in first.priors["learned"]] == [("d",), ("age", "dose", "c")]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"prior": {"x11": Normal(0, 1)}}, "did you mean `x1`"),
        ({"prior": Normal([0, 1], 1)}, "2 values for 4 columns"),
        ({"prior": Normal(0, "wide")}, "`scale` must be a number"),
        ({"prior": StudentT([3, 4], 0, 1)}, "write it as student_t"),
        ({"prior": MultivariateNormal(0, np.ones((4, 4)))}, "not positive definite"),
        ({"prior": MultivariateNormal(0, [[1], [1, 2]])}, "square matrix"),
        ({"prior": "normal"}, "give a prior such as"),
        ({"prior": HalfCauchy(1)}, "`prior` cannot be"),
        ({"prior": Horseshoe()}, "cannot work with a learned scale"),
        ({"sigma": Normal(0, 1)}, "`sigma` cannot be"),
        ({"sigma": -1}, "must be positive"),
    ],
)
def test_bad_priors_are_named(keywords, words):
    with pytest.raises(riata.ModelError, match=words):
        Model.from_arrays(X, y).mode(**keywords)
