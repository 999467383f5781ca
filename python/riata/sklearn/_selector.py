"""Pruning by variance inflation, as a transformer."""

from collections.abc import Iterable
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from riata._arrays import Floats, Matrix
from riata._model import Model
from riata._native import ModelError
from riata.sklearn._base import ACCEPTED, Estimator, checked_weights, feature_names, lent


class VIFSelector(SelectorMixin, Estimator):
    """Drops the feature with the largest variance inflation factor, again and again, until none is over a threshold.

    Args:
        threshold: The largest VIF that may stay. Infinity removes exact dependencies alone.
        keep: The features never to drop, by name or position.

    Attributes:
        support_: Whether each feature is kept.
        vifs_: Each feature's VIF among all of them; infinite in an exact dependency.
        dropped_: The names of the other features, in the order in which they went.
    """

    support_: NDArray[np.bool_]
    vifs_: Floats
    dropped_: tuple[str, ...]

    def __init__(self, threshold: float = 5.0, *, keep: str | Iterable[str | int] = ()) -> None:
        self.threshold = threshold
        self.keep = keep

    def fit(self, X: Matrix, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses the features. `y` plays no part."""
        checked = validate_data(self, X, **ACCEPTED)
        rows, columns = checked.shape
        names = feature_names(self) or [f"x{column}" for column in range(columns)]
        matrix, weights = lent(checked), checked_weights(sample_weight, checked)
        model = Model.from_arrays(matrix, np.zeros(rows), names=names, weights=weights)
        pruned = model.prune(self.threshold, self._kept_names(names))
        self.support_ = np.isin(np.arange(columns), pruned.kept_indices)
        self.vifs_, self.dropped_ = np.array([pruned.steps[0].values[name] for name in names]), pruned.dropped
        return self

    def _kept_names(self, names: list[str]) -> list[str]:
        keep = [self.keep] if isinstance(self.keep, str | Integral) else list(self.keep)
        for feature in keep:
            if not isinstance(feature, str) and feature not in range(len(names)):
                raise ModelError(f"`keep` holds {feature!r}; give names, or positions from 0 to {len(names) - 1}")
        return [feature if isinstance(feature, str) else names[int(feature)] for feature in keep]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
