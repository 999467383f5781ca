"""Spark frames on a cluster of executor processes."""

import os
import shutil
import signal
import sys

import pytest
from numpy.testing import assert_allclose
from streaming import RESPONSES, TERMS, assert_same_answers, assert_same_fit, sales

import riata
from riata import Model

if not shutil.which("java"):
    pytest.skip("the Spark tests need Java", allow_module_level=True)
sql = pytest.importorskip("pyspark.sql", reason="the Spark tests need PySpark")


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = sql.SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
        session = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "400").getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def frame():
    return sales(3000)


def spread(spark, frame, count):
    """In `count` partitions by `town`, so that each lacks levels and some are empty."""
    return spark.createDataFrame(frame).repartition(count, "town").cache()


@pytest.mark.parametrize(("name", "count"), [("gaussian", 18), ("logit", 2)])
def test_answers_are_those_in_memory(spark, frame, name, count):
    response, options = RESPONSES[name]
    formula = f"{response} ~ {TERMS}"
    # Labelled folds come in the order of their first rows, so both models get the rows in Spark's order.
    rows = spread(spark, frame, count)
    assert_same_answers(Model(formula, rows, **options), Model(formula, rows.toArrow(), **options))


def test_numeric_columns_with_odd_names(spark, frame):
    frame = frame[["y", "a", "b"]].rename(columns={"a": "a.b c"})
    assert_same_fit(Model("y ~ .", spark.createDataFrame(frame)).fit(), Model("y ~ .", frame).fit(), digits=10)


def test_a_name_that_a_join_repeats_is_refused(spark, frame):
    with pytest.raises(riata.DataError, match="both named `a`"):
        Model("y ~ a", spark.createDataFrame(frame[["y", "a", "b"]]).toDF("y", "a", "a"))


@pytest.mark.parametrize(("setting", "value"), [("useLargeVarTypes", "true"), ("compression.codec", "zstd")])
def test_kept_batches_follow_the_arrow_settings(spark, frame, setting, value):
    response, options = RESPONSES["logit"]
    formula = f"{response} ~ a + town"
    spark.conf.set(f"spark.sql.execution.arrow.{setting}", value)
    try:
        fit = Model(formula, spark.createDataFrame(frame), **options).fit()
    finally:
        spark.conf.unset(f"spark.sql.execution.arrow.{setting}")
    assert_same_fit(fit, Model(formula, frame, **options).fit(), digits=6)


def test_an_executor_killed_in_the_middle_of_a_fit(spark, frame, tmp_path):
    armed = tmp_path / "armed"

    def read(batches):
        for batch in batches:
            yield batch
            if armed.exists():
                armed.unlink()
                # This worker's parent is PySpark's daemon, and that one's is the executor.
                with open(f"/proc/{os.getppid()}/stat") as status:
                    os.kill(int(status.read().rpartition(")")[2].split()[1]), signal.SIGKILL)

    if not os.path.exists("/proc/self/stat"):
        pytest.skip("finding the executor needs Linux")
    rows = spark.createDataFrame(frame).coalesce(2)
    model = Model("bought ~ a + town", rows.mapInArrow(read, rows.schema), family="binomial")
    armed.touch()
    # Labelled folds read the frame anew, and the executor takes its share of the packed rows with it.
    held = Model("bought ~ a + town", frame, family="binomial")
    ours, theirs = (each.cv(l1_ratio=0.5, alphas=[0.01], folds="fold") for each in (model, held))
    assert not armed.exists()
    assert_allclose(ours.mean_loss, theirs.mean_loss, rtol=1e-4)
    assert_same_fit(ours.best, theirs.best, digits=4)


def test_predictions_are_a_spark_frame(spark, frame):
    fit = Model("y ~ a + town", frame).fit()
    predicted = fit.predict(spark.createDataFrame(frame))
    assert isinstance(predicted, sql.DataFrame)
    assert_allclose(predicted.toPandas()["prediction"], fit.predict(frame), rtol=1e-12)


def test_a_bad_row_is_reported_with_its_partition(spark, frame):
    frame = frame.copy()
    frame.loc[1203, "claims"] = -2
    with pytest.raises(riata.DataError, match=r"partition 0: the response is -2 in row 1203 "):
        Model("claims ~ b", spark.createDataFrame(frame).coalesce(1), family="poisson")


def test_kept_batches_of_many_partitions_are_merged_and_then_freed(spark, frame):
    rows, kept = spark.createDataFrame(frame).repartition(17), spark.sparkContext._jsc.getPersistentRDDs
    before = len(kept())
    model = Model("bought ~ a + b", rows, family="binomial")
    assert_allclose(model.vif().values["a"], Model("~ a + b", frame).vif().values["a"], rtol=1e-12)
    assert len(kept()) == before + 1
    del model
    assert len(kept()) == before
