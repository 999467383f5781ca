"""One fit."""

from functools import partial
from typing import Any, Literal, overload

import numpy as np

from riata import _native
from riata._arrays import Floats, design, is_instance
from riata._cluster import Frame, adapter, predicted
from riata._collinearity import Inflation, WithDependencies
from riata._inference import CoefficientTable, Intervals, as_test, as_tests
from riata._options import ByColumn, PerRow, per_column, per_row
from riata._plot import Plottable
from riata._priors import PriorsInUse
from riata._result import Attribute, Columns, Result, Savable, records
from riata._separation import Separation
from riata._tables import NewRows, header, is_table, table


class Fit(WithDependencies, Plottable, Savable):
    """Coefficients in the data's own units. It holds no data, and can be saved or pickled.

    Standard errors, tests, criteria and dependencies belong to fits with no penalty and no bounds. On any other fit
    they would be wrong, and reading one is an `AttributeError`. Whatever the data cannot determine is NaN.
    """

    names = Attribute[tuple[str, ...]]("The columns.")
    coef = Attribute[Floats]("One coefficient a column. Under separation some are infinite, or NaN.")
    intercept = Attribute[float]("Zero if the model has none.")
    has_intercept = Attribute[bool]("Whether it has one.")
    alpha = Attribute[float]("The strength of the penalty.")
    l1_ratio = Attribute[float]("The lasso's share of the penalty.")
    theta = Attribute[float | None]("The shape of a negative binomial.")
    observations = Attribute[float]("The number of rows used, with their repeats.")
    deviance = Attribute[float]("For a Gaussian model, the weighted sum of squared residuals.")
    null_deviance = Attribute[float]("The deviance with no columns.")
    optimality = Attribute[float]("The largest breach of the optimality conditions, relative to the null model's.")
    separation = Attribute("What the fit is a limit under, if any.", lambda found: Separation(found) if found else None)
    finite_coef = Attribute[Floats]("`coef` or, under separation, the part that fits the rows which are not separated.")
    finite_intercept = Attribute[float]("The same for `intercept`.")

    stderr = Attribute[Floats]("One standard error a column.")
    intercept_stderr = Attribute[float]("NaN if the model has no intercept.")
    pvalues = Attribute[Floats]("One two-sided p-value a column.")
    cov = Attribute[Floats]("The coefficients' covariance matrix, with the intercept first if there is one.")
    term_tests = Attribute("Wald's test of each term given the others: F for gaussian and gamma, else χ².", as_tests)
    log_likelihood = Attribute[float]("At the estimates, with every constant.")
    aic = Attribute[float]("Akaike's criterion. An estimated dispersion counts as a parameter.")
    bic = Attribute[float]("Schwarz's criterion.")
    rank = Attribute[int]("How many coefficients the data can tell apart, counting the intercept.")
    residual_df = Attribute[float]("The observations less the rank.")
    inflated = Attribute("The columns with a finite VIF over 10, the largest first.", records(Inflation))

    sigma = Attribute[float | None]("For least squares, the noise's standard deviation in a row of weight one.")
    r2 = Attribute[float | None]("For least squares, the share of the response less the offset that is explained.")
    adjusted_r2 = Attribute[float | None]("`r2`, adjusted for the degrees of freedom.")
    f_test = Attribute("For least squares, the test that every slope is zero.", as_test)
    robust = Attribute[str | None]("The kind of standard errors, unless they are the classical ones.")

    dispersion = Attribute[float | None]("For the other families: Pearson's estimate for gamma, and otherwise 1.")
    pearson_dispersion = Attribute[float | None]("Pearson's χ² over the residual degrees of freedom.")
    overdispersion = Attribute("For Poisson counts and binomial proportions, Pearson's test of their spread.", as_test)
    firth = Attribute[bool]("Whether the estimates have Firth's correction.")

    priors = Attribute[PriorsInUse]("For a posterior mode, the priors in use. It has `sigma` and `dispersion` too.")
    is_convex = Attribute[bool]("For a posterior mode, whether the problem is convex, so that no higher mode exists.")

    def to_dict(self) -> Columns:
        """A row for any intercept and each column, with its `coef`. An unpenalised fit's `table()` has more."""
        first = 0 if self.has_intercept else 1
        return {"names": ("Intercept", *self.names)[first:], "coef": np.append(self.intercept, self.coef)[first:]}

    def table(self, level: float = 0.95, exponentiate: bool = False) -> CoefficientTable:
        """Each coefficient with its test and confidence interval. `exponentiate` gives ratios, such as odds ratios."""
        return CoefficientTable(_native.table(self._answer, level, exponentiate))

    @overload
    def predict(
        self,
        new: Frame,
        *,
        offset: PerRow = None,
        scale: Literal["response", "link"] = "response",
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Frame: ...
    @overload
    def predict(
        self,
        new: NewRows,
        *,
        offset: PerRow = None,
        scale: Literal["response", "link"] = "response",
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Floats: ...
    def predict(
        self,
        new: Any,
        *,
        offset: PerRow = None,
        scale: Literal["response", "link"] = "response",
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Any:
        """One prediction for each row of `new`, with NaN where a table's row has a missing input.

        Args:
            new: A table, whose columns are found by name, or a matrix with the columns of `names`. A Dask or Spark
                frame gives a frame of the same kind, with the column `prediction` added.
            offset: The new rows' offset. A fit that had one needs it, unless the table supplies it.
            scale: The mean response, or the linear predictor.
            unseen: What a level that the fit never saw gives: an error, NaN, or the reference level's prediction.
        """
        if (cluster := adapter(new)) is not None:
            return predicted(new, cluster, partial(self.predict, offset=offset, scale=scale, unseen=unseen), offset)
        return _native.predict(self._answer, new_rows(self, new), per_row(offset, "offset"), scale, unseen)

    def confidence(
        self,
        new: NewRows,
        level: float = 0.95,
        *,
        offset: PerRow = None,
        scale: Literal["response", "link"] = "response",
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Intervals:
        """Confidence intervals for what `predict` gives, with the same arguments."""
        rows = new_rows(self, new)
        return Intervals(_native.confidence(self._answer, rows, level, per_row(offset, "offset"), scale, unseen))

    def predictive(
        self,
        new: NewRows,
        level: float = 0.95,
        *,
        weights: PerRow = None,
        offset: PerRow = None,
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Intervals:
        """Prediction intervals for new Gaussian observations, of weight one unless `weights` says otherwise."""
        given = per_row(weights, "weights"), per_row(offset, "offset")
        return Intervals(_native.predictive(self._answer, new_rows(self, new), level, *given, unseen))


def new_rows(result: Result, new: NewRows, empty_rows: bool = True) -> _native.Table | _native.Design:
    """Rows for a result to predict, as the engine takes them. Skipping a file's empty rows would shift the rest."""
    is_unnamed = result.formula is None and is_instance(new, "pandas", "DataFrame") and header(new) is None
    return table(new, empty_rows) if is_table(new) and not is_unnamed else design(new, "the new data")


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
        solver: Literal["auto", "coordinate", "lars", "subgradient"] = "auto",
        robust: Literal["HC0", "HC1", "HC2", "HC3"] | None = None,
        firth: bool = False,
    ) -> Fit:
        """Minimises the objective at one penalty, to an optimality of 1e-7.

        Exactly dependent columns give a `RankWarning`, and infinite estimates a `SeparationWarning`.

        Args:
            alpha: The strength of the penalty; zero gives least squares or maximum likelihood, with standard errors.
            l1_ratio: The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
            penalty_factor: Multiplies a column's penalty: 0 leaves it free and infinity leaves it out. It is one
                number, one for each column, or a dict by the name of a column or term.
            lower: The least a coefficient may be, in the data's units and the same forms.
            upper: The most a coefficient may be.
            solver: Whatever is fastest for the problem's shape, coordinate descent, the exact path down to `alpha`, or
                a fixed budget of subgradient steps, which promises no optimality.
            robust: Standard errors for least squares that hold when the noise varies from row to row.
            firth: Firth's correction, which keeps binomial and Poisson estimates finite under separation.
        """
        columns = per_column(penalty_factor, lower, upper)
        return Fit(_native.fit(self._model, alpha, l1_ratio, columns, solver, robust, firth))
