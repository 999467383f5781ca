"""Dask frames on a cluster of worker processes."""

import os

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pytest
from numpy.testing import assert_allclose
from streaming import RESPONSES, TERMS, assert_same_answers, assert_same_fit, sales

import riata
from riata import Model


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def frame():
    return sales(3000)


def spread(frame, count):
    """In `count` partitions, of which the second is empty."""
    size = -(-len(frame) // (count - 1))
    parts = [frame.iloc[start : start + size] for start in range(0, len(frame), size)]
    return dd.from_map(lambda part: part, [parts[0], frame.iloc[:0], *parts[1:]], meta=frame.iloc[:0])


@pytest.mark.parametrize(("name", "count"), [("gaussian", 40), ("logit", 4), ("poisson", 3)])
def test_answers_are_those_in_memory(client, frame, name, count):
    response, options = RESPONSES[name]
    formula = f"{response} ~ {TERMS}"
    assert_same_answers(Model(formula, spread(frame, count), **options), Model(formula, frame, **options))


def test_categories_that_each_partition_found_for_itself(frame):
    rows = spread(frame, 5).astype({"town": "category"})
    assert_same_fit(Model("y ~ a + town", rows).fit(), Model("y ~ a + town", frame).fit(), digits=10)


def test_a_gaussian_model_reads_each_partition_twice_in_all(frame):
    reads = []
    rows = dd.from_map(
        lambda start: reads.append(start) or frame.iloc[start : start + 1000], [0, 1000, 2000], meta=frame.iloc[:0]
    )
    with dask.config.set(scheduler="synchronous"):
        model = Model(f"y ~ {TERMS}", rows)
        model.cv(l1_ratio=[0.5, 1]), model.fit(), model.vif(), model.lars(), model.posterior()
    assert sorted(reads) == [0, 0, 1000, 1000, 2000, 2000]


def test_a_worker_killed_in_the_middle_of_a_fit(client, frame, tmp_path):
    armed = tmp_path / "armed"

    def read(start):
        if start == 2000 and armed.exists():
            armed.unlink()
            os._exit(9)
        return frame.iloc[start : start + 500]

    model = Model("bought ~ a + town", dd.from_map(read, range(0, 3000, 500), meta=frame.iloc[:0]), family="binomial")
    armed.touch()
    ours, theirs = model.fit(), Model("bought ~ a + town", frame, family="binomial").fit()
    assert not armed.exists()
    assert_same_fit(ours, theirs)
    assert_allclose(ours.stderr, theirs.stderr, rtol=1e-6)


def test_predictions_are_a_dask_frame(client, frame):
    model = Model("y ~ a + town", frame)
    for result in [model.fit(), model.posterior()]:
        predicted = result.predict(spread(frame, 4))
        assert isinstance(predicted, dd.DataFrame)
        assert_allclose(predicted.compute()["prediction"], result.predict(frame), rtol=1e-12)


def test_a_bad_row_is_reported_with_its_partition(client, frame):
    frame = frame.copy()
    frame.loc[2003, "b"] = np.inf
    with pytest.raises(riata.DataError, match=r"partition 3: .*`b`.* row 3 "):
        Model("y ~ b", spread(frame, 4))


def test_categories_of_numbers_that_each_partition_found_for_itself(frame):
    frame = frame.assign(dose=np.select([frame.index < 1000, frame.index < 2000], [10, 2], 1) + 20 * frame.flag)
    with dask.config.set(scheduler="synchronous"):
        ours = Model("y ~ dose", spread(frame, 4).astype({"dose": "category"})).fit()
    assert_same_fit(ours, Model("y ~ dose", frame.astype({"dose": "category"})).fit(), digits=10)


@pytest.mark.parametrize("name", ["a", "w", "town"])
def test_a_change_to_any_column_between_passes_is_refused(frame, name):
    frame = frame.copy()
    rows = dd.from_map(lambda start: frame.iloc[start : start + 1500], [0, 1500], meta=frame.iloc[:0])
    with dask.config.set(scheduler="synchronous"):
        model = Model("cost ~ a + town", rows, family="gamma", weights="w")
        frame.loc[0, name] = frame.loc[2999, name]
        with pytest.raises(riata.DataError, match="changed"):
            model.fit()


def test_assigning_to_a_frame_does_not_change_its_model(frame):
    rows = dd.from_pandas(frame, npartitions=2)
    with dask.config.set(scheduler="synchronous"):
        model = Model("y ~ a", rows)
        rows["a"] = -rows["a"]
        ours, theirs = model.cv(folds="fold"), Model("y ~ a", frame).cv(folds="fold")
    assert_allclose(ours.mean_loss, theirs.mean_loss, rtol=1e-9)
