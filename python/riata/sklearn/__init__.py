"""scikit-learn estimators that run on riata's engine.

Those that share a name with scikit-learn's are its subclasses, with its parameters and conventions, so changing the
import keeps the answer.
"""

try:
    from sklearn import __version__ as _version
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("riata.sklearn needs scikit-learn; run `pip install 'scikit-learn>=1.9'`") from error

# The estimators inherit their parameters, which meant other things before.
if tuple(map(int, _version.split(".")[:2])) < (1, 9):
    raise ImportError(f"riata.sklearn needs scikit-learn 1.9 or later, not {_version}; upgrade it")

from riata.sklearn._bayesian import BayesianClassifier, BayesianRegressor
from riata.sklearn._elastic_net_cv import ElasticNetCV, LassoCV
from riata.sklearn._glm import LogisticRegression, PoissonRegressor
from riata.sklearn._linear import ElasticNet, Lasso, LinearRegression, Ridge
from riata.sklearn._ridge_cv import RidgeCV
from riata.sklearn._selector import VIFSelector

__all__ = [
    "BayesianClassifier",
    "BayesianRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "VIFSelector",
]
