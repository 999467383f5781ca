"""Posteriors open in ArviZ, which reaches the same figures from the same draws."""

import pickle

import arviz
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import riata
from riata import HalfCauchy, Horseshoe, Model, Normal

pytestmark = pytest.mark.filterwarnings("ignore::riata.SamplingWarning")


def flattened(dataset):
    return np.concatenate([np.ravel(dataset[name]) for name in dataset.data_vars])


@pytest.mark.parametrize(
    ("formula", "family", "settings"),
    [
        ("price ~ area + town", "gaussian", {"prior": Horseshoe(), "method": "gibbs"}),
        ("price ~ area + town", "gamma", {"method": "nuts"}),
        ("garden ~ area + town", "binomial", {"draws": 501, "chains": 3}),
    ],
)
def test_arviz_finds_the_same_diagnostics_and_leave_one_out(homes, formula, family, settings):
    posterior = Model(formula, homes, family=family).posterior(**settings)
    data, ours = posterior.to_arviz(log_likelihood=True), posterior.diagnostics
    assert_allclose(flattened(arviz.rhat(data)), ours.rhat, rtol=1e-6)
    assert_allclose(flattened(arviz.ess(data, method="bulk")), ours.ess_bulk, rtol=1e-6)
    assert_allclose(flattened(arviz.ess(data, method="tail", prob=(0.05, 0.95))), ours.ess_tail, rtol=1e-6)
    assert_allclose(arviz.loo(data).se, posterior.loo().se, rtol=0.02)


@pytest.mark.parametrize("method", ["exact", "laplace", "gibbs", "nuts"])
def test_every_method_gives_named_draws_and_their_log_likelihood(homes, method):
    homes.loc[2, "area"] = np.nan
    repeats, weights = np.arange(60) % 3, np.linspace(0.5, 2, 60)
    model = Model("price ~ area + town", homes, frequency=repeats, weights=weights, offset="rooms")
    posterior = model.posterior(method=method, chains=2, draws=50)
    data = posterior.to_arviz(log_likelihood=True)
    drawn, rows = data.posterior, np.repeat(np.arange(60), np.where(homes.area.isna(), 0, repeats))
    assert list(drawn.column.values) == ["area", "town[Ely]", "town[Rye]"]
    assert_array_equal(drawn.coef.sel(column="town[Rye]"), posterior.draws["coef"][..., 2])
    assert_array_equal(data.log_likelihood.row, rows)
    assert_array_equal(data.observed_data.y, homes.price[rows])

    used = homes.loc[rows]
    columns = np.c_[used.area, used.town == "Ely", used.town == "Rye"]
    means = drawn.coef.values @ columns.T + drawn.intercept.values[..., None] + used.rooms.values
    noise = drawn.sigma.values[..., None] / np.sqrt(weights[rows])
    assert_allclose(data.log_likelihood.y, stats.norm.logpdf(used.price.values, means, noise), rtol=1e-8)
    assert hasattr(data, "sample_stats") == (method == "nuts")


def test_counts_have_their_probabilities(homes):
    data = Model("rooms ~ area", homes, family="poisson").posterior().to_arviz(log_likelihood=True)
    means = np.exp(data.posterior.intercept.values[..., None] + data.posterior.coef.values * homes.area.values)
    assert_allclose(data.log_likelihood.y, stats.poisson.logpmf(homes.rooms.values, means), rtol=1e-8)


def test_nuts_reports_each_transition(homes):
    posterior = Model("garden ~ .", homes, family="binomial").posterior(Horseshoe(), method="nuts", draws=200)
    each = posterior.to_arviz().sample_stats
    assert each.diverging.sum() == posterior.diagnostics.divergences
    assert each.n_steps.shape == (4, 200) and each.n_steps.min() >= 1 and each.step_size.min() > 0


def test_constants_are_not_parameters(homes):
    assert list(Model("price ~ 0 + area", homes).posterior(sigma=5).to_arviz().posterior.data_vars) == ["coef"]


def test_a_model_of_the_mean_alone_can_be_stacked(homes):
    assert set(arviz.extract(Model("price ~ 1", homes).posterior().to_arviz()).data_vars) == {"intercept", "sigma"}


def test_a_slash_in_a_name_survives_netcdf(homes, tmp_path):
    priors = {"km/h": Normal(0, HalfCauchy(1)), "rooms": Normal(0, HalfCauchy(2))}
    posterior = Model("price ~ `km/h` + rooms", homes.rename(columns={"area": "km/h"})).posterior(priors, draws=50)
    posterior.to_arviz().to_netcdf(path := str(tmp_path / "draws.nc"))
    drawn = arviz.from_netcdf(path).posterior
    assert list(drawn.column.values) == ["km/h", "rooms"]
    assert_array_equal(drawn["global_scale[km\N{DIVISION SLASH}h]"], posterior.draws["global_scale[km/h]"])


def test_an_update_adds_its_rows(homes):
    updated = Model("price ~ area", homes[:40]).posterior().update(homes[40:])
    assert_array_equal(updated.to_arviz(log_likelihood=True).observed_data.y, homes.price)


def test_a_pickled_posterior_has_its_draws_alone(homes):
    posterior = Model("price ~ area", homes).posterior(method="nuts")
    copy = pickle.loads(pickle.dumps(posterior))
    assert_array_equal(copy.to_arviz().posterior.coef, posterior.draws["coef"])
    with pytest.raises(riata.ModelError, match="needs the rows"):
        copy.to_arviz(log_likelihood=True)


def test_too_large_a_log_likelihood_is_refused(homes):
    posterior = Model("price ~ area", homes, frequency=np.full(60, 10**6)).posterior()
    with pytest.raises(riata.ModelError, match="over the limit"):
        posterior.to_arviz(log_likelihood=True)
