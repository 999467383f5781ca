"""Posteriors as estimators."""

from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from riata._arrays import Floats, Matrix
from riata._model import Model, Standardize
from riata._posterior import Method, Posterior
from riata._priors import InverseGamma, Noise, Normal, Prior, SlopePriors
from riata.sklearn._base import ACCEPTED, Data, Estimator, Labels, binary, feature_names, variances

Seed: TypeAlias = int | np.random.RandomState | None

_LEAST_NOISE = 1e-5
"""The share of the response's deviation under which the default prior on `sigma` falls away."""


class _Bayesian(Estimator):
    posterior_: Posterior

    # The engine checks the others.
    _parameter_constraints: ClassVar[dict[str, list[str]]] = {
        "fit_intercept": ["boolean"],
        "random_state": ["random_state"],
    }

    def _posterior(
        self, data: Data, y: ArrayLike, likelihood: dict[str, Any], prior: SlopePriors, **scales: Noise
    ) -> Posterior:
        are_repeats = data.weights is not None and _are_repeats(data.weights)
        model = Model.from_arrays(
            data.X,
            y,
            names=feature_names(self),
            intercept=data.has_intercept,
            standardize=self.standardize,
            frequency=data.weights if are_repeats else None,
            weights=None if are_repeats else data.weights,
            **likelihood,
        )
        given = self.random_state
        return model.posterior(
            prior,
            intercept_prior=self.intercept_prior,
            sigma=scales.get("sigma"),
            dispersion=scales.get("dispersion"),
            method=self.method,
            chains=self.chains,
            draws=self.draws,
            seed=int(given if isinstance(given, Integral) else check_random_state(given).randint(2**31 - 1)),
            progress=False,
        )

    def _rows(self, X: Matrix) -> Matrix:
        check_is_fitted(self)
        rows: Matrix = validate_data(self, X, reset=False, **ACCEPTED)
        return rows


class BayesianRegressor(RegressorMixin, _Bayesian):
    """Bayesian regression. The parameters are those of `riata.Model` and its `posterior`.

    Two Gaussian defaults differ, so that the posterior is exact on any data, even wide or noiseless. With `s` the
    response's deviation, `prior` is `Normal(0, 2.5·s)` per standard deviation and `sigma` is `InverseGamma(1, s²/10¹⁰)`.

    Attributes:
        posterior_: The `riata.Posterior`, for intervals, draws, diagnostics and `loo()`.
        coef_: The slopes' posterior means.
        intercept_: The intercept's.
    """

    coef_: Floats
    intercept_: float

    def __init__(
        self,
        prior: SlopePriors = None,
        *,
        intercept_prior: Prior | None = None,
        sigma: Noise = None,
        dispersion: Noise = None,
        family: Literal["gaussian", "poisson", "gamma", "negative_binomial"] = "gaussian",
        fit_intercept: bool = True,
        standardize: Standardize = True,
        method: Method = "auto",
        chains: int = 4,
        draws: int = 1000,
        random_state: Seed = 0,
    ) -> None:
        self.prior = prior
        self.intercept_prior = intercept_prior
        self.sigma = sigma
        self.dispersion = dispersion
        self.family = family
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.method = method
        self.chains = chains
        self.draws = draws
        self.random_state = random_state

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the posterior. Weights that are all whole count repeats; any others divide a row's variance."""
        data = Data(self, X, y, sample_weight, y_numeric=True)
        family = {"family": self.family}
        prior, sigma = self._gaussian_priors(data) if self.family == "gaussian" else (self.prior, self.sigma)
        self.posterior_ = self._posterior(data, data.y, family, prior, sigma=sigma, dispersion=self.dispersion)
        self.coef_, self.intercept_ = self.posterior_.coef.copy(), self.posterior_.intercept
        return self

    def _gaussian_priors(self, data: Data) -> tuple[SlopePriors, Noise]:
        spread = float(np.sqrt(variances(data.y, data.weights))) or 1.0
        row_weight = 1.0 if data.weights is None or _are_repeats(data.weights) else data.weights.mean()
        return (
            Normal(0, 2.5 * spread, per="sd") if self.prior is None else self.prior,
            InverseGamma(1, row_weight * (_LEAST_NOISE * spread) ** 2) if self.sigma is None else self.sigma,
        )

    @overload
    def predict(self, X: Matrix, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: Matrix, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: Matrix, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Each row's posterior mean response and, if asked, the standard deviation of a new observation there."""
        rows = self._rows(X)
        if not return_std:
            return self.posterior_.predict(rows)
        new = self.posterior_.predictive(rows)
        return new.mean.copy(), new.sd.copy()

    def predict_interval(self, X: Matrix, level: float = 0.95) -> Floats:
        """Rows × 2: the ends of the central interval for a new observation."""
        rows = self._rows(X)
        new = self.posterior_.predictive(rows, level)
        return np.column_stack([new.lower, new.upper])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


class BayesianClassifier(ClassifierMixin, _Bayesian):
    """Bayesian regression for two classes, with the parameters and defaults of `riata.Model` and its `posterior`.

    Attributes:
        posterior_: The `riata.Posterior` for the chance of `classes_[1]`.
        classes_: The two labels, in order.
        coef_: The slopes' posterior means, as one row.
        intercept_: The intercept's, as one value.
    """

    classes_: Labels
    coef_: Floats
    intercept_: Floats

    def __init__(
        self,
        prior: SlopePriors = None,
        *,
        intercept_prior: Prior | None = None,
        link: Literal["logit", "probit", "cloglog"] = "logit",
        fit_intercept: bool = True,
        standardize: Standardize = True,
        method: Method = "auto",
        chains: int = 4,
        draws: int = 1000,
        random_state: Seed = 0,
    ) -> None:
        self.prior = prior
        self.intercept_prior = intercept_prior
        self.link = link
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.method = method
        self.chains = chains
        self.draws = draws
        self.random_state = random_state

    def fit(self, X: Matrix, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Finds the posterior. A weight multiplies its row's log likelihood.

        It is not named `sample_weight`, which promises the very digits that repeated rows would give. A sampler agrees
        with those only within its Monte Carlo error.
        """
        data = Data(self, X, y, weights)
        self.classes_, events = data.classes(self)
        self.posterior_ = self._posterior(data, events, {"family": "binomial", "link": self.link}, self.prior)
        self.coef_, self.intercept_ = np.array([self.posterior_.coef]), np.array([self.posterior_.intercept])
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        """Rows × classes: the probabilities averaged over the posterior, which are not those at its mean."""
        rows = self._rows(X)
        chances = self.posterior_.predict(rows)
        return np.column_stack([1 - chances, chances])

    def predict_log_proba(self, X: Matrix) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Matrix) -> Labels:
        """Each row's more probable class."""
        is_second = self.predict_proba(X)[:, 1] > 0.5
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        return binary(super().__sklearn_tags__())


def _are_repeats(weights: Floats) -> bool:
    return not (weights % 1).any()
