"""What all results share."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from riata._display import as_html
from riata._native import SUMMARY_ROWS, Answer, from_bytes, save, to_bytes
from riata._options import whole_number

if TYPE_CHECKING:
    import pandas
    import polars
    from _typeshed import DataclassInstance

T = TypeVar("T")
Columns: TypeAlias = dict[str, NDArray[np.float64 | np.intp | np.bool_] | tuple[str, ...]]


class Attribute(Generic[T]):
    """A field of the engine's answer, fetched when it is first read."""

    def __init__(self, doc: str, convert: Callable[[Any], T] = lambda value: value) -> None:
        self.__doc__ = doc
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: "Result", owner: type) -> T: ...
    def __get__(self, result: "Result | None", owner: type) -> Self | T:
        if result is None:
            return self
        value = result.__dict__[self._name] = self._convert(result._answer.field(self._name))
        return value


def records(kind: Callable[..., T]) -> Callable[[Iterable[Mapping[str, Any]]], tuple[T, ...]]:
    """Converts a list of the engine's maps to a tuple of dataclasses."""
    return lambda items: tuple(kind(**item) for item in items)


class Result:
    """The immutable answer to a question. Its arrays are read-only."""

    _answer: Answer

    formula = Attribute[str | None]("The model's formula; None for arrays.")
    family = Attribute[str]("The distribution of the response.")
    link = Attribute[str]("The link.")
    event = Attribute[str | None]("The label of a binomial response that counts as 1, unless it was 0 and 1 already.")
    dropped_rows = Attribute[Mapping[str, int]]("For each column with missing values, how many rows they cost.")
    warnings = Attribute[tuple[str, ...]]("The messages of the warnings that came with the result.")

    def __init__(self, answer: Answer) -> None:
        self.__dict__["_answer"] = answer

    def summary(self, rows: int = SUMMARY_ROWS) -> str:
        """Readable text, whose longest table has at most about `rows` rows."""
        return self._answer.summary(whole_number(rows, "rows"))

    def to_json(self) -> str:
        """The attributes as the JSON object that the command line prints."""
        return self._answer.to_json()

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(self._answer.summary_in_cells(SUMMARY_ROWS))

    def __reduce__(self) -> tuple[Callable[..., "Result"], tuple[object, ...]]:
        return _unpickle, (type(self), *to_bytes(self._answer))

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")


def _unpickle(cls: type[Result], kind: str, data: bytes) -> Result:
    return cls(from_bytes(kind, data))


class Savable(Result):
    """A result that can be kept in a file."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a JSON file that `riata.load` and `riata predict` read, in this release and every later one.

        It holds the encoding of the table, but none of its rows. A file at `path` is replaced whole or not at all.
        """
        save(self._answer, path)


class Tabular(Result):
    """A result that is a table."""

    _columns: ClassVar[tuple[str, ...]]
    _index: ClassVar[tuple[str, ...]] = ("names",)

    def to_dict(self) -> Columns:
        """The table's columns, by name."""
        return {name: getattr(self, name) for name in self._columns}

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a pandas frame. The columns that label its rows, such as `names`, are the index."""
        frame = cast("pandas.DataFrame", optional("pandas").DataFrame(self._listed()))
        return frame.set_index(list(self._index)) if self._index else frame

    def to_polars(self) -> "polars.DataFrame":
        """The table as a Polars frame."""
        return cast("polars.DataFrame", optional("polars").DataFrame(self._listed()))

    def _listed(self) -> dict[str, object]:
        return {name: list(cells) if isinstance(cells, tuple) else cells for name, cells in self.to_dict().items()}


def of_records(kind: "type[DataclassInstance]", items: "Collection[DataclassInstance]") -> Columns:
    """A column for each numeric field."""
    return {field.name: np.array([getattr(item, field.name) for item in items]) for field in fields(kind)}


def with_named(columns: Columns, names: Iterable[str], values: Iterable[NDArray[np.float64]]) -> Columns:
    """Adds a column for each of a user's names, in backticks if that name is taken."""
    for name, cells in zip(names, values, strict=True):
        while name in columns:
            name = f"`{name}`"
        columns[name] = cells
    return columns


def optional(package: str) -> ModuleType:
    """A package that riata can do without, and imports only when a result is asked for in its form."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {package}; run `pip install {package}`", name=package) from error
