"""Races riata, from the data to the answer, against the fastest peer that gives the same answer."""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
from races import GROUPS
from races.setting import Setting
from threadpoolctl import threadpool_limits

import riata


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the names of races or groups; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for riata and the peers")
    parser.add_argument("--adelie", help="an interpreter that has adelie, the fastest peer on most paths")
    parser.add_argument("--data", type=Path, help="a folder that has the public tables")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    riata.set_threads(options.threads)
    with threadpool_limits(options.threads), tempfile.TemporaryDirectory() as scratch:
        for group, races in GROUPS.items():
            chosen = [name for name in races if any(part in name or part == group for part in options.names)]
            if chosen:
                print(f"\n### {group}\n\n| Job | Fastest peer | Its ms | riata's ms | Lead |\n|" + " --- |" * 5)
            for name in chosen:
                rng = np.random.default_rng(options.seed)
                if race := races[name](Setting(rng, options.threads, options.adelie, options.data, Path(scratch))):
                    ours, peer, theirs = race.run()
                    lead = f"{theirs / ours:.1f}x" if theirs >= race.goal * ours else f"**{theirs / ours:.2f}x**"
                    print(f"| {name} | {peer} | {milliseconds(theirs)} | {milliseconds(ours)} | {lead} |", flush=True)


if __name__ == "__main__":
    main()
