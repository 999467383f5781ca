"""Frames that a cluster holds. Each adapter carries tasks and Arrow batches to the engine, and has no statistics."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar

from riata._arrays import Floats, is_instance
from riata._native import ModelError, Table

# How many results one task merges.
FAN_IN = 16
PREDICTION = "prediction"

Predict: TypeAlias = Callable[[Any], Floats]


class _Dask(Protocol):
    def map_partitions(self, *args: Any, **kwargs: Any) -> Any: ...


class _Spark(Protocol):
    def mapInArrow(self, *args: Any, **kwargs: Any) -> Any: ...


ClusterFrame: TypeAlias = _Dask | _Spark
Frame = TypeVar("Frame", bound=ClusterFrame)


class Adapter(Protocol):
    def head(self) -> Table:
        """Every column, with a stand-in of its kind."""

    def run(self, task: bytes, columns: list[str], only_counts: bool) -> bytes:
        """Applies a task to each partition, and merges the results in order."""

    def with_prediction(self, predict: Predict) -> Any:
        """The frame with one more column, computed lazily."""


def adapter(data: Any, *, is_read_often: bool = False) -> Adapter | None:
    """The adapter for a Dask or Spark frame; None for any other data."""
    if is_instance(data, "dask.dataframe", "DataFrame"):
        from riata._cluster.dask import DaskFrame

        return DaskFrame(data)
    if is_instance(data, "pyspark.sql", "DataFrame"):
        from riata._cluster.spark import SparkFrame

        return SparkFrame(data, is_read_often)
    return None


def predicted(frame: Any, cluster: Adapter, predict: Predict, offset: object) -> Any:
    if PREDICTION in frame.columns:
        raise ModelError(f"the frame has a column `{PREDICTION}` already; drop or rename it")
    if not isinstance(offset, str | None):
        raise ModelError("a cluster's frame needs `offset` as a column; give its name")
    return cluster.with_prediction(predict)
