"""From whatever holds numbers to the contiguous arrays that the engine reads."""

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riata._native import DataError, Design, ModelError, require_memory

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

Matrix: TypeAlias = "ArrayLike | sparray[Any, Any] | spmatrix[Any]"
"""Rows × columns of numbers, dense or sparse."""
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Array: TypeAlias = tuple[NDArray[Any], bool]
"""A contiguous array, and whether its memory is the caller's, who might change it."""

_SMALLER = "give fewer rows or a sparse matrix, or stream a file with `stream=True`"


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without importing `module`: if nobody has, `value` cannot be one of its objects."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def as_array(values: Any, what: str) -> NDArray[Any]:
    """`values` as a NumPy array, with masked values as NaN or None."""
    if type(values) is np.ndarray:
        return values
    if is_instance(values, "numpy.ma", "MaskedArray") and np.ma.is_masked(values):
        return np.where(values.mask, np.array(np.nan if values.dtype.kind in "iuf" else None), values.data)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise DataError(f"{what} is not an array: {error}") from None


def contiguous(array: NDArray[Any], dtype: type[np.generic], what: str) -> Array:
    """`array` itself if the engine can read it in place, or else a copy."""
    if array.dtype == dtype and array.flags.forc and array.flags.aligned:
        return array, True
    job = f"copying {what}, of shape {array.shape}, as contiguous {np.dtype(dtype)}"
    require_memory(array.size * np.dtype(dtype).itemsize / 8, job, _SMALLER)
    return array.astype(dtype), False


def floats(values: Any, what: str) -> Array:
    """Real numbers of any type and layout as float64."""
    array = as_array(values, what)
    if array.dtype.kind not in "biufO":
        raise DataError(f"{what} must hold real numbers, but its type is {array.dtype}; convert it")
    try:
        return contiguous(array, np.float64, what)
    except ModelError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{what} must hold real numbers: {error}") from None


def flat(array: NDArray[Any], what: str) -> NDArray[Any]:
    """A vector, or the single column of a matrix."""
    if array.ndim == 1:
        return array
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    raise DataError(f"{what} has the shape {array.shape}; give one value a row")


def design(matrix: Any, what: str, *, is_guarded: bool = True) -> Design:
    """A dense or sparse matrix, which is copied only if the engine cannot read it in place.

    The engine guards borrowed memory against changes, which is needless if it is let go before the caller's code runs.
    """
    if isinstance(matrix, Design):
        return matrix
    is_sparse = type(matrix) is not np.ndarray and is_instance(matrix, "scipy.sparse", "sparray", "spmatrix")
    if not is_sparse:
        matrix, is_the_callers = floats(matrix, what)
    if matrix.ndim != 2:
        raise DataError(f"{what} has the shape {matrix.shape}; make it rows × columns, for example with `reshape`")
    if not is_sparse:
        return Design.dense((matrix, is_the_callers and is_guarded), matrix.shape)
    compressed = matrix
    if matrix.format not in ("csc", "csr"):
        job = f"converting {what}, of {matrix.shape[1]} columns and {matrix.nnz} values, to CSC"
        require_memory(matrix.shape[1] + 2 * matrix.nnz, job, "leave out its empty columns, and give it as CSC")
        compressed = matrix.tocsc()
    if compressed.dtype == np.bool_:
        compressed = compressed.copy()
        compressed.sum_duplicates()  # The engine would add them as numbers.
    starts, indices = (
        contiguous(part, np.int32 if part.dtype == np.int32 else np.int64, what)
        for part in (compressed.indptr, compressed.indices)
    )
    parts = starts, indices, floats(compressed.data, what)
    starts, indices, values = ((part, is_the_callers and is_guarded) for part, is_the_callers in parts)
    return Design.sparse(starts, indices, values, matrix.shape, compressed.format == "csr")
