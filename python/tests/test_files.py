"""Files that other programs wrote."""

import datetime
import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import Lasso, LogisticRegression
from support import correlated, printed_by

import riata

X, Y = correlated(60, 3)
FRAME = pd.DataFrame({"y": Y, "a": X[:, 0], "n": np.arange(60) % 7, "town": ["Ely", "Köln", "Rye"] * 20})
FRAME["pool"] = X[:, 1] > np.median(X[:, 1])
COLUMNS = np.c_[np.ones(60), FRAME.a, FRAME.n, FRAME.town == "Köln", FRAME.town == "Rye", FRAME.pool]
EXPECTED = np.linalg.lstsq(COLUMNS, Y)[0][1:]


def assert_clean(data):
    fit = riata.Model("y ~ .", data).fit()
    assert list(fit.names) == ["a", "n", "town[Köln]", "town[Rye]", "pool[true]"]
    assert_allclose(fit.coef, EXPECTED, rtol=1e-9)


def write_stream(path):
    table = pa.table(FRAME)
    with pa.ipc.new_stream(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table, max_chunksize=7)


WRITERS = {
    **{
        f"parquet-{codec}": lambda path, codec=codec: FRAME.to_parquet(path, compression=codec, row_group_size=7)
        for codec in (None, "snappy", "zstd", "gzip", "lz4")
    },
    "parquet-index": lambda path: FRAME.sample(frac=1, random_state=0).to_parquet(path),
    "parquet-categories": lambda path: FRAME.astype({"town": "category"}).to_parquet(path, row_group_size=2),
    "parquet-polars": lambda path: pl.from_pandas(FRAME).write_parquet(path),
    "feather": lambda path: FRAME.astype({"town": "category"}).to_feather(path, chunksize=7),
    "feather-zstd": lambda path: FRAME.to_feather(path, compression="zstd"),
    "feather-polars": lambda path: pl.from_pandas(FRAME).write_ipc(path),
    "stream": write_stream,
    "stream-polars": lambda path: pl.from_pandas(FRAME).write_ipc_stream(path),
    "xlsx": lambda path: FRAME.to_excel(path, engine="openpyxl", startrow=3, startcol=2),
    "xlsx-text": lambda path: FRAME.astype(str).to_excel(path, engine="openpyxl", index=False),
    "windows": lambda path: FRAME.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "utf-16": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "spaces": lambda path: FRAME.to_csv(path, sep=" ", index=False),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_each_format_gives_least_squares_from_a_path_and_gzipped_on_standard_input(writer, tmp_path):
    WRITERS[writer](path := tmp_path / "data.xlsx")  # The name says nothing.
    assert_clean(path)
    command = [sys.executable, "-m", "riata", "fit", "-", "y ~ .", "--json"]
    done = subprocess.run(command, input=gzip.compress(path.read_bytes()), capture_output=True, check=True)
    assert_allclose(json.loads(done.stdout)["coef"], EXPECTED, rtol=1e-9)


@pytest.mark.parametrize("writer", ["parquet-snappy", "feather", "stream", "xlsx"])
def test_a_file_cut_short_is_refused(writer, tmp_path):
    WRITERS[writer](path := tmp_path / "data.xlsx")
    path.write_bytes(path.read_bytes()[:-41])
    with pytest.raises(riata.DataError, match="cannot be read"):
        riata.read_table(path)


@pytest.mark.parametrize("method", ["to_parquet", "to_feather", "to_excel", "to_csv"])
def test_dates_and_identifiers_never_become_factors(method, tmp_path):
    more = FRAME.assign(day=pd.date_range("2024-01-01", periods=4).repeat(15), id=[f"P{k}" for k in range(60)])
    getattr(more, method)(path := tmp_path / "data.xlsx")
    with pytest.raises(riata.DataError, match=r"`day`.*dates"):
        riata.Model("y ~ . - id", path)
    with pytest.raises(riata.DataError, match="`id` looks like an identifier"):
        riata.Model("y ~ . - day", path)
    assert_allclose(riata.Model("y ~ . - id - day", path).fit().coef, EXPECTED, rtol=1e-9)


@pytest.mark.parametrize("name", ["polars-1.3.arrow", "polars-1.3.arrows"])
def test_arrow_files_with_the_unaligned_headers_of_older_polars(name):
    fit = riata.Model("y ~ town", Path(__file__).parent / "written" / name).fit()
    assert fit.names == ("town[Saint Ives by the sea]",)
    assert_allclose([fit.intercept, *fit.coef], [2, 3])


def test_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me", datetime.date(2024, 1, 31)])
    sheet = book.create_sheet("Houses")
    for row in [["House prices"], [], list(FRAME), [], *FRAME.itertuples(index=False), [1, "#N/A", 1, "Ely", True]]:
        sheet.append(row)
    book.save(path)
    assert_clean(path)
    book.copy_worksheet(sheet)["B9"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(riata.DataError, match=r"set `sheet`.*`Houses Copy`"):
        riata.read_table(path)
    with pytest.raises(riata.DataError, match="did you mean `Houses`"):
        riata.read_table(path, sheet="House")
    with pytest.raises(riata.DataError, match="`#DIV/0!` in row 9"):
        riata.Model("y ~ .", riata.read_table(path, sheet="Houses Copy"))
    with pytest.raises(riata.DataError, match="`delimiter` does not apply"):
        riata.read_table(path, delimiter=";")
    assert_clean(riata.read_table(path, sheet="Houses"))


@pytest.mark.parametrize("zero_based", [False, True])
def test_svmlight_gives_scikit_learns_fits(zero_based, tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "data.svm"
    sparse = sp.csr_matrix(random.standard_normal((200, 12)) * (random.random((200, 12)) < 0.2))
    y = sparse @ np.arange(12.0) + 5 * random.standard_normal(200)
    dump_svmlight_file(sparse, y, str(path), zero_based=zero_based, comment="a note", query_id=np.arange(200) // 9)
    fit = riata.Model("y ~ .", path, standardize=False).fit(alpha=0.3)
    theirs = Lasso(0.3, tol=1e-12).fit(sparse, y)
    assert list(fit.names) == [f"f{k + (not zero_based)}" for k in range(12)]
    assert_allclose(fit.predict(path), theirs.predict(sparse), atol=1e-5)
    (tmp_path / "new.svm").write_text("0\n0 5:2 4000000000:1\n")
    assert_allclose(
        fit.predict(tmp_path / "new.svm"), theirs.intercept_ + np.r_[0, 2 * theirs.coef_[4 + zero_based]], 1e-5
    )
    assert riata.Model("y ~ . - 1", path).fit().intercept == 0
    with pytest.raises(riata.ModelError, match=r"write `y ~ \.`"):
        riata.Model("y ~ . - f3", path)
    with pytest.raises(riata.DataError, match="`x0`"):
        riata.Model.from_arrays(sparse, y).fit().predict(path)

    dump_svmlight_file(sparse, np.sign(y), str(path), zero_based=zero_based)
    theirs = LogisticRegression(C=1 / (200 * 0.01), tol=1e-10).fit(sparse, y > 0)
    fit = riata.Model("y ~ .", path, family="binomial", standardize=False).fit(alpha=0.01, l1_ratio=0)
    assert_allclose(fit.coef, theirs.coef_[0], atol=1e-5)


@pytest.mark.parametrize(("row", "message"), [("1 2:x", "`2:x`"), ("1,2 2:1", "`1,2`"), ("1 2:1 2:3", "the index 2")])
def test_broken_svmlight_rows_are_named(row, message, tmp_path):
    (tmp_path / "data.svm").write_text(f"1 1:1\n\n{row}\n")
    with pytest.raises(riata.DataError, match=f"line 3 has {message}"):
        riata.read_table(tmp_path / "data.svm")


def test_columns_outside_the_formula_are_read_when_needed(tmp_path):
    large = pd.concat([FRAME] * 500)
    large.to_csv(path := tmp_path / "large.csv", index=False)
    model = riata.Model("y ~ a", path)
    assert_allclose(model.cv(folds="town").mean_loss, riata.Model("y ~ a", large).cv(folds="town").mean_loss)
    path.write_text("y,a,n\n1,2,3\n")
    with pytest.raises(riata.DataError, match="has changed"):
        model.cv(folds="n")


def test_files_that_unpack_beyond_all_proportion_are_refused(tmp_path):
    path = tmp_path / "bomb"
    path.write_bytes(gzip.compress(b"y,x\n") + gzip.compress((b"1," + b"a" * 9997 + b"\n") * 1000) * 30)
    with pytest.raises(riata.DataError, match=r"256 MB.*--stream"):
        riata.read_table(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(260_000_000))
    with pytest.raises(riata.DataError, match="260 MB"):
        riata.read_table(path)
    pq.write_table(pa.table({name: pa.nulls(3_000_000) for name in map(str, range(100))}), path)
    with pytest.raises(riata.DataError, match=r"2400 MB.*--stream"):
        riata.read_table(path)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a named pipe")
def test_ctrl_c_stops_a_read_that_never_ends(tmp_path):
    script = f"""
        import os, signal, threading, riata
        riata.read_table
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.mkfifo({str(tmp_path / "pipe")!r})
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            riata.read_table({str(tmp_path / "pipe")!r})
        except KeyboardInterrupt:
            print("stopped")
    """
    assert printed_by(script) == "stopped"


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_an_empty_row_keeps_its_place_among_predictions(name, tmp_path):
    new, path = FRAME[["a", "n"]][:4].astype(float), tmp_path / name
    new.iloc[1] = np.nan
    (new.to_csv if name.endswith("csv") else new.to_excel)(path, index=False)
    model = riata.Model("y ~ a + n", FRAME)
    for result in [model.fit(), model.posterior()]:
        expected = result.predict(new)
        assert np.isnan(expected).tolist() == [False, True, False, False]
        assert_allclose(result.predict(path), expected)
        assert_allclose(result.predictive(path).mean, expected)
        assert_allclose(result.predict(riata.read_table(path, empty_rows=True)), expected)


@pytest.mark.parametrize("kind", [",", ";", "\t", "xlsx"])
@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\xa0,", "'."])
def test_separated_thousands_are_read_whole_streamed_and_for_predictions(marks, kind, tmp_path):
    large = pd.DataFrame({"y": (4000 * Y).round(2), "a": (900 * X[:, 0]).round(1), "n": 400 * FRAME.n})
    typed, path = large.map(lambda cell: f"{cell:,}".translate(str.maketrans(",.", marks))), tmp_path / "data.xlsx"
    typed.to_excel(path, index=False) if kind == "xlsx" else typed.to_csv(path, sep=kind, index=False)
    columns = np.c_[np.ones(60), large.a, large.n]
    expected = np.linalg.lstsq(columns, large.y)[0]
    for stream in {False, kind != "xlsx"}:
        fit = riata.Model("y ~ .", path, stream=stream).fit()
        assert_allclose(fit.coef, expected[1:], rtol=1e-9)
    fit.save(tmp_path / "fit.json")
    command = [sys.executable, "-m", "riata", "predict", tmp_path / "fit.json", path]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.split()[1:]
    assert_allclose([list(map(float, printed)), fit.predict(path)], [columns @ expected] * 2, rtol=1e-8)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_number_has_no_decimal_mark(decimal, tmp_path):
    cells = {"y": [1.125, 2.375, "1.000,5"], "x": [1.125, 2.375, 3.625], "typed": ["1.125", 0.5, "7,25"]}
    pd.DataFrame(cells).to_excel(path := tmp_path / "book.xlsx", index=False)
    table = riata.read_table(path, decimal=decimal)
    means = [riata.Model(f"{name} ~ 1", table).fit().intercept for name in cells]
    assert_allclose(means, [1004 / 3, 2.375, 1132.75 / 3])


@pytest.mark.parametrize("slip", ["ely", "Ely.", "E ly", "\uff25ly"])
@pytest.mark.filterwarnings("error")
def test_levels_that_are_nearly_alike_give_a_warning(slip, tmp_path):
    FRAME.assign(town=[slip, *FRAME.town[1:]]).to_csv(path := tmp_path / "data.csv")
    both = "`town` has both `{}` and `{}`".format(*sorted([slip, "Ely"]))
    with pytest.warns(UserWarning, match=both):
        assert both in riata.Model("y ~ town", path).fit().summary()
    command = [sys.executable, "-m", "riata", "fit", path, "y ~ town", "--json"]
    assert both in subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    assert len(riata.Model("y ~ C(town)", path).fit().names) == 3


def test_spans_of_years_are_levels_and_not_dates():
    built = ["1960-64", "1965-69", "1970-74"] * 20
    assert riata.Model("y ~ .", {"y": Y, "built": built}).fit().names == ("built[1965-69]", "built[1970-74]")
