"""How processor time and memory grow when one size of a job grows tenfold, each in its own process. It needs Linux.

python benchmarks/scaling.py [WORD]
"""

import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pyarrow as pa
from memory import resident
from problems import gaussian, logistic

import riata
from riata import Model

Call = Callable[[], object]
RNG = np.random.default_rng(0)


def arrays(rows: int, columns: int, ask: Callable[[Model], object], family: str = "gaussian") -> Call:
    X, y = (gaussian if family == "gaussian" else logistic)(rows, columns, RNG)
    return lambda: ask(Model.from_arrays(X, y, family=family))


def levels(count: int) -> Call:
    shop = RNG.integers(0, count, 20 * count)
    table = {"y": RNG.standard_normal(count)[shop] + RNG.standard_normal(len(shop)), "shop": shop.astype(str)}
    return lambda: Model("y ~ C(shop)", table).fit(0.5 / count).summary()


def terms(count: int) -> Call:
    table = {f"x{j}": column for j, column in enumerate(RNG.standard_normal((count + 1, 20)))}
    formula = "x0 ~ " + " + ".join(f"x{j} + I(x{j}^2) + x{j}:x{j % count + 1}" for j in range(1, count + 1))
    return lambda: Model(formula, table).fit(0.5).predict(table)


def batches(count: int) -> Call:
    table = pa.table(dict(zip("xy", RNG.standard_normal((2, 100 * count)), strict=True)))
    file = NamedTemporaryFile(suffix=".arrow")  # noqa: SIM115 - the call keeps it open
    with pa.ipc.new_file(file.name, table.schema) as writer:
        writer.write_table(table, max_chunksize=100)
    return lambda: Model("y ~ x", file.name).fit()


def grid(count: int) -> np.ndarray:
    return np.geomspace(1, 1e-3, count)


# Each job's usual size, and the job at any size.
JOBS: dict[str, tuple[int, Callable[[int], Call]]] = {
    "Rows: least squares, 20 columns": (50_000, lambda n: arrays(n, 20, Model.fit)),
    "Rows: logistic `cv`, 20 columns": (5000, lambda n: arrays(n, 20, Model.cv, "binomial")),
    "Columns: lasso path, 100 rows": (5000, lambda p: arrays(100, p, Model.path)),
    "Columns: ridge path, 100 rows": (5000, lambda p: arrays(100, p, lambda model: model.path(l1_ratio=0))),
    "Levels: lasso, 20 rows a level": (2000, levels),
    "Variables in a formula, 3 terms each": (2000, terms),
    "Draws: logistic, 100 × 5": (1000, lambda k: arrays(100, 5, lambda model: model.posterior(draws=k), "binomial")),
    "Alphas: `cv`, 2,000 × 50": (100, lambda k: arrays(2000, 50, lambda model: model.cv(alphas=grid(k)))),
    "Folds: `cv`, 2,000 × 50": (10, lambda k: arrays(2000, 50, lambda model: model.cv(folds=k))),
    "Subsamples: 500 × 50": (100, lambda k: arrays(500, 50, lambda model: model.stability(subsamples=k))),
    "Batches of 100 rows in an Arrow file": (1000, batches),
}


def measure(name: str, size: int) -> tuple[float, float]:
    """The least processor time of two calls in milliseconds, and the megabytes that the first adds at its peak."""
    warnings.simplefilter("ignore")
    riata.set_threads(1)
    usual, make = JOBS[name]
    make(max(2, usual // 20))()  # the library's code is not the call's memory
    call, times, peaks = make(size), [], []
    for _ in range(2):
        Path("/proc/self/clear_refs").write_text("5")
        before, start = resident("VmRSS"), time.process_time()
        call()
        times.append(time.process_time() - start)
        peaks.append(resident("VmHWM") - before)
    return 1e3 * min(times), peaks[0] / 1e6


if __name__ == "__main__":
    print("| What grows | From | Time, ms | Growth | Extra memory, MB |\n|" + " --- |" * 5)
    with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name, (usual, _) in JOBS.items():
            if all(word in name for word in sys.argv[1:]):
                (time_1, memory_1), (time_10, memory_10) = (pool.apply(measure, (name, k * usual)) for k in (1, 10))
                figures = f"{time_1:.0f} → {time_10:.0f} | {time_10 / time_1:.1f} | {memory_1:.1f} → {memory_10:.1f}"
                print(f"| {name} | {usual:,} | {figures} |", flush=True)
