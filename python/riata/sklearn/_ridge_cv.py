"""Ridge regression, tuned by leave-one-out or by folds."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv

from riata import _native
from riata._arrays import Floats, Indices, Matrix
from riata._cv import Cv, given_folds
from riata._fit import Fit
from riata._model import Model
from riata._native import ModelError
from riata._options import numbers, per_column
from riata.sklearn._base import Data, Reals, one_or_all, positions, routed, variances
from riata.sklearn._linear import Linear, Ridge

_Splits = list[tuple[Indices, Indices]]
_LOSS_BEHIND = {
    None: "mse",
    "r2": "mse",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "mse",
    "neg_mean_absolute_error": "mae",
}
"""The scores that follow from a loss of the engine's."""


class RidgeCV(Linear, linear_model.RidgeCV):
    """Cross-validated ridge regression, with the parameters and attributes of `sklearn.linear_model.RidgeCV`."""

    alpha_: Floats | float
    best_score_: Floats | float
    cv_results_: Reals

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object) -> Self:
        """Chooses `alpha_` by exact leave-one-out, or by the folds of `cv`, and fits all rows there."""
        data = Data(self, X, y, sample_weight, multi_output=True, y_numeric=True, ensure_min_samples=2)
        routes, alphas = routed(self, sample_weight, params), self._checked_alphas()
        weighting = {} if data.weights is None else {"sample_weight": data.weights}
        search = _Search(data, alphas, (X, y))
        if self.cv is None:
            scores = self._scores_left_out(search, routes.scorer.score if routes else weighting)
        else:
            splits = check_cv(self.cv).split(X, y, **(routes.splitter.split if routes else {}))
            folds = positions(splits, len(data.y))
            scores = self._scores_in_folds(search, folds, routes.scorer.score if routes else None)

        if not self.alpha_per_target:
            scores = scores.mean(axis=0, keepdims=True)
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
        self.alpha_, self.best_score_ = one_or_all(alphas[best]), one_or_all(scores[range(len(best)), best])
        self._keep(data, search.fits(np.broadcast_to(best, len(search.models))))
        return self

    def _checked_alphas(self) -> Floats:
        alphas = numbers(self.alphas, "alphas")
        if self.cv is None and alphas.min() <= 0:
            raise ModelError(f"`alphas` holds {alphas.min()}; for leave-one-out each must be over 0")
        if alphas.min() < 0:
            raise ModelError(f"`alphas` holds {alphas.min()}; each must be 0 or more")
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise ModelError(f"`{name}` is for leave-one-out; set `cv=None`")
        return alphas

    def _scores_left_out(self, search: "_Search", score_params: Mapping[str, object]) -> Floats:
        """Targets × alphas, or a single row for all targets."""
        data, y = search.data, search.data.y
        if self.scoring is None and not self.store_cv_results:
            return -search.losses("loo", "mse")[..., 0] * (data.total_weight / len(y))
        predicted = search.left_out()
        targets = y.reshape(len(y), -1).T
        if self.scoring is None:
            kept = (predicted - targets[:, None]) ** 2 * (1.0 if data.weights is None else data.weights)
            scores = -kept.mean(axis=2)
        else:
            kept, scorer = predicted, check_scoring(self, self.scoring)
            together = [(predicted.transpose(1, 2, 0).reshape(-1, *y.shape), y)]
            groups = zip(predicted, targets, strict=True) if self.alpha_per_target else together
            scores = [[scorer(_Echo(), each, truth, **score_params) for each in made] for made, truth in groups]
        if self.store_cv_results:
            self.cv_results_ = kept.transpose(2, 0, 1).reshape(*y.shape, -1).astype(data.X.dtype, copy=False)
        return np.asarray(scores, dtype=np.float64)

    def _scores_in_folds(self, search: "_Search", folds: _Splits, routed_params: Mapping[str, object] | None) -> Floats:
        """The same, as the plain mean of the folds' scores."""
        data = search.data
        if routed_params is not None or callable(self.scoring) or self.scoring not in _LOSS_BEHIND:
            return self._scores_by_refitting(search, folds, routed_params)
        spreads = np.ones((1, 1, 1))
        if is_r2 := self.scoring in (None, "r2"):
            spreads = np.array([_variances(data, test) for _, test in folds]).T[:, None]
            if not (spreads > 0).all():  # The scorer has rules of its own for a fold with nothing to explain.
                return self._scores_by_refitting(search, folds, None)
        losses = search.losses(folds, _LOSS_BEHIND[self.scoring]) / spreads
        mean_loss: Floats = (np.sqrt(losses) if self.scoring == "neg_root_mean_squared_error" else losses).mean(axis=2)
        return float(is_r2) - mean_loss

    def _scores_by_refitting(
        self, search: "_Search", folds: _Splits, routed_params: Mapping[str, object] | None
    ) -> Floats:
        """For a scorer that may look at the whole estimator."""
        data, ridge = search.data, Ridge(fit_intercept=self.fit_intercept)
        params: dict[str, object] = {} if data.weights is None else {"sample_weight": data.weights}
        if routed_params is not None:
            ridge.set_fit_request(sample_weight=True)
            params.update(routed_params)
        grid = GridSearchCV(ridge, {"alpha": search.alphas}, cv=folds, scoring=self._get_scorer(), refit=False)
        return np.atleast_2d(grid.fit(*search.given, **params).cv_results_["mean_test_score"])


class _Search:
    """The engine's answers for each target, with scikit-learn's alphas in their given order."""

    def __init__(self, data: Data, alphas: Floats, given: tuple[Matrix, ArrayLike]) -> None:
        self.data, self.alphas, self.models = data, alphas, data.models()
        self.given = given  # A scorer may use a frame's index or names.
        self._strengths = alphas / data.total_weight
        self._ranks = np.argsort(np.argsort(-alphas))
        self._solved: dict[tuple[Model, float], Fit] = {}

    def losses(self, folds: str | _Splits, loss: str) -> Floats:
        """Targets × alphas × folds. Leave-one-out counts as one fold."""
        settings = np.zeros(1), self._strengths, given_folds(folds), loss, per_column(None, None, None)
        losses = []
        for model in self.models:
            cv = Cv(_native.conventional_cv(model._model, *settings, summed_penalty=True))
            self._solved[model, cv.alpha_min] = cv.best
            losses.append(cv.mean_loss[:, None] if folds == "loo" else cv.fold_losses)
        return np.array(losses)[:, self._ranks]

    def left_out(self) -> Floats:
        """Leave-one-out predictions, as targets × alphas × rows."""
        each = [_native.left_out_by_ridge(model._model, self._strengths) for model in self.models]
        return np.reshape(each, (len(each), len(self.alphas), -1))[:, self._ranks]

    def fits(self, chosen: Indices) -> Sequence[Fit]:
        """Each target's fit at one position in `alphas`."""
        each = zip(self.models, self._strengths[chosen], strict=True)
        return [self._solved.get((model, strength)) or model.fit(strength, 0.0) for model, strength in each]


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer, which wants an estimator, score predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


def _variances(data: Data, rows: Indices) -> Floats:
    """The denominator of each target's R² in these rows."""
    y, weights = data.y.reshape(len(data.y), -1)[rows], None if data.weights is None else data.weights[rows]
    if not len(rows) or (weights is not None and not weights.any()):
        return np.zeros(y.shape[1])
    return variances(y, weights)
