"""The time and peak resident memory of the command on streamed files of three sizes. It needs Linux and disk space.

python benchmarks/stream.py [GIGABYTES] [--format csv|parquet]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from problems import correlated

COLUMNS, FILE_ROWS = 50, 250_000
JOBS = {
    "Elastic net, 10 folds": ["cv", "y ~ . - event", "--l1-ratio", "0.5"],
    "Logistic fit": ["fit", "event ~ . - y", "--family", "binomial"],
}


def write(path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    X = correlated(FILE_ROWS, COLUMNS, rng)[0]
    signal, region = X[:, ::5] @ np.linspace(-0.5, 0.5, COLUMNS // 5), rng.integers(0, 20, FILE_ROWS)
    signal += 0.02 * region
    frame = pl.DataFrame(X, schema=[f"x{j}" for j in range(COLUMNS)]).with_columns(
        region="r" + pl.Series(region).cast(pl.String),
        y=signal + rng.standard_normal(FILE_ROWS),
        event=(rng.logistic(size=FILE_ROWS) < signal).astype(np.int8),
    )
    frame.write_csv(path, float_precision=6) if path.suffix == ".csv" else frame.write_parquet(path)


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    # A child's own peak would count this process's memory, which it shares until it starts the command.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))])
        time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gigabytes", type=float, nargs="?", default=10)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    arguments = parser.parse_args()
    print("| Job | Files | Rows | Time | Per million rows | Peak memory |\n|" + " --- |" * 6)
    with tempfile.TemporaryDirectory() as folder:
        files = size = 0
        for target in [share * 1e9 * arguments.gigabytes for share in (0.1, 0.3, 1)]:
            while size < target:
                path = Path(folder, f"{files:04}.{arguments.format}")
                write(path, files)
                files, size = files + 1, size + path.stat().st_size
            os.sync()
            for name, (verb, formula, *options) in JOBS.items():
                # The first run after writing also waits for the disk.
                runs = [measure([sys.executable, "-m", "riata", verb, folder, formula, *options]) for _ in range(2)]
                seconds, peak = min(seconds for seconds, _ in runs), max(peak for _, peak in runs)
                millions = files * FILE_ROWS / 1e6
                figures = f"{millions:g} million | {seconds:.1f} s | {seconds / millions:.2f} s | {peak:.0f} MB"
                print(f"| {name} | {size / 1e9:.1f} GB {arguments.format} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
