"""The resident memory that a call adds to its input, each in a process of its own. It needs Linux.

python benchmarks/memory.py
"""

import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from problems import CLAIMS_FORMULA, claims, gaussian

from riata import Model

Job = tuple[int, Callable[[], object]]


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def dense_path(rows: int, columns: int, order: str) -> Job:
    X, y = gaussian(rows, columns, np.random.default_rng(0), order)
    return X.nbytes, lambda: Model.from_arrays(X, y).path()


def sparse_path() -> Job:
    from scipy import sparse

    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 50_000), density=0.002, format="csc", rng=rng)
    y = X[:, :200] @ rng.standard_normal(200) + 0.1 * rng.standard_normal(100_000)
    return X.data.nbytes + X.indices.nbytes, lambda: Model.from_arrays(X, y).path(alphas=np.geomspace(0.05, 0.001, 100))


def factor_fit() -> Job:
    import pandas as pd

    frame = pd.DataFrame(claims(5_000_000, np.random.default_rng(0)))
    return frame.memory_usage().sum(), lambda: Model(CLAIMS_FORMULA, frame, family="poisson").fit()


JOBS: dict[str, Callable[[], Job]] = {
    **{
        f"path, {rows:,} × {columns:,}, order {order}": partial(dense_path, rows, columns, order)
        for rows, columns in [(200_000, 200), (2_000_000, 10), (500, 20_000), (100, 100_000)]
        for order in "FC"
    },
    "path, sparse 100,000 × 50,000": sparse_path,
    "Poisson fit, 5,000,000 rows, 300 levels": factor_fit,
}


def measure(name: str) -> str:
    Model.from_arrays(
        *gaussian(50, 2000, np.random.default_rng(0))
    ).path()  # the library's code is not the call's memory
    size, call = JOBS[name]()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident("VmRSS")
    call()
    extra = resident("VmHWM") - before
    return f"| {name} | {size / 1e6:.0f} MB | {extra / 1e6:.0f} MB | {extra / size:.0%} |"


if __name__ == "__main__":
    print("| Job | Input | Extra at the peak | Share |\n|" + " --- |" * 4)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(measure, JOBS):
            print(row, flush=True)
