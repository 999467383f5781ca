"""Priors, in the units of the linear predictor. They are checked when a model uses them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from riata._arrays import Floats
from riata._native import ModelError
from riata._options import numbers

_Named: TypeAlias = tuple[str, list[Floats]]
_Call: TypeAlias = tuple[_Named, _Named | None, list[tuple[str, float]], str | None, bool]
_Priors: TypeAlias = tuple[list[tuple[str | None, _Call]], _Call | None, _Call | None, _Call | None]


class LearnedScale(TypedDict):
    """Columns that share a scale which is learned from the data, and its prior."""

    names: tuple[str, ...]
    prior: str


class PriorsInUse(TypedDict):
    """The priors behind a result, as text. The mapping is read-only."""

    per_sd: tuple[str, ...]
    per_unit: tuple[str, ...]
    joint: tuple[tuple[str, ...], ...]
    learned: tuple[LearnedScale, ...]
    intercept: str | None
    intercept_at_zero: bool
    sigma: str | None
    dispersion: str | None


@dataclass(frozen=True)
class _Distribution:
    def _arguments(self) -> list[Floats]:
        given = {each.name: getattr(self, each.name) for each in fields(self) if not each.kw_only}
        if isinstance(given.get("scale"), ScalePrior):
            del given["scale"]
        return [numbers(value, name) for name, value in given.items()]

    def _named(self) -> _Named:
        return type(self).__name__, self._arguments()

    def _settings(self) -> list[tuple[str, float]]:
        return []


@dataclass(frozen=True)
class Prior(_Distribution):
    """A prior on coefficients. Each `loc` and `scale` is a number, or one value a column.

    A `scale` that is itself a prior, as in `Normal(0, HalfCauchy(1))`, is learned from the data.

    Args:
        per: `"sd"` or `"unit"`: the change in a column whose effect it describes. By default one prior for all columns
            applies to them as `standardize` leaves them, while a named or multivariate prior applies per unit.
        per_sigma: Whether the scale is in units of a Gaussian model's noise.
    """

    per: Literal["sd", "unit"] | None = field(default=None, kw_only=True)
    per_sigma: bool = field(default=False, kw_only=True)

    def __repr__(self) -> str:
        shown = [each.name for each in fields(self) if not each.kw_only]
        shown += [each.name for each in fields(self) if each.kw_only and getattr(self, each.name)]
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


@dataclass(frozen=True)
class ScalePrior(_Distribution):
    """A prior on `sigma` or on `dispersion`."""


@dataclass(frozen=True, repr=False)
class Flat(Prior, ScalePrior):
    """Every value is as likely as any other. It is improper, and serves coefficients, `sigma` and `dispersion`."""


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    """Independent normals with mean `loc` and standard deviation `scale`: the ridge's prior."""

    loc: ArrayLike
    scale: ArrayLike | ScalePrior


@dataclass(frozen=True, repr=False)
class MultivariateNormal(Prior):
    """Correlated normals. With `per_sigma`, the covariance is `cov` times the noise's variance."""

    mean: ArrayLike
    cov: ArrayLike

    def _arguments(self) -> list[Floats]:
        try:
            rows = np.atleast_2d(np.asarray(self.cov, dtype=np.float64))
        except (TypeError, ValueError) as error:
            raise ModelError(f"`cov` must be a square matrix of numbers: {error}") from None
        return [numbers(self.mean, "mean"), *(numbers(row, "cov") for row in rows)]


@dataclass(frozen=True, repr=False)
class StudentT(Prior):
    """Independent Student-t distributions with `df` degrees of freedom."""

    df: float
    loc: ArrayLike
    scale: ArrayLike | ScalePrior


@dataclass(frozen=True, repr=False)
class Cauchy(Prior):
    """Student-t with one degree of freedom: `scale` is the distance from `loc` to a quartile."""

    loc: ArrayLike
    scale: ArrayLike | ScalePrior


@dataclass(frozen=True, repr=False)
class Laplace(Prior):
    """Densities proportional to `exp(-abs(b - loc) / scale)`: the lasso's prior."""

    loc: ArrayLike
    scale: ArrayLike | ScalePrior


@dataclass(frozen=True, repr=False)
class NormalLaplace(Prior):
    """The product of a normal and a Laplace density: the elastic net's prior."""

    loc: ArrayLike
    normal_scale: ArrayLike
    laplace_scale: ArrayLike


@dataclass(frozen=True, repr=False, kw_only=True)
class Horseshoe(Prior):
    """The regularised horseshoe: a few coefficients are large, and the rest near zero.

    Args:
        global_scale: The scale of the half-Cauchy prior of the shared scale. By default `nonzero` sets it.
        nonzero: How many coefficients are expected to be far from zero; by default a tenth of the rows.
        slab_scale: The scale of a large coefficient's Student-t prior; by default that of the default normal prior.
        slab_df: Its degrees of freedom; by default 4.
    """

    global_scale: float | None = None
    nonzero: float | None = None
    slab_scale: float | None = None
    slab_df: float | None = None

    def _settings(self) -> list[tuple[str, float]]:
        given = {name: getattr(self, name) for name in ("global_scale", "nonzero", "slab_scale", "slab_df")}
        return [(name, value) for name in given if given[name] is not None for value in numbers(given[name], name)]


@dataclass(frozen=True)
class InverseGamma(ScalePrior):
    """On the square of `sigma`, or on `dispersion` itself."""

    shape: float
    scale: float


@dataclass(frozen=True)
class Exponential(ScalePrior):
    """With mean `1 / rate`."""

    rate: float


@dataclass(frozen=True)
class HalfCauchy(ScalePrior):
    """The size of a Cauchy; `scale` is its median."""

    scale: float


@dataclass(frozen=True)
class HalfStudentT(ScalePrior):
    """The size of a Student-t."""

    df: float
    scale: float


@dataclass(frozen=True)
class HalfNormal(ScalePrior):
    """The size of a normal with standard deviation `scale`."""

    scale: float


SlopePriors: TypeAlias = Prior | Mapping[str, Prior] | None
"""One prior for all columns, or some by the name of a column or term; the name `"."` stands for all the others."""
Noise: TypeAlias = ScalePrior | float | None
"""A known number, or a prior."""


def priors(prior: SlopePriors, intercept_prior: Prior | None, sigma: Noise, dispersion: Noise) -> _Priors:
    """The keywords for priors, as the engine takes them."""
    by_name = prior if isinstance(prior, Mapping) else {} if prior is None else {".": prior}
    return (
        [(None if name == "." else str(name), _call(each, "prior")) for name, each in by_name.items()],
        None if intercept_prior is None else _call(intercept_prior, "intercept_prior"),
        None if sigma is None else _call(sigma, "sigma"),
        None if dispersion is None else _call(dispersion, "dispersion"),
    )


def _call(prior: object, option: str) -> _Call:
    if isinstance(prior, Real):
        return ("known", [numbers(float(prior), option)]), None, [], None, False
    if not isinstance(prior, _Distribution):
        example = "riata.Normal(0, 1)" if option.endswith("prior") else "riata.Exponential(1), or a number"
        raise ModelError(f"`{option}` is {prior!r}; give a prior such as {example}")
    per, per_sigma = (prior.per, prior.per_sigma) if isinstance(prior, Prior) else (None, False)
    scale = getattr(prior, "scale", None)
    learned = scale._named() if isinstance(scale, ScalePrior) else None
    return prior._named(), learned, prior._settings(), None if per is None else str(per), bool(per_sigma)
