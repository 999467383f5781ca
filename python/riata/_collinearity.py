"""Variance inflation, and pruning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from riata import _native
from riata._arrays import Floats, Indices
from riata._plot import Plottable
from riata._result import Attribute, Columns, Tabular, records

if TYPE_CHECKING:
    from riata._model import Model


@dataclass(frozen=True)
class Inflation:
    """A column, and its VIF."""

    name: str
    vif: float


@dataclass(frozen=True)
class Explanation:
    """An inflated column, the few that most of its VIF is owed to, and the R² of its regression on those."""

    name: str
    by: tuple[str, ...]
    r2: float


@dataclass(frozen=True)
class PruneStep:
    """The adjusted VIF of each remaining term, and the term that was dropped next, if any was."""

    values: Mapping[str, float]
    dropped: str | None


class WithDependencies(Tabular):
    """A result that lists the exact dependencies among its columns."""

    redundant = Attribute[int]("How many columns add nothing to the others.")
    dependencies = Attribute[tuple[tuple[str, ...], ...]]("For each of those, the columns in its dependency.")
    equations = Attribute[tuple[str, ...]]("The same spelled out, such as `fahrenheit = 32 + 1.8·celsius`.")


class Vif(Plottable, WithDependencies):
    """How nearly the columns repeat each other."""

    values = Attribute[Mapping[str, float]]("Each term's VIF: generalised for a factor, infinite in a dependency.")
    adjusted = Attribute[Mapping[str, float]]("Each term's `VIF^(1/df)`, which thresholds apply to.")
    tolerance = Attribute[Mapping[str, float]]("Each term's `1/VIF`.")
    df = Attribute[Mapping[str, int]]("Each term's number of columns.")
    names = Attribute[tuple[str, ...]]("The columns.")
    column_values = Attribute[Floats]("Each column's own VIF.")
    explanations = Attribute("For each column with a finite VIF over 5, the largest first.", records(Explanation))
    centred = Attribute[bool]("Whether the columns were centred, as they are if the model has an intercept.")
    condition_number = Attribute[float]("The largest singular value of the unit-length columns over the smallest.")
    condition_indices = Attribute[Floats]("That ratio for each principal direction, ascending.")
    eigenvalues = Attribute[Floats]("Each direction's eigenvalue in the matrix of correlations.")
    proportions = Attribute[Floats]("Directions × columns: the share of each coefficient's variance from each.")

    def to_dict(self) -> Columns:
        """A row for each term: its `vif`, `df`, `adjusted` and `tolerance`."""
        by_term = {"vif": self.values, "df": self.df, "adjusted": self.adjusted, "tolerance": self.tolerance}
        return {"names": tuple(self.values), **{name: np.array([*each.values()]) for name, each in by_term.items()}}


class Pruned(Tabular):
    """What pruning did, and what it left."""

    threshold = Attribute[float]("The largest adjusted VIF that was allowed to stay.")
    kept = Attribute[tuple[str, ...]]("The terms that remain, in their order.")
    kept_indices = Attribute[Indices]("Their columns in the original model, ascending.")
    dropped = Attribute[tuple[str, ...]]("The other terms, in the order in which they went.")
    pruned_formula = Attribute[str | None]("The formula less the dropped terms; None for arrays.")
    steps = Attribute("One before each drop, and one at the end.", records(PruneStep))

    def to_dict(self) -> Columns:
        """A row for each term: whether it is `kept`, and its adjusted VIF `before`, and `after` or when it went."""
        names = tuple(self.steps[0].values)
        last = {name: value for step in self.steps for name, value in step.values.items()}
        return {
            "names": names,
            "kept": np.isin(names, self.kept),
            "before": np.array([*self.steps[0].values.values()]),
            "after": np.array([last[name] for name in names]),
        }

    @cached_property
    def model(self) -> "Model":
        """The same rows, response and settings, with the kept terms alone."""
        from riata._model import Model  # It imports this module.

        return Model._of(_native.pruned_model(self._answer))


class CollinearityVerbs:
    """Gives `Model` its `vif` and `prune`."""

    _model: _native.Model

    def vif(self) -> Vif:
        """Which columns are redundant, or nearly. The formula needs no response."""
        return Vif(_native.vif(self._model))

    def prune(self, threshold: float = 5.0, keep: str | Iterable[str] = ()) -> Pruned:
        """Drops terms one at a time, the worst first. No main effect goes before its interactions.

        Args:
            threshold: The largest `VIF^(1/df)` that may stay. Infinity removes exact dependencies alone.
            keep: The terms never to drop. A column's name protects its term.
        """
        names = [keep] if isinstance(keep, str) else [str(name) for name in keep]
        return Pruned(_native.prune(self._model, threshold, names))
