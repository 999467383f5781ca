"""The posterior mode, and the bridge between penalties and priors."""

from typing import NamedTuple

from riata import _native
from riata._arrays import Floats
from riata._fit import Fit
from riata._priors import Flat, Laplace, Noise, Normal, NormalLaplace, Prior, SlopePriors, priors

_PENALTIES: dict[str, type[Prior]] = {
    "flat": Flat,
    "normal": Normal,
    "laplace": Laplace,
    "normal_laplace": NormalLaplace,
}


class EquivalentPenalty(NamedTuple):
    """The keywords of the `fit` that is a posterior mode."""

    alpha: float
    l1_ratio: float
    penalty_factor: Floats


class ModeVerbs:
    """Gives `Model` its `mode`, `equivalent_prior` and `equivalent_penalty`."""

    _model: _native.Model

    def mode(
        self,
        prior: SlopePriors = None,
        *,
        intercept_prior: Prior | None = None,
        sigma: Noise = None,
        dispersion: Noise = None,
    ) -> Fit:
        """The posterior mode, jointly with `sigma` or `dispersion` if that is unknown.

        Args:
            prior: One prior for all columns, or some by name, with `"."` for the others. By default each slope is
                normal, with a scale of 2.5 for each standard deviation, times the response's if that is Gaussian.
            intercept_prior: For the intercept at the column means, or at zero with `standardize=False`.
            sigma: A Gaussian model's noise: a number, or a prior.
            dispersion: The same for a gamma's dispersion, or a negative binomial's `1 / theta`.
        """
        return Fit(_native.mode(self._model, priors(prior, intercept_prior, sigma, dispersion)))

    def equivalent_prior(self, alpha: float, l1_ratio: float, sigma: float = 1) -> Prior:
        """The prior whose mode, with a flat intercept, this known `sigma` and the same coding, is that penalty's fit.

        For a gamma model the dispersion is `sigma**2`. Binomial and count models have no `sigma`.
        """
        answer = _native.equivalent_prior(self._model, alpha, l1_ratio, sigma)
        return _PENALTIES[answer.field("name")](*(values.item() for values in answer.field("arguments")))

    def equivalent_penalty(self, prior: SlopePriors, sigma: float = 1) -> EquivalentPenalty:
        """The inverse of `equivalent_prior`. Priors that differ between columns become penalty factors."""
        answer = _native.equivalent_penalty(self._model, priors(prior, None, None, None), sigma)
        return EquivalentPenalty(*map(answer.field, EquivalentPenalty._fields))
