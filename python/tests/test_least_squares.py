"""Least squares through formulas, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm
from support import correlated, in_our_order

import riata
from riata import Model, ModelError

FORMULA = "price ~ area * town + rooms + garden"


@pytest.mark.parametrize("robust", [None, "HC0", "HC1", "HC2", "HC3"])
def test_the_table_and_tests_are_those_of_statsmodels(homes, robust):
    fit = Model(FORMULA, homes, weights="rooms").fit(robust=robust)
    theirs = smf.wls(FORMULA, homes, weights=homes.rooms).fit(cov_type=robust or "nonrobust", use_t=True)
    table = fit.table(level=0.9)
    order = in_our_order(theirs, table.names)
    expected = np.c_[theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)][order]
    assert_allclose(pd.DataFrame(table.to_dict()).set_index("names"), expected, rtol=1e-7)
    assert_allclose(np.r_[fit.intercept_stderr, fit.stderr], expected[:, 1], rtol=1e-7)
    assert_allclose(fit.pvalues, expected[1:, 3], rtol=1e-7)
    assert_allclose(fit.cov, theirs.cov_params().to_numpy()[np.ix_(order, order)], rtol=1e-7)
    assert_allclose([fit.f_test.statistic, fit.f_test.pvalue], [theirs.fvalue, theirs.f_pvalue], rtol=1e-6)
    joint = theirs.wald_test_terms(scalar=True).table.loc["area:town"]
    assert_allclose(fit.term_tests["area:town"].pvalue, joint["pvalue"], rtol=1e-7)
    assert fit.robust == robust


@pytest.mark.parametrize("coding", ["treatment", "full"])
@pytest.mark.filterwarnings("ignore::riata.RankWarning")
def test_a_main_effect_is_tested_without_its_interactions(homes, coding):
    ours = Model(FORMULA, homes, coding=coding).fit().term_tests
    theirs = anova_lm(smf.ols(FORMULA, homes).fit(), typ=2)
    for term in ("area", "town", "area:town", "rooms"):
        assert_allclose([ours[term].statistic, ours[term].df], theirs.loc[term, ["F", "df"]], rtol=1e-7)


def test_the_figures_are_those_of_statsmodels_and_the_summary_has_them(homes):
    fit, theirs = Model(FORMULA, homes).fit(), smf.ols(FORMULA, homes).fit()
    assert_allclose([fit.sigma**2, fit.r2, fit.adjusted_r2], [theirs.scale, theirs.rsquared, theirs.rsquared_adj])
    # statsmodels does not count the noise as a parameter.
    assert_allclose([fit.log_likelihood, fit.aic, fit.bic], [theirs.llf, theirs.aic + 2, theirs.bic + np.log(60)])
    assert (fit.rank, fit.residual_df, fit.dispersion, fit.warnings) == (8, 52, None, ())
    for words in [f"R² {theirs.rsquared:.4f}", "F(7, 52) = ", f"AIC {theirs.aic + 2:.2f}", "\narea:town "]:
        assert words in fit.summary()


def test_intervals_for_new_rows_keep_incomplete_ones(homes):
    fit, new = Model(FORMULA, homes, weights="rooms").fit(), homes.head(6)
    theirs = smf.wls(FORMULA, homes, weights=homes.rooms).fit().get_prediction(new, weights=new.rooms.to_numpy())
    gappy = new.assign(area=new.area.mask(new.index == 2))
    for ours, is_new in [(fit.confidence(gappy, 0.8), False), (fit.predictive(gappy, 0.8, weights="rooms"), True)]:
        expected = np.c_[theirs.predicted_mean, theirs.conf_int(obs=is_new, alpha=0.2)]
        expected[2] = np.nan
        assert_allclose(np.c_[ours.mean, ours.lower, ours.upper], expected, rtol=1e-8)
    assert_allclose(fit.predictive(new).sd, np.hypot(theirs.se_mean, fit.sigma), rtol=1e-8)


def test_influence_is_aligned_with_the_table(homes, tmp_path):
    homes.loc[[0, 7], "area"] = np.nan
    homes.loc[20, "price"] += 200
    homes.to_csv(tmp_path / "homes.csv", index=False)
    influence = Model(FORMULA, tmp_path / "homes.csv").influence()
    fit = smf.ols(FORMULA, homes).fit()
    theirs = fit.get_influence().summary_frame()[["hat_diag", "standard_resid", "student_resid", "cooks_d"]]
    expected = pd.concat([fit.fittedvalues, fit.resid, theirs], axis=1).reindex(homes.index)
    assert_allclose(pd.DataFrame(influence.to_dict()), expected, rtol=1e-7)
    assert influence.summary().splitlines()[2].split()[0] == "22"


def test_an_error_about_a_row_names_its_line(homes, tmp_path):
    homes.loc[0, "area"] = np.nan
    homes.loc[9, "town"] = "Looe"
    homes.to_csv(tmp_path / "homes.csv", index=False)
    with pytest.raises(ModelError, match="line 11 has leverage 1"):
        Model("price ~ area + town", tmp_path / "homes.csv").fit(robust="HC3")


def test_a_dependency_is_warned_of_at_the_call_and_spelled_out(homes):
    with pytest.warns(riata.RankWarning, match="feet = 3 \\+ 10.5·area") as caught:
        fit = Model("price ~ area + rooms + feet", homes.assign(feet=3 + 10.5 * homes.area)).fit()
    assert [warning.filename for warning in caught] == [__file__]
    assert fit.warnings == (str(caught[0].message),)
    assert (fit.dependencies, fit.equations) == ((("area", "feet"),), ("feet = 3 + 10.5·area",))
    assert_allclose(fit.stderr, [np.nan, smf.ols("price ~ area + rooms", homes).fit().bse["rooms"], np.nan])
    assert "\n  feet = 3 + 10.5·area\n" in fit.summary()


def test_near_collinearity_is_named_with_its_vif(homes):
    homes["roof"] = homes.area + np.random.default_rng(0).normal(0, 3, 60)
    fit, vif = Model("price ~ area + roof", homes).fit(), 1 / (1 - homes.area.corr(homes.roof) ** 2)
    assert {each.name: each.vif for each in fit.inflated} == pytest.approx({"area": vif, "roof": vif})
    assert f"({vif:.2f})" in fit.summary()


def test_a_penalised_fit_says_why_it_has_no_inference():
    X, y = correlated(30, 3)
    fit = Model.from_arrays(X, y).fit(0.1)
    with pytest.raises(AttributeError, match=r"`pvalues`.*would be wrong"):
        _ = fit.pvalues
    for question in [fit.table, lambda: fit.predictive(X)]:
        with pytest.raises(ModelError, match="would be wrong"):
            question()
