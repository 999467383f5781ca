"""What the priors alone claim."""

import numpy as np
from numpy.typing import NDArray

from riata import _native
from riata._arrays import Floats
from riata._options import whole_number
from riata._priors import Noise, Prior, PriorsInUse, SlopePriors, priors
from riata._result import Attribute, Tabular


class PriorPredictive(Tabular):
    """The priors as claims that can be judged: the sizes of effects, and simulated responses."""

    _columns = ("names", "changes", "lower", "median", "upper")

    names = Attribute[tuple[str, ...]]("The columns.")
    level = Attribute[float]("The probability within each interval.")
    claims = Attribute[tuple[str, ...]]("Each column's effect, in words.")
    changes = Attribute[Floats]("The change in each column: its step if it has two values, or one standard deviation.")
    is_ratio = Attribute[bool]("Whether effects multiply (the odds, the hazard or the mean), and do not add.")
    lower = Attribute[Floats]("The lower end of the interval for the effect of each change.")
    median = Attribute[Floats]("Its middle.")
    upper = Attribute[Floats]("Its upper end.")
    rows = Attribute[NDArray[np.intp]]("The simulated rows among those in use: all, or a thousand spread evenly.")
    responses = Attribute[Floats]("The simulated responses, draws × `rows`.")
    mean_range = Attribute[Floats]("The lower end, median and upper end of the mean response, over rows and draws.")
    response_range = Attribute[Floats]("The same for the simulated responses.")
    observed_range = Attribute[Floats]("The same for the observed responses.")
    priors = Attribute[PriorsInUse]("The priors in use, as text, with their defaults.")


class PriorPredictiveVerb:
    """Gives `Model` its `prior_predictive`."""

    _model: _native.Model

    def prior_predictive(
        self,
        prior: SlopePriors = None,
        *,
        intercept_prior: Prior | None = None,
        sigma: Noise = None,
        dispersion: Noise = None,
        level: float = 0.95,
        draws: int = 1000,
        seed: int = 0,
    ) -> PriorPredictive:
        """What proper priors, given as for `mode`, claim about effects and responses on the response's scale."""
        chosen = priors(prior, intercept_prior, sigma, dispersion)
        draws, seed = whole_number(draws, "draws", bits=32), whole_number(seed, "seed")
        return PriorPredictive(_native.prior_predictive(self._model, chosen, level, draws, seed))
