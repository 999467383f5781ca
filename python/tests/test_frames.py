"""Results as data frames, and in a notebook."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import riata
from riata import Model

HOSTILE = "<img src=x onerror='a'>\t&amp; $1$"

TABLES = {
    "fit": lambda model, _: model.fit(),
    "penalised": lambda model, _: model.fit(0.1),
    "table": lambda model, _: model.fit().table(),
    "intervals": lambda model, rows: model.fit().predictive(rows),
    "profile": lambda model, _: model.profile(),
    "ratio tests": lambda model, _: model.likelihood_ratio_tests(),
    "influence": lambda model, _: model.influence(),
    "path": lambda model, _: model.path(),
    "lars": lambda model, _: model.lars(),
    "cv": lambda model, _: model.cv([0.5, 1]),
    "stability": lambda model, _: model.stability(),
    "vif": lambda model, _: model.vif(),
    "pruned": lambda model, _: model.prune(1.01),
    "evidence": lambda model, _: model.evidence(),
    "prior": lambda model, _: model.prior_predictive(),
    "posterior": lambda model, _: model.posterior(),
    "posterior table": lambda model, _: model.posterior().table(),
    "diagnostics": lambda model, _: model.posterior(method="gibbs").diagnostics,
    "loo": lambda model, _: model.posterior(method="gibbs").loo(),
    "comparison": lambda model, _: riata.compare({HOSTILE: model.posterior(), "other": model.posterior(sigma=9)}),
}


@pytest.fixture(params=TABLES)
def result(request, homes):
    rows = homes.rename(columns={"area": HOSTILE})
    return TABLES[request.param](Model("price ~ .", rows), rows)


def test_pandas_and_polars_hold_the_same_table(result):
    columns, by_polars, by_pandas = result.to_dict(), result.to_polars(), result.to_pandas()
    by_pandas = by_pandas.reset_index(drop=by_pandas.index.names == [None])
    assert list(columns) == by_polars.columns == list(by_pandas)
    for name, values in columns.items():
        assert len(values) > 0
        assert_array_equal(by_polars[name].to_numpy(), values)
        assert_array_equal(by_pandas[name].to_numpy(), values)


def test_a_notebook_shows_the_summarys_words_as_text(result):
    page = ElementTree.fromstring(result._repr_html_())
    assert {element.tag for element in page.iter()} <= {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert " ".join(page.itertext()).split() == result.summary().split()


def test_a_summarys_table_has_cells(homes):
    fit = Model("price ~ area", homes).fit()
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(fit._repr_html_()).iter("tr")]
    assert rows[0][:3] == [None, "estimate", "std. error"]
    assert rows[2][0] == "area" and float(rows[2][1]) == pytest.approx(fit.coef[0], rel=1e-4)


def test_frames_are_labelled(homes):
    model = Model("price ~ area + town", homes)
    fit, path, cv, posterior = model.fit(), model.path(), model.cv([0.5, 1]), model.posterior()
    assert fit.to_pandas().coef.to_dict() == {"Intercept": fit.intercept, **dict(zip(fit.names, fit.coef, strict=True))}
    assert list(Model("price ~ 0 + area", homes).fit().to_pandas().index) == ["area"]
    assert path.to_pandas().loc[path.alphas[40], "area"] == path.coefs[40, 0]
    assert cv.to_pandas().mean_loss.idxmin() == (cv.l1_ratio, cv.alpha_min)
    assert model.vif().to_pandas().loc["town"].tolist()[:2] == [model.vif().values["town"], 2]
    drawn = posterior.to_pandas()
    assert list(drawn) == ["Intercept", "area", "town[Ely]", "town[Rye]", "sigma"]
    assert drawn.loc[(2, 7), "town[Ely]"] == posterior.draws["coef"][2, 7, 1]


def test_a_users_name_never_replaces_another_column(homes):
    posterior = Model("price ~ chain + sigma", homes.rename(columns={"area": "chain", "rooms": "sigma"})).posterior()
    assert posterior.to_polars().columns == ["chain", "draw", "Intercept", "`chain`", "sigma", "`sigma`"]


def test_a_wide_path_makes_a_frame():
    random = np.random.default_rng(0)
    path = Model.from_arrays(random.normal(size=(20, 1200)), random.normal(size=20)).path()
    frame = path.to_pandas()
    assert isinstance(frame, pd.DataFrame)
    assert_array_equal(frame.drop(columns="Intercept"), path.coefs.toarray())
