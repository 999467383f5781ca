"""One row, extreme weights and counts, and rare events or levels give the answer of an independent solution."""

import numpy as np
import pandas as pd
import pytest
from extremes import BAYESIAN, EACH_FAMILY, assert_exact, assert_same_answers, folds, mild, noting, questions
from numpy.testing import assert_allclose
from problems import FAMILIES, deviance, keywords, mean_of, responses, score
from scipy.optimize import brentq
from scipy.special import digamma

import riata

pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning")


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "negative_binomial"])
def test_one_row(build, family):
    X, y = np.array([[2.0, 0, -1]]), np.array([3.0])
    model = build(X, y, family)
    fits = [model.fit(), model.fit(0.1), model.path().at(0.1), model.path(0).at(0.1)]
    assert_allclose([fit.predict(2 * X) for fit in fits], 3, rtol=1e-6)
    assert np.isnan(fits[0].stderr).all() and np.isinf(model.vif().column_values).all()
    assert model.prune().kept == () and model.separation().kind == "none"
    with pytest.raises(riata.DataError, match="two rows"):
        model.cv()
    known = {"gaussian": {"sigma": 1}, "poisson": {}}.get(family, {"dispersion": 1})
    for answer in (
        model.mode(riata.Normal(0, 1), **known),
        model.posterior(riata.Normal(0, 1), method="laplace", **known),
    ):
        assert_allclose(answer.predict(X, scale="link"), 3 if family == "gaussian" else np.log(3), rtol=1e-6)


def test_weights_spanning_twelve_powers_in_least_squares(build):
    X, y = mild()
    for weights in (np.logspace(-6, 6, 90), *(np.where(np.arange(90) < heavy, 1e12, 1) for heavy in (1, 2))):
        assert_exact(build(X, y, weights=weights), X, y, weights, 1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_of_negligible_weight_change_nothing(build, family):
    X, y = mild(family, rows=180)
    weights = np.where(np.arange(180) < 90, 1, 1e-12)
    theta = {"theta": 3} if family == "negative_binomial" else {}
    hard = questions(build(X, y, family, weights=weights, **theta), family, X)
    easy = questions(build(X[:90], y[:90], family, **theta), family, X[:90])
    # Where the noise is unknown, each row still counts as an observation of it.
    skipped = ("fit", "lars", *BAYESIAN) * (family in ("gaussian", "gamma"))
    assert_same_answers({name: hard[name] for name in hard if name not in (*skipped, "loo")}, easy)


def newton(X, y, family, weights=1.0, theta=None):
    """Maximum likelihood with the logit or log link, and its standard errors."""
    A = np.column_stack([np.ones(len(y)), X])
    mean = np.average(y, weights=weights * np.ones(len(y)))
    coef = np.r_[np.log(mean), np.zeros(X.shape[1])]
    for _ in range(60):
        mean = mean_of(family, A @ coef)
        curvature = mean * (1 - mean) if family == "logit" else mean / (1 + mean / (theta or np.inf))
        root = np.linalg.pinv(A * np.sqrt(weights * curvature)[:, None])
        step = root @ (np.sqrt(weights / curvature) * score(family, y, A @ coef, theta))
        coef -= step / max(1, np.abs(step).max())
    return coef, np.linalg.norm(root, axis=1)


def assert_likeliest(model, coef, errors):
    """With so much information, default priors move no estimate by a tenth of its standard error."""
    fit = model.fit()
    assert_allclose(fit.stderr, errors[1:], rtol=1e-5)
    answers = {"fit": lambda: fit, "lasso": lambda: model.fit(1e-300), "mode": model.mode}
    answers["laplace"] = lambda: model.posterior(method="laplace")
    if not model.is_streamed:
        answers |= {"auto": model.posterior, "nuts": lambda: model.posterior(method="nuts", draws=400)}
    for name, ask in answers.items():
        with noting(name):
            answer = ask()
            assert_allclose((np.r_[answer.intercept, answer.coef] - coef) / errors, 0, atol=0.2)
            if isinstance(answer, riata.Posterior):
                assert_allclose(answer.table().sd[: len(coef)], errors, rtol=0.15)
                assert np.isfinite(answer.predictive(np.ones((1, len(coef) - 1))).upper).all()


@pytest.mark.parametrize("kind", ["poisson", "negative_binomial", "trials", "repeats", "spanning"])
def test_counts_of_a_billion(build, kind):
    (X, y), random = mild("logit"), np.random.default_rng(1)
    eta, billions = X @ [0.6, -0.4, 0], np.full(len(X), 10**9)
    family, options = {"poisson": (kind, {}), "negative_binomial": (kind, {"theta": 3})}.get(kind, ("logit", {}))
    if kind == "repeats":
        options = {"frequency": billions}
    else:
        if family == "logit":
            options = {"weights": billions if kind == "trials" else np.round(np.logspace(0, 12, len(X))).astype(int)}
        y = responses(family, eta + np.log(1e9) * (family != "logit"), random, options.get("weights", 1))
    weights = options.get("weights", options.get("frequency", 1.0))
    model = build(X, y, family, **options)
    assert_likeliest(model, *newton(X, y, family, weights, options.get("theta")))
    assert np.isfinite(model.cv(folds=folds(model, len(y))).mean_loss).all()


def test_theta_from_counts_of_a_billion(build):
    """They are a gamma variable, to within their Poisson noise."""
    X, y = mild("gamma")
    counts = build(X, np.round(1e9 * y), "negative_binomial")
    fit, gamma = counts.fit(), build(X, y, "gamma").fit()
    assert_allclose(fit.coef, gamma.coef, atol=1e-6)
    shape = brentq(lambda shape: np.log(shape) - digamma(shape) - gamma.deviance / 2 / len(y), 0.1, 100)
    assert_allclose(fit.theta, shape, rtol=1e-5)
    assert_allclose(counts.mode().coef, gamma.coef, atol=0.01)
    assert_allclose(counts.posterior(method="laplace").coef, gamma.coef, atol=0.01)


@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_one_event_in_a_million_rows(build, family):
    """The column has three values, so that three rows with repeats are the same data."""
    X, y = np.tile([-1.0, 0, 0, 1, 1], 200_000)[:, None], np.zeros(1_000_000)
    y[500_001] = 1
    few, outcomes, repeats = np.array([[-1.0], [0], [1], [0]]), np.array([0.0, 0, 0, 1]), [200_000, 399_999, 400_000, 1]
    hard, easy = build(X, y, family), build(few, outcomes, family, frequency=np.array(repeats))
    coef, errors = newton(few, outcomes, family, np.array(repeats))
    fit = hard.fit()
    assert_allclose([fit.intercept, *fit.coef, *fit.stderr], [*coef, errors[1]], rtol=1e-6)
    assert hard.separation().kind == "none"
    assert_allclose(hard.mode().coef, easy.mode().coef, rtol=1e-5)
    assert_allclose(hard.fit(1e-7).coef, easy.fit(1e-7).coef, rtol=1e-5)
    with pytest.raises(ValueError, match="fold"):
        hard.cv()


@pytest.mark.parametrize("family", EACH_FAMILY)
@pytest.mark.parametrize("stream", [False, True])
def test_a_level_missing_from_a_fold(family, stream, tmp_path):
    X, y = mild(family)
    frame = pd.DataFrame({"y": y, "x": X[:, 0], "g": ["a", *"bc" * 44, "b"], "fold": np.arange(90) % 3})
    frame.to_parquet(tmp_path / "rows.parquet")
    options = keywords(family) | ({"theta": 3} if family == "negative_binomial" else {})
    cv = riata.Model("y ~ x + g", tmp_path / "rows.parquet", stream=stream, **options).cv(0.5, [0.01], folds="fold")
    fit = riata.Model("y ~ x + g", frame[frame.fold != 0], **options).fit(0.01, 0.5)
    held = frame[frame.fold == 0]
    eta = fit.intercept + np.column_stack([held.x, held.g == "b", held.g == "c"]) @ fit.coef
    assert np.isclose(cv.fold_losses[0], deviance(family, held.y, eta, 3).mean(), rtol=1e-3).any()


@pytest.mark.parametrize("family", ["logit", "poisson"])
@pytest.mark.parametrize("rows", [12, 5000])
def test_a_path_follows_a_rare_level_with_no_events(family, rows):
    """Its rows lose their curvature, which an older Hessian hides."""
    X, y = mild(family, rows=rows)
    X[:, 2] = np.arange(rows) < 2 + rows // 500
    y[X[:, 2] > 0] = 0
    model = riata.Model.from_arrays(X, y, family=keywords(family)["family"])
    path = model.path(0, np.logspace(0, -10, 150))
    for alpha, coef, ours in zip(path.alphas, path.coefs, path.deviances, strict=True):
        best = path.at(alpha)
        excess = ours - best.deviance + rows * alpha * X.var(0) @ (coef**2 - best.coef**2)
        assert excess <= 1e-6 * path.null_deviance


def test_updating_with_rows_that_fit_exactly_is_improper():
    for seed in range(60):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(2, 1 + seed % 3)), random.normal(size=2)
        posterior = riata.Model.from_arrays(X, y).posterior(riata.Normal(0, 1))
        with pytest.raises(riata.ModelError, match="improper"):
            posterior.update(X, y)
