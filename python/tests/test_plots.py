"""Plots show the right numbers, and stay legible and small."""

import pickle
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import HOSTILE, laid_out, needs_chromium
from support import correlated

import riata

SVG = "{http://www.w3.org/2000/svg}"
BLUE = "#0072b2"


def texts(plot):
    return [
        node.text.strip() for node in ElementTree.fromstring(plot.svg).iter(SVG + "text") if (node.text or "").strip()
    ]


def marks(plot, width):
    """The pixels of each blue stroke of some width."""
    paths = ElementTree.fromstring(plot.svg).iter(SVG + "path")
    chosen = [path for path in paths if (path.get("stroke"), path.get("stroke-width")) == (BLUE, str(width))]
    return [
        np.reshape(re.findall(r"[\d.]+", path.get("d").replace("h0", "")), (-1, 2)).astype(float) for path in chosen
    ]


def read_across(plot, pixels):
    """Pixels as values, by the labels of the horizontal axis."""
    nodes = [
        node for node in ElementTree.fromstring(plot.svg).iter(SVG + "text") if node.get("text-anchor") == "middle"
    ]
    ticks = [
        (node.get("x"), node.text.replace("−", "-")) for node in nodes if re.fullmatch(r"\s*[−\d.]+\s*", node.text)
    ]
    return np.polyval(np.polyfit(*np.array(ticks, dtype=float).T, 1), pixels)


def every_plot(model, width):
    fit, cv, vif, stability = model.fit(), model.cv([0.5, 1], folds=3), model.vif(), model.stability(subsamples=10)
    posterior = model.posterior(riata.Normal(0, 1), draws=200)
    plots = [result.plot(width=width) for result in (fit, cv, cv.best, vif, stability, model.path(0), posterior)]
    plots += [vif.plot("correlations", width=width), stability.plot("path", width=width)]
    plots += [posterior.plot(kind, width=width) for kind in ("prior", "trace")]
    plots += [fit.plot(kind, model, width=width) for kind in ("residuals", "calibration")]
    return plots + ([model.lars().plot(width=width)] if fit.family == "gaussian" else [])


def hard_models():
    X, y = correlated(40, len(HOSTILE))
    X[:, 3], X[:, 4] = X[:, 0] + X[:, 1], 1.0
    yield riata.Model.from_arrays(X * [1e-9, 1e9, 1, 1, 1, 1, 1], 1e9 + y, names=HOSTILE)
    yield riata.Model.from_arrays(*correlated(30, 5000))
    yield riata.Model.from_arrays(X[:, :3], X[:, 0] > np.median(X[:, 0]), family="binomial")
    yield riata.Model.from_arrays(X[:, :1], np.round(y - y.min()), family="poisson")


@needs_chromium
@pytest.mark.filterwarnings("ignore")
def test_labels_are_whole_and_apart_and_files_are_small(tmp_path):
    plots = [plot for model in hard_models() for width in (320, 680) for plot in every_plot(model, width)]
    for plot in plots:
        assert texts(plot) and len(plot.svg) < 150_000
        assert not re.search(r'="[^"]*(NaN|inf\b)', plot.svg)
    [found] = laid_out(tmp_path, [("".join(f"<p>{plot.svg}</p>" for plot in plots), 800)])
    assert found["pictures"] == len(plots) and found["faults"] == []
    assert set(found["tags"]) == {"html", "head", "body", "p", "svg", "rect", "path", "text", "title"}
    assert HOSTILE[0] in found["text"] and HOSTILE[5] in found["text"]


@pytest.mark.parametrize("per", ["sd", "unit"])
def test_intervals_stand_where_the_axis_says(per):
    X, y = correlated(50, 3)
    fit = riata.Model.from_arrays(X, y).fit()
    plot, table = fit.plot(per=per, level=0.8), fit.table(0.8)
    expected = np.c_[table.lower, table.upper][1:] * (X.std(0)[:, None] if per == "sd" else 1)
    drawn = read_across(plot, np.array(marks(plot, 2))[:, :, 0])
    np.testing.assert_allclose(drawn, expected, atol=np.ptp(expected) / 1000)


def test_calibration_has_the_mean_prediction_of_each_tenth():
    X, y = correlated(200, 3)
    model = riata.Model.from_arrays(X, y > 5, family="binomial")
    fit = model.fit(alpha=0.05)
    plot = fit.plot("calibration", model)
    expected = np.sort(fit.predict(X)).reshape(10, 20).mean(1)
    np.testing.assert_allclose(read_across(plot, np.array(marks(plot, 7))[:, 0, 0]), expected, atol=1e-3)


def test_correlations_are_printed():
    X, y = correlated(50, 3)
    plot = riata.Model.from_arrays(X, y).vif().plot("correlations", columns=["x2", "x0", "x1"])
    printed = [float(text.replace("−", "-")) for text in texts(plot) if re.fullmatch(r"−?\d\.\d\d", text)]
    np.testing.assert_allclose(printed, np.corrcoef(X[:, [2, 0, 1]].T).ravel(), atol=0.00501)


def test_residuals_come_from_a_model_or_a_table(homes):
    homes = homes.assign(hours=np.log(homes.area), sold=np.where(homes.rooms > 3, "sold", "kept"))
    homes.loc[3, "area"] = np.nan
    cases = [("log(price) ~ poly(area, 2) + town", {}), ("sold ~ area", {"family": "binomial", "event": "kept"})]
    for formula, options in [*cases, ("rooms ~ area", {"family": "poisson", "offset": "hours"})]:
        model = riata.Model(formula, homes, **options)
        fit = pickle.loads(pickle.dumps(model.fit()))
        assert fit.plot("residuals", homes) == fit.plot("residuals", model)
        assert any(text.startswith("59 rows") for text in texts(fit.plot("residuals", homes)))
        assert any(text.startswith("20 rows") for text in texts(fit.plot("calibration", homes[40:])))
    with pytest.raises(riata.ModelError, match=r"holds no rows.*`data`"):
        fit.plot("residuals")
    with pytest.raises(riata.ModelError, match="another response"):
        fit.plot("residuals", riata.Model("price ~ area", homes))


def test_a_million_rows_make_a_small_file_that_keeps_its_outlier():
    X, y = correlated(1_000_000, 3)
    y[7] += 100
    model = riata.Model.from_arrays(X, y)
    plot = model.fit().plot("residuals", model)
    assert len(plot.svg) < 100_000 and "100" in texts(plot)
    assert np.ptp(np.concatenate(marks(plot, 4))[:, 1]) > 200


def test_columns_are_chosen_by_name(homes):
    model = riata.Model("price ~ .", homes)
    assert [text for text in texts(model.fit().plot(columns=["town", "area"])) if text[0] in "tagr"] == [
        "town[Ely]",
        "town[Rye]",
        "area",
    ]
    assert "sigma" in texts(model.posterior().plot("trace", columns="sigma"))
    with pytest.raises(riata.ModelError, match="did you mean `area`"):
        model.path().plot(columns="aera")
    with pytest.raises(riata.ModelError, match="it has `path`"):
        model.path().plot("trace")
    with pytest.raises(riata.ModelError, match="no standard errors"):
        model.fit(alpha=1).plot("intervals")


def test_a_loaded_posterior_can_be_drawn(homes, tmp_path):
    posterior = riata.Model("price ~ .", homes).posterior()
    posterior.save(tmp_path / "model.json")
    loaded = riata.load(tmp_path / "model.json")
    assert [loaded.plot(kind) for kind in ("intervals", "prior")] == [posterior.plot(), posterior.plot("prior")]
    assert loaded.plot("residuals", homes) == posterior.plot("residuals")


def test_files_are_svg_and_never_the_input(homes, tmp_path):
    source, target = tmp_path / "homes", tmp_path / "plot.svg"
    homes.to_csv(source, index=False)
    before, plot = source.read_bytes(), riata.Model("price ~ .", source).cv().plot()
    plot.save(target)
    assert target.read_text("utf-8") == plot._repr_svg_()
    with pytest.raises(riata.ModelError, match=r"end it in \.svg"):
        plot.save(source)
    with pytest.raises(riata.DataError, match="would be lost"):
        riata.Model("price ~ area", source).report().save(source)

    def status(*arguments):
        command = [sys.executable, "-m", "riata", arguments[0], source, "price ~ .", *arguments[1:]]
        return subprocess.run(command, capture_output=True, check=False).returncode

    assert status("cv", "--plot", tmp_path / "same.svg") == 0
    assert status("cv", "--plot", source) == status("report", "-o", source) == 2
    assert status("cv", "--plot", target, "--plot-kind", "trace") == status("fit", "--plot", tmp_path / "a.pdf") == 2
    assert status("fit", "--plot", tmp_path / "a.svg", "--save", tmp_path / "a.svg") == 2
    assert (tmp_path / "same.svg").read_bytes() == target.read_bytes() and source.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["homes", "plot.svg", "same.svg"]
