"""Files that are read in batches give the answers of the same rows in memory."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from streaming import RESPONSES, TERMS, assert_same_answers, assert_same_fit, sales

import riata
from riata import Model


def written(frame, folder, cuts, kind="parquet"):
    """One file for each stretch between the `cuts`."""
    folder.mkdir(exist_ok=True)
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(frame)], strict=True)):
        getattr(frame.iloc[start:end], f"to_{kind}")(folder / f"{number:02}.{kind}", index=False)
    return folder


@pytest.fixture(scope="module")
def frame():
    return sales(3000)


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return written(frame, tmp_path_factory.mktemp("sales"), [1, 1, 4, 900, 2000])


def both(formula, frame, folder, **options):
    return Model(formula, folder, **options), Model(formula, frame, **options)


@pytest.mark.parametrize("name", RESPONSES)
def test_every_family_answers_as_in_memory(name, frame, folder):
    response, options = RESPONSES[name]
    streamed, held = both(f"{response} ~ {TERMS}", frame, folder, **options)
    assert_same_answers(streamed, held)
    ours, theirs = streamed.path(l1_ratio=0.7), held.path(l1_ratio=0.7)
    assert_allclose(ours.alphas, theirs.alphas, rtol=1e-6)
    assert_allclose(ours.deviances, theirs.deviances, rtol=2e-4)
    assert not ours.coefs[0].any()
    assert_same_fit(ours.at(0.02), theirs.at(0.02), digits=5)


@pytest.mark.parametrize("name", ["gaussian", "logit", "poisson"])
def test_more_rows_than_the_sample_that_starts_a_fit(name, tmp_path):
    frame = sales(120_000, seed=1)
    response, options = RESPONSES[name]
    assert_same_answers(*both(f"{response} ~ {TERMS}", frame, written(frame, tmp_path, [50_000]), **options))


def test_gaussian_questions(frame, folder):
    options = {"weights": "w", "frequency": "repeats", "offset": "exposure", "standardize": "continuous"}
    streamed, held = both(f"y ~ {TERMS}", frame, folder, **options)
    assert_allclose(streamed.fit().coef, held.fit().coef, rtol=1e-9)
    assert_allclose(streamed.fit().sigma, held.fit().sigma, rtol=1e-11)
    ours, theirs = streamed.posterior(), held.posterior()
    assert ours.method == "exact"
    assert_allclose([*ours.coef, ours.log_evidence], [*theirs.coef, theirs.log_evidence], rtol=1e-7)
    assert_allclose(streamed.lars().bic[:8], held.lars().bic[:8], rtol=1e-9)
    for loss in ["mse", "mae"]:
        ours, theirs = (model.cv(l1_ratio=[0, 1], folds="fold", loss=loss) for model in (streamed, held))
        assert_allclose(ours.mean_loss, theirs.mean_loss, rtol=1e-6)
    ours, theirs = streamed.prune(2), held.prune(2)
    assert ours.dropped == theirs.dropped != ()
    assert_same_fit(ours.model.fit(0.01, 0.5), theirs.model.fit(0.01, 0.5))


@pytest.mark.parametrize("formula", ["bought ~ 0 + a + town", "bought ~ 1"])
def test_bounds_free_columns_and_priors(formula, frame, folder):
    streamed, held = both(formula, frame, folder, family="binomial")
    assert_same_fit(streamed.fit(), held.fit())
    assert_same_fit(streamed.mode(prior=riata.Cauchy(0.1, 0.05)), held.mode(prior=riata.Cauchy(0.1, 0.05)), digits=5)
    if "a" in formula:
        limits = {"penalty_factor": {"a": 0}, "upper": 0.3}
        assert_allclose(streamed.path(**limits).coefs, held.path(**limits).coefs, atol=5e-3)


@pytest.mark.parametrize(("name", "digits"), [("gaussian", 10), ("logit", 4)])
def test_default_folds_do_not_depend_on_the_partitions(name, digits, frame, folder, tmp_path):
    response, options = RESPONSES[name]
    written(frame, tmp_path, [1500], "csv")
    models = [
        Model(f"{response} ~ a + b + town", rows, frequency="repeats", **options)
        for rows in (folder, tmp_path / "*.csv")
    ]
    for settings in [{}, {"folds": 3, "seed": 5}, {"folds": 2, "groups": "fold"}]:
        assert_allclose(*(model.cv(**settings).mean_loss for model in models), rtol=10.0**-digits)


def test_a_gaussian_model_reads_no_file_after_it_is_built(frame, tmp_path):
    model = Model(f"y ~ {TERMS}", written(frame, tmp_path, [1000]))
    for file in tmp_path.iterdir():
        file.unlink()
    assert model.cv(l1_ratio=[0.5, 1]).best.coef[0] > 0
    assert model.fit().rank == model.posterior().coef.size + 1


def test_an_exact_dependency_is_told_from_a_near_one(frame, tmp_path):
    frame = frame.assign(total=frame.a + frame.b, near=frame.a + 1e-9 * frame.exposure, same=7.0)
    streamed, held = both("y ~ a + b + total + near + same", frame, written(frame, tmp_path, [2, 700]))
    with pytest.warns(riata.RankWarning):
        ours, theirs = streamed.fit(), held.fit()
    assert ours.rank == theirs.rank == 4
    assert_allclose(ours.coef, theirs.coef, rtol=1e-3)


@pytest.mark.parametrize("rows", [400, 150_000])
def test_a_rare_level_that_separates_is_found(rows, tmp_path):
    frame = sales(rows, seed=2).dropna()
    frame.iloc[[5, rows // 2], [frame.columns.get_loc(name) for name in ("town", "bought")]] = ["Zed", "no"]
    frame.iloc[[6, 7], frame.columns.get_loc("town")] = "Yew"
    frame.iloc[[6, 7], frame.columns.get_loc("bought")] = ["yes", "no"]
    streamed, held = both("bought ~ a + town", frame, written(frame, tmp_path, [100]), family="binomial")
    found = streamed.separation()
    assert (found.kind, dict(found.infinite), found.separated_rows) == ("quasi-complete", {"town[Zed]": -1}, 2)
    with pytest.warns(riata.SeparationWarning):
        ours, theirs = streamed.fit(), held.fit()
    assert_same_fit(ours, theirs)
    assert_allclose(ours.stderr, theirs.stderr, rtol=1e-5)
    assert_allclose(ours.predict(frame[:10]), theirs.predict(frame[:10]), atol=1e-6)


@pytest.mark.parametrize("flipped", [0, 1])
def test_one_row_among_many_decides_complete_separation(flipped, tmp_path):
    frame = sales(150_000, seed=3).dropna()
    frame["bought"] = frame.a - 2 * frame.b > 0.1
    frame.loc[frame.b.idxmax(), "bought"] = bool(flipped)
    model = Model("bought ~ a + b", written(frame, tmp_path, [60_000]), family="binomial")
    found = model.separation()
    assert found.kind == ("none" if flipped else "complete")
    assert dict(found.infinite) == ({} if flipped else {"Intercept": -1, "a": 1, "b": -1})


def test_a_bad_row_is_reported_with_its_file(frame, tmp_path):
    frame = frame.astype({"b": object}).dropna().reset_index(drop=True)
    frame.loc[2100, "b"], frame.loc[2200, "claims"] = "pending", -1
    written(frame, tmp_path, [2000], "csv")
    for formula in ["y ~ b", "y ~ b + town", "b ~ town"]:
        with pytest.raises(riata.DataError, match=r"(?=.*01\.csv).*`pending` in line 102"):
            Model(formula, tmp_path)
    with pytest.raises(riata.DataError, match=r"01\.csv: the response is -1 in line 202"):
        Model("claims ~ a", tmp_path, family="poisson")


def test_levels_that_look_like_numbers_in_one_file(tmp_path):
    frame = pd.DataFrame({"grade": ["01", "02"] * 5 + ["A", "B", "C", "01"] * 10, "y": np.arange(50.0) ** 1.5})
    streamed, held = both("y ~ C(grade)", frame, written(frame, tmp_path, [10], "csv"))
    assert_same_fit(streamed.fit(), held.fit(), digits=10)


def test_changed_files_are_refused(frame, tmp_path):
    model = Model("bought ~ a", written(frame, tmp_path, [1000]), family="binomial")
    written(frame[:2500], tmp_path, [1000])
    with pytest.raises(riata.DataError, match="changed"):
        model.fit()


def test_what_cannot_stream_says_what_can(frame, folder):
    model = Model("bought ~ a", folder, family="binomial")
    for question in [model.posterior, model.stability, lambda: model.fit(firth=True)]:
        with pytest.raises(riata.ModelError, match="It can do `fit`, `path`, `cv`"):
            question()
    with pytest.raises(riata.ModelError, match="a number of `folds`"):
        model.cv(folds="loo")
    with pytest.raises(riata.ModelError, match="give its name"):
        Model("y ~ a", folder, weights=frame.w)


NEED_ROWS = {
    "robust": lambda model, _: model.fit(robust="HC1"),
    "influence": lambda model, _: model.influence(),
    "profile": lambda model, _: model.profile(),
    "likelihood_ratio_tests": lambda model, _: model.likelihood_ratio_tests(),
    "evidence": lambda model, _: model.evidence(),
    "prior_predictive": lambda model, _: model.prior_predictive(),
    "stability": lambda model, _: model.stability(),
    "report": lambda model, _: model.report(),
    "horseshoe": lambda model, _: model.posterior(prior=riata.Horseshoe()),
    "residuals": lambda model, _: model.fit().plot("residuals", data=model),
    "calibration": lambda model, _: model.posterior().plot("calibration"),
    "loo": lambda model, _: model.posterior().loo(),
    "loo after an update": lambda model, frame: model.posterior().update(frame[:50]).loo(),
    "log_likelihood": lambda model, _: model.posterior().to_arviz(log_likelihood=True),
}


@pytest.mark.parametrize("question", NEED_ROWS)
def test_the_rows_that_stand_in_answer_no_question_about_rows(question, frame, folder):
    with pytest.raises(riata.ModelError, match="needs all the rows in memory"):
        NEED_ROWS[question](Model("y ~ a + town", folder), frame)


@pytest.mark.parametrize("name", ["gaussian", "logit"])
def test_results_are_saved_and_plotted(name, frame, folder, tmp_path):
    response, options = RESPONSES[name]
    models = both(f"{response} ~ a + b + town", frame, folder, **options)
    for question in [Model.fit, lambda model: model.posterior(method="laplace")]:
        ours, theirs = map(question, models)
        ours.save(tmp_path / "model.json")
        assert_allclose(riata.load(tmp_path / "model.json").predict(frame), theirs.predict(frame), atol=1e-6)
        assert "town[Rye]" in ours.plot().svg
    assert "town[Rye]" in ours.plot("prior").svg
    assert "town[Rye]" in models[0].vif().plot("correlations", data=models[0]).svg


def awkward(frame):
    """With levels and a column that one fold has alone, and a level whose counts are all zero."""
    frame = frame.dropna().reset_index(drop=True)
    frame.loc[frame.index[frame.fold == 1][:12], "town"] = "Zed"
    return frame.assign(
        only=frame.b * (frame.fold == 2),
        near=frame.a + 1e-4 * frame.exposure,
        some=frame.w * (frame.town != "Ayr") * (frame.index % 5 > 0),
        site=frame.fold.map(dict(enumerate(["north", "east", "south", "west"]))),
        ranked=pd.Categorical(frame.town, ["Wem", "Nil", "Zed", "Ayr", "Rye", "Ely"]),
        grade=1 + (frame.bought == "yes"),
        nones=frame.claims * (frame.town != "Ayr"),
        late=frame.town.where(frame.index > 600),
    )


AWKWARD = {
    "no intercept": ("0 + a + c + town", {}),
    "unscaled": ("a + c + flag", {"standardize": False}),
    "zero weights": ("a + poly(c, 2) + town", {"weights": "some", "frequency": "repeats"}),
    "rare in folds": ("a + town + only", {}),
    "nearly collinear": ("a + near + b", {}),
    "references": ("ranked + C(repeats, ref=2):a", {}),
    "missing partitions": ("a + late", {}),
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize(
    ("response", "likelihood"),
    [("y", {}), ("grade", {"family": "binomial", "event": 2}), ("claims", {"family": "negative_binomial"})],
)
def test_awkward_models_answer_as_in_memory(case, response, likelihood, tmp_path):
    frame, (terms, options) = awkward(sales(1200)), AWKWARD[case]
    models = both(f"{response} ~ {terms}", frame, written(frame, tmp_path, [3, 600]), **likelihood, **options)
    prior = {"a": riata.Normal(0.7, 0.05)} if "a" in terms.split() else riata.StudentT(3, 0, 0.1)
    assert_same_fit(*(model.fit() for model in models), digits=4)
    assert_same_fit(*(model.mode(prior=prior) for model in models), digits=4)
    searches = (model.cv(0.5, alphas=[0.1, 0.01], folds="site") for model in models)
    assert_allclose(*(search.fold_losses for search in searches), rtol=1e-3)


@pytest.mark.parametrize("limits", [{}, {"lower": {"a": 0}}, {"upper": 0.1}])
def test_counts_that_are_all_zero_in_a_level(limits, tmp_path):
    frame = awkward(sales(1200))
    models = both("nones ~ 0 + a + town", frame, written(frame, tmp_path, [600]), family="poisson", weights="w")
    with pytest.warns(riata.SeparationWarning):
        assert_same_fit(*(model.fit(**limits) for model in models), digits=5)


def test_more_columns_than_rows(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 70))).add_prefix("x").eval("y = x0 + x1 > 0")
    for family in ["gaussian", "binomial"]:
        models = both("y ~ .", frame, written(frame, tmp_path, [15]), family=family)
        assert_same_fit(*(model.fit(0.05, 0.5) for model in models), digits=5)


def test_a_response_of_words_is_refused_at_its_row(frame, folder):
    with pytest.raises(riata.DataError, match=r"00\.parquet: .*`Wem` in row 0"):
        Model("town ~ b", folder)


def test_the_command_streams(frame, tmp_path):
    frame.to_csv(tmp_path / "sales.csv", index=False)
    command = [sys.executable, "-m", "riata", "fit", tmp_path / "sales.csv", "y ~ a + town", "--json"]
    held, streamed = (json.loads(subprocess.check_output([*command, *more])) for more in ([], ["--stream"]))
    assert_allclose(streamed["coef"], held["coef"], rtol=1e-10)
    assert streamed["dropped_rows"] == held["dropped_rows"] == {"a": 7}
