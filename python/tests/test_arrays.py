import gc
import itertools
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from riata import DataError, Model


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def with_wide_indices(X):
    matrix = sp.csc_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def with_duplicates(X):
    half = sp.csr_array(X / 2)
    return sp.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), X.shape)


def unsorted(X, form):
    matrix = sp.coo_array(X).asformat(form)
    order = np.concatenate([np.arange(start, end)[::-1] for start, end in itertools.pairwise(matrix.indptr)])
    return type(matrix)((matrix.data[order], matrix.indices[order], matrix.indptr), X.shape)


def twice_true(X):
    once = sp.csc_array(X.astype(bool))
    return sp.csc_array((once.data.repeat(2), once.indices.repeat(2), 2 * once.indptr), X.shape)


def mapped(X):
    with tempfile.TemporaryFile() as file:
        X.tofile(file)
        return np.memmap(file, X.dtype, "r", shape=X.shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: X.repeat(2, 1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": unaligned,
    "read-only": lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
    "memory-mapped": mapped,
    "masked": np.ma.masked_invalid,
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "int64 indices": with_wide_indices,
    "duplicates": with_duplicates,
    "csc duplicates": lambda X: with_duplicates(X.T).T,
    "boolean duplicates": twice_true,
    "unsorted csc": lambda X: unsorted(X, "csc"),
    "unsorted csr": lambda X: unsorted(X, "csr"),
    "sparse integers": lambda X: sp.csc_matrix(X.astype(np.int8)),
    **{dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in ["f2", "f4", ">f8", "g", "i8", "u1", "?", "O"]},
    **{form: lambda X, form=form: sp.coo_array(X).asformat(form) for form in ["csc", "csr", "coo", "lil", "bsr"]},
}


def indicators(rows):
    random = np.random.default_rng(0)
    X = (random.random((rows, 6)) < 0.7).astype(float)
    return X, X @ np.arange(6) + random.standard_normal(rows)


@pytest.mark.parametrize("rows", [40, 50_000])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_fit_and_predictions(layout, rows):
    X, y = indicators(rows)
    peer, given = Ridge(alpha=0.1 * rows).fit(X, y), LAYOUTS[layout](X)
    fit = Model.from_arrays(given, y, standardize=False).fit(0.1, 0)
    assert_allclose(fit.coef, peer.coef_, atol=1e-6)
    assert_allclose(fit.predict(given), peer.predict(X), atol=1e-5)


def test_names_are_numbered_given_or_the_frames_and_find_new_columns(homes):
    X = homes[["area", "garden"]]
    assert Model.from_arrays(X.to_numpy(), homes.price).fit(1).names == ("x0", "x1")
    assert Model.from_arrays(X, homes[["price"]], names=np.array(["a", "b"])).fit(1).names == ("a", "b")
    fit = Model.from_arrays(X, homes.price).fit(1)
    homes.loc[4, "area"] = np.nan
    expected = fit.intercept + homes[["area", "garden"]].to_numpy(float) @ fit.coef
    assert_allclose(fit.predict(homes[["garden", "town", "area"]]), expected)


@pytest.mark.parametrize("changed", ["C", "F", "csc", "y", "weights"])
def test_a_large_array_is_borrowed_and_a_change_to_it_is_refused(changed):
    X, y = indicators(140_000)
    X, weights = LAYOUTS.get(changed, np.asarray)(2 * X), np.ones(len(y))
    model = Model.from_arrays(X, y, weights=weights)
    path = model.path(alphas=[0.1])
    fit = path.at(0.1)
    values = {"y": y, "weights": weights}.get(changed, X.data if changed == "csc" else X)
    values.flat[-1] += 1
    for question in [model.fit, model.cv, lambda: path.at(0.2), lambda: fit.plot("residuals", data=model)]:
        with pytest.raises(DataError, match="changed"):
            question()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("first", [0, 1])
def test_one_hot_columns_give_the_dense_answer_from_a_copy(family, first):
    random = np.random.default_rng(0)
    blocks = [np.eye(levels)[random.integers(levels, size=30_000)][:, first:] for levels in (2, 3, 7, 30, 40, 5, 60)]
    dense, weights = np.hstack(blocks), random.gamma(2, size=30_000)
    y, X = random.poisson(np.exp(dense @ random.normal(0, 0.2, dense.shape[1]))), sp.csc_array(dense)
    models = [Model.from_arrays(values, y, family=family, weights=weights) for values in (X, dense)]
    X.data[:] = 0
    ours, expected = (model.cv(0.5, [0.1, 0.01], folds=3) for model in models)
    assert_allclose(ours.mean_loss, expected.mean_loss, rtol=1e-4)
    assert_allclose(ours.best.coef, expected.best.coef, atol=1e-6)


def test_a_small_array_is_copied_and_never_modified():
    X, y = indicators(50)
    model = Model.from_arrays(X, y)
    before = model.fit(0.1).coef
    assert_array_equal(np.c_[X, y], np.column_stack(indicators(50)))
    X[:], y[:] = 0, 0
    assert_array_equal(model.fit(0.1).coef, before)


@pytest.mark.parametrize("kind", [dict, lambda columns: pd.DataFrame(columns, copy=False), pa.table])
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_a_change_under_a_table_is_refused_in_either_coding(kind, alpha):
    X, y = indicators(140_000)
    x = X[:, 0].copy()
    model = Model("y ~ .", kind({"y": y, "x": x, "flag": X[:, 1] > 0}))
    x[5] += 1
    with pytest.raises(DataError, match="changed"):
        model.fit(alpha)


def test_a_model_keeps_its_arrays_alive():
    model = Model.from_arrays(*indicators(140_000), standardize=False)
    gc.collect()
    assert_allclose(model.fit(0.1, 0).coef, Ridge(alpha=14_000).fit(*indicators(140_000)).coef_, atol=1e-6)
