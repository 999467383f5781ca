"""Saved models."""

import os

from riata import _native
from riata._fit import Fit
from riata._posterior import Posterior


def load(path: str | os.PathLike[str]) -> Fit | Posterior:
    """Reads what `save` wrote. A damaged file, or one from a newer format, is a `DataError`. No code in a file is run."""
    is_fit, answer = _native.load(path)
    return Fit(answer) if is_fit else Posterior(answer)
