"""Random penalised problems, changes that should not matter, and their optimality conditions in plain NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, ndtr, xlogy

import riata

LINKS = ("logit", "probit", "cloglog")
FAMILIES = ("gaussian", *LINKS, "poisson", "gamma", "negative_binomial")


def keywords(family):
    return {"family": "binomial", "link": family} if family in LINKS else {"family": family}


def mean_of(family, eta):
    if family in LINKS:
        return {"logit": expit, "probit": ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta))}[family](eta)
    return eta if family == "gaussian" else np.exp(eta)


def responses(family, eta, random, trials=1):
    mean = mean_of(family, eta)
    if family in LINKS:
        return random.binomial(trials, mean) / trials
    if family == "gaussian":
        return mean + random.standard_normal(len(eta))
    spread = 1 if family == "poisson" else random.gamma(3, 1 / 3, len(eta))
    return mean * spread if family == "gamma" else random.poisson(mean * spread).astype(float)


def score(family, y, eta, theta):
    """The derivative of half the unit deviance."""
    if family == "gaussian":
        return eta - y
    if family == "logit":
        return (1 - y) * expit(eta) - y * expit(-eta)
    if family == "probit":
        density = -(eta**2 + np.log(2 * np.pi)) / 2
        return (1 - y) * np.exp(density - log_ndtr(-eta)) - y * np.exp(density - log_ndtr(eta))
    mean = np.exp(np.clip(eta, -600, 600))
    if family == "cloglog":
        return (1 - y) * mean - y * mean / np.expm1(np.minimum(mean, 700))
    return (mean - y) / (1 if family == "poisson" else mean if family == "gamma" else 1 + mean / theta)


def deviance(family, y, eta, theta):
    """The unit deviance."""
    if family == "gaussian":
        return (y - eta) ** 2
    if family in LINKS:
        if family == "cloglog":
            rate = np.exp(np.clip(eta, -600, 600))
            event, other = np.log(-np.expm1(-rate)), -rate
        else:
            event, other = (log_ndtr(t) if family == "probit" else -np.logaddexp(0, -t) for t in (eta, -eta))
        return 2 * (xlogy(y, y) + xlogy(1 - y, 1 - y) - y * event - (1 - y) * other)
    mean = np.exp(eta)
    if family == "gamma":
        return 2 * (y / mean - 1 - np.log(y) + eta)
    rest = y - mean
    if family != "poisson":
        # The argument of `log1p` stays positive, so that a huge mean cannot round it to -1.
        rest = (y + theta) * np.sign(rest) * np.log1p(np.abs(rest) / (np.minimum(y, mean) + theta))
    return 2 * (xlogy(y, y) - y * eta - rest)


@dataclass
class Problem:
    """`factors`, `lower` and `upper` have a value for each column of `X`, and a last one for all of `levels`."""

    family: str
    theta: float | None
    X: np.ndarray
    levels: np.ndarray | None
    storage: str
    y: np.ndarray
    weights: np.ndarray | None
    frequency: np.ndarray | None
    offset: np.ndarray | None
    folds: np.ndarray
    intercept: bool
    standardize: bool | str
    alpha: float
    l1_ratio: float
    factors: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def w(self):
        return np.ones(len(self.y)) * _given(self.weights, 1) * _given(self.frequency, 1)

    @property
    def terms(self):
        return [f"x{j}" for j in range(self.X.shape[1])] + ["g"] * (self.levels is not None)

    def rows(self):
        if self.levels is not None:
            return dict(zip(self.terms, [*self.X.T, self.levels], strict=True))
        return {"C": np.ascontiguousarray, "F": np.asfortranarray, "sparse": sp.csc_array}[self.storage](self.X)

    def model(self):
        options = keywords(self.family) | {"theta": self.theta, "standardize": self.standardize}
        options |= {"weights": self.weights, "frequency": self.frequency, "offset": self.offset}
        if self.levels is None:
            return riata.Model.from_arrays(self.rows(), self.y, intercept=self.intercept, **options)
        formula = f"y ~ {self.intercept:d} + " + " + ".join(self.terms)
        return riata.Model(formula, self.rows() | {"y": self.y}, **options)

    def per_column(self):
        given = {"penalty_factor": (self.factors, 1), "lower": (self.lower, -np.inf), "upper": (self.upper, np.inf)}
        return {
            name: dict(zip(self.terms, values.tolist(), strict=False))
            for name, (values, default) in given.items()
            if (values != default).any()
        }

    def fit(self, solver="auto"):
        return self.model().fit(self.alpha, self.l1_ratio, solver=solver, **self.per_column())

    def columns(self, names):
        """The matrix that has these names."""
        return np.column_stack([self.X, *(self.levels == name[2:-1] for name in names[self.X.shape[1] :])])

    def predictor(self, names, intercept, coef):
        return intercept + self.columns(names) @ coef + _given(self.offset, 0)

    def keeping(self, rows):
        per_row = ("X", "levels", "y", "weights", "frequency", "offset", "folds")
        return replace(self, **{name: value[rows] for name in per_row if (value := getattr(self, name)) is not None})

    def scaled(self):
        """Which columns of `X` are penalised per standard deviation."""
        distinct = 1 + np.count_nonzero(np.diff(np.sort(self.X[self.w > 0], axis=0), axis=0), axis=0)
        return distinct > {True: 1, "continuous": 2, False: np.inf}[self.standardize]


def _given(values, default):
    return default if values is None else values


class Objective:
    """The documented objective of a problem, over the rows that have weight."""

    def __init__(self, problem, names, theta):
        self.problem, self.theta = problem.keeping(problem.w > 0), theta
        problem, own = self.problem, problem.X.shape[1]
        self.share, X = problem.w / problem.w.sum(), problem.columns(names)
        centred = X - X[0] - self.share @ (X - X[0])
        self.scales = np.ones(len(names))
        self.scales[:own] = np.where(problem.scaled(), np.sqrt(self.share @ centred[:, :own] ** 2), 1)
        self.standard = (centred if problem.intercept else X) / self.scales
        term = np.minimum(np.arange(len(names)), own)
        self.factors, self.lower, self.upper = problem.factors[term], problem.lower[term], problem.upper[term]
        self.null = np.zeros(len(X)) + _given(problem.offset, 0)
        if problem.intercept:
            reach = 30 + np.abs(self.null).max() + (np.abs(problem.y).max() if problem.family == "gaussian" else 0)
            self.null += brentq(lambda shift: self.scores(self.null + shift).sum(), -reach, reach, xtol=1e-13)
        self.lengths = np.sqrt(self.share @ self.standard**2)
        self.null_gradient = np.abs(self.scores(self.null) @ self.standard)

    def scores(self, eta):
        return self.share * score(self.problem.family, self.problem.y, eta, self.theta)

    def loss(self, eta):
        return self.share @ deviance(self.problem.family, self.problem.y, eta, self.theta) / 2

    def value(self, eta, coef, alpha):
        size, mix = np.abs(coef * self.scales), self.problem.l1_ratio
        factors = np.where(np.isinf(self.factors), 0, self.factors)
        return self.loss(eta) + alpha * factors @ (mix * size + (1 - mix) / 2 * size**2)

    def check(self, eta, coef, alpha, tolerance, separated=False):
        """The gradient is within the tolerance of the penalty's subdifferential. Separated rows have none."""
        scores = np.where(separated, 0, self.scores(eta))
        is_held = np.isinf(self.factors)
        assert (coef[is_held] == np.clip(0, self.lower, self.upper)[is_held]).all()
        assert (self.lower <= coef).all() and (coef <= self.upper).all()
        strength, b, mix = alpha * np.where(is_held, 0, self.factors), coef * self.scales, self.problem.l1_ratio
        smooth, kink = scores @ self.standard + strength * (1 - mix) * b, strength * mix
        rightwards = np.where(coef < self.upper, -smooth - np.where(b >= 0, kink, -kink), 0)
        leftwards = np.where(coef > self.lower, smooth + np.where(b > 0, kink, -kink), 0)
        breach = np.where(is_held, 0, np.maximum(rightwards, leftwards))
        rounding = 1e-11 * (1 + np.abs(self.problem.y).max())
        assert (breach <= tolerance * self.null_gradient.max() + rounding * self.lengths).all(), "not optimal"
        if self.problem.intercept:
            per_length = self.null_gradient / np.where(self.lengths > 0, self.lengths, 1)
            assert abs(scores.sum()) <= tolerance * per_length.max() + rounding, "the intercept is not optimal"


def random_problem(random, rows=None, columns=None, family=None):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    def sometimes(share, values):
        return values if random.random() < share else None

    family = family or pick("gaussian", *FAMILIES)
    rows, columns = rows or pick(8, 15, 33, 70, 130), columns or pick(1, 2, 3, 5, 9, 20)
    shape = random.standard_normal((rows, columns)) + pick(0, 0, 1, 5) * random.standard_normal((rows, 1))
    shape *= random.random((rows, columns)) < pick(1, 1, 0.5, 0.15)
    kind = random.random(columns)
    shape = np.where(kind < 0.15, shape > 0, np.where(kind < 0.25, np.round(shape), shape))
    if columns > 2:
        shape[:, -1] = pick(shape[:, 0], shape[:, 0] - shape[:, 1], 0, 1, *[shape[:, -1]] * 12)
    units = 10 ** random.uniform(-1.5, 1.5, columns)
    X = (shape + pick(0, 0, 3) * random.standard_normal(columns)) * units
    codes = random.permutation(np.arange(rows) % pick(2, 3, 6))
    levels = sometimes(1 / 3, np.array(list("abcdef"))[codes])
    offset = sometimes(0.4, random.normal(0, 0.5, rows))
    signal = shape[:, :3] @ random.standard_normal(min(columns, 3)) + random.standard_normal(6)[codes] / 2
    eta = signal / max(1, signal.std()) + _given(offset, 0) + pick(-1, 0, 1)
    trials = random.integers(1, 9, rows) if family in LINKS and random.random() < 0.25 else None
    y = responses(family, np.clip(eta, -6, 6), random, _given(trials, 1))
    weights = sometimes(0.4, random.lognormal(0, 1, rows) * (random.random(rows) < 0.95)) if trials is None else trials
    frequency = sometimes(0.3, random.integers(0, 4, rows))
    # Each of the three folds has both outcomes, in rows that count.
    y[:6] = [0, 0, 0, 1, 1, 1] if family in LINKS else y[:6] + np.repeat([0, 1], 3)
    for values in (weights, frequency):
        if values is not None:
            values[:6] = np.maximum(values[:6], 1)

    def per_term(share, default, *choices):
        return random.choice([default, *choices], columns + 1) if random.random() < share else default * ones

    ones, per_unit = np.ones(columns + 1), np.append(1 / units, 1)
    lower = per_term(0.25, -np.inf, 0, -0.2, 0.05) * per_unit
    return Problem(
        family=family,
        theta=pick(None, 0.5, 20) if family == "negative_binomial" else None,
        X=X,
        levels=levels,
        storage=pick("C", "F", "sparse"),
        y=y,
        weights=weights,
        frequency=frequency,
        offset=offset,
        folds=np.arange(rows) % 3,
        intercept=random.random() < 0.75,
        standardize=pick(True, True, "continuous", False),
        alpha=0.0 if random.random() < 0.15 else 10 ** random.uniform(-3, 0),
        l1_ratio=pick(0.0, 0.05, 0.5, 1.0, 1.0),
        factors=per_term(0.35, 1.0, 1, 0, 0.3, 4, np.inf),
        lower=lower,
        upper=np.maximum(lower, per_term(0.25, np.inf, 0, 0.2) * per_unit),
    )


def disguised(problem, random):
    """The same problem after some changes that should not matter, and for each of its rows the original's."""
    (rows, columns), changes = problem.X.shape, random.random(8) < 0.6
    reorders, permutes, rescales, renames, repeats, moves, restores, reweighs = changes
    if rescales:
        units = np.append(np.where(problem.scaled(), 10 ** random.uniform(-6, 6, columns), 1), 1)
        X = (problem.X + problem.intercept * random.integers(-20, 20, columns) * problem.X.std(0)) * units[:-1]
        problem = replace(problem, X=X, lower=problem.lower / units, upper=problem.upper / units)
    if permutes:
        order = np.append(random.permutation(columns), columns)
        per_term = {name: getattr(problem, name)[order] for name in ("factors", "lower", "upper")}
        problem = replace(problem, X=problem.X[:, order[:-1]], **per_term)
    # Without a penalty the first level is the reference, which bounds and an infinite factor are measured from.
    is_plain = np.isinf(problem.lower[-1]) and np.isinf(problem.upper[-1]) and problem.factors[-1] < np.inf
    if renames and problem.levels is not None and (problem.alpha > 0 or is_plain):
        names = random.permutation(list("uvwxyz"))
        problem = replace(problem, levels=names[np.unique(problem.levels, return_inverse=True)[1]])
    if moves and problem.intercept:
        problem = replace(problem, offset=_given(problem.offset, np.zeros(rows)) + random.normal(0, 5))
    if restores:
        problem = replace(problem, storage=random.choice(["C", "F", "sparse"]))
    # Weights are also how much the data say about an unknown θ.
    if reweighs and problem.family not in (*LINKS, "negative_binomial"):
        problem = replace(problem, weights=_given(problem.weights, np.ones(rows)) * 10 ** random.uniform(-6, 6))
    origins = np.arange(rows)
    if repeats and problem.frequency is not None:
        origins, problem = np.repeat(origins, problem.frequency), replace(problem, frequency=None)
    origins = random.permutation(origins) if reorders else origins
    return problem.keeping(origins), origins
