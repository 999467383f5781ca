"""Other programs' paths, each at a ladder of tolerances, and the test of their accuracy."""

import pickle
import subprocess
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Call, Timed
from problems import Array
from scipy import sparse, special
from scipy.interpolate import make_interp_spline
from sklearn import linear_model

from races.setting import Setting

# Intercepts, and a row of coefficients for each.
Answer = tuple[Any, Any]
LOOSE, TIGHT = 10.0 ** -np.arange(2, 8), 10.0 ** -np.arange(5, 13)


@cache
def adelie_worker(python: str) -> subprocess.Popen[bytes]:
    script = Path(__file__).parent.parent / "adelie_worker.py"
    return subprocess.Popen([python, "-I", "-Wignore", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@dataclass
class PathProblem:
    """Columns arrive scaled, so that every program solves the same problem."""

    X: Any
    y: Array
    alphas: Array
    family: str = "gaussian"
    l1_ratio: float = 1.0
    weights: Array | None = None
    lower: float | None = None

    def objectives(self, answer: Answer) -> Array:
        intercepts, coefs = answer[0], sparse.csr_array(answer[1], dtype=float)
        used = np.unique(coefs.indices)
        coefs = coefs[:, used].toarray()
        eta, y = self.X[:, used] @ coefs.T + intercepts, self.y[:, None]
        if self.family == "gaussian":
            losses = (y - eta) ** 2 / 2
        elif self.family == "binomial":
            losses = np.logaddexp(0, eta) - y * eta
        else:
            losses = np.exp(eta) - y * eta + special.xlogy(y, y) - y
        penalties = (self.l1_ratio * np.abs(coefs) + (1 - self.l1_ratio) / 2 * coefs**2).sum(1)
        return np.average(losses, 0, self.weights) + self.alphas * penalties

    def agrees(self, ours: Answer, theirs: Answer) -> bool:
        """Whether a peer's objective is within 1e-6 of the null model's of riata's, at every alpha."""
        if len(theirs[0]) < len(self.alphas):
            return False
        own, other = self.objectives(ours), self.objectives(theirs)
        assert (own - other).max() <= 1e-6 * own[0], "riata is short of the optimum"
        return bool((other - own).max() <= 1e-6 * own[0])

    def peers(self, setting: Setting) -> dict[str, Call | list[Call]]:
        """Roughly from the fastest, so that slow ones are soon given up."""
        (rows, columns), found = self.X.shape, dict[str, Call | list[Call]]()
        is_plain = self.family == "gaussian" and self.weights is None and not sparse.issparse(self.X)
        if is_plain and self.l1_ratio == 1 and rows > 2 * columns:
            found["scikit-learn's LARS"] = self.by_lars
        if setting.adelie:
            for threads in sorted({1, setting.threads}):
                tolerances = [partial(self.by_adelie, setting.adelie, threads, tol) for tol in TIGHT]
                found["adelie" + " with threads" * (threads > 1)] = tolerances
        if is_plain:
            found["scikit-learn"] = [partial(self.by_descent, tol) for tol in LOOSE]
        elif not setting.adelie or (self.family != "gaussian" and rows > 100 * columns):
            found["glum"] = [partial(self.by_glum, tol) for tol in LOOSE]
        return found

    def by_lars(self) -> Answer:
        X, y = self.X.astype(float, copy=False), self.y
        settings = {"alpha_min": 0.99 * self.alphas[-1], "max_iter": 10**5, "positive": self.lower is not None}
        knots, _, coefs = linear_model.lars_path_gram(X.T @ y, X.T @ X, n_samples=len(y), method="lasso", **settings)
        knots, first = np.unique(knots, return_index=True)
        return np.zeros(len(self.alphas)), make_interp_spline(knots, coefs.T[first], k=1)(self.alphas)

    def by_descent(self, tol: float) -> Answer:
        settings = {"alphas": self.alphas, "l1_ratio": self.l1_ratio, "positive": self.lower is not None}
        coefs = linear_model.enet_path(self.X, self.y, tol=tol, max_iter=10**5, copy_X=False, **settings)[1]
        return np.zeros(len(self.alphas)), coefs.T

    def by_glum(self, tol: float) -> Answer:
        from glum import GeneralizedLinearRegressor

        settings = {"alpha": list(self.alphas), "alpha_search": True, "l1_ratio": self.l1_ratio, "gradient_tol": tol}
        fit = GeneralizedLinearRegressor(family=self.family, **settings).fit(self.X, self.y, self.weights)
        return fit.intercept_path_, fit.coef_path_

    def by_adelie(self, python: str, threads: int, tol: float) -> Timed:
        worker, message = adelie_worker(python), {"threads": threads, "tol": tol, "irls_tol": tol}
        assert worker.stdin and worker.stdout
        if not vars(self).get("is_sent"):
            vars(self)["is_sent"] = True
            message |= {"X": self.X, "y": self.y.astype(self.X.dtype), "family": self.family, "weights": self.weights}
            message |= {"lower": self.lower, "alpha": self.l1_ratio, "lmda_path": self.alphas}
        pickle.dump(message, worker.stdin, protocol=4)
        worker.stdin.flush()
        return Timed(*pickle.load(worker.stdout))
