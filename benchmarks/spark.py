"""riata beside MLlib, on one Spark session and one cached frame. It needs Java.

python benchmarks/spark.py [--rows 1000000] [--columns 50] [--no-cv]
"""

import argparse
import os
import sys
import tempfile

import numpy as np
import pandas as pd
from harness import once
from problems import correlated
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession

from riata import Model

ALPHAS = np.geomspace(0.5, 0.001, 20)
PARTITIONS = 4


def write(rows: int, columns: int, folder: str) -> list[str]:
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(columns)]
    X, signal = correlated(rows, columns, rng)
    y = 1.5 * signal + rng.standard_normal(rows)
    # MLlib's ridge is per standard deviation of the response, so with that at one the two objectives are the same.
    frame = pd.DataFrame(X, columns=names).assign(y=y / y.std(), event=1.0 * (rng.logistic(size=rows) < signal))
    for part, chosen in enumerate(np.array_split(np.arange(rows), PARTITIONS)):
        frame.iloc[chosen].to_parquet(f"{folder}/{part}.parquet")
    return names


def main(rows: int, columns: int, cv: bool) -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local-cluster[2,1,4096]").config("spark.executor.memory", "4g")
    spark = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        names = write(rows, columns, folder)
        frame = spark.read.parquet(folder).cache()
        frame.count()
        vectors = VectorAssembler(inputCols=names, outputCol="features").transform(frame)
        net = LinearRegression(labelCol="y", regParam=0.01, elasticNetParam=0.5)
        grid = ParamGridBuilder().addGrid(net.regParam, ALPHAS.tolist()).build()
        search = CrossValidator(
            estimator=net, estimatorParamMaps=grid, evaluator=RegressionEvaluator(labelCol="y"), numFolds=10
        )
        races = [
            ("Elastic net", 6, lambda: net.fit(vectors), lambda: Model("y ~ . - event", frame).fit(0.01, 0.5)),
            (
                "Logistic",
                3,
                lambda: LogisticRegression(labelCol="event").fit(vectors),
                lambda: Model("event ~ . - y", frame, family="binomial").fit(),
            ),
            (
                "10 folds, 20 alphas",
                1,
                lambda: search.fit(vectors).bestModel,
                lambda: Model("y ~ . - event", frame).cv(l1_ratio=0.5, alphas=ALPHAS).best,
            ),
        ]
        print(f"| {rows:,} × {columns} | MLlib | riata | Lead | Largest difference |\n|" + " --- |" * 5)
        for name, repeats, peer, ours in races if cv else races[:2]:
            # The two take turns, so that neither pays alone for the JVM's warming up.
            turns = [(once(ours), once(peer)) for _ in range(repeats)]
            (our_time, fit), (their_time, model) = (
                min(side, key=lambda run: run.seconds) for side in zip(*turns, strict=True)
            )
            gap = np.abs(fit.coef - model.coefficients.toArray()).max()
            print(
                f"| {name} | {their_time:.2f} s | {our_time:.2f} s | {their_time / our_time:.1f}x | {gap:.0e} |",
                flush=True,
            )
    spark.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--no-cv", dest="cv", action="store_false", help="leave out MLlib's 200 fits")
    main(**vars(parser.parse_args()))
