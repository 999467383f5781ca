"""One page that goes from diagnosis to treatment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from types import MappingProxyType
from typing import Any, Literal

from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Floats
from riata._cv import given_folds, given_groups
from riata._options import whole_number
from riata._priors import Noise, Prior, SlopePriors, priors
from riata._result import Attribute, Result


@dataclass(frozen=True, eq=False)
class Score:
    """A method's held-out deviance, and its distance from the least, each with a standard error between folds."""

    mean_loss: float
    se_loss: float
    difference: float
    se_difference: float
    standing: Literal["best", "level", "behind", "clearly behind"]
    fold_losses: Floats


def _scores(methods: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Score]:
    return MappingProxyType({method: Score(**fields) for method, fields in methods.items()})


class Report(Result):
    """A diagnosis, methods compared on held-out rows, and a recommendation. It shows its page in a notebook.

    The methods are `null` (no columns), `unpenalised`, `ridge`, `lasso`, `elastic_net` and `posterior`.
    """

    folds = Attribute[int]("The number of folds.")
    scores = Attribute("The score of each method that has one.", _scores)
    failures = Attribute[Mapping[str, str]]("Why each of the others has none.")
    recommended = Attribute[str | None]("The method that the figures favour, unless none could be scored.")
    recommendation = Attribute[str]("The same in words, with the reasons.")

    @property
    def html(self) -> str:
        """The page, which needs no other file and no network."""
        return _native.report_html(self._answer)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page. A file at `path` is replaced whole or not at all."""
        _native.save_report(self._answer, path)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox title="riata report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


class ReportVerb:
    """Gives `Model` its `report`."""

    _model: _native.Model

    def report(
        self,
        *,
        folds: int | str | ArrayLike = 10,
        groups: str | ArrayLike | None = None,
        l1_ratio: float = 0.5,
        prior: SlopePriors = None,
        intercept_prior: Prior | None = None,
        sigma: Noise = None,
        dispersion: Noise = None,
        seed: int = 0,
    ) -> Report:
        """Diagnoses the columns, and compares five methods on the same folds, with all tuning inside them.

        A part that cannot be computed says why, and the rest stand. The priors are as for `posterior`.

        Args:
            folds: A number of shuffled folds, a label for each row, or the name of a column of labels; at least three.
            groups: A label for each row, or the name of a column of them. Rows of one group share a fold.
            l1_ratio: The lasso's share of the elastic net's penalty, between 0 and 1.
            seed: Seeds the folds and the draws.
        """
        held_out, beliefs = (
            (given_folds(folds), given_groups(groups)),
            priors(prior, intercept_prior, sigma, dispersion),
        )
        return Report(_native.report(self._model, *held_out, l1_ratio, beliefs, whole_number(seed, "seed")))
