"""Effective draws a second under the default horseshoe: riata's Gibbs sampler beside NumPyro's NUTS.

    python benchmarks/horseshoe.py FILE FAMILY [--sampler riata|numpyro] [--chains 4] [--draws 1000]

FILE is a CSV whose first column is the response, such as the riboflavin (gaussian) or colon (binomial) data. The figure
is the least bulk effective size among the global scale and the ten largest coefficients, over the processor time with
warm-up. It needs pandas, ArviZ and NumPyro.
"""

import argparse
import time
from typing import Any

import arviz
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def with_riata(X: Floats, y: Floats, family: str, chains: int, draws: int) -> tuple[Floats, Floats]:
    import riata

    drawn = riata.Model.from_arrays(X, y, family=family).posterior(method="gibbs", chains=chains, draws=draws).draws
    return drawn["global_scale"], drawn["coef"]


def with_numpyro(X: Floats, y: Floats, family: str, chains: int, draws: int) -> tuple[Floats, Floats]:
    import jax
    import numpyro
    from numpyro import distributions as dist

    rows, columns = X.shape
    is_gaussian, mean = family == "gaussian", y.mean()
    centre, spread = (mean, y.std()) if is_gaussian else (np.log(mean / (1 - mean)), 1.0)
    error = (spread if is_gaussian else (mean * (1 - mean)) ** -0.5) / rows**0.5

    def model(X: Any) -> None:
        scale = numpyro.sample("global_scale", dist.HalfCauchy(rows / (10 * columns - rows) * error))
        slab = numpyro.sample("slab", dist.InverseGamma(2, 2 * (2.5 * spread) ** 2))
        local = scale * numpyro.sample("local", dist.HalfCauchy(1).expand([columns]))
        standard = numpyro.sample("standard", dist.Normal().expand([columns]))
        coef = numpyro.deterministic("coef", standard * local / (1 + local**2 / slab) ** 0.5)
        predictor = numpyro.sample("intercept", dist.Normal(centre, 2.5 * spread)) + X @ coef
        if is_gaussian:
            numpyro.sample("y", dist.Normal(predictor, numpyro.sample("sigma", dist.Exponential(1 / spread))), obs=y)
        else:
            numpyro.sample("y", dist.Bernoulli(logits=predictor), obs=y)

    settings = {"num_warmup": draws, "num_samples": draws, "num_chains": chains, "chain_method": "sequential"}
    chain = numpyro.infer.MCMC(numpyro.infer.NUTS(model), progress_bar=False, **settings)
    chain.run(jax.random.key(0), X)
    drawn = chain.get_samples(group_by_chain=True)
    return np.asarray(drawn["global_scale"]), np.asarray(drawn["coef"])


def main() -> None:
    samplers = {"riata": with_riata, "numpyro": with_numpyro}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("family", choices=["gaussian", "binomial"])
    parser.add_argument("--sampler", choices=samplers, default="riata")
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--draws", type=int, default=1000)
    options = parser.parse_args()
    table = pd.read_csv(options.file).to_numpy(float)
    X, y = (table[:, 1:] - table[:, 1:].mean(0)) / table[:, 1:].std(0), table[:, 0]

    start = time.process_time()
    scale, coef = samplers[options.sampler](X, y, options.family, options.chains, options.draws)
    seconds = time.process_time() - start
    largest = np.argsort(-np.abs(coef.mean((0, 1))))[:10]
    sizes = [float(arviz.ess(values)) for values in (scale, *(coef[..., column] for column in largest))]
    print(f"global scale: median {np.median(scale):.3g}; largest: {largest}, {coef.mean((0, 1))[largest].round(3)}")
    print(f"effective sizes {np.round(sizes)} in {seconds:.1f} s: {min(sizes) / seconds:.2f} a second")


if __name__ == "__main__":
    main()
