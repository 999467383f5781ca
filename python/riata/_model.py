"""Data and a likelihood."""

import os
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Literal, Self, TypeAlias

from riata import _native
from riata._arrays import Matrix, design
from riata._cluster import ClusterFrame, adapter
from riata._collinearity import CollinearityVerbs
from riata._cv import CvVerb
from riata._evidence import EvidenceVerb
from riata._fit import FitVerb
from riata._inference import InferenceVerbs
from riata._lars import LarsVerb
from riata._mode import ModeVerbs
from riata._options import PerRow, per_row
from riata._path import PathVerb
from riata._posterior import PosteriorVerb
from riata._prior_predictive import PriorPredictiveVerb
from riata._report import ReportVerb
from riata._separation import SeparationVerb
from riata._stability import StabilityVerb
from riata._tables import Data, Response, column, header, label, table

Standardize: TypeAlias = bool | Literal["continuous"]
Coding: TypeAlias = Literal["auto", "treatment", "full"]


class Model(
    FitVerb,
    PathVerb,
    CvVerb,
    LarsVerb,
    StabilityVerb,
    InferenceVerbs,
    PosteriorVerb,
    EvidenceVerb,
    ModeVerbs,
    PriorPredictiveVerb,
    CollinearityVerbs,
    SeparationVerb,
    ReportVerb,
):
    """Data and a likelihood, checked once. Each method asks a question and returns an immutable result.

    Args:
        formula: An R formula, such as `"price ~ . - id"`. Rows with a missing value in a used column are left out.
            One with no response, such as `"~ ."`, serves `vif` and `prune` alone.
        data: A pandas, Polars, Arrow, Dask or Spark table, a dict of columns, or the path or pattern of files.
        family: `"gaussian"`, `"binomial"`, `"poisson"`, `"gamma"` or `"negative_binomial"`.
        link: By default the family's usual one. A binomial's is `"logit"`, `"probit"` or `"cloglog"`.
        event: The value of a binomial response that counts as 1.
        theta: The shape of a negative binomial; by default it is estimated.
        weights: Prior weights, which divide a row's variance: an array, or a column's name.
        frequency: How many times each row occurs.
        offset: A known part of the linear predictor.
        standardize: Whether penalties apply per standard deviation of each column. A factor's indicators are never
            scaled, and with `"continuous"` no two-valued column is. Results are always in the data's own units.
        coding: Which levels of a factor get a column: all (`"full"`), all but the first (`"treatment"`), or all only
            under a penalty (`"auto"`).
        stream: Whether files are read in batches, in memory that does not grow with the rows. By default they are if
            they would not fit, or `data` is a folder or a pattern. A Dask or Spark frame always is.
    """

    def __init__(
        self,
        formula: str,
        data: Data | _native.Files | ClusterFrame,
        *,
        family: str = "gaussian",
        link: str | None = None,
        event: str | float | None = None,
        theta: float | None = None,
        weights: PerRow = None,
        frequency: PerRow = None,
        offset: PerRow = None,
        standardize: Standardize = True,
        coding: Coding = "auto",
        stream: bool | None = None,
    ) -> None:
        if not isinstance(formula, str):
            raise _native.ModelError('the formula must be text such as "y ~ ."; for arrays, use `Model.from_arrays`')
        options = _options(family, link, event, theta, weights, frequency, offset, standardize, coding)
        if isinstance(data, str | os.PathLike):
            data = _native.Files(data, _native.ReadOptions())
        if isinstance(data, _native.Files):
            self._model = _native.Model.from_files(formula, data, options, stream)
        elif (cluster := adapter(data, is_read_often=family != "gaussian")) is not None:
            if stream is False:
                raise _native.ModelError(
                    "a cluster's frame is always streamed; leave `stream` out, or collect it first"
                )
            self._model = _native.Model.from_cluster(formula, cluster.head(), cluster.run, options)
        elif stream:
            raise _native.ModelError("`stream` is for files, and this table is in memory already; leave it out")
        else:
            self._model = _native.Model.from_table(formula, table(data), options)
        if caution := self._model.caution:
            warnings.warn(caution, stacklevel=2)

    @classmethod
    def from_arrays(
        cls,
        X: Matrix,
        y: Response,
        *,
        names: Iterable[str] | None = None,
        intercept: bool = True,
        family: str = "gaussian",
        link: str | None = None,
        event: str | float | None = None,
        theta: float | None = None,
        weights: PerRow = None,
        frequency: PerRow = None,
        offset: PerRow = None,
        standardize: Standardize = True,
        coding: Coding = "auto",
    ) -> Self:
        """A model of `y` on the columns of `X`, which is a NumPy or SciPy sparse matrix of finite numbers.

        `names` are by default a frame's own, or else `x0`, `x1`, …. The other keywords are as for `Model`.

        Large contiguous float64 and CSC inputs may be borrowed, not copied. If one that was is changed later, the
        model's next question is a `DataError`.
        """
        options = _options(family, link, event, theta, weights, frequency, offset, standardize, coding)
        names = header(X) if names is None else [str(name) for name in names]
        return cls._of(_native.Model.from_arrays(design(X, "`X`"), column(y, "`y`"), names, intercept, options))

    @classmethod
    def _of(cls, native: _native.Model) -> Self:
        model = cls.__new__(cls)
        model._model = native
        return model

    @property
    def dropped_rows(self) -> Mapping[str, int]:
        """For each column with missing values, how many rows they cost."""
        return MappingProxyType(dict(self._model.dropped_rows))

    @property
    def is_streamed(self) -> bool:
        """Whether the rows are read anew for each question that needs them."""
        return self._model.is_streamed

    def __repr__(self) -> str:
        source = "arrays" if self._model.formula is None else repr(self._model.formula)
        return f"<riata.Model: {source}, {self._model.rows} rows>"


def _options(
    family: str,
    link: str | None,
    event: object,
    theta: float | None,
    weights: PerRow,
    frequency: PerRow,
    offset: PerRow,
    standardize: Standardize,
    coding: Coding,
) -> _native.ModelOptions:
    return _native.ModelOptions(
        family,
        link,
        None if event is None else label(event),
        theta,
        per_row(weights, "weights"),
        per_row(frequency, "frequency"),
        per_row(offset, "offset"),
        label(standardize),
        coding,
    )
