"""Everything that `riata` exports."""

from riata._cv import Curve, Cv
from riata._fit import Fit
from riata._model import Model
from riata._native import ConvergenceError, DataError, ModelError, Table
from riata._options import set_threads
from riata._path import Path
from riata._tables import read_csv

__all__ = [
    "ConvergenceError",
    "Curve",
    "Cv",
    "DataError",
    "Fit",
    "Model",
    "ModelError",
    "Path",
    "Table",
    "read_csv",
    "set_threads",
]
