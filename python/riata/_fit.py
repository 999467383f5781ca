"""One fit."""

from collections.abc import Callable
from typing import Any, Literal

from riata import _native
from riata._arrays import Floats, design, is_instance
from riata._options import ByColumn, PerRow, per_column, per_row
from riata._result import Attribute, Result
from riata._tables import header, is_table, table


class Fit(Result):
    """Coefficients in the data's own units. It holds no data, and can be pickled."""

    names = Attribute[tuple[str, ...]]("The columns.")
    coef = Attribute[Floats]("One coefficient a column.")
    intercept = Attribute[float]("Zero if the model has none.")
    alpha = Attribute[float]("The strength of the penalty.")
    l1_ratio = Attribute[float]("The lasso's share of the penalty.")
    theta = Attribute[float | None]("The shape of a negative binomial.")
    observations = Attribute[float]("The number of rows used, with their repeats.")
    deviance = Attribute[float]("For a Gaussian model, the weighted sum of squared residuals.")
    null_deviance = Attribute[float]("The deviance with no columns.")
    optimality = Attribute[float]("The largest breach of the optimality conditions, relative to the null model's.")

    def predict(
        self,
        new: Any,
        *,
        offset: PerRow = None,
        scale: Literal["response", "link"] = "response",
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Floats:
        """One prediction for each row of `new`, with NaN where a table's row has a missing input.

        Args:
            new: A table, whose columns are found by name, or a matrix with the columns of `names`.
            offset: The new rows' offset. A fit that had one needs it, unless the table supplies it.
            scale: The mean response, or the linear predictor.
            unseen: What a level that the fit never saw gives: an error, NaN, or the reference level's prediction.
        """
        is_unnamed = self.formula is None and is_instance(new, "pandas", "DataFrame") and header(new) is None
        rows = table(new) if is_table(new) and not is_unnamed else design(new, "the new data")
        return _native.predict(self._answer, rows, per_row(offset, "offset"), scale, unseen)

    def __reduce__(self) -> tuple[Callable[[bytes], "Fit"], tuple[bytes]]:
        return _unpickle, (_native.fit_to_bytes(self._answer),)


def _unpickle(data: bytes) -> Fit:
    return Fit(_native.fit_from_bytes(data))


class FitVerb:
    """Gives `Model` its `fit`."""

    _model: _native.Model

    def fit(
        self,
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        *,
        penalty_factor: ByColumn = None,
        lower: ByColumn = None,
        upper: ByColumn = None,
        solver: Literal["auto", "coordinate"] = "auto",
    ) -> Fit:
        """Minimises the objective at one penalty, to an optimality of 1e-7.

        Args:
            alpha: The strength of the penalty; zero gives least squares.
            l1_ratio: The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
            penalty_factor: Multiplies a column's penalty: 0 leaves it free and infinity leaves it out. It is one
                number, one for each column, or a dict by the name of a column or term.
            lower: The least a coefficient may be, in the data's units and the same forms.
            upper: The most a coefficient may be.
            solver: Whatever is fastest for the problem's shape, or coordinate descent alone.
        """
        return Fit(_native.fit(self._model, alpha, l1_ratio, per_column(penalty_factor, lower, upper), solver))
