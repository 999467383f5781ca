"""A Spark frame's partitions, which arrive as Arrow batches.

Most of a pass is Spark turning its rows into Arrow. So a model that takes many passes has Spark keep the batches, and one
that takes few sends its floats as one array, which Spark writes faster than separate columns.
"""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import RDD, StorageLevel, TaskContext
from pyspark.serializers import NoOpSerializer
from pyspark.sql import functions, types

from riata import _native
from riata._cluster import FAN_IN, PREDICTION, Predict
from riata._tables import column, table

RESULTS = "partition long, result binary"


class SparkFrame:
    def __init__(self, frame: Any, is_read_often: bool) -> None:
        self._kinds = {field.name: field.dataType for field in frame.schema.fields}
        # Spark would read a dot or a backtick in a name as syntax.
        self._aliases = {name: f"c{position}" for position, name in enumerate(frame.columns)}
        self._frame = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
        self._names: list[str] = frame.columns
        # A client of Spark Connect has no RDDs.
        self._kept: dict[tuple[str, ...], Any] | None = {} if is_read_often and "_jdf" in vars(frame) else None
        self._last_partition: int | None = None

    def head(self) -> _native.Table:
        # Not a dict, which would hide the repeated names that a join leaves.
        cells = ([0.0] if isinstance(self._kinds[name], types.NumericType) else ["?"] for name in self._names)
        return _native.Table.from_columns(
            [(name, column(cell, name)) for name, cell in zip(self._names, cells, strict=True)]
        )

    def run(self, task: bytes, columns: list[str], only_counts: bool) -> bytes:
        if self._kept is not None:
            if tuple(columns) not in self._kept:
                self._kept[tuple(columns)] = self._keep(columns)
            batches, schema = self._kept[tuple(columns)]
            results = batches.mapPartitions(partial(_apply_to_kept, task, schema))
            if batches.getNumPartitions() <= FAN_IN:
                return _native.merge_results([result for _, result in results.collect()])
            self._last_partition = batches.getNumPartitions() - 1
            return self._reduce(self._frame.sparkSession.createDataFrame(results, RESULTS))
        if only_counts:
            counts = self._frame.select(functions.spark_partition_id().alias("id")).groupBy("id").count().collect()
            self._last_partition = max((partition for partition, _ in counts), default=0)
            return _native.counted([tuple(row) for row in counts])
        floats = [name for name in columns if isinstance(self._kinds[name], types.DoubleType)]
        others = [name for name in columns if not isinstance(self._kinds[name], types.DoubleType)]
        array = f"array({', '.join(self._aliases[name] for name in floats)})"
        rows = self._frame.selectExpr([self._aliases[name] for name in others] + [f"{array} floats"] * bool(floats))
        return self._reduce(rows.mapInArrow(partial(_apply_to_rows, task, others, floats), RESULTS))

    def _keep(self, columns: list[str]) -> tuple[Any, Any]:
        """The columns' Arrow batches as a persisted RDD, with their schema."""
        rows = self._frame.selectExpr([self._aliases[name] for name in columns])
        # This is what `toArrow` collects. No public call gives it without a round trip through Python.
        java = rows._jdf.toArrowBatchRdd().toJavaRDD()
        batches: Any = RDD(java, rows.sparkSession.sparkContext, NoOpSerializer())
        weakref.finalize(self, _release, batches.persist(StorageLevel.MEMORY_AND_DISK_DESER))
        return batches, rows.limit(0).toArrow().rename_columns(columns).schema

    def _reduce(self, results: Any) -> bytes:
        # Only the survey comes before the partitions are counted, and its results are small.
        last = self._last_partition or 0
        while last >= FAN_IN:
            results = results.groupBy(functions.expr(f"partition div {FAN_IN}")).applyInArrow(_merge, RESULTS)
            last //= FAN_IN
        found = results.toArrow().sort_by("partition")
        if self._last_partition is None:
            self._last_partition = max(found["partition"].to_pylist(), default=0)
        return _native.merge_results(found["result"].to_pylist())

    def with_prediction(self, predict: Predict) -> Any:
        schema = types.StructType([*self._frame.schema.fields, types.StructField(PREDICTION, types.DoubleType())])
        return self._frame.mapInArrow(partial(_predict, predict, self._names), schema).toDF(*self._names, PREDICTION)


def _apply(task: bytes, batches: Iterable[Any]) -> tuple[int, bytes]:
    context = TaskContext.get()
    partition = context.partitionId() if context else 0
    return partition, _native.apply_task(task, partition, map(table, batches))


def _apply_to_kept(task: bytes, schema: Any, messages: Iterable[bytes]) -> list[tuple[int, bytes]]:
    return [_apply(task, (pa.ipc.read_record_batch(pa.py_buffer(message), schema) for message in messages))]


def _apply_to_rows(task: bytes, others: list[str], floats: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    def unpacked(batch: Any) -> Any:
        columns = batch.columns[: len(others)]
        if floats:
            values = batch["floats"].flatten().to_numpy(zero_copy_only=False)
            columns += list(values.reshape(-1, len(floats)).T.copy())
        return pa.record_batch(columns, names=others + floats)

    yield _row(*_apply(task, map(unpacked, batches)))


def _row(partition: int, result: bytes) -> Any:
    return pa.record_batch({"partition": pa.array([partition], pa.int64()), "result": pa.array([result], pa.binary())})


def _merge(results: Any) -> Any:
    merged = _native.merge_results(results.sort_by("partition")["result"].to_pylist())
    return pa.table(_row(results["partition"][0].as_py() // FAN_IN, merged))


def _predict(predict: Predict, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        yield batch.append_column(PREDICTION, pa.array(predict(batch.rename_columns(names)), from_pandas=True))


def _release(batches: Any) -> None:
    with suppress(Exception):  # The session may have stopped, which freed them too.
        batches.unpersist()
