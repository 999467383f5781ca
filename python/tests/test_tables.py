import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import printed_by

import riata
from riata import DataError, Model


def lists(frame):
    return {name: [None if pd.isna(value) else value for value in frame[name].tolist()] for name in frame}


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


KINDS = {
    "pandas": lambda frame, _: frame,
    "pandas objects": lambda frame, _: frame.astype(object),
    "pandas nullable": lambda frame, _: frame.convert_dtypes(),
    "pandas on Arrow": lambda frame, _: frame.convert_dtypes(dtype_backend="pyarrow"),
    "pandas categorical": lambda frame, _: frame.astype({"town": "category", "garden": "category"}),
    "polars": lambda frame, _: pl.DataFrame(lists(frame)),
    "polars categorical": lambda frame, _: pl.DataFrame(lists(frame)).cast({"town": pl.Categorical}),
    "Arrow": lambda frame, _: pa.table(lists(frame)),
    "Arrow stream": lambda frame, _: pa.table(lists(frame)).to_reader(max_chunksize=7),
    "lists": lambda frame, _: lists(frame),
    "lists with NaN": lambda frame, _: frame.to_dict("list"),
    "arrays": lambda frame, _: {name: frame[name].to_numpy() for name in frame},
    "pandas arrays": lambda frame, _: {name: values.array for name, values in frame.convert_dtypes().items()},
    "polars series": lambda frame, _: pl.DataFrame(lists(frame)).to_dict(),
    "Arrow arrays": lambda frame, _: {name: pa.array(values) for name, values in lists(frame).items()},
    "path": lambda frame, folder: written(frame, folder / "homes.csv"),
    "gzip": lambda frame, folder: str(written(frame, folder / "homes.csv.gz")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_least_squares_on_its_complete_rows(kind, homes, tmp_path):
    homes = homes.astype({"garden": object})
    homes.loc[[2, 3], "area"], homes.loc[[3, 9], "town"], homes.loc[11, "garden"] = np.nan, None, None
    is_complete = homes.notna().all(axis=1).to_numpy()
    rows = homes[is_complete]
    X = np.c_[np.ones(56), rows.area, rows.rooms, rows.garden, rows.town == "Ely", rows.town == "Rye"].astype(float)
    expected = np.linalg.lstsq(X, rows.price, rcond=None)[0]

    model = Model("price ~ .", KINDS[kind](homes, tmp_path))
    fit = model.fit()
    assert fit.names == ("area", "rooms", "garden[true]", "town[Ely]", "town[Rye]")
    assert_allclose([fit.intercept, *fit.coef], expected, rtol=1e-6)
    assert model.dropped_rows == fit.dropped_rows == {"area": 2, "garden": 1, "town": 2}
    assert "Left out 4 rows" in fit.summary()

    predictions = fit.predict(KINDS[kind](homes.iloc[:, -2::-1], tmp_path))
    assert_array_equal(np.isnan(predictions), ~is_complete)
    assert_allclose(predictions[is_complete], X @ expected, rtol=1e-6)


def test_pandas_needs_no_pyarrow():
    assert (
        printed_by("""
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, riata
        frame = pd.DataFrame({"y": pd.array([1, 3, 5, None], "Int64"), "g": ["a", "b", "a", "b"]})
        fit = riata.Model("y ~ g", frame).fit()
        print(fit.names, round(fit.intercept, 6), dict(fit.dropped_rows))
    """)
        == "('g[b]',) 3.0 {'y': 1}"
    )


def test_declared_levels_keep_their_order(homes):
    order = ["Rye", "Unused", "Ayr", "Ely"]
    polars = pl.DataFrame(lists(homes)).cast({"town": pl.Enum(order)})
    for data in [homes.assign(town=pd.Categorical(homes.town, order)), polars]:
        assert Model("price ~ town", data).fit().names == ("town[Ayr]", "town[Ely]")
    numbered = {"y": [1, 2, 4], "size": pd.Categorical([10.0, 2.5, 1.0], [10.0, 1.0, 2.5])}
    assert Model("y ~ size", numbered).fit(0.1).names == ("size[10]", "size[1]", "size[2.5]")


def test_renaming_a_level_does_not_change_penalised_predictions(homes):
    renamed = homes.replace({"town": {"Ayr": "Wye"}})
    before, after = (Model("price ~ .", frame).fit(1, 0.5).predict(frame) for frame in (homes, renamed))
    assert_allclose(before, after, rtol=1e-6)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("odd", [datetime.date(2020, 1, 1), datetime.timedelta(1), b"bytes", {"key": 1}])
def test_an_odd_column_is_an_error_only_when_used(kind, odd):
    data = kind({"y": [1, 3, 5], "x": [Decimal(0), Decimal(1), Decimal(2)], "odd": [odd] * 3})
    assert_allclose(Model("y ~ x", data).fit().coef, [2])
    with pytest.raises(DataError, match="`odd` cannot be used"):
        Model("y ~ x + odd", data)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_nothing_but_missing_values_predicts_nan(kind, homes):
    fit = Model("price ~ area + town", homes).fit(1)
    assert np.isnan(fit.predict(kind({"area": [50.0], "town": [None]}))).tolist() == [True]


def test_roles_are_names_or_arrays_with_a_value_for_every_row(homes):
    homes.loc[5, "area"] = np.nan
    rows = homes.dropna()
    expected = np.polyfit(rows.area, rows.price - rows.garden, 1, w=np.sqrt(rows.rooms))
    by_name = Model("price ~ . - town", homes, weights="rooms", offset="garden").fit()
    by_array = Model("price ~ area", homes, weights=homes.rooms, offset=homes.garden).fit()
    for predictions in [by_name.predict(homes), by_array.predict(homes, offset=homes.garden)]:
        assert_allclose(predictions, np.polyval(expected, homes.area) + homes.garden, rtol=1e-6)


def test_unseen_levels(homes):
    fit, new = Model("price ~ town", homes).fit(), {"town": ["Rye", "Wye"]}
    means = homes.groupby("town").price.mean()
    assert_allclose(fit.predict(new, unseen="baseline"), [means.Rye, means.Ayr])
    assert_allclose(fit.predict(new, unseen="nan"), [means.Rye, np.nan])
    with pytest.raises(DataError, match="`Wye`"):
        fit.predict(new)


def test_read_csv_takes_a_files_settings(tmp_path):
    (tmp_path / "odd.csv").write_bytes("y:café\n1,5:1\n2,5:2\n9:?\n".encode("cp1252"))
    table = riata.read_csv(tmp_path / "odd.csv", delimiter=":", decimal=",", encoding="windows-1252", missing=["?"])
    fit = Model("y ~ .", table).fit(1e-9)
    assert fit.dropped_rows == {"café": 1}
    assert fit.intercept == pytest.approx(0.5)


@pytest.mark.parametrize("kind", [pa.float64(), pa.int32(), pa.decimal128(5, 1)])
def test_arrow_buffers_may_lie_at_any_address(kind):
    aligned = pa.array([1, 2, 4], kind)
    moved = pa.py_buffer(b"\0" + aligned.buffers()[1].to_pybytes()).slice(1)
    rows = pa.table({"x": pa.Array.from_buffers(kind, 3, [None, moved]), "y": [3, 6, 12]})
    assert Model("y ~ x", rows).fit().coef == pytest.approx([3])


def test_polars_types_that_arrow_lacks():
    rows = pl.DataFrame({"x": pl.Series([1, 2, 4], dtype=pl.Int128), "y": [3, 6, 12], "notes": [[None]] * 3})
    assert Model("y ~ x", rows).fit().coef == pytest.approx([3])


def test_categories_of_numbers_in_parquet_are_sorted_whatever_the_order_of_the_rows(tmp_path):
    pd.DataFrame({"dose": pd.Categorical([10, 5, 0] * 2), "y": range(6)}).to_parquet(tmp_path / "doses.parquet")
    assert Model("y ~ dose", tmp_path / "doses.parquet").fit().names == ("dose[5]", "dose[10]")
