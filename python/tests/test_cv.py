import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, RidgeCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import breach, correlated

import riata
from riata import Model

ALPHAS = [1.0, 0.3, 0.1, 0.01]


@pytest.mark.parametrize(("loss", "power"), [("deviance", 2), ("mse", 2), ("mae", 1)])
def test_losses_are_those_of_scikit_learns_refits(loss, power):
    X, y = correlated(100, 12)
    folds = np.arange(100) % 5
    peers = [make_pipeline(StandardScaler(), ElasticNet(alpha, l1_ratio=0.5, tol=1e-12)) for alpha in ALPHAS]
    losses = np.array([abs(y - cross_val_predict(peer, X, y, cv=PredefinedSplit(folds))) ** power for peer in peers])
    by_fold = losses.reshape(4, 20, 5).mean(1)
    mean, error = by_fold.mean(1), by_fold.std(1, ddof=1) / np.sqrt(5)

    cv = Model.from_arrays(X, y).cv(0.5, ALPHAS, folds=folds, loss=loss)
    assert_allclose(cv.mean_loss, mean, rtol=1e-3)
    assert_allclose(cv.se_loss, error, rtol=1e-2)
    assert cv.alpha_min == ALPHAS[mean.argmin()]
    assert cv.alpha_1se == ALPHAS[np.argmax(mean <= mean.min() + error[mean.argmin()])]
    for fit, alpha in [(cv.best, cv.alpha_min), (cv.one_se, cv.alpha_1se)]:
        assert breach(X, y, fit.intercept, fit.coef, alpha, 0.5) < 1e-7


@pytest.mark.parametrize("shape", [(45, 6), (14, 40)])
def test_leave_one_out_is_exact_for_ridge_and_else_marked(shape):
    X, y = correlated(*shape)
    model = Model.from_arrays(X, y, standardize=False)
    cv = model.cv(0, ALPHAS, folds="loo")
    peer = RidgeCV(alphas=len(y) * np.array(ALPHAS), store_cv_results=True).fit(X, y)
    assert_allclose(cv.mean_loss, peer.cv_results_.mean(0), rtol=1e-6)
    assert not cv.approximate and cv.folds == "loo"
    lasso = model.cv(1, [1.0], folds="loo")
    assert lasso.approximate and "approximate" in lasso.summary()


def test_a_list_of_mixes_describes_the_winner_and_keeps_the_rest():
    model, mixes = Model.from_arrays(*correlated(60, 30)), [0.0, 1.0, 0.5]
    cv, alone = model.cv(mixes), [model.cv(mix) for mix in mixes]
    assert [curve.l1_ratio for curve in cv.curves] == mixes
    for curve, single in zip(cv.curves, alone, strict=True):
        assert_allclose(curve.mean_loss, single.mean_loss, rtol=1e-3)
    assert cv.l1_ratio == cv.best.l1_ratio == min(alone, key=lambda single: single.mean_loss.min()).l1_ratio


def test_every_form_of_folds_counts_the_rows_of_the_table(homes):
    homes["fold"] = np.array(["a", "b", "c"])[np.arange(60) % 3]
    homes.loc[[0, 1, 7], "area"] = np.nan
    numbers, complete = np.arange(60) % 3, homes.dropna()
    arrays = Model.from_arrays(complete[["area", "rooms"]], complete.price)
    expected = arrays.cv(alphas=ALPHAS, folds=numbers[complete.index]).mean_loss
    model = Model("price ~ area + rooms", homes)
    for folds in ["fold", homes.fold, list(homes.fold), numbers, PredefinedSplit(numbers).split()]:
        assert_allclose(model.cv(alphas=ALPHAS, folds=folds).mean_loss, expected, rtol=1e-4)
    for groups in ["fold", homes.fold, numbers]:
        assert_allclose(model.cv(alphas=ALPHAS, folds=3, groups=groups).mean_loss, expected, rtol=1e-4)


def test_the_seed_decides_the_answer_and_the_threads_do_not():
    model = Model.from_arrays(*correlated(3000, 60))
    losses = []
    for threads in [1, 3, 0]:
        riata.set_threads(threads)
        losses.append(model.cv(seed=5).mean_loss)
    assert_array_equal(losses[1:], losses[:-1])
    assert model.cv(seed=6).mean_loss[50] != losses[0][50]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("held", [{"folds": "town"}, {"folds": 3, "groups": "town"}])
def test_the_dot_leaves_out_the_column_of_folds_or_groups(homes, tmp_path, stream, held):
    homes.to_csv(tmp_path / "homes.csv", index=False)

    def model(formula):
        return riata.Model(formula, tmp_path / "homes.csv", stream=stream)

    ours, theirs = model("price ~ ."), model("price ~ . - town")
    cv = ours.cv(**held)
    assert cv.formula == "price ~ . - town"
    assert_allclose(cv.mean_loss, theirs.cv(**held).mean_loss, rtol=1e-9)
    assert "town[Ely]" in model("price ~ . + town").cv(**held).best.names
    if not stream:
        assert cv.plot("residuals", ours).svg == cv.plot("residuals", theirs).svg
        assert ours.report(**held).summary() == theirs.report(**held).summary()
