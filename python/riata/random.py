"""Random variates."""

import math

import numpy as np
from numpy.typing import ArrayLike

from riata import _native
from riata._arrays import Array, Floats, floats
from riata._native import DataError
from riata._options import whole_number

__all__ = ["polya_gamma"]


def polya_gamma(b: ArrayLike, c: ArrayLike = 0.0, *, seed: int | None = None) -> Floats:
    """Draws from the Pólya-Gamma distribution PG(b, c), in the shape to which `b` and `c` broadcast.

    Args:
        b: Positive shapes. The draws are exact for all, whole or not.
        c: Finite tilts.
        seed: The same seed gives the same draws at any thread count. Without one, every call gives new draws.
    """
    shapes, tilts = floats(b, "`b`")[0], floats(c, "`c`")[0]
    try:
        shape = np.broadcast_shapes(shapes.shape, tilts.shape)
    except ValueError:
        raise DataError(f"`b` has the shape {shapes.shape} and `c` {tilts.shape}; they must broadcast") from None
    if not (count := math.prod(shape)):
        return np.empty(shape)
    copies = sum(values.size > 1 and values.shape != shape for values in (shapes, tilts))
    _native.require_memory((1 + copies) * count, f"making {count} draws", "make them in several calls")

    def spread(values: Floats) -> Array:
        return np.ravel(values if values.size == 1 else np.broadcast_to(values, shape)), True

    seed = np.random.default_rng().bit_generator.random_raw() if seed is None else whole_number(seed, "seed")
    return _native.polya_gamma(spread(shapes), spread(tilts), seed).reshape(shape)
