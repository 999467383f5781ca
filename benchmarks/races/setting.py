"""What every race is told."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import Race
from numpy.random import Generator


@dataclass(frozen=True)
class Setting:
    rng: Generator
    threads: int
    # An interpreter that has adelie.
    adelie: str | None
    # A folder of public tables.
    data: Path | None
    scratch: Path


Races = dict[str, Callable[[Setting], Race | None]]
