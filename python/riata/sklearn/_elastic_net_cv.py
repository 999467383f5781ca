"""The lasso and the elastic net, tuned by cross-validation."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import linear_model
from sklearn.model_selection import check_cv

from riata import _native
from riata._arrays import Floats, Matrix
from riata._cv import Cv, given_folds
from riata._options import numbers, per_column
from riata.sklearn._base import Data, positions, routed
from riata.sklearn._linear import Certified


class _Tuned(Certified):
    alpha_: float
    alphas_: Floats
    mse_path_: Floats

    def _search(
        self, l1_ratio: ArrayLike, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, params: dict[str, object]
    ) -> float:
        """Sets the attributes, and returns the best `l1_ratio`."""
        data = Data(self, X, y, sample_weight, y_numeric=True)
        routes = routed(self, sample_weight, params)
        splits = check_cv(self.cv).split(data.X, data.y, **(routes.splitter.split if routes else {}))
        is_count = isinstance(self.alphas, Integral)
        alphas = (int(self.alphas), float(self.eps)) if is_count else numbers(self.alphas, "alphas")
        model, bounds = data.model(data.y), per_column(None, self._lower, None)
        mixes, folds = numbers(l1_ratio, "l1_ratio"), given_folds(positions(splits, len(data.y)))
        cv = Cv(_native.conventional_cv(model._model, mixes, alphas, folds, "mse", bounds, summed_penalty=False))

        # scikit-learn counts each fold equally, where the engine counts each row. They seldom choose differently.
        losses = np.array([curve.fold_losses for curve in cv.curves])
        mix, position = divmod(int(losses.mean(axis=2).argmin()), losses.shape[1])
        best = cv.curves[mix].alphas[position], cv.curves[mix].l1_ratio
        self._keep(data, [cv.best if best == (cv.alpha_min, cv.l1_ratio) else model.fit(*best, lower=self._lower)])
        grids = np.array([curve.alphas for curve in cv.curves])
        self.alphas_ = grids if is_count and len(grids) > 1 else grids[0]
        self.alpha_, self.mse_path_ = best[0], losses.squeeze()
        return float(best[1])


class LassoCV(_Tuned, linear_model.LassoCV):
    """The cross-validated lasso, with the parameters and attributes of `sklearn.linear_model.LassoCV`."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object) -> Self:
        """Chooses `alpha_` by the folds' mean squared errors, and fits all rows there. `params` are routed."""
        self._search(1.0, X, y, sample_weight, params)
        return self


class ElasticNetCV(_Tuned, linear_model.ElasticNetCV):
    """The cross-validated elastic net, with the parameters and attributes of `sklearn.linear_model.ElasticNetCV`."""

    l1_ratio_: float

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: object) -> Self:
        """Chooses `alpha_` and `l1_ratio_` as `LassoCV` does, and fits all rows there. `params` are routed."""
        self.l1_ratio_ = self._search(self.l1_ratio, X, y, sample_weight, params)
        return self
