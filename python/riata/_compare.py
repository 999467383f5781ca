"""Models ranked by leave-one-out cross-validation."""

from collections.abc import Iterable, Mapping

from riata import _native
from riata._arrays import Floats, Indices
from riata._posterior import Loo, Posterior
from riata._result import Attribute, Tabular


class Comparison(Tabular):
    """Models of the same observations, with the best first."""

    _columns = ("names", "elpd", "se", "difference", "difference_se")

    names = Attribute[tuple[str, ...]]("The models.")
    order = Attribute[Indices]("Each one's position among those given.")
    elpd = Attribute[Floats]("The leave-one-out log predictive density. Larger is better.")
    se = Attribute[Floats]("Its standard error.")
    difference = Attribute[Floats]("`elpd` less the best.")
    difference_se = Attribute[Floats]("Its standard error, from the differences row by row.")


def compare(models: Mapping[str, Posterior | Loo] | Iterable[Posterior | Loo]) -> Comparison:
    """Ranks models of the same observations by how well each predicts those that it has not seen.

    Args:
        models: Posteriors or their `loo()` results, by name or in a list. Those in a list go by position and formula.
    """
    expected = "`models` must be a dict or a list of posteriors, or of their `loo()` results"
    if not isinstance(models, Iterable):
        raise TypeError(expected)
    answers = []
    for key, model in models.items() if isinstance(models, Mapping) else enumerate(models):
        if not isinstance(model, Posterior | Loo):
            raise TypeError(f"{expected}, but {key!r} is a {type(model).__name__}")
        name = str(key) if isinstance(models, Mapping) or not model.formula else f"{key}: {model.formula}"
        answers.append((name, model._answer))
    return Comparison(_native.compare(answers))
