"""The prior scale that maximises the evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from riata import _native
from riata._cv import given_folds
from riata._options import whole_number
from riata._result import Attribute, Columns, Tabular, of_records


@dataclass(frozen=True)
class Shrinkage:
    """One strength of ridge regression, as a penalty and as a prior.

    Attributes:
        alpha: The penalty, with `l1_ratio=0`.
        scale: The standard deviation of the normal prior under which that fit is the posterior mean.
        sigma: The noise: as given, or the likeliest at this penalty.
        df: The effective number of slopes.
        log_bayes_factor: The log evidence, less that of the model with no slopes.
    """

    alpha: float
    scale: float
    sigma: float
    df: float
    log_bayes_factor: float


class Evidence(Tabular):
    """The shrinkage that the evidence chooses, beside the one that cross-validation does."""

    best = Attribute("Where the evidence is greatest.", lambda figures: Shrinkage(**figures))
    cv = Attribute("Where the held-out squared error is least.", lambda figures: Shrinkage(**figures))
    folds = Attribute[int | str]('The number of folds behind `cv`, or `"loo"`.')

    def to_dict(self) -> Columns:
        """A row for `best`, and one for `cv`."""
        return {"names": ("best", "cv"), **of_records(Shrinkage, [self.best, self.cv])}


class EvidenceVerb:
    """Gives `Model` its `evidence`."""

    _model: _native.Model

    def evidence(
        self,
        *,
        sigma: float | None = None,
        folds: int | str | ArrayLike | Iterable[tuple[ArrayLike, ArrayLike]] = "loo",
        seed: int = 0,
    ) -> Evidence:
        """For a Gaussian model, the normal prior that makes the data likeliest, and the cross-validated ridge penalty.

        Args:
            sigma: The noise, if it is known. Otherwise it is chosen with the prior's scale.
            folds: As for `cv`.
            seed: Seeds the shuffle of the folds.
        """
        return Evidence(_native.evidence(self._model, sigma, given_folds(folds), whole_number(seed, "seed")))
