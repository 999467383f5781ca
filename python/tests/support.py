"""Data, and statements of what a right answer is that do not use riata."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import scipy.sparse as sp


def correlated(rows, columns, seed=0):
    """Columns in unlike units, each correlated with its neighbour, and a response that depends on the first three."""
    random = np.random.default_rng(seed)
    noise = random.standard_normal((rows, columns + 1))
    shape = noise[:, 1:] + noise[:, :-1]
    y = 5 + shape[:, :3] @ [2.0, -1.5, 1.0] + random.standard_normal(rows)
    return shape * random.uniform(0.1, 30, columns) + random.uniform(-9, 9, columns), y


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


def breach(X, y, intercept, coef, alpha, l1_ratio):
    """The distance of the gradient from the penalty's subdifferential, relative to the null model's gradient."""
    standard, b = (X - X.mean(0)) / X.std(0), coef * X.std(0)
    residual = y - intercept - X @ coef
    pull = standard.T @ residual / len(y) - alpha * (1 - l1_ratio) * b
    allowed = alpha * l1_ratio * np.where(b == 0, np.clip(pull / (alpha * l1_ratio or 1), -1, 1), np.sign(b))
    return max(np.abs(pull - allowed).max(), abs(residual.mean())) / np.abs(standard.T @ y / len(y)).max()


def in_our_order(theirs, names):
    """The position of each of `names` among the coefficients of a statsmodels formula fit."""
    spelled = [name.replace("[T.True]", "[true]").replace("[T.", "[") for name in theirs.params.index]
    return [spelled.index(name) for name in names]


def printed_by(script):
    """What a fresh interpreter prints. It can import the modules of this folder."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
