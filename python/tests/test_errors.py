import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.model_selection import KFold
from support import correlated

import riata
from riata import DataError, Model, ModelError

X, y = correlated(20, 3)
NAMES = ["age", "income", "debt"]
TABLE = {"y": y, "income": X[:, 1]}
MODEL = Model.from_arrays(X, y, names=NAMES)


def spoiled(array, place, value):
    array = array.copy()
    array[place] = value
    return array


BAD_DATA = {
    "`income` is NaN in row 7": lambda: Model.from_arrays(spoiled(X, (7, 1), np.nan), y, names=NAMES),
    "`x2` is inf in row 4": lambda: Model.from_arrays(sp.csr_array(spoiled(X, (4, 2), np.inf)), y),
    "`x0` is NaN in row 0": lambda: Model.from_arrays(np.ma.masked_equal(X, X[0, 0]), y),
    "response is NaN in row 3": lambda: Model.from_arrays(X, spoiled(y, 3, np.nan)),
    "response is missing in row 1": lambda: Model.from_arrays(X[:3], [True, None, False]),
    "19 values but there are 20 rows": lambda: Model.from_arrays(X, y[1:]),
    "2 names for 3 columns": lambda: Model.from_arrays(X, y, names=NAMES[:2]),
    "no rows": lambda: Model.from_arrays(X[:0], y[:0]),
    "`X` has the shape (20,)": lambda: Model.from_arrays(y, y),
    "`y` has the shape (20, 3)": lambda: Model.from_arrays(X, X),
    "complex128": lambda: Model.from_arrays(X + 1j, y),
    "`X` is not an array": lambda: Model.from_arrays([[1, 2], [3]], [1, 2]),
    "'cheap'": lambda: Model.from_arrays(spoiled(X.astype(object), (0, 0), "cheap"), y),
    "`weights` is -1 in row 2": lambda: Model.from_arrays(X, y, weights=spoiled(np.ones(20), 2, -1)),
    "0.5 in row 9": lambda: Model(
        "y ~ .", {**TABLE, "y": spoiled(y, 0, np.nan)}, frequency=spoiled(np.ones(20), 9, 0.5)
    ),
    "did you mean `income`": lambda: Model("y ~ incme", TABLE),
    "`Model.from_arrays`": lambda: Model("y ~ .", X),
    "absent.csv": lambda: Model("y ~ .", "absent.csv"),
    "both named `y`": lambda: Model("y ~ .", pd.DataFrame(X, columns=["y", "y", "x"])),
    "not a table": lambda: Model("y ~ .", pa.chunked_array([y])),
    "`few` has 2 values": lambda: Model("y ~ .", {**TABLE, "few": [1, 2]}),
    "2 columns but the fit has 3": lambda: MODEL.fit(1).predict(X[:, :2]),
    "no column `age`": lambda: MODEL.fit(1).predict(TABLE),
    "had no offset": lambda: MODEL.fit(1).predict(X, offset=y),
    "give `offset`": lambda: Model.from_arrays(X, y, offset=y).fit(1).predict(X),
    "`offset` is NaN": lambda: Model.from_arrays(X, y, offset=y).fit(1).predict(X, offset=y * np.nan),
    "`folds` has 3 values": lambda: MODEL.cv(folds=[0, 1, 2]),
    "`groups` is missing in row 19": lambda: MODEL.cv(folds=2, groups=[*range(19), None]),
}

BAD_SETTINGS = {
    "`alpha` is -1": lambda: MODEL.fit(-1),
    "`l1_ratio` is 2": lambda: MODEL.path(2),
    "`alphas` has the shape (0,)": lambda: MODEL.path(alphas=[]),
    "`alphas` must be a number": lambda: MODEL.path(alphas="many"),
    "`coordinate`": lambda: MODEL.fit(1, solver="newton"),
    "`mae`": lambda: MODEL.cv(loss="median"),
    "`continuous`": lambda: Model.from_arrays(X, y, standardize="yes"),
    "`treatment`": lambda: Model("y ~ .", TABLE, coding="sum"),
    "`poisson`": lambda: Model("y ~ .", TABLE, family="counts"),
    "`link`": lambda: MODEL.fit(1).predict(X, scale="log"),
    "`baseline`": lambda: MODEL.fit(1).predict(X, unseen="skip"),
    "did you mean `debt`": lambda: MODEL.fit(1, lower={"dept": 0}),
    "2 values but there are 3 columns": lambda: MODEL.fit(1, upper=[1, 2]),
    "the data are arrays": lambda: Model.from_arrays(X, y, weights="w"),
    "`Model.from_arrays`": lambda: Model(X, y),
    "at least 2": lambda: MODEL.cv(folds=1),
    "`folds` is 2.5": lambda: MODEL.cv(folds=2.5),
    "`split(X)`": lambda: MODEL.cv(folds=KFold()),
    "must be a pair": lambda: MODEL.cv(folds=[([0], [1], [2])]),
    "counting from 0": lambda: MODEL.cv(folds=[([0, 1], [-1])]),
    "`groups` needs a number": lambda: MODEL.cv(folds="loo", groups=np.arange(20)),
    "`seed` is -1": lambda: MODEL.cv(seed=-1),
    "`threads` is -2": lambda: riata.set_threads(-2),
}


@pytest.mark.parametrize("cause", BAD_DATA)
def test_bad_data_is_named(cause):
    with pytest.raises(DataError) as caught:
        BAD_DATA[cause]()
    assert cause in str(caught.value)


@pytest.mark.parametrize("cause", BAD_SETTINGS)
def test_a_bad_setting_is_named(cause):
    with pytest.raises(ModelError) as caught:
        BAD_SETTINGS[cause]()
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("kind", "base"), [(DataError, ValueError), (ModelError, ValueError), (riata.ConvergenceError, RuntimeError)]
)
def test_errors_have_their_base_and_cross_processes(kind, base):
    copy = pickle.loads(pickle.dumps(kind("why")))
    assert type(copy) is kind and isinstance(copy, base) and copy.args == ("why",)
