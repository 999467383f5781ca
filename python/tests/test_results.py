import json
import pickle
from collections.abc import Mapping

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import correlated

from riata import Curve, Fit, Model

VERBS = ["fit", "path", "cv"]


def plain(value):
    """An attribute as JSON has it."""
    if isinstance(value, Fit):
        return json.loads(value.to_json())
    if isinstance(value, Curve | Mapping):
        return {name: plain(part) for name, part in (vars(value) if isinstance(value, Curve) else value).items()}
    return [plain(part) for part in value] if isinstance(value, tuple | np.ndarray) else value


@pytest.mark.parametrize("verb", VERBS)
def test_attributes_are_the_fields_of_the_json(verb, homes):
    result = getattr(Model("price ~ .", homes), verb)()
    for name, value in json.loads(result.to_json()).items():
        assert plain(getattr(result, name)) == value, name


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
