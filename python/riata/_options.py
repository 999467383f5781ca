"""From the keywords that several calls share to what the engine takes."""

from collections.abc import Mapping, Sized
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Array, Floats, as_array, flat, floats
from riata._native import ModelError

PerRow: TypeAlias = ArrayLike | str | None
"""One number for each row of the data, or the name of the column that holds them."""
ByColumn: TypeAlias = ArrayLike | Mapping[str, float] | None
"""One number for all columns, one for each, or some by the name of a column or term."""

_Resolved: TypeAlias = tuple[Floats, list[tuple[str, float]]] | None


def set_threads(threads: int) -> None:
    """Sets how many threads later calls use. Zero, the default, means every core. No answer depends on it."""
    _native.set_threads(whole_number(threads, "threads", bits=16))


def whole_number(value: Any, option: str, bits: int = 64) -> int:
    """`value` as an unsigned integer of so many `bits`."""
    if not isinstance(value, Integral) or not 0 <= int(value) < 2**bits:
        raise ModelError(f"`{option}` is {value!r}; it must be a whole number from 0 to {2**bits - 1}")
    return int(value)


def numbers(values: ArrayLike, option: str) -> Floats:
    """A number, or a list of them, as a vector."""
    count = values.size if isinstance(values, np.ndarray) else len(values) if isinstance(values, Sized) else 1
    if option == "alphas":
        _native.check_alpha_count(count)
    _native.require_memory(2 * count, f"copying {count} values of `{option}`", "give fewer")
    try:
        array = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"`{option}` must be a number or a list of numbers: {error}") from None
    if array.ndim != 1 or not array.size:
        raise ModelError(f"`{option}` has the shape {array.shape}; give a number, or a flat list of at least one")
    return array


def per_row(values: PerRow, option: str) -> Array | str | None:
    """Weights, frequencies or offsets."""
    if values is None or isinstance(values, str):
        return values
    what = f"`{option}`"
    return floats(flat(as_array(values, what), what), what)


def per_column(penalty_factor: ByColumn, lower: ByColumn, upper: ByColumn) -> tuple[_Resolved, _Resolved, _Resolved]:
    """Penalty factors and bounds."""
    return _by_column(penalty_factor, "penalty_factor"), _by_column(lower, "lower"), _by_column(upper, "upper")


def _by_column(values: Any, option: str) -> _Resolved:
    if values is None:
        return None
    if not isinstance(values, Mapping):
        return numbers(values, option), []
    if not values:
        return None
    return np.empty(0), list(zip(map(str, values), numbers(list(values.values()), option).tolist(), strict=True))
