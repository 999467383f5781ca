"""Results as SVG pictures."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from riata import _native
from riata._options import whole_number
from riata._result import Result
from riata._tables import table

Kind: TypeAlias = Literal[
    "intervals",
    "coefficients",
    "path",
    "cv",
    "vif",
    "correlations",
    "prior",
    "trace",
    "residuals",
    "calibration",
    "stability",
]


@dataclass(frozen=True, repr=False)
class Plot:
    """A picture, which shows itself in a notebook."""

    svg: str
    """Its text, which needs no other file."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an SVG file. One at `path` is replaced whole or not at all."""
        _native.save_plot(self.svg, path)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<riata.Plot: show it in a notebook, or call save('plot.svg')>"


class Plottable(Result):
    """A result that can be drawn."""

    def plot(
        self,
        kind: Kind | None = None,
        data: Any = None,
        *,
        columns: str | Iterable[str] = (),
        per: Literal["sd", "unit"] = "sd",
        level: float = 0.95,
        width: int = 680,
    ) -> Plot:
        """Draws the result.

        Args:
            kind: What to show; by default the first that it can. A `Fit` has `"intervals"`, `"coefficients"`,
                `"residuals"` and `"calibration"`. A `Cv` has `"cv"`, and the last three of its best fit. A `Posterior`
                has `"intervals"`, `"prior"`, `"trace"`, `"residuals"` and `"calibration"`. A `Vif` has `"vif"` and
                `"correlations"`, a `Stability` has `"stability"` and `"path"`, and a `Path` or `Lars` has `"path"`.
            data: For residuals and calibration, a `Model`, or a table with the response. A fit holds no rows of its own.
            columns: The columns to show, in order; a factor's name stands for its levels. By default the most telling.
            per: Whether coefficients are per standard deviation of their columns, or per unit.
            level: The level of coefficients' intervals.
            width: In pixels, from 320 to 4,000.
        """
        from riata._model import Model

        rows = None if data is None else data._model if isinstance(data, Model) else table(data)
        names = [columns] if isinstance(columns, str) else [str(name) for name in columns]
        return Plot(_native.plot(self._answer, kind, rows, names, per, level, whole_number(width, "width", bits=32)))
