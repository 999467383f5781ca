"""Draws the leads in the tables of docs/performance.md as docs/performance.svg."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

PAGE = Path(__file__).parent.parent / "docs/performance.md"


def leads() -> dict[str, list[float]]:
    """Under each heading, the last cell of every row that races a peer."""
    found: dict[str, list[float]] = {}
    heading = ""
    for line in PAGE.read_text().splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif (lead := re.search(r"\| \**([\d.,]+)x\** \|$", line)) and "riata's" not in line:
            found.setdefault(heading, []).append(float(lead[1].replace(",", "")))
    return found


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "riata", "font.family": "sans-serif"})
    groups = leads()
    figure, axes = plt.subplots(figsize=(8, 1 + 0.42 * len(groups)), layout="constrained")
    for row, values in enumerate(map(np.sort, groups.values())):
        heights = row + 0.14 * (np.arange(len(values)) % 3 - 1)
        axes.scatter(values, heights, s=18, c=np.where(values >= 2, "#0072b2", "#d55e00"), zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(2, color="grey", linewidth=0.8, linestyle="--")
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100]
    axes.set(xscale="log", xlabel="The fastest peer's time over riata's; each dot is one job")
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_yticks(range(len(groups)), list(groups))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
