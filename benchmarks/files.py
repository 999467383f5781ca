"""From a CSV file to a cross-validated lasso: the `riata` command beside Polars followed by scikit-learn.

    python benchmarks/files.py [--command target/release/riata] [--megabytes 500] [--columns 50] [--digits 6]

Both sides get the same ten folds and 100 penalties, and must agree on the best. riata's time is that of the whole
process; the peers' leaves out their imports, and is the best of `LassoCV`'s settings. The last figure is the command's
time on a small file. It needs Polars and scikit-learn, and writes its files to a temporary folder.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

FOLDS = 10


def write(path: Path, megabytes: float, columns: int, digits: int | None) -> None:
    """Correlated columns of unit variance, a response that depends on five of them, and the folds."""
    random, rows = np.random.default_rng(0), int(min(megabytes * 100, 10_000))
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            noise = random.standard_normal((rows, columns + 1))
            X = (noise[:, 1:] + noise[:, :-1]) / 2**0.5
            y = X[:, :5].sum(axis=1) + 3 * random.standard_normal(rows)
            # Each fold is a run of rows within each block.
            frame = pl.DataFrame({"y": y, "fold": np.arange(rows) * FOLDS // rows}).hstack(pl.from_numpy(X))
            frame.write_csv(file, include_header=file.tell() == 0, float_precision=digits)


def timed(job: Callable[[], Any], repeats: int) -> tuple[float, float, Any]:
    """The least wall time and processor time, children included, and the answer."""
    walls, processors, answer = [], [], None
    for _ in range(repeats):
        wall, processor = time.perf_counter(), sum(os.times()[:4])
        answer = job()
        walls.append(time.perf_counter() - wall)
        processors.append(sum(os.times()[:4]) - processor)
    return min(walls), min(processors), answer


def with_riata(command: str, path: Path) -> Any:
    options = ["--folds", "fold", "--standardize", "false", "--json"]
    return json.loads(subprocess.check_output([command, "cv", path, "y ~ . - fold", *options]))


def with_peers(path: Path, alphas: list[float], jobs: int) -> float:
    frame = pl.read_csv(path)
    X, y, folds = frame.drop("y", "fold").to_numpy(), frame["y"].to_numpy(), PredefinedSplit(frame["fold"].to_numpy())
    return float(LassoCV(alphas=alphas, cv=folds, precompute=True, copy_X=False, n_jobs=jobs).fit(X, y).alpha_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--command", default="target/release/riata", help="the native command")
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--digits", type=int, default=6, help="after the point; 0 writes numbers in full")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def report(name: str, job: Callable[[], Any]) -> tuple[float, Any]:
        wall, processor, answer = timed(job, options.repeats)
        print(f"{name:40} {wall:6.2f} s, {processor:6.2f} s of processor time", flush=True)
        return wall, answer

    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.csv"), Path(folder, "small.csv")
        write(large, options.megabytes, options.columns, options.digits or None)
        ours, answer = report("riata cv", partial(with_riata, options.command, large))
        report("Polars' read_csv alone", lambda: pl.read_csv(large).height)
        peers = [
            report(f"Polars, then LassoCV(n_jobs={jobs})", partial(with_peers, large, answer["alphas"], jobs))
            for jobs in (1, -1)
        ]
        theirs, alpha = min(peers)
        if not np.isclose(alpha, answer["alpha_min"], rtol=0.25):
            raise SystemExit(f"the penalties differ: {answer['alpha_min']} and {alpha}")
        print(f"riata is {theirs / ours:.1f} times as fast, with the penalty {answer['alpha_min']:.3g} to {alpha:.3g}")

        write(small, 0.05, 10, options.digits or None)
        walls = [timed(partial(with_riata, options.command, small), 1)[0] for _ in range(50)]
        print(f"riata cv on {small.stat().st_size // 1000} kB: {1000 * statistics.median(walls):.1f} ms (median)")


if __name__ == "__main__":
    main()
