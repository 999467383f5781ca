"""VIFs and pruning, against statsmodels and their definitions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import correlated

from riata import Model, ModelError


def vifs(X):
    return [variance_inflation_factor(np.c_[X, np.ones(len(X))], column) for column in range(X.shape[1])]


@pytest.fixture
def roofed(homes):
    homes["roof size"] = homes.area + np.random.default_rng(0).normal(0, 3, 60)
    return homes


def test_vifs_and_condition_indices():
    X, y = correlated(200, 12)
    vif = Model.from_arrays(X, y).vif()
    assert_allclose(list(vif.values.values()), vifs(X), rtol=1e-8)
    values, vectors = np.linalg.eigh(np.corrcoef(X.T))
    assert_allclose(vif.condition_indices, np.sqrt(values[-1] / values[::-1]), rtol=1e-8)
    assert_allclose(vif.proportions, (vectors**2 / values).T[::-1] / vifs(X), atol=1e-9)


def test_a_factor_has_a_generalised_vif_and_no_response_is_needed(roofed):
    vif = Model("~ town + area + `roof size`", roofed).vif()
    columns = pd.get_dummies(roofed[["area", "roof size", "town"]], drop_first=True, dtype=float)
    R, det = columns.corr().to_numpy(), np.linalg.det
    expected = det(R[2:, 2:]) * det(R[:2, :2]) / det(R)
    assert_allclose([vif.values["town"], vif.adjusted["town"], vif.df["town"]], [expected, expected**0.5, 2])
    assert {each.name: each.by for each in vif.explanations} == {"area": ("roof size",), "roof size": ("area",)}


def test_levels_that_repeat_only_each_other_raise_no_alarm():
    vif = Model("~ .", {"job": ["a"] + ["b", "c"] * 200}).vif()
    assert vif.values["job"] == pytest.approx(1) and vif.column_values.min() > 100
    assert "No term is over 5" in vif.summary() and "job[" not in vif.summary()


@pytest.mark.parametrize(
    "verb", ["fit", "path", "cv", "lars", "stability", "separation", "profile", "likelihood_ratio_tests", "influence"]
)
def test_other_questions_need_a_response(homes, verb):
    model = Model("~ .", homes)
    for asked in [model, model.prune().model]:
        with pytest.raises(ModelError, match="no response"):
            getattr(asked, verb)()


def test_pruning_drops_the_worst_and_recomputes():
    X, y = correlated(200, 12)
    pruned, kept = Model.from_arrays(X, y).prune(threshold=2), list(range(12))
    for step in pruned.steps:
        expected = vifs(X[:, kept])
        assert step.values == pytest.approx({f"x{column}": vif for column, vif in zip(kept, expected, strict=True)})
        assert step.dropped == (f"x{kept.pop(np.argmax(expected))}" if max(expected) > 2 else None)
    assert list(pruned.kept_indices) == kept and len(kept) < 12
    design = np.c_[np.ones(200), X[:, kept]]
    table = {f"x{column}": X[:, column] for column in range(12)}
    assert_allclose(pruned.model.fit().predict(table), design @ np.linalg.lstsq(design, y, rcond=None)[0])


def test_the_pruned_model_keeps_the_rows_and_predicts_without_dropped_columns(roofed):
    roofed.loc[3, "roof size"] = np.nan
    pruned = Model("price ~ .", roofed, weights="rooms").prune(keep="area")
    assert (pruned.dropped, pruned.pruned_formula) == (("roof size",), "price ~ . - `roof size`")
    complete, new = roofed.dropna(), roofed.drop(columns="roof size")
    expected = smf.wls("price ~ area + garden + town", complete, weights=complete.rooms).fit().predict(new)
    assert_allclose(pruned.model.fit().predict(new), expected)
    penalised = pruned.model.fit(1e-9, 0)
    assert "town[Ayr]" in penalised.names
    assert_allclose(penalised.predict(new), expected, rtol=1e-6)
    assert Model(pruned.pruned_formula, complete, weights="rooms").fit().names == pruned.model.fit().names


def test_an_unknown_term_to_keep_gets_the_nearest_name(homes):
    with pytest.raises(ModelError, match="did you mean `area`"):
        Model("price ~ .", homes).prune(keep=["aera"])
