"""Posteriors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Floats, as_array, flat, floats
from riata._arviz import to_arviz
from riata._cluster import Frame, adapter, predicted
from riata._fit import new_rows
from riata._inference import Intervals
from riata._options import PerRow, per_row, whole_number
from riata._plot import Plottable
from riata._priors import Noise, Prior, PriorsInUse, SlopePriors, priors
from riata._result import Attribute, Columns, Savable, Tabular, with_named
from riata._tables import NewRows

if TYPE_CHECKING:
    from arviz import InferenceData

Method: TypeAlias = Literal["auto", "exact", "laplace", "gibbs", "nuts"]


@dataclass(frozen=True)
class ImportanceCheck:
    """How near a Laplace approximation is, from the ratios of the true posterior to it at 2,000 of its draws.

    Attributes:
        pareto_k: The shape of the ratios' tail: good under 0.5, and bad over 0.7.
        efficiency: Their effective sample size as a share of the draws; 1 if the approximation is exact.
        trusted: Whether `pareto_k` is at most 0.7 and `efficiency` at least 0.3, or else `efficiency` is over 0.98.
    """

    pareto_k: float
    efficiency: float
    trusted: bool


class PosteriorTable(Tabular):
    """A row for the intercept, each slope, `sigma` or `dispersion` if that is unknown, and any learned scale."""

    _columns = ("names", "mean", "sd", "lower", "median", "upper")

    level = Attribute[float]("The probability of each interval.")
    names = Attribute[tuple[str, ...]]("The parameters.")
    mean = Attribute[Floats]("NaN if it does not exist.")
    sd = Attribute[Floats]("NaN if it does not exist.")
    lower = Attribute[Floats]("The lower end of the central credible interval.")
    median = Attribute[Floats]("The median, which always exists.")
    upper = Attribute[Floats]("The upper end.")


class Diagnostics(Tabular):
    """Whether Markov chains have explored the posterior, for each parameter."""

    _columns = ("names", "rhat", "ess_bulk", "ess_tail", "mcse")

    names = Attribute[tuple[str, ...]]("The parameters.")
    rhat = Attribute[Floats]("Rank-normalised split R-hat, which should be at most 1.01.")
    ess_bulk = Attribute[Floats]("How many independent draws would tell as much about the centre; 400 is enough.")
    ess_tail = Attribute[Floats]("The same for the 5% and 95% quantiles.")
    mcse = Attribute[Floats]("The Monte Carlo standard error of the mean; NaN without a variance.")
    divergences = Attribute[int]("How many draws of NUTS ended a trajectory that diverged.")


class Loo(Tabular):
    """How well each observation is predicted from all the others."""

    _index = ()

    elpd = Attribute[float]("The sum of the log predictive densities. Larger is better.")
    se = Attribute[float]("Its standard error.")
    pointwise = Attribute[Floats]("The log predictive density of each row as given; NaN in rows left out.")
    pareto_k = Attribute[Floats | None]("Each row's estimate is unreliable if this is over 0.7. None if it is exact.")

    def to_dict(self) -> Columns:
        """A row for each of the data's, with its `pointwise` and any `pareto_k`."""
        return {"pointwise": self.pointwise} | ({} if self.pareto_k is None else {"pareto_k": self.pareto_k})


class Posterior(Plottable, Tabular, Savable):
    """What is believed after seeing the data, in the data's own units. It shares its model's data.

    A sampled posterior answers from its draws. Others use formulas or quadrature, and have no Monte Carlo error.
    One that was saved or pickled holds none of the rows, and so has no `loo` or `update`.
    """

    _index = ("chain", "draw")

    method = Attribute[str]('What ran: `"exact"`, `"laplace"`, `"gibbs"`, `"nuts"` or `"independence"`.')
    names = Attribute[tuple[str, ...]]("The columns.")
    coef = Attribute[Floats]("Each slope's mean, or NaN if it has none. For a Laplace approximation, the mode.")
    intercept = Attribute[float]("The same for the intercept; zero if the model has none.")
    has_intercept = Attribute[bool]("Whether it has one.")
    sigma = Attribute[float | None]("A Gaussian model's noise, or its mean.")
    dispersion = Attribute[float | None]("The same for a gamma's dispersion, or a negative binomial's `1 / theta`.")
    cov = Attribute[Floats]("The coefficients' covariance matrix, with the intercept first if there is one.")
    observations = Attribute[float]("The number of rows used, with their repeats.")
    priors = Attribute[PriorsInUse]("The priors in use, with their defaults.")
    log_evidence = Attribute[float | None]("The responses' log density beforehand; None if sampled or a prior is flat.")
    missing_moments = Attribute[str | None]("Which moments do not exist, or are not known to, and why.")
    diagnostics = Attribute(
        "For a sampled posterior, whether its chains can be trusted.",
        lambda answer: Diagnostics(answer) if answer else None,
    )
    check = Attribute(
        "For a Laplace approximation, whether it can be trusted. It is computed when first read.",
        lambda check: ImportanceCheck(**check) if check else None,
    )

    @cached_property
    def draws(self) -> Mapping[str, Floats]:
        """Draws of `"intercept"`, `"coef"` and any `"sigma"`, `"dispersion"` or learned scale, by chain and draw."""
        return MappingProxyType(_native.posterior_draws(self._answer))

    def _unknown_draws(self) -> dict[str, Floats]:
        """`draws`, less the constants: an intercept that the model lacks, and a known `sigma` or `dispersion`."""
        rows, first = self.table().names, int(self.has_intercept)
        return {name: self.draws[name] for name in (*["intercept"] * first, "coef", *rows[first + len(self.names) :])}

    def to_dict(self) -> Columns:
        """A row for each draw: its `chain` and `draw`, and each parameter under its name in `table()`."""
        drawn = self._unknown_draws()
        chain, draw = np.indices(drawn["coef"].shape[:2], dtype=np.intp).reshape(2, -1)
        values = [column for part in drawn.values() for column in part.reshape(len(chain), -1).T]
        return with_named({"chain": chain, "draw": draw}, self.table().names, values)

    def to_arviz(self, *, log_likelihood: bool = False) -> "InferenceData":
        """The draws for ArviZ: an `InferenceData` or, from ArviZ 1.0 on, an `xarray.DataTree`.

        `coef` has the dimension `column`, labelled by `names`. A run of NUTS adds its `sample_stats`.

        Args:
            log_likelihood: Whether to add each observation's log likelihood at each draw, which `arviz.loo` needs,
                and the observed responses. That is a number for every pair of draw and observation.
        """
        return to_arviz(self, log_likelihood)

    def table(self, level: float = 0.95) -> PosteriorTable:
        """Each parameter's mean, standard deviation, median and central interval."""
        return PosteriorTable(_native.posterior_table(self._answer, level))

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
        """The posterior mean of each new row's mean response, or linear predictor. The arguments are `Fit.predict`'s."""
        if (cluster := adapter(new)) is not None:
            return predicted(new, cluster, partial(self.predict, offset=offset, scale=scale, unseen=unseen), offset)
        return _native.posterior_predict(self._answer, new_rows(self, new), per_row(offset, "offset"), scale, unseen)

    def predictive(
        self,
        new: NewRows,
        level: float = 0.95,
        *,
        weights: PerRow = None,
        offset: PerRow = None,
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Intervals:
        """The mean, standard deviation and central interval of a new observation at each row.

        It has weight one, which for a binomial is one trial, unless `weights` says otherwise.
        """
        given = per_row(weights, "weights"), per_row(offset, "offset")
        return Intervals(_native.posterior_predictive(self._answer, new_rows(self, new), level, *given, unseen))

    def simulate(
        self,
        new: NewRows,
        *,
        seed: int = 0,
        weights: PerRow = None,
        offset: PerRow = None,
        unseen: Literal["error", "nan", "baseline"] = "error",
    ) -> Floats:
        """Posterior predictive draws, as chain × draw × row. The other arguments are those of `predictive`."""
        given = whole_number(seed, "seed"), per_row(weights, "weights"), per_row(offset, "offset")
        return _native.posterior_simulate(self._answer, new_rows(self, new), *given, unseen)

    def loo(self) -> Loo:
        """Leave-one-out cross-validation without refitting: by formula if exact, and else by importance sampling."""
        return Loo(_native.posterior_loo(self._answer))

    def update(
        self,
        new: NewRows,
        y: ArrayLike | None = None,
        *,
        weights: PerRow = None,
        frequency: PerRow = None,
        offset: PerRow = None,
    ) -> "Posterior":
        """The exact posterior after more rows, at the cost of those rows alone.

        It is that of all rows at once under the priors in `priors`. Defaults and priors per standard deviation keep
        the numbers that the first rows gave them, and factors keep their levels.

        Args:
            new: A table with the formula's columns, its response among them, or a matrix with the columns of `names`.
            y: The responses, unless a formula takes them from the table.
            weights: The new rows' weights; by default the column that the model took them from, if any, or else one.
            frequency: The same for their repeats.
            offset: The new rows' offset. A model that had one needs it, unless the table supplies it.
        """
        response = None if y is None else floats(flat(as_array(y, "`y`"), "`y`"), "`y`")
        roles = per_row(weights, "weights"), per_row(frequency, "frequency"), per_row(offset, "offset")
        rows = new_rows(self, new, empty_rows=False)
        return Posterior(_native.posterior_update(self._answer, rows, response, *roles))


class PosteriorVerb:
    """Gives `Model` its `posterior`."""

    _model: _native.Model

    def posterior(
        self,
        prior: SlopePriors = None,
        *,
        intercept_prior: Prior | None = None,
        sigma: Noise = None,
        dispersion: Noise = None,
        method: Method = "auto",
        chains: int = 4,
        draws: int = 1000,
        seed: int = 0,
        progress: bool = True,
    ) -> Posterior:
        """The posterior. A method that cannot give it, or an improper one, is a `ModelError` that says what would work.

        `prior`, `intercept_prior`, `sigma` and `dispersion` are as for `mode`.

        Args:
            method: `"exact"` for a Gaussian response with normal or flat priors, `"laplace"` for a normal approximation
                at the mode, a sampler (`"gibbs"` or `"nuts"`), or `"auto"`: the fastest that is no approximation.
            chains: The number of chains. Those that fail R-hat or effective size give a `SamplingWarning`.
            draws: The draws in each, after warm-up. Without a sampler they are independent, and made when first read.
            seed: Seeds the draws.
            progress: Whether a long run shows a bar on standard error, if that is a terminal.
        """
        run = whole_number(chains, "chains"), whole_number(draws, "draws"), whole_number(seed, "seed")
        return Posterior(
            _native.posterior(
                self._model, priors(prior, intercept_prior, sigma, dispersion), method, run, bool(progress)
            )
        )
