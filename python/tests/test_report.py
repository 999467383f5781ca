"""The report's figures, its advice and its page."""

import html
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from browser import HOSTILE, laid_out, needs_chromium
from sklearn.linear_model import Lasso
from support import correlated

import riata

METHODS = ["null", "unpenalised", "ridge", "lasso", "elastic_net", "posterior"]


def words(report):
    return html.unescape(re.sub(r"<svg.*?</svg>|<[^>]*>", "", report.html, flags=re.DOTALL))


def test_the_lasso_is_scored_as_a_nested_loop_over_scikit_learn_scores_it():
    X, y = correlated(48, 8)
    labels = np.arange(48) % 4

    def error(train, test, alpha):
        centre, spread = X[train].mean(0), X[train].std(0)
        lasso = Lasso(alpha, tol=1e-12, max_iter=10**5).fit((X[train] - centre) / spread, y[train])
        return np.mean((y[test] - lasso.predict((X[test] - centre) / spread)) ** 2)

    def held_out(fold):
        train = labels != fold
        top = np.abs((X[train] - X[train].mean(0)).T @ y[train] / X[train].std(0)).max() / train.sum()
        alphas, inner = top * np.logspace(0, -4, 100), [labels == k for k in range(4) if k != fold]
        return error(train, ~train, min(alphas, key=lambda a: sum(error(train & ~test, test, a) for test in inner)))

    scores = riata.Model.from_arrays(X, y).report(folds=labels).scores
    expected = np.array([held_out(fold) for fold in range(4)])
    np.testing.assert_allclose(scores["lasso"].fold_losses, expected, rtol=1e-4)
    null = np.array([np.mean((y[labels == fold] - y[labels != fold].mean()) ** 2) for fold in range(4)])
    gaps = null - min(scores.values(), key=lambda score: score.mean_loss).fold_losses
    np.testing.assert_allclose(
        [scores["null"].difference, scores["null"].se_difference], [gaps.mean(), gaps.std(ddof=1) / 2]
    )


@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ({"family": "binomial"}, sm.families.Binomial()),
        ({"family": "binomial", "link": "cloglog"}, sm.families.Binomial(sm.families.links.CLogLog())),
        ({"family": "poisson"}, sm.families.Poisson()),
        ({"family": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
        ({"family": "negative_binomial", "theta": 2.0}, sm.families.NegativeBinomial(alpha=0.5)),
    ],
)
def test_maximum_likelihood_is_scored_as_statsmodels_scores_it(options, theirs):
    random = np.random.default_rng(1)
    X, offset, weights = random.normal(size=(120, 3)), random.normal(0, 0.3, 120), random.integers(1, 4, 120)
    mean, labels = np.exp(0.6 * X[:, 0] + offset), np.arange(120) % 3
    outcomes = {"binomial": random.binomial(weights, mean / (1 + mean)) / weights, "gamma": random.gamma(3, mean / 3)}
    y = outcomes.get(options["family"], random.poisson(mean))

    def held_out(test):
        glm = sm.GLM(y[~test], sm.add_constant(X[~test]), theirs, offset=offset[~test], var_weights=weights[~test])
        predicted = glm.fit(tol=1e-13).predict(sm.add_constant(X[test]), offset=offset[test])
        return theirs.deviance(y[test], predicted, weights[test]) / weights[test].sum()

    report = riata.Model.from_arrays(X, y, weights=weights, offset=offset, **options).report(folds=labels)
    expected = [held_out(labels == fold) for fold in range(3)]
    np.testing.assert_allclose(report.scores["unpenalised"].fold_losses, expected, rtol=1e-5)
    np.testing.assert_allclose(report.scores["posterior"].fold_losses, expected, rtol=0.05)
    assert list(report.scores) == METHODS and not report.failures


def test_the_advice_follows_the_data():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(200, 80)), random.normal(size=200)

    def advice(X, y, **options):
        return riata.Model.from_arrays(X, y, **options).report(folds=5)

    assert advice(X[:, :3], X[:, :3].sum(1) + noise).recommended == "unpenalised"
    assert advice(X, 2 * X[:, 0] + noise).recommended in ("lasso", "elastic_net")
    assert advice(X[:, :10], noise).recommended == "null"
    wide = advice(X[:30], 3 * X[:30, 0] + noise[:30])
    assert wide.recommended in METHODS[3:] and "80 columns and only 30 rows" in words(wide)
    twins = advice(np.c_[X[:, :2], 2 * X[:, 0]], X[:, 0] + noise)
    assert twins.recommended in METHODS[2:] and "exactly collinear" in words(twins)
    separated = advice(np.c_[X[:, 0], (X[:, 1] > 1) & (X[:, 0] > noise)], X[:, 0] > noise, family="binomial")
    assert (
        separated.recommended in METHODS[2:]
        and "quasi-complete" in words(separated)
        and "x1 (to +∞)" in words(separated)
    )


def test_levels_are_measured_from_one_reference_and_rare_ones_do_no_harm(homes):
    homes.loc[0, "town"], homes.loc[[1, 2], "area"] = "Wick", np.nan
    model = riata.Model("price ~ .", homes)
    report, ridge = model.report(), model.cv(0).best
    assert list(report.scores) == METHODS and all(np.isfinite(score.mean_loss) for score in report.scores.values())
    assert "58 of 60 rows are used" in words(report) and "area lacks 2" in words(report)
    coef = dict(zip(ridge.names, ridge.coef, strict=True))
    rows = {
        "town[Rye]": coef["town[Rye]"] - coef["town[Ayr]"],
        "Intercept": ridge.intercept + coef["town[Ayr]"] + coef["garden[false]"],
    }
    for name, expected in rows.items():
        cell = re.search(rf"<bdi>{re.escape(name)}</bdi></th><td>[^<]*</td><td>([^<]*)", report.html)[1]
        assert float(cell.replace("−", "-")) == pytest.approx(expected, rel=0.005)
    assert "<td>reference</td>" in riata.Model("price ~ area * town", homes).report().html


def test_a_method_that_cannot_run_says_why():
    X, _ = correlated(40, 3)
    report = riata.Model.from_arrays(X, X[:, 0] > np.median(X[:, 0]), family="binomial").report(prior=riata.Flat())
    assert "improper" in report.failures["posterior"] and "Posterior could not be fitted" in words(report)
    assert report.recommended in METHODS[2:5]
    copy = pickle.loads(pickle.dumps(report))
    assert (copy.html, copy.to_json()) == (report.html, report.to_json())
    lone = riata.Model.from_arrays(X, np.arange(40) == 3, family="binomial").report()
    assert lone.recommended is None and list(lone.failures) == METHODS


@pytest.mark.parametrize("options", [{"folds": 2}, {"folds": "loo"}, {"folds": 61}, {"l1_ratio": 1}])
def test_bad_options_are_refused(homes, options):
    with pytest.raises(riata.ModelError, match=r"folds|l1_ratio"):
        riata.Model("price ~ .", homes).report(**options)


def test_the_page_depends_on_the_seed_and_not_on_threads(homes):
    model = riata.Model("garden ~ area + town", homes, family="binomial")
    riata.set_threads(1)
    try:
        alone = model.report(folds=4).html
    finally:
        riata.set_threads(0)
    assert alone == model.report(folds=4).html != model.report(folds=4, seed=1).html


@needs_chromium
def test_the_page_fits_a_desk_and_a_phone_and_names_stay_text(tmp_path):
    X, y = correlated(80, len(HOSTILE))
    X[:, 3] = X[:, 0] + X[:, 1]
    frame = pd.DataFrame(X * [1e-9, 1e9, 1, 1, 1, 1, 1], columns=HOSTILE).assign(kind=np.resize(HOSTILE[:2], 80))
    frame.iloc[0, 1] = np.nan
    models = [
        riata.Model("`<i>y</i>` ~ .", frame.assign(**{"<i>y</i>": y})),
        riata.Model(
            "y ~ .", frame.assign(y=np.where(X[:, 0] > X[0, 0], *HOSTILE[:2])), family="binomial", event=HOSTILE[0]
        ),
    ]
    pages = [(model.report(folds=3).html, width) for model in models for width in (1280, 744, 660, 360, 320)]
    for found in laid_out(tmp_path, pages):
        assert found["faults"] == [] and found["overflow"] == 0 and found["pictures"] == 6
        assert found["requests"] == [] and found["links"] == ["data:,"]
        assert not {"script", "img", "i"} & set(found["tags"])
        assert HOSTILE[0] in found["text"] and HOSTILE[1] in found["text"] and "{{ 7*7 }}" in found["text"]
