"""The exact path of least angle regression."""

from typing import Literal

from riata import _native
from riata._arrays import Floats, Indices
from riata._path import Solutions
from riata._result import Attribute


class Lars(Solutions):
    """The knots of a path, from the null model to alpha = 0. Between two knots the coefficients are linear in alpha."""

    method = Attribute[Literal["lasso", "lar"]]("Whether columns could leave.")
    entered = Attribute[tuple[tuple[str, ...], ...]]("The columns that start to move at each knot, still zero there.")
    left = Attribute[tuple[tuple[str, ...], ...]]("The columns that come to rest at zero at each knot.")
    df = Attribute[Indices]("The nonzero coefficients at each knot, with the intercept.")
    cp = Attribute[Floats]("Mallows's Cp at each knot.")
    aic = Attribute[Floats]("Minus twice the log-likelihood at `sigma`, plus `2·df`.")
    bic = Attribute[Floats]("Minus twice the log-likelihood at `sigma`, plus `ln(n)·df`.")
    sigma = Attribute[float]("The standard deviation of the noise that the criteria assume.")
    sigma_source = Attribute[Literal["given", "least_squares", "gcv"]]("How `sigma` was found.")


class LarsVerb:
    """Gives `Model` its `lars`."""

    _model: _native.Model

    def lars(self, method: Literal["lasso", "lar"] = "lasso", *, sigma: float | None = None) -> Lars:
        """Every knot of a Gaussian model's path.

        Args:
            method: With `"lasso"` a column leaves when its coefficient reaches zero. With `"lar"` columns only enter.
            sigma: The noise's standard deviation in a row of weight one, for the criteria. By default it is estimated.
        """
        return Lars(_native.lars(self._model, method, sigma))
