"""Random problems are solved, and changes that should not matter do not. `RIATA_CASES` sets how many there are."""

import functools
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import FAMILIES, Objective, deviance, disguised, mean_of, random_problem
from support import dense, printed_by

import riata

CASES = int(os.environ.get("RIATA_CASES", "1000"))
pytestmark = pytest.mark.filterwarnings("ignore::riata.RankWarning", "ignore::riata.SeparationWarning")


def for_each_case(check, seeds):
    for seed in seeds:
        random = np.random.default_rng([seed, *check.__name__.encode()])
        try:
            check(random_problem(random), random)
        except Exception as error:
            error.add_note(f"in case {seed}")
            raise


def checked_means(problem, fit):
    """The fitted means, once they are shown to be optimal."""
    objective = Objective(problem, fit.names, fit.theta)
    used = objective.problem
    eta = used.predictor(fit.names, fit.finite_intercept, fit.finite_coef)
    separated = np.zeros(len(eta), bool)
    if fit.separation is not None:
        push = fit.separation.direction_intercept + used.columns(fit.names) @ fit.separation.direction
        separated = np.abs(push) > 1e-7 * np.abs(push).max()
        assert (used.y[separated] == (push[separated] > 0)).all()
        eta = np.where(separated, 0, eta)
    objective.check(eta, fit.finite_coef, fit.alpha, 1e-7, separated)
    losses = np.where(separated, 0, deviance(used.family, used.y, eta, fit.theta))
    assert abs(fit.deviance - used.w @ losses) <= 1e-8 * fit.deviance + 1e-9 * used.w.sum()
    means = np.full(len(problem.y), np.nan)
    means[problem.w > 0] = np.where(separated, used.y, mean_of(used.family, eta))
    return means


def assert_near(ours, theirs, tolerance):
    assert not (np.abs(ours - theirs) > tolerance * (1 + np.abs(theirs))).any(), np.nanmax(np.abs(ours - theirs))


def fits_agree(problem, random):
    other, origins = disguised(problem, random)
    assert_near(checked_means(other, other.fit()), checked_means(problem, problem.fit())[origins], 1e-4)


def paths_are_optimal(problem, random):
    problem = replace(problem, factors=np.where(problem.factors == 0, 0.1, problem.factors), alpha=1)
    problem, _ = disguised(problem, random)
    path = problem.model().path(problem.l1_ratio, **problem.per_column())
    index = random.integers(100)
    exact = path.at(path.alphas[index])
    objective = Objective(problem, path.names, exact.theta)
    for at in (0, 99, index):
        eta = objective.problem.predictor(path.names, path.intercepts[at], path.coefs[at])
        objective.check(eta, path.coefs[at], path.alphas[at], 1e-4)
    best = objective.value(
        objective.problem.predictor(path.names, exact.intercept, exact.coef), exact.coef, exact.alpha
    )
    assert objective.value(eta, path.coefs[index], exact.alpha) - best <= 1e-6 * objective.loss(objective.null)


def folds_are_refits(problem, random):
    """A ridge makes the coefficients unique, and so the predictions for held-out rows."""
    factors = np.where(problem.factors == 0, 0.1, problem.factors)
    lower = np.minimum(problem.lower, 0)
    problem = replace(problem, factors=factors, lower=lower, alpha=0.1, l1_ratio=min(problem.l1_ratio, 0.5))
    # Which columns are two-valued is settled on all rows, and a fold leaves out those that are constant in it.
    problem = replace(problem, standardize=bool(problem.standardize), intercept=True)
    other, _ = disguised(problem, random)
    cv = other.model().cv(other.l1_ratio, [other.alpha], folds=other.folds, **other.per_column())
    total, repeats = 0, 1 if problem.frequency is None else problem.frequency
    for fold in range(3):
        fit = replace(problem, theta=cv.best.theta, frequency=(problem.folds != fold) * repeats).fit()
        held = problem.keeping((problem.folds == fold) & (problem.w > 0))
        total += held.w @ deviance(held.family, held.y, held.predictor(fit.names, fit.intercept, fit.coef), fit.theta)
    assert_allclose(np.log(cv.mean_loss[0]), np.log(total / problem.w.sum()), rtol=5e-3, atol=5e-3)


def unbounded(problem, **changes):
    ones = np.ones_like(problem.factors)
    return replace(problem, factors=ones, lower=-np.inf * ones, upper=np.inf * ones, **changes)


def knots_are_optimal(problem, random):
    problem, _ = disguised(unbounded(problem, family="gaussian", theta=None, alpha=1, l1_ratio=1), random)
    lars = problem.model().lars()
    objective = Objective(problem, lars.names, None)
    for alpha, intercept, coef in zip(lars.alphas, lars.intercepts, lars.coefs, strict=True):
        objective.check(objective.problem.predictor(lars.names, intercept, coef), coef, alpha, 1e-7)


def modes_are_fits(problem, random):
    problem = unbounded(problem, alpha=problem.alpha or 0.1, levels=None)
    problem, _ = disguised(replace(problem, theta=2) if problem.family == "negative_binomial" else problem, random)
    model, noise = problem.model(), {"gaussian": {"sigma": 1}, "gamma": {"dispersion": 1}}.get(problem.family, {})
    flat = riata.Flat() if problem.intercept else None
    mode = model.mode(model.equivalent_prior(problem.alpha, problem.l1_ratio), intercept_prior=flat, **noise)
    objective = Objective(problem, mode.names, mode.theta)
    objective.check(objective.problem.predictor(mode.names, mode.intercept, mode.coef), mode.coef, problem.alpha, 2e-7)


def vanishing_penalties_are_none(problem, random):
    """Two columns are made near repeats, which leaves their span as it is."""
    problem = unbounded(replace(problem, theta=2) if problem.family == "negative_binomial" else problem, alpha=0)
    units = 2.0 ** np.round(np.log2(np.abs(problem.X).max(0, initial=1e-3)))
    X = np.round(problem.X / units * 256) / 256
    easy = replace(problem, X=X).fit()
    if X.shape[1] > 1 and easy.separation is None:
        X[:, 1] = X[:, 0] + X[:, 1] * 2.0 ** -random.integers(0, 27)
    hard = replace(problem, X=X * units, alpha=10.0 ** -random.integers(40, 300))
    deviances = [hard.fit().deviance]
    if easy.separation is None:
        deviances.append(hard.model().path(hard.l1_ratio, [0.1, hard.alpha]).deviances[-1])
    if problem.family == "gaussian":
        deviances.append(hard.model().lars().deviances[-1])
    assert_allclose(deviances, easy.deviance, atol=1e-6 * easy.null_deviance)


def diagnoses_agree(problem, random):
    problem = unbounded(problem, alpha=0)
    ours, theirs = problem.model(), disguised(problem, random)[0].model()
    tolerances = (sorted(model.vif().tolerance.values()) for model in (ours, theirs))
    assert_allclose(*tolerances, rtol=1e-6, atol=1e-9)
    if problem.family not in ("gaussian", "gamma"):
        ours, theirs = ours.separation(), theirs.separation()
        assert (ours.kind, ours.separated_rows) == (theirs.kind, theirs.separated_rows)


CHECKS = {
    fits_agree: 0.76,
    paths_are_optimal: 0.04,
    folds_are_refits: 0.04,
    knots_are_optimal: 0.04,
    modes_are_fits: 0.04,
    vanishing_penalties_are_none: 0.04,
    diagnoses_agree: 0.04,
}


@pytest.mark.parametrize("check", CHECKS)
def test_random_problems(check):
    for_each_case(check, range(round(CASES * CHECKS[check])))


@pytest.mark.parametrize(
    ("check", "seeds"),
    [
        (fits_agree, [17357, 20452, 40505, 43246, 45324, 47385]),  # Separation leaves one row, under bounds.
        (paths_are_optimal, [1575, 3341]),  # Some rows lose their curvature along the path.
        (vanishing_penalties_are_none, [3783, 6451, 19766, 29597]),  # Near repeats feign separation.
        (vanishing_penalties_are_none, [11290, 23040, 38624]),  # The last correlations of `lars` are tiny.
        (vanishing_penalties_are_none, [788, 9425, 10371, 16758, 33688]),  # Columns repeat both nearly and exactly.
    ],
)
def test_rare_cases(check, seeds):
    for_each_case(check, seeds)


def large_answers():
    """From problems with enough rows, or enough columns, to be split among threads."""
    answers, random = {}, np.random.default_rng(0)
    for family in FAMILIES:
        for rows, columns in [(20_000, 12), (150, 1500)]:
            problem = unbounded(random_problem(random, rows, columns, family), alpha=0.05, l1_ratio=0.5)
            model, name = problem.model(), f"{family} {rows}"
            cv = model.cv(0.5, [0.3, 0.1], folds=3)
            answers |= {f"{name} cv": cv.mean_loss, f"{name} path": dense(model.path(0.5, [0.2, 0.1]).coefs)}
            answers[f"{name} fit"] = problem.fit().coef
            if rows > columns:
                fit = model.fit()
                answers |= {f"{name} likeliest": fit.coef, f"{name} errors": fit.stderr}
                answers[f"{name} posterior"] = model.posterior(method="laplace").cov
    return answers


@pytest.fixture(scope="module")
def answers_under(tmp_path_factory):
    @functools.cache
    def answers_under(threads, simd):
        saved = tmp_path_factory.mktemp("answers") / "answers.npz"
        printed_by(f"""
            import os, sys
            os.environ["RIATA_SIMD"] = {simd!r}
            sys.path.insert(0, {str(Path(__file__).parent)!r})
            import numpy, riata, test_properties
            riata.set_threads({threads})
            numpy.savez({str(saved)!r}, **test_properties.large_answers())
        """)
        with np.load(saved) as answers:
            return dict(answers)

    return answers_under


@pytest.mark.parametrize("threads", [2, 5])
def test_the_thread_count_changes_no_bit(answers_under, threads):
    for name, expected in answers_under(1, "").items():
        assert answers_under(threads, "")[name].tobytes() == expected.tobytes(), name


@pytest.mark.parametrize("simd", ["avx2", "scalar"])
def test_the_instruction_set_changes_only_the_last_digits(answers_under, simd):
    for name, expected in answers_under(1, "").items():
        tolerance = 1e-4 if name.endswith(("cv", "path")) else 1e-6
        size = np.nanmax(np.abs(expected))
        assert_allclose(answers_under(2, simd)[name], expected, rtol=0, atol=tolerance * size, err_msg=name)
