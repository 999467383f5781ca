import os
from collections.abc import Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Codes: TypeAlias = NDArray[np.int64]
_Rows: TypeAlias = NDArray[np.uintp]
_Array: TypeAlias = tuple[NDArray[Any], bool]
_PerRow: TypeAlias = _Array | str | None
_ByColumn: TypeAlias = tuple[_Floats, list[tuple[str, float]]] | None
_PerColumn: TypeAlias = tuple[_ByColumn, _ByColumn, _ByColumn]

__version__: str
SUMMARY_ROWS: int

class DataError(ValueError): ...
class ModelError(ValueError): ...
class ConvergenceError(RuntimeError): ...

@final
class Design:
    @staticmethod
    def dense(values: _Array, shape: tuple[int, ...]) -> Design: ...
    @staticmethod
    def sparse(starts: _Array, indices: _Array, values: _Array, shape: tuple[int, ...], by_row: bool) -> Design: ...

@final
class Column:
    @staticmethod
    def numbers(values: _Array) -> Column: ...
    @staticmethod
    def booleans(codes: _Codes, levels: Sequence[bool]) -> Column: ...
    @staticmethod
    def text(codes: _Codes, levels: Sequence[str]) -> Column: ...
    @staticmethod
    def categorical(codes: _Codes, levels: Sequence[str]) -> Column: ...
    @staticmethod
    def unusable(rows: int, reason: str) -> Column: ...

@final
class Table:
    @staticmethod
    def from_columns(columns: Sequence[tuple[str, Column]]) -> Table: ...
    @staticmethod
    def from_arrow(stream: object) -> Table: ...
    @staticmethod
    def read_csv(
        path: str | os.PathLike[str],
        delimiter: str | None,
        decimal: str | None,
        encoding: str | None,
        missing: Sequence[str] | None,
    ) -> Table: ...
    def column(self, name: str) -> Column: ...

@final
class ModelOptions:
    def __new__(
        cls,
        family: str,
        link: str | None,
        event: str | None,
        theta: float | None,
        weights: _PerRow,
        frequency: _PerRow,
        offset: _PerRow,
        standardize: str,
        coding: str,
    ) -> Self: ...

@final
class Model:
    @staticmethod
    def from_table(formula: str, table: Table, options: ModelOptions) -> Model: ...
    @staticmethod
    def from_arrays(
        design: Design, response: Column, names: Sequence[str] | None, intercept: bool, options: ModelOptions
    ) -> Model: ...
    @property
    def rows(self) -> int: ...
    @property
    def formula(self) -> str | None: ...
    @property
    def dropped_rows(self) -> list[tuple[str, int]]: ...

@final
class Answer:
    def field(self, name: str) -> Any: ...
    def summary(self, rows: int) -> str: ...
    def to_json(self) -> str: ...

def command(arguments: Sequence[str]) -> int: ...
def set_threads(threads: int) -> None: ...
def fit(model: Model, alpha: float, l1_ratio: float, columns: _PerColumn, solver: str) -> Answer: ...
def predict(fit: Answer, new: Design | Table, offset: _PerRow, scale: str, unseen: str) -> _Floats: ...
def fit_to_bytes(fit: Answer) -> bytes: ...
def fit_from_bytes(data: bytes) -> Answer: ...
def path(model: Model, l1_ratio: float, alphas: _Floats | None, columns: _PerColumn) -> Answer: ...
def path_at(path: Answer, alpha: float) -> Answer: ...
def cv(
    model: Model,
    l1_ratios: _Floats,
    alphas: _Floats | None,
    folds: int | str | Column | list[tuple[_Rows, _Rows]],
    groups: str | Column | None,
    loss: str,
    seed: int,
    columns: _PerColumn,
) -> Answer: ...
