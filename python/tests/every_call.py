"""One call of each kind that starts threads or shares state, for the tests of threads, forks and interrupts."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

import riata
from riata import Model


def calls(folder, rows=6000):
    """Functions by name, which share their models and results. Each returns text with all of its answer's digits."""
    warnings.simplefilter("ignore", riata.SamplingWarning)
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 24))
    y = X[:, 0] + random.standard_normal(rows)
    frame = pd.DataFrame(X[:, :4]).add_prefix("x").assign(town=random.choice(["Ayr", "Ely", "Rye"], rows), y=y > 0)
    csv, parquet = f"{folder}/rows.csv", f"{folder}/rows.parquet"
    frame.to_csv(csv, index=False)
    frame.to_parquet(parquet, row_group_size=rows // 4)

    dense, sparse = Model.from_arrays(X, y), Model.from_arrays(sp.csc_array(X * (X > 1)), y > 0, family="binomial")
    table, streamed = Model("y ~ .", frame, family="binomial"), Model("y ~ .", parquet, family="binomial", stream=True)
    fit, path, exact, laplace = table.fit(), dense.path(), dense.posterior(draws=20), table.posterior(method="laplace")
    alphas = [0.1, 0.01]
    questions = {
        "csv": lambda: Model("x0 ~ .", csv).fit(),
        "parquet": lambda: Model("x0 ~ .", riata.read_table(parquet)).fit(),
        "arrow": lambda: Model("x0 ~ .", pa.table(frame)).fit(),
        "streamed csv": lambda: Model("x0 ~ .", csv, stream=True).cv(alphas=alphas),
        "streamed fit": streamed.fit,
        "arrays": lambda: Model.from_arrays(X, y).fit(),
        "sparse": lambda: sparse.fit(0.01),
        "cv": lambda: table.cv(alphas=alphas, folds=3),
        "lars": dense.lars,
        "stability": lambda: dense.stability(subsamples=4),
        "prune": dense.prune,
        "separation": table.separation,
        "profile": table.profile,
        "influence": dense.influence,
        "evidence": dense.evidence,
        "mode": table.mode,
        "sampling": lambda: table.posterior(chains=2, draws=20),
        "report": lambda: Model("x0 ~ x1 + town", frame[:200]).report(folds=3),
        "at": lambda: path.at(0.05),
        "predict": lambda: fit.predict(csv).tolist(),
        "confidence": lambda: fit.confidence(frame),
        "plot": lambda: fit.plot("residuals", data=frame),
        "predictive": lambda: exact.predictive(X),
        "loo": exact.loo,
        "lazy fields": laplace.summary,
        "pickle": lambda: pickle.loads(pickle.dumps(exact)),
        "polya_gamma": lambda: riata.random.polya_gamma(1.0, y, seed=0).tolist(),
    }

    def as_text(answer):
        return answer.to_json() if hasattr(answer, "to_json") else str(answer)

    return {name: lambda question=question: as_text(question()) for name, question in questions.items()}
