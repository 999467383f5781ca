"""Posteriors from draws, against quadrature, exact posteriors and the definitions."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from support import correlated, printed_by

import riata
from riata import Cauchy, DataError, Flat, HalfCauchy, Model, ModelError, Normal, SamplingWarning, StudentT

on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's signals or terminals")
whatever_the_mixing = pytest.mark.filterwarnings("ignore::riata.SamplingWarning")


def logistic(rows=120):
    X, y = correlated(rows, 3)
    return X, y + 4 * np.random.default_rng(1).logistic(size=rows) > 5


def predictors(posterior, X):
    """Draws × rows."""
    return (posterior.draws["intercept"][..., None] + posterior.draws["coef"] @ X.T).reshape(-1, len(X))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_samplers_answer_as_the_exact_posterior_does(method):
    X, y = correlated(60, 3)
    weights = np.resize([1.0, 2.0, 0.5], 60)
    model = Model.from_arrays(X, y, weights=weights, frequency=np.resize([1, 2, 1, 0], 60), offset=X[:, 0])
    exact, sampled = model.posterior(), model.posterior(method=method, draws=5000)
    assert (exact.method, exact.diagnostics, sampled.method, sampled.log_evidence) == ("exact", None, method, None)
    ours, theirs = sampled.table(), exact.table()
    assert ours.names == theirs.names == sampled.diagnostics.names
    for name in ["mean", "sd", "lower", "median", "upper"]:
        assert np.abs((getattr(ours, name) - getattr(theirs, name)) / theirs.sd).max() < 0.12
    assert_array_equal([sampled.intercept, *sampled.coef, sampled.sigma], ours.mean)
    ours, theirs = (each.predictive(X, offset=X[:, 0], weights=weights) for each in (sampled, exact))
    for name in ["mean", "sd", "lower", "upper"]:
        assert np.abs((getattr(ours, name) - getattr(theirs, name)) / theirs.sd).max() < 0.06
    assert_allclose(sampled.loo().pointwise, exact.loo().pointwise, atol=0.1)
    assert sampled.loo().elpd == pytest.approx(exact.loo().elpd, abs=0.4)


@pytest.mark.parametrize("family", ["poisson", "gamma", "negative_binomial"])
def test_chains_mix_with_more_columns_than_rows(family):
    X, _ = correlated(20, 60)
    y = np.random.default_rng(0).poisson(np.exp(X[:, 0] / X[:, 0].std())) + 0.5 * (family == "gamma")
    diagnostics = Model.from_arrays(X, y, family=family).posterior(prior=riata.Laplace(0, 1)).diagnostics
    assert max(diagnostics.rhat) <= 1.01 and min(diagnostics.ess_bulk) >= 400


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_chains_mix_when_rare_levels_separate_under_cauchy_priors(link):
    level = np.repeat(list("abcdefgh"), [30, 20, 10, 3, 2, 1, 1, 1])
    y = np.where(level < "d", np.arange(len(level)) % 2, level < "g")
    model = Model("y ~ level", {"y": y, "level": level.tolist()}, family="binomial", link=link)
    diagnostics = model.posterior(prior=Cauchy(0, 2.5)).diagnostics
    assert max(diagnostics.rhat) <= 1.01 and min(diagnostics.ess_tail) >= 400 and diagnostics.divergences == 0


def test_figures_are_those_of_the_draws():
    X, y = logistic()
    posterior = Model.from_arrays(X, y, family="binomial").posterior()
    drawn = np.dstack([posterior.draws["intercept"], posterior.draws["coef"]]).reshape(4000, 4)
    table = posterior.table(level=0.8)
    assert_allclose([table.mean, table.sd], [drawn.mean(0), drawn.std(0, ddof=1)])
    assert_allclose([table.lower, table.median, table.upper], np.quantile(drawn, [0.1, 0.5, 0.9], axis=0))
    assert_allclose(posterior.cov, np.cov(drawn.T))
    chance = special.expit(predictors(posterior, X)).mean(0)
    assert_allclose(posterior.predict(X), chance)
    assert_allclose(posterior.predict(X, scale="link"), predictors(posterior, X).mean(0))
    new = posterior.predictive(X, level=0.5)
    assert_allclose([new.sd, new.lower, new.upper], [np.sqrt(chance * (1 - chance)), chance > 0.75, chance > 0.25])
    halves = stats.norm.ppf((stats.rankdata(drawn, axis=0) - 3 / 8) / 4000.25).reshape(8, 500, 4)
    bulk_rhat = np.sqrt(499 / 500 + halves.mean(1).var(0, ddof=1) / halves.var(1, ddof=1).mean(0))
    assert (posterior.diagnostics.rhat >= bulk_rhat - 1e-12).all() and (posterior.diagnostics.rhat < 1.01).all()
    assert not posterior.warnings


LIKELIHOODS = {
    "poisson": lambda mean, _: stats.poisson(mean),
    "gamma": lambda mean, dispersion: stats.gamma(1 / dispersion, scale=mean * dispersion),
    "negative_binomial": lambda mean, dispersion: stats.nbinom(1 / dispersion, 1 / (1 + mean * dispersion)),
}


@pytest.mark.parametrize("family", LIKELIHOODS)
def test_new_observations_follow_the_family(family):
    random = np.random.default_rng(2)
    X = random.uniform(-1, 1, (80, 1))
    y = LIKELIHOODS[family](np.exp(2 + X[:, 0]), 0.3).rvs(random_state=random)
    posterior = Model.from_arrays(X, y, family=family).posterior(draws=2500)
    given = LIKELIHOODS[family](
        np.exp(predictors(posterior, X)), np.reshape(posterior.draws.get("dispersion", 1), (-1, 1))
    )
    new, simulated = posterior.predictive(X, level=0.8), posterior.simulate(X, seed=1)
    assert_allclose([new.mean, new.sd], [given.mean().mean(0), np.sqrt(given.var().mean(0) + given.mean().var(0))])
    for end, share in [(new.lower, 0.1), (new.upper, 0.9)]:
        assert (given.cdf(end).mean(0) > share - 0.015).all() and (given.cdf(end - 1e-6).mean(0) < share + 0.015).all()
    assert simulated.shape == (4, 2500, 80) and not np.array_equal(simulated, posterior.simulate(X, seed=2))
    assert_allclose([simulated.mean((0, 1)), simulated.std((0, 1))], [new.mean, new.sd], rtol=0.06)
    # No row is influential, so smoothing hardly changes the harmonic mean of its likelihood.
    density = given.pdf(y) if family == "gamma" else given.pmf(y)
    assert_allclose(posterior.loo().pointwise, -np.log((1 / density).mean(0)), atol=0.02)


def test_an_exact_posterior_simulates_too(homes):
    posterior = Model("price ~ .", homes).posterior()
    new = homes.head(3).assign(area=[50, np.nan, 90])
    simulated, expected = posterior.simulate(new), posterior.predictive(new)
    assert_allclose([simulated.mean((0, 1)), simulated.std((0, 1))], [expected.mean, expected.sd], rtol=0.05)
    assert np.isnan(simulated[..., 1]).all()


def test_short_chains_and_influential_rows_are_warned_of():
    model = Model.from_arrays(*logistic(), family="binomial")
    for draws, cause in [(20, "effective draws"), (1, "too short")]:
        with pytest.warns(SamplingWarning, match=cause):
            assert cause in " ".join(model.posterior(draws=draws).summary().split())
    X, y = correlated(30, 3)
    X[7, 0], y[7] = 1e3, 40
    with pytest.warns(SamplingWarning, match="Pareto k"):
        assert Model.from_arrays(X, y).posterior(method="gibbs").loo().pareto_k.argmax() == 7


QUASI = {"y": [0, 1, 0, 1, 0, 1, 1, 1], "x": [0, 0, 0, 0, 0, 1, 1, 1]}
COMPLETE = {"y": [0, 0, 0, 1, 1, 1], "x": [1, 2, 3, 7, 8, 9]}
JOINT = {"y": [0, 0, 1, 1], "x": [1, -2, 2, -1], "z": [-2, 1, -1, 2]}


@whatever_the_mixing
@pytest.mark.parametrize(
    ("data", "priors", "moments", "said"),
    [
        (QUASI, {"intercept_prior": Normal(0, 1)}, [2, 0], "solitary separator"),
        (QUASI, {"intercept_prior": Flat()}, [2, 0], "solitary separator"),
        (QUASI, {"intercept_prior": Normal(0, 1), "prior": StudentT(2, 0, 1)}, [2, 1], "no posterior variance"),
        (QUASI, {}, [2, 2], None),
        (COMPLETE, {}, [0, 0], "solitary separator"),
        (COMPLETE, {"intercept_prior": Normal(0, 1)}, [2, 2], None),
        (COMPLETE, {"prior": Normal(0, HalfCauchy(1))}, [0, 0], "no posterior mean"),
        (JOINT, {}, [2, 1, 1], "together"),
        ({**QUASI, "z": QUASI["x"]}, {}, [2, 2, 2], "not established"),
    ],
)
def test_moments_exist_as_the_priors_decide(data, priors, moments, said):
    model = Model("y ~ .", data, family="binomial", standardize=False)
    posterior = model.posterior(**{"prior": Cauchy(0, 2.5), **priors})
    table, count = posterior.table(), len(moments)
    assert list(np.isfinite([table.mean, table.sd]).sum(0)[:count]) == moments
    assert_array_equal(np.isnan(np.diag(posterior.cov)), np.isnan(table.sd[:count]))
    assert np.isfinite([table.lower, table.median, table.upper]).all() and np.isfinite(posterior.predict(data)).all()
    assert said in " ".join(posterior.summary().split()) if said else posterior.missing_moments is None


@whatever_the_mixing
def test_a_rate_that_a_separator_drives_up_has_no_mean():
    data = {"y": [3, 1, 2, 0, 0], "x": [0, 0, 0, 1, 1]}
    model = Model("y ~ x", data, family="poisson", standardize=False)
    posterior = model.posterior(prior=Cauchy(0, 1), intercept_prior=Normal(0, 2))
    assert list(np.isnan(posterior.predict({"x": [-1, 0, 1]}))) == [True, False, False]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"prior": Flat()}, "improper"),
        ({"prior": Cauchy(0, 1), "intercept_prior": Flat()}, "improper"),
        ({"method": "exact"}, "gaussian"),
        ({"draws": 10**12}, "fewer `draws`"),
    ],
)
def test_what_cannot_be_sampled_is_refused(keywords, cause):
    with pytest.raises(ModelError, match=cause):
        Model("y ~ x", COMPLETE, family="binomial").posterior(**keywords)


@whatever_the_mixing
def test_a_wide_model_reports_its_learned_scales():
    posterior = Model.from_arrays(*correlated(30, 40)).posterior(draws=200)
    table = posterior.table()
    assert table.names[-3:] == ("sigma", "global_scale", "slab_scale")
    assert table.median[-2] == pytest.approx(np.median(posterior.draws["global_scale"]))
    assert np.isfinite(posterior.coef).all() and "global_scale" in posterior.summary()


def test_models_are_compared_row_by_row():
    X, y = correlated(60, 3)
    small, large = Model.from_arrays(X[:, :1], y).posterior(), Model.from_arrays(X, y).posterior(method="gibbs")
    ranked, gaps = riata.compare({"small": small, "large": large.loo()}), small.loo().pointwise - large.loo().pointwise
    assert ranked.names == ("large", "small") and "small" in ranked.summary()
    assert_allclose([ranked.difference, ranked.difference_se], [[0, gaps.sum()], [0, gaps.std(ddof=1) * 60**0.5]])
    assert_array_equal(riata.compare([small, large]).elpd, [large.loo().elpd, small.loo().elpd])
    for other, cause in [((X[1:], y[1:]), "59 rows"), ((X, 2 * y), "other responses")]:
        with pytest.raises(DataError, match=cause):
            riata.compare([small, Model.from_arrays(*other).posterior()])
    with pytest.raises(ModelError, match="two models"):
        riata.compare([small])


def test_the_command_agrees_at_any_thread_count(homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)
    expected = json.loads(Model("garden ~ .", homes, family="binomial").posterior(seed=3).to_json())
    line = [sys.executable, "-m", "riata", "posterior", tmp_path / "homes.csv", "garden ~ .", "--family", "binomial"]
    for threads in "13":
        done = subprocess.run([*line, "--seed", "3", "--json", "--threads", threads], capture_output=True, check=True)
        assert json.loads(done.stdout) == expected


LONG_RUN = """
import os, signal, threading, time
import numpy as np, riata
signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
model = riata.Model.from_arrays(random.standard_normal((2000, 2)), random.random(2000) < 0.5, family="binomial")
threading.Timer(0.8, os.kill, (os.getpid(), signal.SIGINT)).start()
due = time.monotonic() + 0.8
try:
    model.posterior(method="gibbs", draws=1_000_000, progress={})
except KeyboardInterrupt:
    print(time.monotonic() - due)
"""


@on_unix
def test_ctrl_c_stops_the_chains():
    assert float(printed_by(LONG_RUN.format(True))) < 1


@on_unix
@pytest.mark.parametrize(("progress", "opener"), [(True, "openpty"), (False, "openpty"), (True, "pipe")])
def test_a_bar_is_drawn_only_on_a_terminal(progress, opener, monkeypatch):
    reader, writer = getattr(os, opener)()
    monkeypatch.setenv("TERM", "xterm")
    subprocess.run([sys.executable, "-c", LONG_RUN.format(progress)], stderr=writer, timeout=60, check=True)
    os.write(writer, b".")
    shown = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(writer)
    assert (b"posterior [" in shown) == (progress and opener == "openpty")
