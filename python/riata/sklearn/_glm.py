"""Logistic and Poisson regression."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from riata._arrays import Matrix
from riata._fit import Fit
from riata._native import ModelError
from riata.sklearn._base import ACCEPTED, SOLVES, Data, Estimator, Labels, Reals, binary
from riata.sklearn._linear import Linear


class LogisticRegression(Estimator, linear_model.LogisticRegression):
    """Logistic regression for two classes, with the parameters and attributes of scikit-learn's.

    Every penalty works with every `solver`. Only `"liblinear"` changes the answer: it penalises the intercept too.
    """

    classes_: Labels
    coef_: Reals
    intercept_: Reals
    n_iter_: NDArray[np.int32]

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimises `C` times the summed log loss, plus the penalty."""
        data = Data(self, X, y, sample_weight)
        strength, l1_ratio = self._penalty()
        self.classes_, events = data.classes(self)
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=self.classes_, y=data.y, sample_weight=data.weights
            )
            data.weights = by_class[events.astype(np.intp)] * (1.0 if data.weights is None else data.weights)
        dtype = np.float64 if self.solver == "liblinear" else data.X.dtype
        scaling = float(_given(self, "intercept_scaling", 1.0))
        if is_intercept_a_column := bool(self.solver == "liblinear" and self.fit_intercept and strength):
            stack: Callable[..., Matrix] = sparse.hstack if sparse.issparse(data.X) else np.hstack
            data.X = stack([data.X, np.full((len(events), 1), scaling)])
            data.has_intercept = False
        fit = data.model(events, "binomial").fit(strength / data.total_weight, l1_ratio)
        intercept = fit.coef[-1] * scaling if is_intercept_a_column else fit.intercept
        self.coef_ = np.array([fit.coef[: self.n_features_in_]], dtype=dtype)
        self.intercept_, self.n_iter_ = np.array([intercept], dtype=dtype), np.array([SOLVES], dtype=np.int32)
        self.solver_, self._limit = "riata", _if_separated(fit)
        return self

    def _penalty(self) -> tuple[float, float]:
        """`1 / C`, and the lasso's share."""
        if self.max_iter == 0:
            raise ModelError("`max_iter=0` asks for no fit, and riata always fits; leave `max_iter` out")
        if getattr(self, "_skl_callbacks", None) and not hasattr(self, "_parent_callback_ctx"):
            raise ModelError("callbacks follow the steps of scikit-learn's solver, which riata does not take")
        if hasattr(self, "alpha"):  # From scikit-learn 1.10 on.
            inverse = _given(self, "C", None)
            if inverse is not None and self.alpha != 1:
                raise ModelError("You must set either 'alpha' or the deprecated 'C', but not both")
            return self.alpha if inverse is None else 1 / inverse, self.l1_ratio
        penalty = self.penalty
        if penalty == "deprecated":
            return 1 / self.C, self.l1_ratio or 0.0
        warnings.warn("'penalty' was deprecated by scikit-learn; use 'l1_ratio' and 'C'", FutureWarning, stacklevel=3)
        if penalty == "elasticnet" and self.l1_ratio is None:
            raise ModelError('`penalty="elasticnet"` needs an `l1_ratio` from 0 to 1')
        l1_ratio = {None: 0.0, "l2": 0.0, "l1": 1.0, "elasticnet": self.l1_ratio}[penalty]
        if penalty is not None and self.l1_ratio not in (None, l1_ratio):
            warnings.warn(f"penalty={penalty!r} overrides l1_ratio={self.l1_ratio}", UserWarning, stacklevel=3)
        if penalty is None and self.C not in (1.0, math.inf):
            warnings.warn(f"penalty=None overrides C={self.C}", UserWarning, stacklevel=3)
        return 0.0 if penalty is None else 1 / self.C, l1_ratio

    def decision_function(self, X: Matrix) -> Reals:
        """The log odds of `classes_[1]`, which are infinite for rows that an unpenalised fit separates."""
        limit: Fit | None = getattr(self, "_limit", None)
        scores: Reals
        if limit is None:
            scores = super().decision_function(X)
        else:
            scores = limit.predict(validate_data(self, X, reset=False, **ACCEPTED), scale="link")
        return scores

    def __sklearn_tags__(self) -> Tags:
        return binary(super().__sklearn_tags__())


class PoissonRegressor(Linear, linear_model.PoissonRegressor):
    """Poisson regression with a ridge penalty, with the parameters and attributes of scikit-learn's."""

    n_iter_: int

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimises half the mean deviance, plus `alpha·‖β‖²/2` or, with an `l1_ratio`, the elastic net's penalty."""
        data = Data(self, X, y, sample_weight, y_numeric=True)
        fit = data.model(data.y, "poisson").fit(self.alpha, getattr(self, "l1_ratio", 0.0))
        self._keep(data, [fit])
        self.n_iter_, self.solver_, self._limit = SOLVES, "riata", _if_separated(fit)
        return self

    def predict(self, X: Matrix) -> Reals:
        """The expected count of each row."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **(ACCEPTED | {"ensure_all_finite": True}))
        limit: Fit | None = getattr(self, "_limit", None)
        means: Reals = np.exp(rows @ self.coef_ + self.intercept_) if limit is None else limit.predict(rows)
        return means

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """D², the share of the Poisson deviance that is explained."""
        means = self.predict(X)
        positive = np.maximum(means, np.finfo(means.dtype).tiny)  # A limit predicts zero, which the metric refuses.
        return float(d2_tweedie_score(y, positive, sample_weight=sample_weight, power=1))


def _given(estimator: Estimator, name: str, default: Any) -> Any:
    """A parameter that scikit-learn may have deprecated or removed."""
    value = getattr(estimator, name, "deprecated")
    return default if value == "deprecated" else value


def _if_separated(fit: Fit) -> Fit | None:
    """Infinite coefficients predict nothing by themselves, but their fit knows its limits."""
    return None if np.isfinite(fit.coef).all() and math.isfinite(fit.intercept) else fit
