import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.linear_model import BayesianRidge

from riata import Cauchy, DataError, Flat, HalfCauchy, InverseGamma, Laplace, Model, ModelError, Normal

FORMULA = "price ~ area + garden + town"
FLAT = {"prior": Flat(), "intercept_prior": Flat()}


def test_the_reference_prior_gives_the_classical_intervals(homes):
    homes = homes.assign(w=homes.rooms / 3)
    posterior = Model(FORMULA, homes, weights="w").posterior(**FLAT, sigma=InverseGamma(1e-30, 1e-30))
    classical = smf.wls(FORMULA, homes, weights=homes.w).fit()
    assert_allclose(np.sort(posterior.table(0.9).lower[:-1]), np.sort(classical.conf_int(0.1)[0]), rtol=1e-7)
    expected = classical.get_prediction(homes, weights=homes.w).conf_int(obs=True)
    assert_allclose(posterior.predictive(homes, weights="w").upper, expected[:, 1], rtol=1e-7)
    deleted = smf.ols(FORMULA, homes).fit().get_influence()
    scale = np.sqrt(deleted.sigma2_not_obsi / (1 - deleted.hat_matrix_diag))
    loo = Model(FORMULA, homes).posterior(**FLAT, sigma=InverseGamma(1e-30, 1e-30)).loo()
    assert_allclose(loo.pointwise, stats.t(54, 0, scale).logpdf(deleted.resid_press), rtol=1e-7)


def test_missing_rows_keep_their_places(homes):
    homes.loc[3, "area"] = np.nan
    posterior = Model(FORMULA, homes).posterior()
    for values in posterior.predict(homes), posterior.predictive(homes).sd, posterior.loo().pointwise:
        assert_array_equal(np.flatnonzero(np.isnan(values)), [3])


def test_draws_are_shaped_seeded_and_read_only(homes):
    model = Model(FORMULA, homes)
    first, again, other = (model.posterior(chains=2, draws=7, seed=seed).draws for seed in (1, 1, 2))
    assert {name: part.shape for name, part in first.items()} == {
        "coef": (2, 7, 4),
        "intercept": (2, 7),
        "sigma": (2, 7),
    }
    assert np.array_equal(first["coef"], again["coef"]) and not np.array_equal(first["coef"], other["coef"])
    assert not first["coef"].flags.writeable
    assert set(Model(FORMULA, homes, family="gamma").posterior(method="laplace").draws) == {
        "coef",
        "intercept",
        "dispersion",
    }


def test_a_table_updates_with_its_own_response_and_weights(homes):
    homes = homes.assign(w=homes.rooms / 3).rename(columns={"price": "price ~ k"})
    homes.loc[40, "area"] = homes.loc[50, "price ~ k"] = np.nan
    formula = "log(`price ~ k`) ~ area + town + offset(w)"
    priors = {"prior": Normal(0, 0.5, per="unit"), "intercept_prior": Flat(), "sigma": HalfCauchy(1)}
    whole = Model(formula, homes, weights="w").posterior(**priors)
    updated = Model(formula, homes[:30], weights="w").posterior(**priors).update(homes[30:59]).update(homes[59:])
    assert_allclose(updated.cov, whole.cov, rtol=1e-7)
    assert_allclose(updated.loo().pointwise, whole.loo().pointwise, rtol=1e-6)
    assert updated.observations == 58 and "Updates left out 2 rows" in updated.summary()
    with pytest.raises(DataError, match="Wye"):
        updated.update(homes.assign(town="Wye"))


def test_an_update_keeps_the_first_rows_priors(homes):
    X, y = homes[["area", "rooms"]].to_numpy(float), homes.price.to_numpy()
    first = Model.from_arrays(X[:20], y[:20]).posterior(Normal(0, 3), intercept_prior=Flat(), sigma=5)
    frozen = Normal(0, 3 / X[:20].std(axis=0), per="unit")
    whole = Model.from_arrays(X, y).posterior(frozen, intercept_prior=Flat(), sigma=5)
    assert_allclose(first.update(X[20:], y[20:]).coef, whole.coef, rtol=1e-9)
    with pytest.raises(ModelError, match="no response"):
        first.update(X[20:])


def test_a_wide_posterior_needs_no_square_of_the_columns():
    random = np.random.default_rng(0)
    X, y = sparse.random_array((30, 40_000), density=0.1, rng=random).tocsc(), random.standard_normal(30)
    posterior = Model.from_arrays(X, y, intercept=False, standardize=False).posterior(Normal(0, 0.1), sigma=1)
    marginal = 0.01 * (X @ X.T).toarray() + np.eye(30)
    assert_allclose(posterior.coef, 0.01 * X.T @ np.linalg.solve(marginal, y), atol=1e-12)
    assert_allclose(posterior.log_evidence, stats.multivariate_normal(cov=marginal).logpdf(y))
    assert "Showing 25 of 40000 slopes" in posterior.summary()
    with pytest.raises(ModelError, match="over the limit"):
        _ = posterior.cov


def test_the_evidence_agrees_with_scikit_learn(homes):
    X, y = homes[["area", "rooms"]].to_numpy(float), homes.price.to_numpy()
    model = Model.from_arrays(X, y, intercept=False, standardize=False)
    peer = BayesianRidge(tol=1e-12, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, fit_intercept=False).fit(X, y)
    found = pickle.loads(pickle.dumps(model.evidence()))
    assert_allclose([found.best.scale, found.best.sigma], [peer.lambda_**-0.5, peer.alpha_**-0.5], rtol=1e-5)
    assert_allclose(found.cv.alpha, model.cv(0, folds="loo").alpha_min)


def test_summaries_say_what_to_beware_of(homes):
    few = Model("price ~ area", homes[:4]).posterior(**FLAT, sigma=Flat())
    assert np.isnan(few.coef[0]) and "no mean or variance" in " ".join(few.summary().split())
    separated = Model("garden ~ area", homes.assign(garden=homes.area > 120), family="binomial")
    poor = separated.posterior(Cauchy(0, 2.5), method="laplace")
    assert not poor.check.trusted and "Warning: the Laplace approximation is poor" in poor.summary()
    assert Model(FORMULA, homes).posterior().check is None


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (lambda model: model.posterior(Laplace(0, 1), method="laplace"), "kink"),
        (lambda model: model.posterior(Cauchy(0, 1), method="exact"), "Student-t or Cauchy"),
        (lambda model: model.posterior(method="variational"), "`method`"),
        (lambda model: model.posterior(draws=0), "at least 1"),
        (lambda model: model.posterior(draws=10**12).draws, "fewer `draws`"),
        (lambda model: model.posterior().table(95), "`level`"),
        (lambda model: model.posterior(method="laplace").loo(), "exact posterior"),
        (lambda model: model.evidence(sigma=-1), "`sigma`"),
    ],
)
def test_what_cannot_work_names_its_cause(homes, question, cause):
    with pytest.raises(ModelError, match=cause):
        question(Model(FORMULA, homes))


def test_the_command_prints_the_same_posterior(homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)
    options = ["--prior", "normal(0, 50)", "--level", "0.8", "--loo", "--draws", "3", "--json"]
    command = [sys.executable, "-m", "riata", "posterior", tmp_path / "homes.csv", FORMULA, *options]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    posterior = Model(FORMULA, tmp_path / "homes.csv").posterior(Normal(0, 50), draws=3)
    assert_array_equal(printed["table"]["upper"], posterior.table(0.8).upper)
    assert_array_equal(printed["draws"]["coef"], posterior.draws["coef"])
    assert (printed["method"], printed["loo"]["elpd"]) == ("exact", posterior.loo().elpd)
