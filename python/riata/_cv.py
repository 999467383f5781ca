"""Cross-validation of the penalty's strength and mix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riata import _native
from riata._arrays import Floats, as_array
from riata._fit import Fit
from riata._native import Column, ModelError
from riata._options import ByColumn, numbers, per_column, whole_number
from riata._plot import Plottable
from riata._result import Attribute, Columns, Tabular, records
from riata._tables import column

_Rows: TypeAlias = NDArray[np.uintp]


@dataclass(frozen=True, eq=False)
class Curve:
    """The held-out loss along the path of one `l1_ratio`. Its attributes are as in `Cv`."""

    l1_ratio: float
    alphas: Floats
    mean_loss: Floats
    se_loss: Floats
    fold_losses: Floats
    alpha_min: float
    alpha_1se: float
    approximate: bool


class Cv(Plottable, Tabular):
    """The outcome of cross-validation. It describes the winning `l1_ratio`, and keeps all in `curves`."""

    _index = ("l1_ratio", "alphas")

    loss = Attribute[str]("What was minimised.")
    folds = Attribute[int | Literal["loo"]]("The number of folds, or leave-one-out.")
    l1_ratio = Attribute[float]("The lasso's share of the penalty.")
    alphas = Attribute[Floats]("The strengths of the penalty, in descending order.")
    mean_loss = Attribute[Floats]("The weighted mean held-out loss at each alpha.")
    se_loss = Attribute[Floats]("Its standard error between folds.")
    fold_losses = Attribute[Floats](
        "Alphas × folds: each fold's own mean loss, with labelled folds in the order of their first rows. "
        "Leave-one-out has no columns."
    )
    alpha_min = Attribute[float]("The alpha with the least loss.")
    alpha_1se = Attribute[float]("The largest alpha whose loss is within one standard error of the least.")
    approximate = Attribute[bool]("Whether the losses come from the approximation to leave-one-out.")
    best = Attribute("The fit on all rows at `alpha_min`.", Fit)
    one_se = Attribute("The fit on all rows at `alpha_1se`.", Fit)
    curves = Attribute("One for each `l1_ratio`, as given.", records(Curve))

    def to_dict(self) -> Columns:
        """A row for each `l1_ratio` and alpha, with its `mean_loss` and `se_loss`."""
        columns: Columns = {"l1_ratio": np.concatenate([np.full_like(c.alphas, c.l1_ratio) for c in self.curves])}
        for name in ("alphas", "mean_loss", "se_loss"):
            columns[name] = np.concatenate([getattr(curve, name) for curve in self.curves])
        return columns


class CvVerb:
    """Gives `Model` its `cv`."""

    _model: _native.Model

    def cv(
        self,
        l1_ratio: ArrayLike = 1.0,
        alphas: ArrayLike | None = None,
        *,
        folds: int | str | ArrayLike | Iterable[tuple[ArrayLike, ArrayLike]] = 10,
        groups: str | ArrayLike | None = None,
        loss: Literal["deviance", "mse", "mae", "auc", "error"] = "deviance",
        seed: int = 0,
        penalty_factor: ByColumn = None,
        lower: ByColumn = None,
        upper: ByColumn = None,
    ) -> Cv:
        """Chooses the penalty by cross-validation. Columns are standardised anew inside each fold.

        Labels and positions refer to the rows of the data as given, incomplete ones included. `penalty_factor`,
        `lower` and `upper` are as for `fit`.

        Args:
            l1_ratio: The lasso's share of the penalty, or a list of shares to search.
            alphas: The strengths to search; by default a grid for each share.
            folds: A number of shuffled folds, `"loo"`, a label for each row, the name of a column of labels, or
                pairs of training and test rows, such as a scikit-learn splitter's `split(X)`.
            groups: A label for each row, or the name of a column of them. Rows of one group share a fold.
            loss: What is minimised. `"auc"` (one minus the area) and `"error"` are for binomial models.
            seed: Seeds the shuffle.
        """
        answer = _native.cv(
            self._model,
            numbers(l1_ratio, "l1_ratio"),
            None if alphas is None else numbers(alphas, "alphas"),
            given_folds(folds),
            given_groups(groups),
            loss,
            whole_number(seed, "seed"),
            per_column(penalty_factor, lower, upper),
        )
        return Cv(answer)


def given_groups(groups: str | ArrayLike | None) -> str | Column | None:
    return groups if groups is None or isinstance(groups, str) else column(groups, "`groups`")


def given_folds(folds: Any) -> int | str | Column | list[tuple[_Rows, _Rows]]:
    if isinstance(folds, str):
        return folds
    if isinstance(folds, Number):
        return whole_number(folds, "folds")
    if not isinstance(folds, Iterable):
        raise ModelError(
            f'`folds` is {folds!r}; give a number, "loo", labels, or pairs such as a splitter\'s `split(X)`'
        )
    if isinstance(folds, Iterator):
        folds = list(folds)
    if not isinstance(folds, list | tuple) or not all(isinstance(pair, list | tuple) for pair in folds):
        return column(folds, "`folds`")
    if any(len(pair) != 2 for pair in folds):
        raise ModelError("each fold in `folds` must be a pair: its training rows and its test rows")
    return [(_rows(train), _rows(test)) for train, test in folds]


def _rows(given: Any) -> _Rows:
    rows = as_array(given, "a fold")
    if rows.ndim != 1 or (rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0)):
        raise ModelError(f"a fold's rows are {rows!r}; give a list of positions, counting from 0")
    return rows.astype(np.uintp)
