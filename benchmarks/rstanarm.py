"""An exact posterior with 4,000 draws beside rstanarm's, under the same priors. It needs R with rstanarm.

python benchmarks/rstanarm.py FILE [--rscript PATH]

FILE is a CSV whose response is `y`, such as posteriordb's diamonds.
"""

import argparse
import subprocess

import numpy as np
import pandas as pd
from harness import best_time
from numpy.testing import assert_array_less

import riata

# The QR form would be faster, but it moves the prior to other coordinates.
IN_R = """
suppressMessages(library(rstanarm))
table <- read.csv(commandArgs(TRUE)[1])
seconds <- system.time(fit <- stan_glm(
  y ~ ., data = table, prior = normal(0, 1), prior_intercept = normal(8, 10), prior_aux = student_t(3, 0, 10),
  chains = 4, cores = parallel::detectCores(), iter = 2000, refresh = 0, mean_PPD = FALSE, seed = 1
))[["elapsed"]]
cat(seconds, colMeans(as.matrix(fit))[2:ncol(table)])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.file)
    X, y = table.drop(columns="y").to_numpy(float), table["y"].to_numpy(float)
    X -= X.mean(0)  # rstanarm puts the intercept's prior at the column means
    priors = {"prior": riata.Normal(0, 1), "intercept_prior": riata.Normal(8, 10), "sigma": riata.HalfStudentT(3, 10)}
    ours, draws = best_time(lambda: riata.Model.from_arrays(X, y, standardize=False).posterior(**priors).draws["coef"])

    done = subprocess.run([arguments.rscript, "-e", IN_R, arguments.file], capture_output=True, text=True, check=True)
    theirs, *means = map(float, done.stdout.split())
    assert_array_less(np.abs(np.mean(draws, (0, 1)) - means), 0.25 * np.std(draws, (0, 1)))
    print(f"rstanarm {theirs:.1f} s, riata {1000 * ours:.1f} ms, lead {theirs / ours:,.0f}x")


if __name__ == "__main__":
    main()
