import json
import pickle
from collections.abc import Mapping
from dataclasses import is_dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import correlated

from riata import Model, RankWarning, SeparationWarning

VERBS = ["fit", "path", "cv", "lars", "stability", "vif", "prune", "separation"]
VERBS += ["profile", "likelihood_ratio_tests", "influence"]


def plain(value):
    """An attribute as JSON has it."""
    if hasattr(value, "to_json"):
        return json.loads(value.to_json())
    if is_dataclass(value) or isinstance(value, Mapping):
        return {name: plain(part) for name, part in (vars(value) if is_dataclass(value) else value).items()}
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return [plain(part) for part in value] if isinstance(value, tuple | np.ndarray) else value


def assert_attributes_are_the_json(result):
    for name, value in json.loads(result.to_json()).items():
        assert plain(getattr(result, name)) == value, name


@pytest.mark.parametrize("verb", VERBS)
def test_attributes_are_the_fields_of_the_json(verb, homes):
    assert_attributes_are_the_json(getattr(Model("price ~ . + I(area^2)", homes), verb)())


def test_infinity_and_nan_survive_json_and_pickling():
    data = {"y": [1, 3, 2, 4, 0, 0], "site": list("aabbcc"), "x": [1, 2, 2, 1, 1, 3], "copy": [1, 2, 2, 1, 1, 3]}
    model = Model("y ~ .", data, family="poisson")
    with pytest.warns(RankWarning), pytest.warns(SeparationWarning):
        fit = model.fit()
    influence = Model("y ~ x", data | {"x": [1, 2, None, 1, 1, 3]}).influence()
    odd = [fit, fit.table(), fit.confidence(data), model.vif(), model.profile(), influence]
    assert all('inf"' in result.to_json() or '"nan"' in result.to_json() for result in odd)
    for result in [*odd, model.separation(), model.likelihood_ratio_tests()]:
        copy = pickle.loads(pickle.dumps(result))
        assert (type(copy), copy.to_json(), copy.summary()) == (type(result), result.to_json(), result.summary())
        assert_attributes_are_the_json(copy)


def test_summaries_of_four_thousand_columns_fit_on_a_screen():
    X, y = correlated(30, 4000)
    model = Model.from_arrays(X, y)
    with pytest.warns(RankWarning, match="more coefficients"):
        fit = model.fit()
    assert json.loads(fit.to_json())["cov"] is None and fit.cov.shape == (4001, 4001)
    separation = Model.from_arrays(X, y > 5, family="binomial").separation()
    for result in [fit, model.vif(), model.prune(), model.lars(), model.stability(), separation]:
        lines = result.summary().splitlines()
        assert len(lines) < 65 and max(map(len, lines)) <= 100, result.summary()


def test_results_cannot_be_changed():
    narrow, wide = Model.from_arrays(*correlated(20, 3)), Model.from_arrays(*correlated(20, 1001))
    fit = narrow.fit(0.1)
    for array in [fit.coef, narrow.path().coefs, wide.path().coefs.data, narrow.cv().curves[0].mean_loss]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError, match="cannot be changed"):
        fit.intercept = 0
    with pytest.raises(AttributeError, match="cannot be changed"):
        del fit.coef


def test_a_pickled_fit_predicts_the_same_and_holds_no_data(homes):
    formula = "log(price) ~ poly(area, 2) + town * garden + offset(log(rooms))"
    fit = Model(formula, homes.sample(5000, replace=True, random_state=0)).cv(0.5).best
    pickled = pickle.dumps(fit)
    copy = pickle.loads(pickled)
    assert len(pickled) < 2000
    assert copy.to_json() == fit.to_json() and copy.summary() == fit.summary()
    assert_array_equal(copy.predict(homes), fit.predict(homes))


def test_a_summary_shows_as_many_rows_as_asked():
    fit = Model.from_arrays(*correlated(30, 200)).fit(1, 0)
    assert repr(fit) == fit.summary()
    assert [fit.summary(rows).count("\nx") for rows in (3, 200)] == [3, 200]
