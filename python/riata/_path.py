"""Fits along a sequence of penalties."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Floats
from riata._fit import Fit
from riata._options import ByColumn, numbers, per_column
from riata._plot import Plottable
from riata._result import Attribute, Columns, Tabular, with_named

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Solutions(Plottable, Tabular):
    """Solutions at descending alphas."""

    _index = ("alphas",)

    names = Attribute[tuple[str, ...]]("The columns.")
    alphas = Attribute[Floats]("The strengths of the penalty, in descending order.")
    coefs: "Attribute[Floats | csr_array[np.float64]]" = Attribute(
        "Alphas × columns: a NumPy array or, with more than 1,000 columns, a SciPy `csr_array`."
    )
    intercepts = Attribute[Floats]("The intercept at each alpha.")
    deviances = Attribute[Floats]("The deviance at each alpha.")
    optimality = Attribute[Floats]("The certificate at each alpha.")

    def to_dict(self) -> Columns:
        """A row for each alpha: `alphas`, `Intercept`, and the coefficient of each column under its name."""
        coefs = self.coefs
        if not isinstance(coefs, np.ndarray):
            rows, columns = coefs.shape
            _native.require_memory(rows * columns, f"a table of {rows} × {columns} coefficients", "use `coefs`")
            coefs = coefs.toarray()
        return with_named({"alphas": self.alphas, "Intercept": self.intercepts}, self.names, coefs.T)


class Path(Solutions):
    """Solutions on a grid of descending alphas."""

    l1_ratio = Attribute[float]("The lasso's share of the penalty.")
    null_deviance = Attribute[float]("The deviance with no columns.")

    def at(self, alpha: float) -> Fit:
        """The fit at any alpha, on the path or not. It is solved, never interpolated."""
        return Fit(_native.path_at(self._answer, alpha))


class PathVerb:
    """Gives `Model` its `path`."""

    _model: _native.Model

    def path(
        self,
        l1_ratio: float = 1.0,
        alphas: ArrayLike | None = None,
        *,
        penalty_factor: ByColumn = None,
        lower: ByColumn = None,
        upper: ByColumn = None,
    ) -> Path:
        """Solves every alpha of a path, each to an optimality of 1e-4.

        `alphas` are by default 100 that span the useful range. The other arguments are as for `fit`.
        """
        grid = None if alphas is None else numbers(alphas, "alphas")
        return Path(_native.path(self._model, l1_ratio, grid, per_column(penalty_factor, lower, upper)))
