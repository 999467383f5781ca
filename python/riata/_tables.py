"""From pandas, Polars, Arrow, dicts and files to the engine's tables, without importing any of those libraries."""

import math
import os
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riata._arrays import Matrix, as_array, flat, floats, is_instance
from riata._native import Column, DataError, Files, ReadOptions, Table


class ArrowStream(Protocol):
    """A pandas, Polars or Arrow table, or anything else that exports an Arrow stream."""

    def __arrow_c_stream__(self) -> object: ...


class NamedColumns(Protocol):
    """A dict of columns, or a pandas frame."""

    def items(self) -> Iterable[tuple[Hashable, object]]: ...


Data: TypeAlias = Table | ArrowStream | NamedColumns | str | os.PathLike[str]
"""A table, or the path of a file that holds one."""
NewRows: TypeAlias = "Data | Matrix"
Response: TypeAlias = ArrayLike | Sequence[object]


def read_table(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | None = None,
    empty_rows: bool = False,
) -> Table:
    """Reads a CSV, TSV, Parquet, Arrow, xlsx or svmlight file. A bare path does as well, unless it needs a setting.

    Args:
        format: `"csv"`, `"parquet"`, `"ipc"`, `"xlsx"` or `"svmlight"`; by default what the file shows.
        sheet: The name of a workbook's sheet; by default the only one that holds a table.
        delimiter: The character between cells; by default whichever fits.
        decimal: `"."` or `","`; by default whichever fits.
        encoding: Such as `"windows-1252"`; by default what the file shows.
        missing: The cells that are missing besides empty ones, in place of `NA`, `#N/A` and the like.
        empty_rows: Whether a row whose every cell is empty is kept, as it is when a prediction is given a path.
    """
    return Table.read(path, ReadOptions(format, sheet, delimiter, decimal, encoding, missing, empty_rows))


def scan_table(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | None = None,
) -> Files:
    """Opens a file, a folder or a pattern with the settings of `read_table`, for a `Model` that may stream the rows."""
    return Files(path, ReadOptions(format, None, delimiter, decimal, encoding, missing))


def read_csv(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | None = None,
    empty_rows: bool = False,
) -> Table:
    """`read_table` for a CSV or TSV file, which may be gzipped."""
    return Table.read(path, ReadOptions("csv", None, delimiter, decimal, encoding, missing, empty_rows))


def is_table(data: object) -> bool:
    """Whether `data` has named columns, unlike a matrix."""
    is_frame = is_instance(data, "pandas", "DataFrame") or hasattr(data, "__arrow_c_stream__")
    return is_frame or isinstance(data, Table | str | os.PathLike | Mapping)


def header(matrix: Any) -> list[str] | None:
    """The names of a pandas or Polars frame's columns, if they are all text."""
    names = list(getattr(matrix, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def table(data: Any, empty_rows: bool = False) -> Table:
    """Any kind of table as the engine's. `empty_rows` is for a file, as in `read_table`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, empty_rows=empty_rows)
    # pandas can export Arrow too, but only with pyarrow, and not from columns of mixed types.
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        return Table.from_columns([(str(name), column(values, f"column `{name}`")) for name, values in data.items()])
    if is_instance(data, "polars", "DataFrame"):
        frame = _in_arrow_types(data, sys.modules["polars"])
        if not hasattr(frame, "__arrow_c_stream__"):
            raise DataError("this Polars cannot export an Arrow stream; upgrade it to 1.3 or later")
        return Table.from_arrow(frame.__arrow_c_stream__(None))  # Polars 1.3 needs the argument.
    if hasattr(data, "__arrow_c_stream__"):
        return Table.from_arrow(data.__arrow_c_stream__())
    raise DataError(
        f"the data is a {type(data).__name__}; give a pandas, Polars or Arrow table, a dict of columns or a file's "
        "path, or use `Model.from_arrays`"
    )


def _in_arrow_types(frame: Any, polars: Any) -> Any:
    """Polars exports 128-bit integers in a type of its own, and its null type with a buffer that Arrow forbids."""
    changes, is_old = [], tuple(map(int, polars.__version__.split(".")[:2])) < (1, 31)
    for position, (name, kind) in enumerate(frame.schema.items()):
        if kind == polars.Null or str(kind) in ("Int128", "UInt128"):
            changes.append(polars.nth(position).cast(polars.Float64))
        elif is_old and kind == polars.Categorical:  # It would pass for an `Enum`, whose order means something.
            changes.append(polars.nth(position).cast(polars.String))
        elif kind.is_nested():  # It may hold those, and no model can use it.
            changes.append(polars.lit(None, polars.List(polars.Float64)).alias(name))
    return frame.with_columns(changes) if changes else frame


def column(values: Any, what: str) -> Column:
    """One value a row, of any type."""
    if type(values) is not np.ndarray:
        if is_instance(values, "pandas", "Series", "Index", "Categorical") or is_instance(
            values, "pandas.api.extensions", "ExtensionArray"
        ):
            return _pandas_column(values, what)
        if is_instance(values, "polars", "Series"):
            return table(values.to_frame("values")).column("values")
        if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
            return table(sys.modules["pyarrow"].table({"values": values})).column("values")
    array = as_array(values, what)
    if array.dtype.kind == "U" and isinstance(values, Sequence):
        array = np.array(values, dtype=object)  # NumPy would have spelled NaN and numbers as text.
    array = flat(array, what)
    if array.dtype.kind in "iuf":
        return Column.numbers(floats(array, what))
    if array.dtype.kind == "b":
        return Column.booleans(array.astype(np.int64), [False, True])
    if array.dtype.kind not in "OUT":
        return _unusable(len(array), array.dtype)
    positions: dict[object, int] = {}
    try:
        codes = [positions.setdefault(value, len(positions)) for value in array.tolist()]
    except TypeError:
        return _unusable(len(array), "list or the like")
    return _coded(np.array(codes, dtype=np.int64), list(positions))


def _pandas_column(values: Any, what: str) -> Column:
    if values.dtype.name == "category":
        factor = getattr(values, "array", values)
        return Column.categorical(factor.codes.astype(np.int64), [label(level) for level in factor.categories])
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return column(values.to_numpy(), what)
    if values.dtype.kind in "iuf":
        return column(values.to_numpy(dtype=np.float64, na_value=np.nan), what)
    if values.dtype.kind in "mM":
        return _unusable(len(values), values.dtype)
    try:
        codes, distinct = values.factorize()
    except (TypeError, NotImplementedError):
        return _unusable(len(values), "list or the like")
    return _coded(codes.astype(np.int64, copy=False), distinct.tolist())


def _coded(codes: NDArray[np.int64], distinct: list[Any]) -> Column:
    """Python objects, given as positions among the `distinct` ones, or -1 where missing."""
    present = np.array([not _is_missing(value) for value in distinct] + [False])
    codes = np.where(present[codes], np.cumsum(present)[codes] - 1, -1)
    levels = [value for value, is_present in zip(distinct, present, strict=False) if is_present]
    if levels and all(isinstance(level, bool | np.bool_) for level in levels):
        return Column.booleans(codes, [bool(level) for level in levels])
    if all(isinstance(level, Real | Decimal) for level in levels):
        return Column.numbers((np.array([*levels, np.nan], dtype=np.float64)[codes], False))
    for level in levels:
        if not isinstance(level, str | Real | Decimal | np.bool_):
            return _unusable(len(codes), type(level).__name__)
    return Column.text(codes, [label(level) for level in levels])


def _is_missing(value: object) -> bool:
    if isinstance(value, str):
        return False
    is_nan = isinstance(value, Real | Decimal) and math.isnan(value)
    return value is None or is_nan or is_instance(value, "pandas.api.typing", "NAType", "NaTType")


def label(level: object) -> str:
    """A level as a file would spell it."""
    if isinstance(level, bool | np.bool_):
        return "true" if level else "false"
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _unusable(rows: int, kind: object) -> Column:
    return Column.unusable(rows, f"it holds values of type {kind}; convert it to numbers or text")
