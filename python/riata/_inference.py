"""Intervals, tests and influence of the unpenalised fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from riata import _native
from riata._arrays import Floats
from riata._result import Attribute, Columns, Tabular, of_records


@dataclass(frozen=True)
class HypothesisTest:
    """A statistic, its degrees of freedom (for F, those of the numerator) and the chance of a larger one."""

    statistic: float
    df: int
    pvalue: float


def as_test(fields: Mapping[str, Any] | None) -> HypothesisTest | None:
    """A test from the engine's fields."""
    return None if fields is None else HypothesisTest(**fields)


def as_tests(terms: Mapping[str, Mapping[str, Any]]) -> Mapping[str, HypothesisTest]:
    """Each term's test from the engine's fields."""
    return MappingProxyType({name: HypothesisTest(**fields) for name, fields in terms.items()})


class _Estimates(Tabular):
    level = Attribute[float]("The confidence level.")
    exponentiated = Attribute[bool]("Whether estimates and intervals are ratios.")
    names = Attribute[tuple[str, ...]]("`Intercept`, if there is one, and the columns.")
    estimate = Attribute[Floats]("The coefficient, or its exponential.")
    lower = Attribute[Floats]("The lower end of its interval.")
    upper = Attribute[Floats]("The upper end.")


class CoefficientTable(_Estimates):
    """Each coefficient with its test and its confidence interval."""

    _columns = ("names", "estimate", "stderr", "statistic", "pvalue", "lower", "upper")

    stderr = Attribute[Floats]("The standard error of the coefficient, never of its exponential.")
    statistic = Attribute[Floats]("The coefficient over its standard error: t for gaussian and gamma, otherwise z.")
    pvalue = Attribute[Floats]("Two-sided.")


class Profile(_Estimates):
    """Each coefficient with its profile-likelihood interval."""

    _columns = ("names", "estimate", "lower", "upper")


class Intervals(Tabular):
    """An interval for each new row, with NaN where an input is missing or the data cannot determine it."""

    _columns = ("mean", "sd", "lower", "upper")
    _index = ()

    level = Attribute[float]("The chance that an interval covers.")
    mean = Attribute[Floats]("The prediction.")
    sd = Attribute[Floats]("The standard error of the linear predictor, or the deviation of a new observation.")
    lower = Attribute[Floats]("The lower end of the interval.")
    upper = Attribute[Floats]("The upper end.")


class RatioTests(Tabular):
    """Likelihood-ratio tests of each term, given all those that do not contain it."""

    terms = Attribute("For each term that adds to the rank, its χ² test.", as_tests)

    def to_dict(self) -> Columns:
        """A row for each term."""
        return {"names": tuple(self.terms), **of_records(HypothesisTest, self.terms.values())}


class Influence(Tabular):
    """One value for each row of the data as given, with NaN in the rows of a table that were left out."""

    _columns = ("fitted", "residuals", "leverage", "standardised", "studentised", "cooks_distance")
    _index = ()

    fitted = Attribute[Floats]("The fitted value, with the offset.")
    residuals = Attribute[Floats]("The response less the fitted value.")
    leverage = Attribute[Floats]("The share of a fitted value that comes from the row's own response.")
    standardised = Attribute[Floats]("The residual over its standard error.")
    studentised = Attribute[Floats]("The same, with the noise estimated without the row.")
    cooks_distance = Attribute[Floats]("How far leaving the row out moves the coefficients, on the scale of F.")


class InferenceVerbs:
    """Gives `Model` the questions about its unpenalised fit that need the data."""

    _model: _native.Model

    def profile(self, level: float = 0.95, exponentiate: bool = False) -> Profile:
        """Profile-likelihood intervals, which keep their finite end under separation. `exponentiate` gives ratios."""
        return Profile(_native.profile(self._model, level, exponentiate))

    def likelihood_ratio_tests(self) -> RatioTests:
        """Tests each term by refitting without it. These tests hold under separation too."""
        return RatioTests(_native.likelihood_ratio_tests(self._model))

    def influence(self) -> Influence:
        """The residual, leverage and Cook's distance of each row in the least-squares fit."""
        return Influence(_native.influence(self._model))
