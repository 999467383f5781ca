"""Everything that `riata` exports."""

from riata import random
from riata._collinearity import Explanation, Inflation, Pruned, PruneStep, Vif
from riata._compare import Comparison, compare
from riata._cv import Curve, Cv
from riata._evidence import Evidence, Shrinkage
from riata._fit import Fit
from riata._inference import CoefficientTable, HypothesisTest, Influence, Intervals, Profile, RatioTests
from riata._lars import Lars
from riata._load import load
from riata._mode import EquivalentPenalty
from riata._model import Model
from riata._native import (
    ConvergenceError,
    DataError,
    ModelError,
    RankWarning,
    SamplingWarning,
    SeparationWarning,
    Table,
)
from riata._options import set_threads
from riata._path import Path
from riata._plot import Plot
from riata._posterior import Diagnostics, ImportanceCheck, Loo, Posterior, PosteriorTable
from riata._prior_predictive import PriorPredictive
from riata._priors import (
    Cauchy,
    Exponential,
    Flat,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    Horseshoe,
    InverseGamma,
    Laplace,
    MultivariateNormal,
    Normal,
    NormalLaplace,
    Prior,
    ScalePrior,
    StudentT,
)
from riata._report import Report, Score
from riata._separation import Separation
from riata._stability import Stability
from riata._tables import read_csv, read_table, scan_table

__all__ = [
    "Cauchy",
    "CoefficientTable",
    "Comparison",
    "ConvergenceError",
    "Curve",
    "Cv",
    "DataError",
    "Diagnostics",
    "EquivalentPenalty",
    "Evidence",
    "Explanation",
    "Exponential",
    "Fit",
    "Flat",
    "HalfCauchy",
    "HalfNormal",
    "HalfStudentT",
    "Horseshoe",
    "HypothesisTest",
    "ImportanceCheck",
    "Inflation",
    "Influence",
    "Intervals",
    "InverseGamma",
    "Laplace",
    "Lars",
    "Loo",
    "Model",
    "ModelError",
    "MultivariateNormal",
    "Normal",
    "NormalLaplace",
    "Path",
    "Plot",
    "Posterior",
    "PosteriorTable",
    "Prior",
    "PriorPredictive",
    "Profile",
    "PruneStep",
    "Pruned",
    "RankWarning",
    "RatioTests",
    "Report",
    "SamplingWarning",
    "ScalePrior",
    "Score",
    "Separation",
    "SeparationWarning",
    "Shrinkage",
    "Stability",
    "StudentT",
    "Table",
    "Vif",
    "compare",
    "load",
    "random",
    "read_csv",
    "read_table",
    "scan_table",
    "set_threads",
]
