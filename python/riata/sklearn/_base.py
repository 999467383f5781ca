"""From the arguments of scikit-learn's `fit` to the engine's models, and from its fits to scikit-learn's attributes."""

from collections.abc import Iterable, Sequence
from functools import cache
from inspect import signature
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, validate_data

from riata._arrays import Floats, Indices, Matrix, design
from riata._model import Model
from riata._native import DataError, ModelError

Reals: TypeAlias = NDArray[np.floating[Any]]
"""float32 if `X` was, and otherwise float64."""
Labels: TypeAlias = NDArray[Any]

# The engine looks for NaN and infinity in a pass that it makes anyway.
ACCEPTED = {"accept_sparse": ("csc", "csr"), "dtype": (np.float64, np.float32), "ensure_all_finite": False}
SOLVES = 1
"""The `n_iter_` of every fit. The engine is called once, and takes whatever steps its certificate needs."""
# Those of scikit-learn 1.9 and 1.10: each is honoured, or cannot change the answer.
_KNOWN_PARAMETERS = frozenset(
    "C alpha alpha_per_target alphas class_weight copy_X cv dual eps fit_intercept gcv_mode intercept_scaling "  # noqa: SIM905
    "l1_ratio max_iter n_jobs penalty positive precompute random_state scoring selection solver store_cv_results tol "
    "verbose warm_start".split()
)


class Estimator(BaseEstimator):
    """What holds for every estimator, whatever its scikit-learn base says."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.array_api_support = False
        return tags


def binary(tags: Tags) -> Tags:
    """The tags of a classifier that takes two classes and no more."""
    tags.classifier_tags.multi_class = False
    return tags


class Data:
    """The checked arguments of an estimator's `fit`. Making it checks the parameters too, and records the features."""

    def __init__(
        self, estimator: BaseEstimator, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, **checks: int
    ) -> None:
        estimator._validate_params()
        for name, default in _unknown_parameters(estimator.__class__).items():
            if repr(getattr(estimator, name, default)) != repr(default):
                raise ModelError(f"`{name}` is newer than this riata, which might ignore it; leave it out, or upgrade")
        self.X, self.y = validate_data(estimator, X, y, skip_check_array=_are_ready(X, y), **ACCEPTED, **checks)
        self.weights = checked_weights(sample_weight, self.X)
        self.has_intercept = bool(estimator.fit_intercept)

    @property
    def total_weight(self) -> float:
        return float(len(self.y) if self.weights is None else self.weights.sum())

    def model(self, y: ArrayLike, family: str = "gaussian") -> Model:
        return self.models([y], family)[0]

    def models(self, targets: Sequence[ArrayLike] | None = None, family: str = "gaussian") -> list[Model]:
        """A model for each target, by default each column of `y`. None may outlive `fit`: nothing guards `X`."""
        columns = lent(self.X)
        return [
            Model.from_arrays(
                columns, y, intercept=self.has_intercept, family=family, weights=self.weights, standardize=False
            )
            for y in (self.y.reshape(len(self.y), -1).T if targets is None else targets)
        ]

    def coefficients(self, coefs: Sequence[Floats], intercepts: Sequence[float]) -> tuple[Reals, Reals | float]:
        """`coef_` and `intercept_` from those of each target."""
        coef, intercept = np.array(coefs, dtype=self.X.dtype), np.array(intercepts, dtype=self.X.dtype)
        if not self.has_intercept:
            return one_or_all(coef), 0.0
        return one_or_all(coef), intercept if self.y.ndim > 1 else intercept[0]

    def classes(self, estimator: BaseEstimator) -> tuple[Labels, Floats]:
        """The two labels in order, and which rows have the second."""
        check_classification_targets(self.y)
        classes, name = np.unique(self.y), type(estimator).__name__
        if len(classes) > 2:
            raise DataError(
                f"Only binary classification is supported. `y` has {len(classes)} classes; use "
                f"`sklearn.multiclass.OneVsRestClassifier({name}())` for a model of each class against the rest, or "
                "`sklearn.linear_model.LogisticRegression` for the multinomial model"
            )
        events = self.y == classes[-1]
        counted = events if self.weights is None else events[self.weights > 0]
        if counted.all() or not counted.any():
            raise DataError(f"the rows that have weight hold only one class; {name} needs samples of 2 classes")
        return classes, events.astype(np.float64)


@cache
def _unknown_parameters(kind: type) -> dict[str, object]:
    """The defaults of those that a later scikit-learn has added to the estimator that `kind` inherits."""
    bases = [base for base in kind.__mro__ if base.__module__.startswith("sklearn.linear_model")]
    inherited = signature(bases[0]).parameters if bases else {}
    return {name: parameter.default for name, parameter in inherited.items() if name not in _KNOWN_PARAMETERS}


def _are_ready(X: Any, y: Any) -> bool:
    """Whether scikit-learn's checks would pass them unchanged. On a small table those take longer than the fit."""
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.dtype != np.float64 or y.dtype != np.float64:
        return False
    return X.ndim == 2 and y.shape == X.shape[:1] and len(y) > 1 and X.size > 0 and bool(np.isfinite(y).all())


def lent(X: Matrix) -> Matrix:
    """`X` as the engine holds it, for models that do not outlive `fit`."""
    return cast("Matrix", design(X, "`X`", is_guarded=False))


def checked_weights(sample_weight: ArrayLike | None, X: Matrix) -> Floats | None:
    """One weight a row, or None."""
    if sample_weight is None:
        return None
    weights: Floats = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    return weights


def variances(y: Reals, weights: Floats | None) -> Floats:
    """Each target's weighted variance, which is exactly zero for a constant."""
    shifted = y.astype(np.float64) - y[0 if weights is None else weights.argmax()]
    found: Floats = np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights)
    return found


def one_or_all(values: NDArray[Any]) -> Any:
    """The values of each target, or those of the only one without that axis."""
    return values[0] if len(values) == 1 else values


def feature_names(estimator: BaseEstimator) -> list[str] | None:
    """Those of the frame that is being fitted, if it is one."""
    return list(estimator.feature_names_in_) if hasattr(estimator, "feature_names_in_") else None


def routed(estimator: BaseEstimator, sample_weight: ArrayLike | None, params: dict[str, object]) -> Bunch | None:
    """The metadata for the splitter and the scorer, if routing is on."""
    if get_config()["enable_metadata_routing"]:
        return process_routing(estimator, "fit", sample_weight=sample_weight, **params)
    if params:
        raise ValueError(
            f"{type(estimator).__name__}.fit got {sorted(params)}, which is only supported if "
            "enable_metadata_routing=True; set that with `sklearn.set_config`"
        )
    return None


def positions(splits: Iterable[tuple[Any, Any]], rows: int) -> list[tuple[Indices, Indices]]:
    """Each fold's training and test rows, from whatever indexes an array: positions, masks or slices."""
    everything = np.arange(rows)
    return [(everything[train], everything[test]) for train, test in splits]
