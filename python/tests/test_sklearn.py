"""The estimators give scikit-learn's answers from scikit-learn's parameters."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import riata
import riata.sklearn as ours

RANDOM = np.random.default_rng(5)
X = (RANDOM.normal(size=(83, 6)) + RANDOM.normal(size=(83, 1))) * [1, 2, 0.5, 1, 3, 1] + 1
SIGNAL = X @ [1, -1, 0, 0.5, 0, 0]
Y = SIGNAL + RANDOM.normal(size=83) * 2
TWO = np.c_[Y, X[:, 2] + RANDOM.normal(size=83) * 9]
LABELS = np.where(Y > 0, "up", "down")
COUNTS = RANDOM.poisson(np.exp(0.3 * SIGNAL)) / 2
WEIGHTS = RANDOM.uniform(0.2, 3, 83)
TIGHT = {"tol": 1e-13, "max_iter": 100_000}

either_weighting = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])


def agree(name, settings, y, weights=None, X=X, tight=TIGHT, atol=1e-6):
    """Every fitted attribute that describes the answer, with its shape, from dense and from sparse input."""
    tight = {key: value for key, value in tight.items() if key in getattr(linear_model, name)().get_params()}
    theirs = getattr(linear_model, name)(**settings | tight).fit(X, y, sample_weight=weights)
    for matrix in (X, sparse.csr_array(X)):
        mine = getattr(ours, name)(**settings).fit(matrix, y, sample_weight=weights)
        fitted = {key for key in vars(theirs) if key.endswith("_")} - {"n_iter_", "solver_", "classes_"}
        for key in fitted - ({"rank_", "singular_"} if sparse.issparse(matrix) else set()):
            assert np.shape(getattr(mine, key)) == np.shape(getattr(theirs, key)), key
            rtol = 1e-3 if key == "mse_path_" else 1e-5
            assert_allclose(getattr(mine, key), getattr(theirs, key), rtol=rtol, atol=atol, err_msg=key)
        method = "predict_proba" if hasattr(theirs, "predict_proba") else "predict"
        assert_allclose(getattr(mine, method)(matrix), getattr(theirs, method)(X), atol=100 * atol)
        assert_allclose(mine.score(matrix, y, weights), theirs.score(X, y, weights), atol=10 * atol)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ours.__all__)
def test_scikit_learn_accepts_the_estimator(name):
    check_estimator(getattr(ours, name)())


@either_weighting
@pytest.mark.parametrize("y", [Y, Y[:, None], TWO], ids=["vector", "column", "two"])
@pytest.mark.parametrize("more", [{}, {"fit_intercept": False}, {"positive": True}], ids=str)
@pytest.mark.parametrize(
    ("name", "settings"),
    [("LinearRegression", {}), ("Ridge", {"alpha": 30}), ("Lasso", {"alpha": 0.2}), ("ElasticNet", {"l1_ratio": 0.3})],
)
def test_one_penalty(name, settings, more, y, weights):
    agree(name, settings | more, y, weights)


@pytest.mark.parametrize("alpha", [1e-12, 1e-6, 1])
def test_a_faint_ridge_on_wide_data_has_the_least_norm(alpha):
    wide = np.random.default_rng(1).normal(size=(83, 120)) * 1000
    assert_allclose(ours.Ridge(alpha).fit(wide, Y).coef_, linear_model.Ridge(alpha).fit(wide, Y).coef_, atol=1e-12)


def test_a_ridge_penalty_for_each_target():
    agree("Ridge", {"alpha": np.array([1.0, 500.0])}, TWO)
    with pytest.raises(ValueError, match="3 values for 2 targets"):
        ours.Ridge([1, 2, 3]).fit(X, TWO)


@pytest.mark.filterwarnings("ignore::riata.RankWarning")
@either_weighting
@pytest.mark.parametrize("matrix", [np.c_[X, 5 * X[:, 0] - X[:, 1], np.ones(83)], RANDOM.normal(size=(83, 120))])
def test_dependent_columns_get_the_least_norm(matrix, weights):
    agree("LinearRegression", {}, Y, weights, X=matrix, tight={})


@pytest.mark.parametrize(("tol", "rank"), [(1e-6, 5), (1e-12, 6), (0.3, 2)])
def test_least_squares_drops_the_directions_under_tol(tol, rank):
    scaled = X * [1, 1, 1e-7, 1, 1, 1]
    mine, theirs = (module.LinearRegression(tol=tol).fit(scaled, Y, WEIGHTS) for module in (ours, linear_model))
    assert mine.rank_ == theirs.rank_ == rank
    assert_allclose(mine.predict(scaled), theirs.predict(scaled), atol=1e-6)


@either_weighting
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LassoCV", {}),
        ("LassoCV", {"alphas": 7, "eps": 0.05, "positive": True, "cv": TimeSeriesSplit(3)}),
        ("LassoCV", {"alphas": [0.1, 3, 0.01], "fit_intercept": False, "cv": ShuffleSplit(4, random_state=0)}),
        ("ElasticNetCV", {"l1_ratio": [0.2, 0.9], "alphas": 20}),
        ("ElasticNetCV", {"l1_ratio": [0.0, 0.5], "alphas": [0.1, 1.0], "cv": 3}),
    ],
)
def test_cross_validated_paths(name, settings, weights):
    agree(name, settings, Y, weights)


def test_folds_count_equally_whatever_their_size():
    rows = np.arange(83)
    folds = [(rows[3:], rows[:3]), (rows[:20], rows[20:])]
    agree("LassoCV", {"cv": folds}, Y)
    lasso = ours.LassoCV(cv=folds).fit(X, Y)
    assert lasso.alpha_ != riata.Model.from_arrays(X, Y, standardize=False).cv(1, lasso.alphas_, folds=folds).alpha_min


@either_weighting
@pytest.mark.parametrize("y", [Y, Y[:, None], TWO], ids=["vector", "column", "two"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"alpha_per_target": True},
        {"store_cv_results": True, "fit_intercept": False},
        {"scoring": "neg_mean_absolute_error", "store_cv_results": True},
        {"scoring": "r2", "alpha_per_target": True},
        {"cv": 4},
        {"cv": ShuffleSplit(3, random_state=0), "scoring": "neg_root_mean_squared_error"},
        {"cv": 3, "scoring": "neg_mean_absolute_error"},
        {"cv": 3, "scoring": "explained_variance"},
    ],
    ids=str,
)
def test_cross_validated_ridge(settings, y, weights):
    if y is not TWO and settings.get("alpha_per_target"):
        settings = settings | {"alpha_per_target": False}  # scikit-learn's own fails with a scorer and one target.
    agree("RidgeCV", {"alphas": [10.0, 1e4, 0.1, 300.0]} | settings, y, weights)


def test_left_out_predictions_of_wide_data():
    agree("RidgeCV", {"store_cv_results": True, "scoring": "r2"}, Y, WEIGHTS, X=np.c_[X, RANDOM.normal(size=(83, 99))])


@pytest.mark.parametrize("name", ["LassoCV", "RidgeCV"])
def test_groups_are_routed_to_the_splitter(name):
    groups = np.arange(83) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        mine, theirs = (getattr(each, name)(cv=GroupKFold(3)).fit(X, Y, groups=groups) for each in (ours, linear_model))
    assert_allclose(mine.alpha_, theirs.alpha_)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        getattr(ours, name)().fit(X, Y, groups=groups)


@either_weighting
@pytest.mark.parametrize(
    "settings",
    [
        {"C": 0.1, "solver": "newton-cholesky"},
        {"C": np.inf, "solver": "newton-cholesky", "class_weight": "balanced"},
        {"fit_intercept": False, "solver": "newton-cholesky", "class_weight": {"up": 3}},
        {"C": 0.1, "solver": "saga", "l1_ratio": 0.6},
        {"C": 0.1, "solver": "liblinear", "intercept_scaling": 2.0},
    ],
    ids=str,
)
def test_logistic_regression(settings, weights):
    agree("LogisticRegression", settings, LABELS, weights, atol=1e-5)


@either_weighting
@pytest.mark.parametrize("settings", [{}, {"alpha": 0}, {"fit_intercept": False}], ids=str)
def test_poisson_regression(settings, weights):
    agree("PoissonRegressor", settings | {"solver": "newton-cholesky"}, COUNTS, weights)


@pytest.mark.skipif(not hasattr(linear_model.LogisticRegression(), "alpha"), reason="it needs scikit-learn 1.10")
def test_the_penalties_of_later_releases():
    agree("LogisticRegression", {"alpha": 7.0, "l1_ratio": 0.6}, LABELS, WEIGHTS, atol=1e-5)
    agree("PoissonRegressor", {"alpha": 0.3, "l1_ratio": 0.6}, COUNTS, WEIGHTS, atol=1e-5)
    with pytest.raises(riata.ModelError, match="not both"):
        ours.LogisticRegression(alpha=2.0, C=3.0).fit(X, LABELS)


def test_a_parameter_that_scikit_learn_adds_is_never_ignored():
    class Later(linear_model.Ridge):
        __module__ = "sklearn.linear_model"

        def __init__(self, alpha=1.0, *, robust=False):
            super().__init__(alpha)
            self.robust = robust

    estimator = type("Ours", (ours.Ridge, Later), {})
    assert_allclose(estimator().fit(X, Y).coef_, linear_model.Ridge().fit(X, Y).coef_)
    with pytest.raises(riata.ModelError, match="`robust` is newer"):
        estimator(robust=True).fit(X, Y)


def test_the_splitter_and_scorer_of_ridge_get_the_frame():
    class ByLabel(GroupKFold):
        def split(self, X, y=None, groups=None):
            return super().split(X, y, X.index)

    def scorer(ridge, rows, y):
        return -np.average((ridge.predict(rows) - y) ** 2, weights=rows["a"].abs())

    frame = pd.DataFrame(X, index=np.arange(83) % 7, columns=list("abcdef"))
    mine, theirs = (each.RidgeCV(cv=ByLabel(3), scoring=scorer).fit(frame, Y) for each in (ours, linear_model))
    assert_allclose([mine.alpha_, mine.best_score_], [theirs.alpha_, theirs.best_score_])


@pytest.mark.parametrize("classifier", [ours.LogisticRegression(), ours.BayesianClassifier()])
def test_three_classes_are_refused_with_a_remedy_that_works(classifier):
    three = np.digitize(Y, [-2, 2])
    with pytest.raises(riata.DataError, match=r"3 classes.*OneVsRestClassifier"):
        classifier.fit(X, three)
    assert OneVsRestClassifier(classifier).fit(X, three).score(X, three) > 0.5


def test_separated_classes_are_predicted_as_limits():
    with pytest.warns(riata.SeparationWarning):
        classifier = ours.LogisticRegression(C=np.inf).fit(X, SIGNAL > 0)
    assert not np.isfinite(classifier.coef_).all()
    assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(X)[:, 1], SIGNAL > 0)


def test_bayesian_estimators_are_the_models_posteriors():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    prior = {"b": riata.Normal(0, 0.1)}
    regressor = pickle.loads(pickle.dumps(ours.BayesianRegressor(prior).fit(frame, Y)))
    noise = riata.InverseGamma(1, Y.var() / 1e10)
    expected = riata.Model.from_arrays(frame, Y).posterior(prior, sigma=noise).predictive(frame, 0.8)
    assert_allclose(regressor.predict(frame, return_std=True), [expected.mean, expected.sd])
    assert_allclose(regressor.predict_interval(frame, 0.8).T, [expected.lower, expected.upper])

    classifier = ours.BayesianClassifier(link="probit", random_state=4).fit(frame, LABELS)
    posterior = riata.Model.from_arrays(frame, LABELS, family="binomial", link="probit", event="up").posterior(seed=4)
    assert_allclose(classifier.predict_proba(frame)[:, 1], posterior.predict(frame))


def test_the_bayesian_regressor_fits_noiseless_data_in_any_units():
    for unit in (1e-8, 1e8):
        assert_allclose(ours.BayesianRegressor().fit(X, SIGNAL * unit).coef_ / unit, [1, -1, 0, 0.5, 0, 0], atol=1e-6)


def test_a_pipeline_keeps_names_is_searched_and_pickles():
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(copy=lambda table: 2 * table.a + 1)
    assert ours.VIFSelector(np.inf).fit(frame).dropped_ == ("copy",)
    assert ours.VIFSelector(np.inf, keep=[6]).fit(frame).dropped_ == ("a",)
    assert_allclose(ours.VIFSelector().fit(X).vifs_, np.diag(np.linalg.inv(np.corrcoef(X.T))))

    steps = make_pipeline(ours.VIFSelector(), StandardScaler(), ours.Lasso()).set_output(transform="pandas")
    search = GridSearchCV(steps, {"lasso__alpha": [0.01, 10]}, error_score="raise").fit(frame, Y)
    assert search.best_params_ == {"lasso__alpha": 0.01}
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abcdef")
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(frame), search.predict(frame))


def test_riata_itself_imports_no_optional_package():
    script = "import riata, sys; riata.Model; assert not {'sklearn', 'pandas', 'polars', 'arviz'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
