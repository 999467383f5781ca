"""Whether the likelihood has a maximum."""

from collections.abc import Mapping
from typing import Literal

from riata import _native
from riata._arrays import Floats
from riata._result import Attribute, Result


class Separation(Result):
    """Whether some direction of the coefficients raises the likelihood for ever, and which of them diverge if so."""

    kind = Attribute[Literal["none", "quasi-complete", "complete"]]("Whether no, some or all rows are separated.")
    names = Attribute[tuple[str, ...]]("The columns.")
    direction = Attribute[Floats]("Moves every separated row towards its outcome, and no other row.")
    direction_intercept = Attribute[float]("The intercept's part of the direction.")
    infinite = Attribute[Mapping[str, int]]("Each diverging coefficient: +1, −1, or 0 where either sign can occur.")
    solitary = Attribute[tuple[str, ...]]("The columns that separate on their own, as `standardize` leaves them.")
    separated_rows = Attribute[int]("How many rows are separated, with their repeats.")
    rows = Attribute[int]("How many rows have weight, with their repeats.")


class SeparationVerb:
    """Gives `Model` its `separation`."""

    _model: _native.Model

    def separation(self) -> Separation:
        """Looks for separation of a binomial response, or of zero counts."""
        return Separation(_native.separation(self._model))
