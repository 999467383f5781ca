"""A small result of each kind that can be saved.

Running this file adds those that `saved/` lacks, with what they answer. Files there stand for ones that users keep, so
they are never written again.
"""

import json
import warnings
from pathlib import Path

import numpy as np

import riata
from riata import Cauchy, Flat, HalfCauchy, Horseshoe, InverseGamma, Model, MultivariateNormal, Normal

FOLDER = Path(__file__).parent / "saved" / "1"
ROWS = {
    "x": [1.5, 2.25, 3.0, 4.75, 5.5, 6.0, 7.25, 8.5, 9.0, 10.5, 11.0, None],
    "z": [0.3, 1.9, 0.7, 2.4, 1.1, 0.2, 2.8, 1.6, 0.9, 2.1, 1.3, 0.5],
    "town": ["Ely", "Rye", "Ayr"] * 4,
    "y": [3.1, 7.4, 4.2, 11.9, 12.3, 8.8, 17.1, 19.6, 13.4, 22.2, 23.9, 5.0],
    "count": [1, 3, 0, 4, 2, 0, 9, 5, 0, 14, 6, 0],
    "sold": [0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 0],
}
WIDE = np.sin(np.arange(1.0, 29) ** 2).reshape(4, 7)
SHORT = {"chains": 2, "draws": 8}


def of(formula, family="gaussian", **keywords):
    return Model(formula, ROWS, family=family, **keywords)


def wide():
    return Model.from_arrays(WIDE, [1.25, -0.5, 2.0, 0.75])


TRANSFORMS = "log1p(x) + log2(z) + log10(x) + sqrt(x) + exp(z) + abs(z) + I(-x^2 / 3 + z * x - 1)"
KINDS = {
    "elastic-net": lambda: of(f"y ~ {TRANSFORMS} + poly(x, 2) + town * z + offset(log(z))").fit(0.05, 0.5),
    "lasso-of-arrays": lambda: wide().fit(0.1),
    "least-squares": lambda: of("y ~ x + town", weights="z").fit(robust="HC3"),
    "least-norm": lambda: of("y ~ 0 + x + z + I(x + z)").fit(),
    "negative-binomial": lambda: of("count ~ x", "negative_binomial", offset="z").fit(),
    "firth": lambda: of("sold ~ x + town", "binomial", link="probit").fit(firth=True),
    "separated": lambda: of("count ~ x + town", "poisson").fit(),
    "mode": lambda: of("y ~ x + z", "gamma").mode({"x": Cauchy(0, 1), "z": riata.Laplace(0, 1)}),
    "exact": lambda: of("y ~ x + town").posterior(**SHORT),
    "exact-conjugate": lambda: of("y ~ x + z").posterior(
        MultivariateNormal([0, 1], [[2, 1], [1, 3]], per_sigma=True), intercept_prior=Flat(), sigma=InverseGamma(2, 3)
    ),
    "exact-wide": lambda: wide().posterior(Normal(0, 1), sigma=0.5, **SHORT),
    "laplace": lambda: of("y ~ x + z", "gamma").posterior(method="laplace", **SHORT),
    "gibbs-horseshoe": lambda: of("y ~ x + z").posterior(Horseshoe(), sigma=HalfCauchy(2), method="gibbs", **SHORT),
    "nuts": lambda: of("sold ~ x + z", "binomial").posterior(Normal(0, HalfCauchy(1)), method="nuts", **SHORT),
    "heavy-tails": lambda: of("count ~ town", "poisson", coding="full").posterior(Cauchy(0, 2.5), **SHORT),
}


def made(kind):
    with warnings.catch_warnings(action="ignore"):
        return KINDS[kind]()


def figures(result):
    """What a result answers, as arrays by name."""
    new = ROWS if result.formula else WIDE
    found = {"coef": result.coef, "response": result.predict(new), "link": result.predict(new, scale="link")}
    if isinstance(result, riata.Posterior):
        intervals = result.predictive(new, 0.9)
    elif hasattr(result, "stderr"):
        intervals = result.confidence(new, 0.9)
    else:
        return found
    table = result.table(0.9)
    ends = {"lower": intervals.lower, "upper": intervals.upper, "table_lower": table.lower, "table_upper": table.upper}
    return found | ends | {"cov": result.cov}


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        if not (FOLDER / f"{kind}.json").exists():
            result = made(kind)
            result.save(FOLDER / f"{kind}.json")
            expected = {name: list(map(repr, values.ravel().tolist())) for name, values in figures(result).items()}
            (FOLDER / f"{kind}.expected.json").write_text(json.dumps(expected) + "\n")
