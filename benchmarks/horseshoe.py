"""Effective draws a second under the default horseshoe: riata beside NumPyro's NUTS, on the same model.

    python benchmarks/horseshoe.py FILE FAMILY [--seconds 150]

FILE is a CSV whose first column is the response, such as the riboflavin (gaussian) or colon (binomial) data. The figure
is the least bulk effective size among the global scale and the ten largest coefficients, for each second of processor
time. Both samplers run on one core.

riata runs at its defaults, and all of its time counts: four warm-ups, the draws and the diagnostics. NumPyro runs one
chain of the non-centred model in single precision, its default, and draws until `--seconds` have passed. Only the time
of its kept draws counts: neither compilation nor warm-up does. A second figure charges it the warm-up that
chains as long as riata's would need. It needs pandas, ArviZ and NumPyro.
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import arviz
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import riata

Floats = NDArray[np.float64]

GOAL = 5
BATCH = 50


@dataclass(frozen=True)
class Run:
    """Draws by chain, and the processor time that they took."""

    scale: Floats
    coef: Floats
    seconds: float
    remark: str
    # What its warm-up took, unless `seconds` includes that.
    warm_up: float = 0.0

    def report(self, name: str, columns: NDArray[np.intp]) -> float:
        """Prints the run, and returns its effective draws a second."""
        sizes = [float(arviz.ess(values)) for values in (self.scale, *(self.coef[..., j] for j in columns))]
        print(f"{name}: {self.scale.size} draws in {self.seconds:.1f} s; {self.remark}")
        print(f"  median global scale {np.median(self.scale):.3g}; means {self.coef.mean((0, 1))[columns].round(2)}")
        print(f"  effective sizes {np.round(sizes).astype(int)}: {min(sizes) / self.seconds:.2f} a second", flush=True)
        return min(sizes) / self.seconds


def with_riata(X: Floats, y: Floats, family: str, draws: int) -> Run:
    start = time.process_time()
    posterior = riata.Model.from_arrays(X, y, family=family).posterior(draws=draws, progress=False)
    seconds = time.process_time() - start
    return Run(posterior.draws["global_scale"], posterior.draws["coef"], seconds, f"method {posterior.method}")


def horseshoe(y: Floats, family: str) -> Callable[[Any], None]:
    """riata's default priors for standardised columns, as a NumPyro model."""
    import numpyro
    from numpyro import distributions as dist

    rows, is_gaussian, mean = len(y), family == "gaussian", y.mean()
    centre, spread = (mean, y.std()) if is_gaussian else (np.log(mean / (1 - mean)), 1.0)
    error = (spread if is_gaussian else (mean * (1 - mean)) ** -0.5) / rows**0.5

    def model(X: Any) -> None:
        columns = X.shape[1]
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

    return model


def with_numpyro(X: Floats, y: Floats, family: str, warm_up: int, seconds: float) -> Run:
    import jax
    from numpyro.infer import NUTS, init_to_median

    deadline, arguments = time.perf_counter() + seconds, (jax.numpy.asarray(X),)
    kernel = NUTS(horseshoe(y, family), init_strategy=init_to_median)
    state = kernel.init(jax.random.key(0), warm_up, model_args=arguments)
    constrain = kernel.postprocess_fn(arguments, {})

    def step(state: Any, _: None) -> tuple[Any, tuple[Any, ...]]:
        state = kernel.sample(state, arguments, {})
        values = constrain(state.z)
        return state, (values["global_scale"], values["coef"], state.diverging, state.num_steps)

    batch = jax.jit(lambda state: jax.lax.scan(step, state, length=BATCH))
    # A second batch may be compiled anew for the types that the first returns.
    jax.block_until_ready(batch(batch(state)[0]))
    start = time.process_time()
    for _ in range(-(-warm_up // BATCH)):
        state, _ = jax.block_until_ready(batch(state))
    warming, start, batches = time.process_time() - start, time.process_time(), list[Any]()
    while not batches or time.perf_counter() < deadline:
        state, drawn = jax.block_until_ready(batch(state))
        batches.append(drawn)
    spent = time.process_time() - start
    scale, coef, diverging, steps = (np.concatenate(part) for part in zip(*batches, strict=True))
    remark = f"{steps.mean():.0f} steps a draw, {diverging.sum()} divergences; its warm-up took {warming:.1f} s"
    return Run(scale[None], coef[None], spent, remark, warming)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("family", choices=["gaussian", "binomial"])
    parser.add_argument("--draws", type=int, default=1000, help="in each of riata's chains")
    parser.add_argument("--warm-up", type=int, default=500, help="NumPyro's draws of warm-up")
    parser.add_argument("--seconds", type=float, default=150, help="NumPyro's time, with its warm-up")
    options = parser.parse_args()
    # JAX's idle threads would add to its processor time.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    riata.set_threads(1)
    table = pd.read_csv(options.file).to_numpy(float)
    X, y = (table[:, 1:] - table[:, 1:].mean(0)) / table[:, 1:].std(0), table[:, 0]

    ours = with_riata(X, y, options.family, options.draws)
    largest = np.argsort(-np.abs(ours.coef.mean((0, 1))))[:10]
    rate = ours.report("riata", largest)
    peer = with_numpyro(X, y, options.family, options.warm_up, options.seconds)
    lead = rate / peer.report("NumPyro", largest)
    print(f"riata gives {lead:.1f} times the effective draws a second (the goal is {GOAL})")
    drawing = peer.seconds * options.draws / peer.scale.size
    lead *= 1 + peer.warm_up / drawing
    print(f"and {lead:.1f} times if NumPyro too pays for a warm-up in each chain of {options.draws} draws")


if __name__ == "__main__":
    main()
