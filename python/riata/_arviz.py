"""Posteriors as ArviZ holds them."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from riata import _native
from riata._result import optional

if TYPE_CHECKING:
    from arviz import InferenceData

    from riata._posterior import Posterior


def to_arviz(posterior: "Posterior", log_likelihood: bool) -> "InferenceData":
    """An `InferenceData` or, from ArviZ 1.0 on, the `xarray.DataTree` that replaces it."""
    # What may be refused as too large comes before the import, which takes seconds.
    pointwise = _native.posterior_log_likelihood(posterior._answer) if log_likelihood else None
    chains, draws = posterior.draws["intercept"].shape
    arviz, xarray = optional("arviz"), optional("xarray")

    by_draw = {"chain": np.arange(chains), "draw": np.arange(draws)}
    about = {
        "inference_library": "riata",
        "inference_library_version": _native.__version__,
        "method": posterior.method,
        "family": posterior.family,
        "link": posterior.link,
    }

    def drawn(values: NDArray[Any], *axes: str) -> tuple[tuple[str, ...], NDArray[Any]]:
        return ("chain", "draw", *axes), values.reshape(chains, draws, *values.shape[2:])

    # A learned scale may be named after a column. Neither a `DataTree` nor netCDF takes a slash in a variable's name,
    # and ArviZ cannot stack a variable that is empty.
    parameters = {
        name.replace("/", "\N{DIVISION SLASH}"): drawn(values, *["column"] * (name == "coef"))
        for name, values in posterior._unknown_draws().items()
        if values.size
    }
    by_column = {"column": list(posterior.names)} if posterior.names else {}
    groups = {"posterior": xarray.Dataset(parameters, by_draw | by_column, about)}
    if statistics := _native.posterior_transitions(posterior._answer):
        groups["sample_stats"] = xarray.Dataset(
            {name: drawn(values) for name, values in statistics.items()}, by_draw, about
        )
    if pointwise:
        rows, responses, values = pointwise
        by_row = {"observation": np.arange(len(rows)), "row": ("observation", rows)}
        values = values.reshape(len(rows), chains, draws).transpose(1, 2, 0)
        groups["log_likelihood"] = xarray.Dataset({"y": drawn(values, "observation")}, by_draw | by_row, about)
        groups["observed_data"] = xarray.Dataset({"y": ("observation", responses)}, by_row, about)

    is_old = arviz.__version__.startswith("0.")
    return cast("InferenceData", arviz.InferenceData(**groups) if is_old else xarray.DataTree.from_dict(groups))
