"""Solves pickled paths with adelie, which needs NumPy 1 and so runs in an environment of its own."""

import pickle
import sys
import time
from typing import Any

import adelie
import numpy as np
from scipy import sparse


def path(X: Any, y: Any, family: str, weights: Any, lower: Any, threads: int, **settings: Any) -> tuple[Any, Any]:
    wrap = adelie.matrix.sparse if sparse.issparse(X) else adelie.matrix.dense
    matrix = wrap(X.tocsc() if sparse.issparse(X) else X, method="naive", n_threads=threads)
    if lower is not None:
        settings["constraints"] = [adelie.constraint.lower(np.array([lower])) for _ in range(X.shape[1])]
    likelihood = getattr(adelie.glm, family)(y, weights=None if weights is None else weights / weights.sum())
    state = adelie.grpnet(
        matrix, likelihood, early_exit=False, progress_bar=False, n_threads=threads, max_iters=10**7, **settings
    )
    return state.intercepts, state.betas


if __name__ == "__main__":
    problem = {}
    while sys.stdin.buffer.peek(1):
        problem |= pickle.load(sys.stdin.buffer)
        start = time.perf_counter()
        answer = path(**problem)
        pickle.dump((time.perf_counter() - start, answer), sys.stdout.buffer)
        sys.stdout.flush()
