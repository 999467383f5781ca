"""A Spark frame's partitions, which arrive as Arrow batches."""

import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions, types

from riata import _native
from riata._cluster import FAN_IN, PREDICTION, Predict
from riata._tables import table

RESULTS = "partition long, result binary"


class SparkFrame:
    def __init__(self, frame: Any, is_read_often: bool) -> None:
        self._frame = frame
        # Spark would read a dot or a backtick in a name as syntax.
        self._aliases = {name: f"c{position}" for position, name in enumerate(frame.columns)}
        self._numbered = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
        # Spark is slow to turn its rows into Arrow, so a model that takes many passes keeps what it got the first time.
        self._packed: dict[tuple[str, ...], Any] | None = {} if is_read_often else None
        self._last_partition: int | None = None

    def head(self) -> _native.Table:
        fields = self._frame.schema.fields
        return table({each.name: [0.0] if isinstance(each.dataType, types.NumericType) else ["?"] for each in fields})

    def run(self, task: bytes, columns: list[str], only_counts: bool) -> bytes:
        rows = self._numbered.selectExpr([self._aliases[name] for name in columns])
        if only_counts:
            counts = [tuple(row) for row in rows.groupBy(functions.spark_partition_id()).count().collect()]
            self._last_partition = max((partition for partition, _ in counts), default=0)
            return _native.counted(counts)
        if self._packed is None:
            results = rows.mapInArrow(partial(_apply, task, columns), RESULTS)
        else:
            if tuple(columns) not in self._packed:
                self._packed[tuple(columns)] = rows.mapInArrow(_pack, "batch binary").persist()
                weakref.finalize(self, _release, self._packed[tuple(columns)])
            results = self._packed[tuple(columns)].mapInArrow(partial(_apply_packed, task, columns), RESULTS)
        return self._reduce(results)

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
        names, added = self._frame.columns, types.StructField(PREDICTION, types.DoubleType())
        schema = types.StructType([*self._numbered.schema.fields, added])
        return self._numbered.mapInArrow(partial(_predict, predict, names), schema).toDF(*names, PREDICTION)


def _result(partition: int, result: bytes) -> Any:
    return pa.record_batch({"partition": pa.array([partition], pa.int64()), "result": pa.array([result], pa.binary())})


def _apply(task: bytes, names: list[str], batches: Iterator[Any]) -> Iterator[Any]:
    context = TaskContext.get()
    partition = context.partitionId() if context else 0
    tables = (table(batch.rename_columns(names)) for batch in batches)
    yield _result(partition, _native.apply_task(task, partition, tables))


def _pack(batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        yield pa.record_batch({"batch": pa.array([sink.getvalue().to_pybytes()], pa.binary())})


def _apply_packed(task: bytes, names: list[str], packed: Iterator[Any]) -> Iterator[Any]:
    return _apply(task, names, (pa.ipc.open_stream(cell.as_buffer()).read_next_batch() for batch in packed for cell in batch["batch"]))


def _merge(results: Any) -> Any:
    merged = _native.merge_results(results.sort_by("partition")["result"].to_pylist())
    return pa.table(_result(results["partition"][0].as_py() // FAN_IN, merged))


def _predict(predict: Predict, names: list[str], batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        yield batch.append_column(PREDICTION, pa.array(predict(batch.rename_columns(names)), from_pandas=True))


def _release(packed: Any) -> None:
    with suppress(Exception):  # The session may have stopped, which freed it too.
        packed.unpersist()
