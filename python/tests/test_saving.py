import copy
import json
import os
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from saved_kinds import FOLDER, KINDS, ROWS, WIDE, figures, made, of
from support import correlated

import riata
from riata import DataError, Model, ModelError, Normal

every_kind = pytest.mark.parametrize("kind", KINDS)
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix's permissions and links")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(result, path):
    result.save(path)
    return riata.load(path)


def places(value, place=()):
    """Where each part of a JSON value is; of a list, its ends."""
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else {0, len(value) - 1} if value else ():
            yield from places(value[key], (*place, key))


@every_kind
def test_a_saved_or_pickled_result_is_the_same_to_the_bit(kind, path):
    result = made(kind)
    for again in [reloaded(result, path), pickle.loads(pickle.dumps(result))]:
        # The JSON has every attribute at full precision, the draws among them.
        assert (type(again), again.summary(), again.to_json()) == (type(result), result.summary(), result.to_json())
        for theirs, ours in zip(figures(again).values(), figures(result).values(), strict=True):
            assert_array_equal(theirs, ours)
        if isinstance(result, riata.Posterior):
            new = ROWS if result.formula else WIDE
            assert_array_equal(again.simulate(new, seed=3), result.simulate(new, seed=3))
        again.save(path.with_name("again.json"))
        assert path.with_name("again.json").read_bytes() == path.read_bytes()


@every_kind
def test_files_of_the_first_version_still_answer_as_they_did(kind, path):
    result = riata.load(FOLDER / f"{kind}.json")
    expected = json.loads((FOLDER / f"{kind}.expected.json").read_text())
    assert list(figures(result)) == list(expected)
    for name, values in figures(result).items():
        assert_allclose(values.ravel(), np.array(expected[name], float), rtol=1e-9, atol=1e-12, err_msg=name)
    # Until the version goes up, what is written does not change either.
    result.save(path)
    now, then = (json.loads(file.read_text()) | {"written_by": ""} for file in (path, FOLDER / f"{kind}.json"))
    assert now == then


def test_the_manual_names_every_field():
    manual = (Path(__file__).parents[2] / "docs/saved-models.md").read_text(encoding="utf-8")
    named = set(re.findall(r'[`"](\w+)(?=[`"])', manual))
    for kind in KINDS:
        keys = re.findall(r'"(\w+)":', (FOLDER / f"{kind}.json").read_text())
        assert set(keys) <= named, kind


def test_a_fit_can_be_applied_by_hand_from_its_file(path):
    fit = Model("y ~ x", {"x": [0, 1, 2, 3], "y": [1, 3, 5, 7.0]}).fit(0.5, 0)
    fit.save(path)
    saved = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert (saved["format"], saved["version"], saved["written_by"]) == ("riata model", 1, riata.__version__)
    # Ridge on a standardised column divides the slope by 1 + alpha.
    assert_allclose([saved["fit"]["result"]["intercept"], *saved["fit"]["result"]["coef"]], [2, 2 / 1.5])


@pytest.mark.parametrize("shape", [(40, 3), (6, 30)])
@pytest.mark.filterwarnings("ignore::riata.RankWarning", "ignore::riata.SamplingWarning")
def test_no_value_of_the_rows_is_kept(shape, path):
    X, y = correlated(*shape)
    model = Model.from_arrays(X, y)
    standard = (X - X.mean(0)) / X.std(0)
    private = np.abs(np.r_[X.ravel(), standard.ravel(), y, y - y.mean()])
    settings = {"prior": Normal(0, 1), "sigma": riata.InverseGamma(2, 3), "draws": 5}
    methods = [model.posterior(**settings, method=method) for method in ("exact", "laplace", "gibbs")]
    for result in [model.fit(), model.fit(0.1), *methods]:
        result.save(path)
        numbers = np.array(re.findall(r"\d+\.\d+(?:e-?\d+)?", path.read_text().split('"origin"')[1]), float)
        assert not np.isclose(numbers[:, None], private, rtol=1e-11, atol=0).any()
        assert not any(value.tobytes() in pickle.dumps(result) for value in np.r_[X.ravel(), y])


def test_what_needs_the_rows_says_so(path):
    posterior = of("y ~ x").posterior()
    for again in [reloaded(posterior, path), pickle.loads(pickle.dumps(posterior))]:
        for question in [again.loo, lambda again=again: again.update(ROWS)]:
            with pytest.raises(ModelError, match="needs the rows behind the posterior"):
                question()
    with pytest.raises(ModelError, match="rows behind the path"):
        pickle.loads(pickle.dumps(of("y ~ x").path())).at(0.1)
    assert copy.deepcopy(posterior).loo().elpd == posterior.loo().elpd


@pytest.mark.filterwarnings("ignore::riata.SamplingWarning")
def test_the_other_results_pickle(homes):
    model = Model("price ~ .", homes)
    sampled = model.posterior(method="gibbs", draws=20)
    compared = riata.compare({"exact": model.posterior(), "sampled": sampled})
    for result in [model.cv([0.5, 1]), model.path(), model.lars(), model.stability(), sampled.diagnostics, compared]:
        again = pickle.loads(pickle.dumps(result))
        assert (type(again), again.summary(), again.to_json()) == (type(result), result.summary(), result.to_json())


def test_a_pruning_pickles_without_its_rows(homes):
    pruned = Model("price ~ .", homes).prune(1.01)
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(pruned))))
    assert pruned.dropped and (again.summary(), again.to_json()) == (pruned.summary(), pruned.to_json())
    with pytest.raises(ModelError, match="pruned_formula"):
        again.model.fit()


def test_a_sparse_fit_of_many_columns_comes_back(path):
    X = sp.random_array((50, 100_000), density=2e-4, format="csc", rng=0)
    fit = Model.from_arrays(X, np.arange(50.0)).fit(1.0)
    assert np.count_nonzero(fit.coef) > 0
    assert_array_equal(reloaded(fit, path).predict(X), fit.predict(X))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[: len(text) // 2], "is damaged: it ends too soon"),
        (lambda text: text + text, "is damaged: trailing characters"),
        (lambda text: "", "is not a saved riata model"),
        (lambda text: "x,y\n1,2\n", "is not a saved riata model"),
        (lambda text: made("least-squares").to_json(), "is not a saved riata model"),
        (lambda text: "[" * 100_000, "is not a saved riata model"),
        (lambda text: text.replace('"version":1', '"version":2,"novelty":[]'), "version 2 of the format.*upgrade"),
        (lambda text: text.replace('"coef":[', '"coef":[1,'), "`coef` has 4 entries where 3 are needed"),
        (lambda text: text.replace('"coef":[', '"coef":["big",'), 'expected a number, "inf"'),
        (lambda text: text.replace(',"limit":null', ""), "missing field `limit`"),
        (lambda text: text.replace('"alpha"', '"\\u001b[2J"'), r"unknown field `\\u\{1b\}\[2J`"),
        (lambda text: text.replace('"Rye"', '"Rhyl"'), "not the columns that `encoding` makes"),
    ],
)
def test_other_files_are_refused_with_the_cause(edit, words, path):
    path.write_text(edit((FOLDER / "least-squares.json").read_text()))
    with pytest.raises(DataError, match=rf"model\.json.*{words}"):
        riata.load(path)


@every_kind
def test_no_edit_of_one_field_panics(kind, path):
    text = (FOLDER / f"{kind}.json").read_text()
    for *route, last in filter(None, places(json.loads(text))):
        saved = parent = json.loads(text)
        for key in route:
            parent = parent[key]
        old = parent[last]
        edits = {
            list: lambda old=old: [[], old[1:], old + old[:1]],
            int: lambda old=old: [0, old + 1, 2**64 - 1],
            bool: lambda old=old: [not old],
            dict: lambda: [None],
        }.get(type(old), lambda: [0, -1e300, "inf", "nan"])()
        for parent[last] in edits:
            path.write_text(json.dumps(saved))
            try:
                result = riata.load(path)
                result.summary()
                figures(result)
                if isinstance(result, riata.Posterior):
                    result.simulate(ROWS if result.formula else WIDE)
                if kind != "exact-conjugate":
                    result.to_json()
            except (DataError, ModelError):
                pass


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    fit = made("least-squares")
    with pytest.raises(DataError, match="its folder does not exist"):
        fit.save(tmp_path / "absent" / "model.json")
    with pytest.raises(DataError, match="cannot write"):
        fit.save(tmp_path)
    with pytest.raises(DataError, match="cannot read"):
        riata.load(tmp_path / "absent.json")
    assert not list(tmp_path.iterdir())


@on_unix
def test_a_file_is_replaced_whole_with_its_permissions_and_links(path, tmp_path):
    (tmp_path / "plain").touch()
    made("lasso-of-arrays").save(path)
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o600)
    (tmp_path / "link").symlink_to(path)
    before = path.read_bytes()
    with path.open("rb") as reader:
        made("least-squares").save(tmp_path / "link")
        assert reader.read() == before
    assert riata.load(path).formula == "y ~ x + town" and path.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link", "model.json", "plain"] and (tmp_path / "link").is_symlink()


def test_the_file_of_the_data_is_never_replaced(homes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homes.to_csv("homes.csv", index=False)
    before, model = Path("homes.csv").read_bytes(), Model("price ~ .", "homes.csv")
    for result in [model.fit(), model.cv().best, model.posterior()]:
        with pytest.raises(DataError, match="holds the model's data"):
            result.save(tmp_path / "homes.csv")
    assert Path("homes.csv").read_bytes() == before
