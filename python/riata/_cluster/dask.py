"""A Dask frame's partitions, which are pandas frames."""

from collections.abc import Iterator
from typing import Any

from dask.delayed import delayed

from riata import _native
from riata._cluster import FAN_IN, PREDICTION, Predict
from riata._tables import table


class DaskFrame:
    def __init__(self, frame: Any) -> None:
        self._frame = frame.copy()  # Assigning to a column changes a frame in place.
        self._names = {str(name): name for name in frame.columns}
        # Dask may cut other columns into other partitions, so each choice keeps those that it had first.
        self._partitions: dict[tuple[str, ...], list[Any]] = {}

    def head(self) -> _native.Table:
        return table({name: [0.0] if _is_numeric(kind) else ["?"] for name, kind in self._frame.dtypes.items()})

    def run(self, task: bytes, columns: list[str], only_counts: bool) -> bytes:
        if tuple(columns) not in self._partitions:
            self._partitions[tuple(columns)] = self._frame[[self._names[name] for name in columns]].to_delayed()
        shared = delayed(task, traverse=False)
        results = [delayed(_apply)(shared, *numbered) for numbered in enumerate(self._partitions[tuple(columns)])]
        while len(results) > 1:
            results = [delayed(_merge)(*results[at : at + FAN_IN]) for at in range(0, len(results), FAN_IN)]
        return bytes(results[0].compute())

    def with_prediction(self, predict: Predict) -> Any:
        return self._frame.map_partitions(_predict, predict, meta=self._frame._meta.assign(**{PREDICTION: 0.0}))


def _is_numeric(kind: Any) -> bool:
    return kind.kind in "iuf"


def _apply(task: bytes, number: int, partition: Any) -> bytes:
    def tables() -> Iterator[_native.Table]:
        yield table(partition)

    return _native.apply_task(task, number, tables())


def _merge(*results: bytes) -> bytes:
    return _native.merge_results(results)


def _predict(partition: Any, predict: Predict) -> Any:
    return partition.assign(**{PREDICTION: predict(partition) if len(partition) else 0.0})
