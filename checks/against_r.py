"""Compares riata with R's lm, glm, car::vif and glmnet on real tables, which both read from the same CSV files.

python checks/against_r.py [--every N] [--rscript PATH] [--verbose]

It needs `pip install --group checks`, and R with car, glmnet and jsonlite. Each comparison ends in agreement, in a
kind of disagreement that a third calculation has settled, or in a fault; a fault makes the exit status 1.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from real_tables import Case, cases
from scipy import optimize, special

import riata

Floats = NDArray[np.float64]
FromR = dict[str, Any]
AGREES = "agrees"
TOLERANCE = 1e-6


class Fault(Exception):
    """A disagreement that nothing explains."""


def floats(values: ArrayLike) -> Floats:
    return np.array(values, dtype=np.float64)


def require(what: str, ours: ArrayLike, theirs: ArrayLike, scale: ArrayLike = 0.0, within: float = TOLERANCE) -> None:
    """Requires the difference to be small beside R's value plus `scale`."""
    ours, theirs = floats(ours), floats(theirs)
    if ours.shape != theirs.shape or not np.all(abs(ours - theirs) <= within * (abs(theirs) + floats(scale))):
        raise Fault(f"{what}: riata has {ours}, and R {theirs}")


def deviance(family: str, y: Floats, predictor: Floats) -> float:
    match family:
        case "gaussian":
            units = (y - predictor) ** 2
        case "binomial":
            units = 2 * np.logaddexp(0, (1 - 2 * y) * predictor)
        case "poisson":
            units = 2 * (special.xlogy(y, y) - y * predictor - y + np.exp(predictor))
        case _:
            units = 2 * (predictor - np.log(y) + y * np.exp(-predictor) - 1)
    return float(units.sum())


def separated_rows(family: str, x: Floats, y: Floats) -> int:
    """The most rows that one direction moves towards their outcomes, by linear programming."""
    movable = np.full(len(y), family == "binomial") | ((y == 0) & (family == "poisson"))
    if not (count := int(movable.sum())):
        return 0
    centred = x[:, 1:] - x[:, 1:].mean(axis=0)
    z = np.column_stack([x[:, 0], centred / np.maximum(centred.std(axis=0), 1e-300)])
    signed = (z * np.where(y > 0, 1, -1)[:, None])[movable]
    solved = optimize.linprog(
        np.r_[np.zeros(z.shape[1]), -np.ones(count)],
        A_ub=np.column_stack([-signed, np.eye(count)]),
        b_ub=np.zeros(count),
        A_eq=np.column_stack([z[~movable], np.zeros((len(y) - count, count))]),
        b_eq=np.zeros(len(y) - count),
        bounds=[(None, None)] * z.shape[1] + [(0, 1)] * count,
    )
    if not solved.success:
        raise Fault(f"the linear program failed: {solved.message}")
    return round(-solved.fun)


def compare_fit(case: Case, model: riata.Model, r: FromR) -> str:
    fit, theirs = model.fit(), r["fit"]
    require("rows", fit.observations, r["rows"])
    if "error" in theirs:
        return "R stops: " + theirs["error"]
    x, y = floats(r["x"]), floats(r["y"])
    coef, stderr = np.r_[fit.intercept, fit.coef], np.r_[fit.intercept_stderr, fit.stderr]
    their_coef, their_stderr = floats(theirs["coef"]), floats(theirs["stderr"])
    require("rank", fit.rank, theirs["rank"])
    known = np.isfinite(stderr)
    # The null deviance is itself rounding if the response is constant in the rows that are left.
    size = fit.null_deviance + 1e-4 * abs(y).sum()
    is_lower = fit.deviance < theirs["deviance"] - 1e-9 * size

    rows = model.separation().separated_rows
    if rows or not theirs["converged"]:
        require("separated rows", rows, separated_rows(case.family, x, y))
    if rows and is_lower and fit.deviance < theirs["deviance"] - TOLERANCE * size:
        return "separated; glm stops at a higher deviance"
    if rows:
        require("deviance in the limit", fit.deviance, theirs["deviance"], size)
        require("finite coefficients", coef[known], their_coef[known], stderr[known], within=1e-4)
        return "separated; the deviance and finite coefficients agree"

    require("deviance of the coefficients", fit.deviance, deviance(case.family, y, x @ coef), size, within=1e-8)
    if is_lower and not theirs["converged"]:
        return "glm does not converge; riata's deviance is lower"
    require("deviance", fit.deviance, theirs["deviance"], size, within=1e-8)
    if fit.deviance < 1e-13 * size or fit.residual_df == 0:
        return "perfect fit; the errors and AIC are rounding"
    require("AIC", fit.aic, theirs["aic"], len(y))
    if fit.rank == x.shape[1] and not known.all():
        raise Fault("a standard error is missing")
    require("coefficients", coef[known], their_coef[known], stderr[known], within=1e-5)
    require("standard errors", stderr[known], their_stderr[known], within=1e-5)
    if theirs["default_rank"] < fit.rank:
        return "agrees once R is told to keep nearly dependent columns"
    return AGREES if fit.rank == x.shape[1] else "dependent columns; all that is estimable agrees"


def vifs_by_qr(x: Floats, widths: list[int]) -> Floats:
    """Each term's generalised VIF: the squared volumes that it and the rest span, over that which all span."""
    z = x - x.mean(axis=0)

    def log_volume(columns: Floats) -> float:
        return float(np.log(abs(np.linalg.qr(columns, "r").diagonal())).sum())

    term = np.repeat(range(len(widths)), widths)
    apart = [log_volume(z[:, term == each]) + log_volume(z[:, term != each]) for each in range(len(widths))]
    return np.exp(2 * (floats(apart) - log_volume(z)))


def compare_vif(case: Case, model: riata.Model, r: FromR) -> str:
    vif, theirs = model.vif(), r["fit"].get("vif", r["fit"])
    ours = floats([*vif.values.values()])
    if "aliased" in theirs.get("error", ""):
        if np.isfinite(ours).all():
            raise Fault("R finds a dependency, but every VIF is finite")
        return "dependent columns; car stops, and riata's VIFs are infinite"
    if "error" in theirs:
        return "R stops: " + theirs["error"]
    if np.allclose(ours, floats(theirs["values"]), rtol=TOLERANCE, atol=0):
        return AGREES
    require("columns", len(vif.names) + 1, len(r["x"][0]))
    require("VIFs by QR", ours, vifs_by_qr(floats(r["x"])[:, 1:], [*vif.df.values()]))
    return "car gives NaN or loses digits; a QR factorisation agrees with riata"


def compare_path(case: Case, model: riata.Model, r: FromR) -> str:
    theirs, mix = r["path"], case.l1_ratio
    if "error" in theirs:
        model.path(mix)
        return "R stops: " + theirs["error"]
    x, y, scales, alphas = floats(theirs["x"]), floats(r["y"]), floats(theirs["scales"]), floats(theirs["alphas"])
    path = model.path(mix, alphas=alphas)

    def objective(alpha: float, intercept: float, coef: Floats) -> float:
        penalty = mix * abs(coef * scales).sum() + (1 - mix) / 2 * ((coef * scales) ** 2).sum()
        return deviance(case.family, y, intercept + x @ coef) / (2 * len(y)) + alpha * penalty

    their_coefs = floats(theirs["coefs"]) / scales
    their_intercepts = floats(theirs["intercepts"]) - their_coefs @ x.mean(axis=0)
    ours = floats([*map(objective, alphas, path.intercepts, path.coefs)])
    glmnets = floats([*map(objective, alphas, their_intercepts, their_coefs)])
    excess = (ours[: len(glmnets)] - glmnets) / (path.null_deviance / (2 * len(y)))
    if not excess.max() <= TOLERANCE:
        raise Fault(f"the objective is over glmnet's by {excess.max():.2g} of the null model's")
    if len(glmnets) < len(alphas):
        return "glmnet stops early; riata is no worse until then"
    return AGREES if excess.min() >= -TOLERANCE else "riata's objective is lower"


def modelled(case: Case) -> tuple[riata.Model, bool]:
    """The case's model, and whether it took riata's advice to write `C()` around a column."""
    formula, spelled_out = case.formula, case.r_formula
    while True:
        try:
            return riata.Model(formula, case.file, family=case.family, event=case.event), formula != case.formula
        except riata.DataError as error:
            advice = re.match(r"column (`.+?`) (looks like numbers|holds dates)", str(error))
            if advice is None or f"C({advice[1]})" in formula:
                raise
            formula = spelled_out = spelled_out.replace(advice[1], f"C({advice[1]})")


def comparisons(case: Case) -> Iterator[tuple[str, Callable[[Case, riata.Model, FromR], str]]]:
    yield "lm" if case.family == "gaussian" else f"glm, {case.family}", compare_fit
    if case.family == "gaussian":
        yield "car::vif", compare_vif
    if case.l1_ratio is not None:
        yield "glmnet", compare_path


def judge(chosen: list[Case], folder: Path, verbose: bool) -> bool:
    """Prints the count of each outcome, and says whether there was no fault."""
    outcomes = defaultdict(list)
    for case in chosen:
        r = json.loads((folder / f"{case.number}.json").read_text())
        label = f"{case.table}, {case.family}, {case.formula}"
        try:
            model, took_advice = modelled(case)
        except (riata.DataError, riata.ModelError) as error:
            has_one_class = case.family == "binomial" and len(set(r["y"])) == 1
            outcomes["formula", "refused: one class" if has_one_class else "FAULT"].append(f"{label}: {error}")
            continue
        if took_advice:
            outcomes["formula", "refused until a column is wrapped in C()"].append(label)
        for peer, compare in comparisons(case):
            try:
                if "error" in r:
                    raise Fault(f"R cannot read the table: {r['error']}")
                outcomes[peer, compare(case, model, r)].append(label)
            except (Fault, ValueError, riata.ConvergenceError) as error:
                outcomes[peer, "FAULT"].append(f"{label}: {error}")
    print(f"{len(chosen)} models of {len({case.table for case in chosen})} tables")
    for (peer, outcome), found in sorted(outcomes.items()):
        print(f"{len(found):6}  {peer}: {outcome}")
        if outcome == "FAULT" or (verbose and outcome != AGREES):
            print(*(f"          {each}" for each in found), sep="\n")
    return all(outcome != "FAULT" for _, outcome in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one table in N")
    parser.add_argument("--rscript", default="Rscript", metavar="PATH")
    parser.add_argument("--verbose", action="store_true", help="list the models behind each disagreement")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", riata.RankWarning)
    warnings.simplefilter("ignore", riata.SeparationWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        chosen = list(cases(folder, arguments.every))
        (folder / "cases.json").write_text(json.dumps([asdict(case) for case in chosen]))
        subprocess.run([arguments.rscript, Path(__file__).with_suffix(".R"), folder], check=True)
        sys.exit(0 if judge(chosen, folder, arguments.verbose) else 1)


if __name__ == "__main__":
    main()
