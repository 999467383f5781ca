"""A table with every awkward kind of column, and the comparison of a streamed model with the same one in memory."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

RESPONSES = {
    "gaussian": ("y", {}),
    "logit": ("bought", {"family": "binomial"}),
    "cloglog": ("bought", {"family": "binomial", "link": "cloglog"}),
    "poisson": ("claims", {"family": "poisson", "offset": "exposure"}),
    "gamma": ("cost", {"family": "gamma", "weights": "w"}),
    "negative_binomial": ("claims", {"family": "negative_binomial", "frequency": "repeats"}),
}
TERMS = "a + b + stamp + poly(c, 2) + town + flag + town:b"


def sales(rows, seed=0):
    """Sorted by `town`, so that most partitions lack a level."""
    random = np.random.default_rng(seed)
    a, noise, c, stamp = random.normal(size=(4, rows))
    town = np.sort(random.choice(["Ayr", "Ely", "Rye", "Wem"], rows, p=[0.05, 0.4, 0.35, 0.2]))[::-1]
    exposure, flag = random.normal(0, 0.3, rows), random.random(rows) < 0.3
    eta = 0.5 * a - 0.3 * noise + 0.2 * stamp + 0.1 * c**2 + 0.4 * (town == "Rye") - 0.3 * flag
    frame = pd.DataFrame({"a": a, "b": 0.8 * a + 0.6 * noise, "c": c + 50, "stamp": stamp + 1e9, "town": town})
    frame = frame.assign(flag=flag, exposure=exposure, w=random.uniform(0.5, 2, rows), fold=random.integers(0, 4, rows))
    frame = frame.assign(
        repeats=random.integers(0, 4, rows),
        y=eta + random.normal(size=rows),
        bought=np.where(random.random(rows) < 1 / (1 + np.exp(-eta)), "yes", "no"),
        claims=random.poisson(np.exp(eta + exposure) * random.gamma(3, 1 / 3, rows)),
        cost=np.exp(eta) * random.gamma(2, 0.5, rows),
    )
    frame.loc[random.choice(rows, 7, replace=False), "a"] = np.nan
    return frame


def assert_same_fit(streamed, held, digits=6):
    """Slopes per standard deviation are all under about one here, and the intercept is about 1e9 times one of them."""
    assert streamed.names == held.names
    assert streamed.dropped_rows == held.dropped_rows
    assert_allclose(streamed.coef, held.coef, rtol=10.0**-digits, atol=10.0**-digits)
    assert_allclose(streamed.deviance, held.deviance, rtol=10.0**-digits)


def assert_same_answers(streamed, held):
    """One question of each kind."""
    assert streamed.is_streamed and not held.is_streamed
    ours, theirs = streamed.fit(), held.fit()
    assert_same_fit(ours, theirs)
    assert_allclose(ours.stderr, theirs.stderr, rtol=1e-6)
    assert_allclose([ours.aic, ours.bic], [theirs.aic, theirs.bic], rtol=1e-8)
    ours, theirs = (model.cv(l1_ratio=0.5, alphas=[0.1, 0.01, 0.001], folds="fold") for model in (streamed, held))
    assert_allclose(ours.mean_loss, theirs.mean_loss, rtol=1e-4)
    assert_allclose(ours.fold_losses, theirs.fold_losses, rtol=1e-3)
    assert_same_fit(ours.one_se, theirs.one_se, digits=4)
    assert_allclose(list(streamed.vif().values.values()), list(held.vif().values.values()), rtol=1e-8)
    ours, theirs = streamed.posterior(method="laplace"), held.posterior(method="laplace")
    assert_allclose(ours.coef, theirs.coef, rtol=1e-5, atol=1e-6)
    assert_allclose(np.diag(ours.cov), np.diag(theirs.cov), rtol=1e-5)
    assert_allclose(ours.log_evidence, theirs.log_evidence, rtol=1e-7)
