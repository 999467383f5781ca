"""Each family and link through formulas, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import in_our_order, printed_by

import riata
from riata import Model

links = sm.families.links
CASES = {
    "logit": ("share", {"family": "binomial"}, sm.families.Binomial()),
    "probit": ("share", {"family": "binomial", "link": "probit"}, sm.families.Binomial(links.Probit())),
    "cloglog": ("share", {"family": "binomial", "link": "cloglog"}, sm.families.Binomial(links.CLogLog())),
    "poisson": ("claims", {"family": "poisson"}, sm.families.Poisson()),
    "gamma": ("cost", {"family": "gamma"}, sm.families.Gamma(links.Log())),
    "negative_binomial": (
        "bursts",
        {"family": "negative_binomial", "theta": 2},
        sm.families.NegativeBinomial(alpha=0.5),
    ),
}
ZEROS = {"y": [1, 3, 2, 4, 0, 0], "site": ["a", "a", "b", "b", "c", "c"]}


@pytest.fixture
def policies():
    random, rows = np.random.default_rng(5), 300
    frame = pd.DataFrame(
        {
            "age": random.normal(0, 1, rows),
            "region": random.choice(["east", "north", "west"], rows),
            "years": random.uniform(0.5, 2, rows),
            "trials": random.integers(1, 9, rows),
        }
    )
    mean = frame.years * np.exp(0.4 * frame.age * (frame.region != "west") + 0.5 * (frame.region == "north"))
    return frame.assign(
        share=random.binomial(frame.trials, mean / (1 + mean)) / frame.trials,
        claims=random.poisson(mean),
        cost=random.gamma(3, mean / 3),
        bursts=random.poisson(random.gamma(2, 2 * mean)),
    )


def ours(case, frame):
    response, settings, _ = CASES[case]
    return Model(f"{response} ~ age * region + offset(log(years))", frame, weights="trials", **settings)


def theirs(case, frame, terms="age * region", shift=0):
    response, _, family = CASES[case]
    offset = np.log(frame.years) + shift
    return smf.glm(f"{response} ~ {terms}", frame, family=family, var_weights=frame.trials, offset=offset).fit(
        tol=1e-13
    )


@pytest.mark.parametrize("case", CASES)
def test_fits_with_factors_interactions_weights_and_offsets(case, policies):
    fit, expected = ours(case, policies).fit(), theirs(case, policies)
    table = fit.table(exponentiate=True)
    order = in_our_order(expected, table.names)
    assert_allclose(np.log(table.estimate), expected.params.iloc[order], atol=1e-6)
    assert_allclose(table.stderr, expected.bse.iloc[order], rtol=1e-5)
    assert_allclose([fit.deviance, fit.dispersion], [expected.deviance, expected.scale], rtol=1e-6)
    assert_allclose(fit.null_deviance, theirs(case, policies, "1").deviance, rtol=1e-8)
    assert_allclose(fit.predict(policies), expected.fittedvalues, rtol=1e-5)
    reference = stats.t(expected.df_resid) if case == "gamma" else stats.norm
    upper = expected.params + reference.ppf(0.975) * expected.bse
    assert_allclose(table.upper, np.exp(upper.iloc[order]), rtol=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_ratio_tests_compare_the_deviances_of_nested_fits(case, policies):
    tests, full = ours(case, policies).likelihood_ratio_tests().terms, theirs(case, policies)
    additive = theirs(case, policies, "age + region").deviance
    removed = {"region": theirs(case, policies, "age").deviance - additive, "age:region": additive - full.deviance}
    for term, deviance in removed.items():
        expected = [deviance / full.scale, 2, stats.chi2(2).sf(deviance / full.scale)]
        assert_allclose([tests[term].statistic, tests[term].df, tests[term].pvalue], expected, rtol=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_the_deviance_rises_by_the_quantile_at_a_profiles_ends(case, policies):
    response, settings, _ = CASES[case]
    model = Model(f"{response} ~ age + region + offset(log(years))", policies, weights="trials", **settings)
    profile, best = model.profile(level=0.9), theirs(case, policies, "age + region")
    for end in [profile.lower[1], profile.upper[1]]:
        rise = theirs(case, policies, "region", shift=end * policies.age).deviance - best.deviance
        assert_allclose(rise / best.scale, stats.chi2(1).ppf(0.9), rtol=1e-4)
    assert_allclose(model.profile(level=0.9, exponentiate=True).lower, np.exp(profile.lower))


def test_theta_is_estimated_and_overdispersion_is_noted(policies):
    fit = Model("bursts ~ age", policies, family="negative_binomial").fit()
    expected = smf.negativebinomial("bursts ~ age", policies).fit(method="newton", disp=0)
    assert_allclose([fit.theta, fit.aic], [1 / expected.params["alpha"], expected.aic], rtol=1e-5)
    assert f"Theta {fit.theta:.4f}" in fit.summary()

    poisson = Model("bursts ~ age", policies, family="poisson").fit()
    pearson = smf.glm("bursts ~ age", policies, family=sm.families.Poisson()).fit().pearson_chi2
    assert_allclose(poisson.overdispersion.statistic, pearson, rtol=1e-6)
    assert f"Overdispersion. The response varies {pearson / 298:.2f} times" in poisson.summary()
    true = Model("claims ~ age * region + offset(log(years))", policies, family="poisson").fit()
    assert "Overdispersion" not in true.summary() and "rate ratio" in true.summary()


def test_a_two_by_two_table_has_its_odds_ratio_and_firths_adds_halves():
    cells = {"ill": [1, 0, 1, 0], "exposed": [1, 1, 0, 0], "people": [12, 4, 5, 10]}
    model = Model("ill ~ exposed", cells, family="binomial", frequency="people")
    assert_allclose(model.fit().stderr, [np.sqrt(1 / 12 + 1 / 4 + 1 / 5 + 1 / 10)], rtol=1e-6)
    assert "odds ratio" in model.fit().summary() and " 6.0000 " in model.fit().summary()
    firth = model.fit(firth=True)
    assert_allclose(np.exp(firth.coef), [12.5 * 10.5 / (4.5 * 5.5)], rtol=1e-6)
    assert firth.firth and "Firth" in firth.summary()


def test_a_separated_fit_warns_and_predicts_limits():
    model = Model("y ~ site", ZEROS, family="poisson")
    found = model.separation()
    assert (found.kind, dict(found.infinite), found.separated_rows) == ("quasi-complete", {"site[c]": -1}, 2)
    with pytest.warns(riata.SeparationWarning, match=r"`site\[c\]` \(-inf\)"):
        fit = model.fit()
    assert_allclose(fit.predict(ZEROS), [2, 2, 3, 3, 0, 0], rtol=1e-7)
    assert_allclose([fit.finite_intercept, fit.finite_coef[0]], np.log([2, 1.5]), rtol=1e-7)
    assert_array_equal(fit.separation.direction, found.direction)
    assert "Warning: quasi-complete separation" in fit.summary()
    assert Model("y ~ 1", ZEROS, family="poisson").fit().separation is None


def test_separation_by_an_unpenalised_column_warns_too():
    data = {"y": [0, 0, 1, 1], "x": [1, 2, 3, 4], "z": [1, 0, 0, 1]}
    with pytest.warns(riata.SeparationWarning, match="`x`"):
        fit = Model("y ~ x + z", data, family="binomial").fit(0.1, penalty_factor={"x": 0})
    assert fit.coef[0] == np.inf and "Warning: complete separation" in fit.summary()


def test_five_million_rows_with_a_large_factor_fit_in_a_gigabyte():
    script = """
        import resource, sys
        import numpy as np, pandas as pd, riata

        random, rows = np.random.default_rng(0), 5_000_000
        codes, years = random.integers(0, 300, rows, dtype=np.int16), random.uniform(0.5, 2, rows)
        zone = pd.Categorical.from_codes(codes, [f"z{level}" for level in range(300)])
        frame = pd.DataFrame({"claims": random.poisson(years), "zone": zone, "years": years})
        fit = riata.Model("claims ~ zone + offset(log(years))", frame, family="poisson").fit()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        rates = np.log(np.bincount(codes, frame.claims) / np.bincount(codes, years))
        print(peak, np.abs(fit.coef - (rates[1:] - rates[0])).max())
    """
    peak, error = map(float, printed_by(script).split())
    assert peak < 1e9 and error < 1e-7
