"""Least squares, ridge, lasso and elastic net at one penalty."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse
from sklearn import linear_model

from riata import _native
from riata._arrays import Matrix
from riata._fit import Fit
from riata._native import ModelError
from riata.sklearn._base import SOLVES, Data, Estimator, Reals, one_or_all


class Linear(Estimator):
    """A regressor with `coef_` and `intercept_`."""

    coef_: Reals
    intercept_: Reals | float

    def _keep(self, data: Data, fits: Sequence[Fit]) -> None:
        self.coef_, self.intercept_ = data.coefficients([fit.coef for fit in fits], [fit.intercept for fit in fits])

    @property
    def _lower(self) -> float | None:
        return 0.0 if self.positive else None


class LinearRegression(Linear, linear_model.LinearRegression):
    """Least squares, with the parameters and attributes of `sklearn.linear_model.LinearRegression`."""

    rank_: int
    singular_: Reals

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits each column of `y`. Where columns of `X` are dependent, the answer is the one of least norm."""
        data = Data(self, X, y, sample_weight, multi_output=True, y_numeric=True)
        if self.positive or sparse.issparse(data.X):
            self._keep(data, [model.fit(lower=self._lower) for model in data.models()])
        else:
            self._fit_within_tolerance(data)
        if data.y.ndim > 1:
            self.coef_ = np.atleast_2d(self.coef_)
        return self

    def _fit_within_tolerance(self, data: Data) -> None:
        """scikit-learn drops each direction whose singular value is at most `tol` times the largest."""
        solved, intercepts = [], []
        for model in data.models():
            coef, intercept, centres, root = _native.reduced(model._model)
            solved.append(coef)
            intercepts.append(intercept)
        coefs, root = np.array(solved), root.reshape(-1, len(centres))
        values = linalg.svdvals(root.T, check_finite=False)
        self.rank_ = int(np.count_nonzero(values > self.tol * values.max(initial=0)))
        self.singular_ = np.pad(values, (0, min(data.X.shape) - len(values))).astype(data.X.dtype)
        if self.rank_ < len(values):
            kept = linalg.svd(root, full_matrices=False, check_finite=False)[2][: self.rank_]
            projected = coefs @ kept.T @ kept
            coefs, intercepts = projected, list(intercepts + (coefs - projected) @ centres)
        self.coef_, self.intercept_ = data.coefficients(list(coefs), intercepts)


class Ridge(Linear, linear_model.Ridge):
    """Ridge regression, with the parameters and attributes of `sklearn.linear_model.Ridge`."""

    n_iter_: NDArray[np.int32]
    solver_: str

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimises `Σ w·(y − Xβ)² + alpha·‖β‖²` for each column of `y`."""
        data = Data(self, X, y, sample_weight, multi_output=True, y_numeric=True)
        models, alphas = data.models(), np.asarray(self.alpha, dtype=np.float64).ravel()
        if len(alphas) not in (1, len(models)):
            raise ModelError(f"`alpha` has {len(alphas)} values for {len(models)} targets; give one, or one a target")
        each = zip(models, np.broadcast_to(alphas / data.total_weight, len(models)), strict=True)
        self._keep(data, [model.fit(alpha, 0.0, lower=self._lower) for model, alpha in each])
        self.n_iter_, self.solver_ = np.full(len(models), SOLVES, dtype=np.int32), "riata"
        return self


class Certified(Linear):
    """A regressor that reports how near it is to the optimum. `dual_gap_` is the engine's `optimality`."""

    dual_gap_: Reals | float
    n_iter_: list[int] | int

    def _keep(self, data: Data, fits: Sequence[Fit]) -> None:
        super()._keep(data, fits)
        self.dual_gap_ = one_or_all(np.array([fit.optimality for fit in fits], dtype=data.X.dtype))
        self.n_iter_ = SOLVES if len(fits) == 1 else [SOLVES] * len(fits)


class ElasticNet(Certified, linear_model.ElasticNet):
    """The elastic net, with the parameters and attributes of `sklearn.linear_model.ElasticNet`."""

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None, check_input: bool = True) -> Self:
        """Fits each column of `y`. The input is always checked, which takes no pass of its own."""
        data = Data(self, X, y, sample_weight, multi_output=True, y_numeric=True)
        self._keep(data, [model.fit(self.alpha, self.l1_ratio, lower=self._lower) for model in data.models()])
        return self


class Lasso(ElasticNet, linear_model.Lasso):
    """The lasso, with the parameters and attributes of `sklearn.linear_model.Lasso`."""
