"""How often each column is selected on half of the rows."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Floats, Indices
from riata._options import ByColumn, numbers, per_column, whole_number
from riata._plot import Plottable
from riata._result import Attribute, Columns, Tabular

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Stability(Plottable, Tabular):
    """How often each column is selected."""

    l1_ratio = Attribute[float]("The lasso's share of the penalty.")
    subsamples = Attribute[int]("How many half-samples were fitted.")
    threshold = Attribute[float]("The frequency from which a column counts as selected.")
    names = Attribute[tuple[str, ...]]("The columns.")
    frequencies = Attribute[Floats]("For each column, the largest share of half-samples that select it at one alpha.")
    selected = Attribute[tuple[str, ...]]("The columns whose frequency reaches `threshold`.")
    selected_indices = Attribute[Indices]("Their positions, ascending.")
    alphas = Attribute[Floats]("The strengths of the penalty, in descending order.")
    frequency_path: "Attribute[Floats | csr_array[np.float64]]" = Attribute(
        "Alphas × columns: a NumPy array or, with more than 1,000 columns, a SciPy `csr_array`."
    )
    mean_selected = Attribute[float]("How many penalised columns a half-sample selects at some alpha, on average.")
    false_selection_bound = Attribute[float | None]("Bounds the expected number of noise columns in `selected`.")

    def to_dict(self) -> Columns:
        """A row for each column, with its `frequencies` and whether it is `selected`."""
        is_selected = np.isin(np.arange(len(self.names)), self.selected_indices)
        return {"names": self.names, "frequencies": self.frequencies, "selected": is_selected}


class StabilityVerb:
    """Gives `Model` its `stability`."""

    _model: _native.Model

    def stability(
        self,
        l1_ratio: float = 1.0,
        subsamples: int = 100,
        seed: int = 0,
        *,
        alphas: ArrayLike | None = None,
        threshold: float = 0.75,
        penalty_factor: ByColumn = None,
        lower: ByColumn = None,
        upper: ByColumn = None,
    ) -> Stability:
        """Fits many halves of the rows, each standardised anew, and counts how often each column is selected.

        `penalty_factor`, `lower` and `upper` are as for `fit`.

        Args:
            l1_ratio: The lasso's share of the penalty, above 0. Below 1, correlated columns are selected together.
            subsamples: How many half-samples to fit.
            seed: Seeds the halving.
            alphas: The strengths to select at. By default 20, down to where noise begins to be selected.
            threshold: The frequency from which a column counts as selected.
        """
        answer = _native.stability(
            self._model,
            l1_ratio,
            whole_number(subsamples, "subsamples"),
            whole_number(seed, "seed"),
            None if alphas is None else numbers(alphas, "alphas"),
            threshold,
            per_column(penalty_factor, lower, upper),
        )
        return Stability(answer)
