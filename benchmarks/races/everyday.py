"""What surrounds a fit: starting, tables, prediction, summaries and files."""

import pickle
import subprocess
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from formulaic import model_matrix
from harness import Race, close
from problems import correlated, gaussian
from sklearn import linear_model

import riata
from races.setting import Races, Setting
from riata import Model


def table(rows: int, setting: Setting) -> pd.DataFrame:
    """Twenty numeric columns, a column of text and a response."""
    X, signal = correlated(rows, 20, setting.rng)
    groups = setting.rng.choice([f"group {level}" for level in range(12)], rows)
    return pd.DataFrame(X).add_prefix("x").assign(group=groups, y=signal + setting.rng.standard_normal(rows))


def starting(_: Setting) -> Race:
    def run(code: str) -> None:
        subprocess.run([sys.executable, "-c", code], check=True)

    return Race(partial(run, "from riata import Model"), {"scikit-learn": partial(run, "import sklearn.linear_model")})


def building(rows: int, library: str, setting: Setting) -> Race:
    frame = table(rows, setting)
    formula, given = "y ~ " + " + ".join(frame.columns[:-1]), frame if library == "pandas" else pl.from_pandas(frame)
    dummies = {"pandas": lambda: pd.get_dummies(frame, dtype=float), "Polars": lambda: given.to_dummies("group")}
    peers = {library: lambda: dummies[library]().to_numpy(), "formulaic": lambda: model_matrix(formula, frame)}
    return Race(lambda: Model(formula, given), peers)


def predicting(rows: int, order: str, setting: Setting) -> Race:
    X, y = gaussian(2000, 50, setting.rng)
    ours, peer = Model.from_arrays(X, y).fit(), linear_model.LinearRegression().fit(X, y)
    new = np.asarray(setting.rng.standard_normal((rows, 50)), order=order)
    return Race(lambda: ours.predict(new), {"scikit-learn": lambda: peer.predict(new)}, close(atol=1e-9))


def predicting_from_table(rows: int, library: str, setting: Setting) -> Race:
    frame = table(max(rows, 1000), setting)
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    ours, peer, new = Model(formula, frame).fit(), sm.OLS.from_formula(formula, frame).fit(), frame[:rows]
    given = new if library == "pandas" else pl.from_pandas(new)
    return Race(lambda: ours.predict(given), {"statsmodels": lambda: peer.predict(new)}, close(atol=1e-9))


def summarising(setting: Setting) -> Race:
    X, y = gaussian(2000, 50, setting.rng)
    ours, peer = Model.from_arrays(X, y).fit(), sm.OLS(y, sm.add_constant(X)).fit()
    return Race(ours.summary, {"statsmodels": lambda: str(peer.summary())})


def storing(is_loading: bool, setting: Setting) -> Race:
    """Both files hold the encoding of the table and what standard errors need."""
    frame, own, pickled = table(2000, setting), setting.scratch / "fit.riata", setting.scratch / "fit.pickle"
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    ours, peer = Model(formula, frame).fit(), sm.OLS.from_formula(formula, frame).fit()
    ours.save(own)
    peer.save(pickled)
    if is_loading:
        return Race(lambda: riata.load(own), {"statsmodels": lambda: pickle.loads(pickled.read_bytes())})
    return Race(lambda: ours.save(own), {"statsmodels": lambda: peer.save(pickled)})


def from_file(rows: int, suffix: str, is_command: bool, setting: Setting) -> Race:
    """To a lasso with five folds. The command's time includes starting it, and the peer's leaves out its imports."""
    frame, path = pl.from_pandas(table(rows, setting)), setting.scratch / f"table.{suffix}"
    frame.write_csv(path, float_precision=6) if suffix == "csv" else frame.write_parquet(path)

    def peer() -> Any:
        read = getattr(pl, f"read_{suffix}")(path).to_dummies("group")
        return linear_model.LassoCV(precompute=True).fit(read.drop("y").to_numpy(), read["y"].to_numpy())

    command = partial(subprocess.check_output, ["target/release/riata", "cv", path, "y ~ .", "--folds", "5"])
    return Race(command if is_command else lambda: Model("y ~ .", path).cv(folds=5), {"Polars and scikit-learn": peer})


RACES: Races = {
    "import": starting,
    "model from pandas, 500 rows": partial(building, 500, "pandas"),
    "model from pandas, 500,000 rows": partial(building, 500_000, "pandas"),
    "model from Polars, 500 rows": partial(building, 500, "Polars"),
    "model from Polars, 500,000 rows": partial(building, 500_000, "Polars"),
    "predict 1 × 50": partial(predicting, 1, "C"),
    "predict 500,000 × 50, row-major": partial(predicting, 500_000, "C"),
    "predict 500,000 × 50": partial(predicting, 500_000, "F"),
    "predict from pandas, 1 row": partial(predicting_from_table, 1, "pandas"),
    "predict from Polars, 200,000 rows": partial(predicting_from_table, 200_000, "Polars"),
    "summary": summarising,
    "save": partial(storing, False),
    "load": partial(storing, True),
    "Python, CSV of 200,000 rows": partial(from_file, 200_000, "csv", False),
    "command, CSV of 500 rows": partial(from_file, 500, "csv", True),
    "command, CSV of 200,000 rows": partial(from_file, 200_000, "csv", True),
    "command, Parquet of 200,000 rows": partial(from_file, 200_000, "parquet", True),
}
