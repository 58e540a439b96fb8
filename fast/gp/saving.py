"""A posterior as JSON values and plain arrays, and back. Nothing that is read is trusted or run."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from kensan.fast.gp import data
from kensan.fast.gp.model import GaussianProcess
from kensan.fast.gp.posterior import ExactPosterior, InducingPosterior, Optimisation, Posterior, posterior_of
from kensan.fast.gp.problem import Problem
from kensan.fast.gp.solvers.predictor import CholeskyPredictor
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, checked, whole_number

_FACTORS = "factor", "inner_factor"


def to_state(posterior: Posterior) -> tuple[dict[str, Any], dict[str, Array]]:
    """An exact posterior keeps its data. One on m inducing points keeps two m x m factors, and no data."""
    ended = posterior.optimisation
    settings = {
        "model": posterior.model.to_json(),
        "input_names": posterior.input_names and list(posterior.input_names),
        "input_kinds": posterior.columns.kinds and list(posterior.columns.kinds),
        "optimisation": ended and asdict(ended) | {"at_bounds": list(ended.at_bounds)},
    }
    if isinstance(posterior, ExactPosterior):
        return settings, {"x": posterior.x, "y": posterior.y}
    assert isinstance(posterior, InducingPosterior)
    summary = {"bound": posterior.log_marginal_likelihood, "n_observations": posterior.n_observations}
    factors = dict(zip(_FACTORS, map(np.triu, posterior._predictor.factors), strict=True))
    arrays = {"inducing": posterior.inducing, "weights": posterior._predictor.weights}
    return settings | summary, arrays | factors


def from_state(settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> Posterior:
    """The posterior for which :func:`to_state` gave these settings and arrays."""
    try:
        model = GaussianProcess.from_json(settings["model"])
        support, _ = data.inputs(arrays["inducing" if "inducing" in arrays else "x"])
        columns = _columns(settings["input_names"], settings.get("input_kinds"), support.shape[1])
        ended = settings["optimisation"] and _optimisation(**settings["optimisation"])
        if "inducing" not in arrays:
            return posterior_of(Problem(model, support, arrays["y"], columns=columns), ended or None)

        m = len(support)
        weights = data.outputs(arrays["weights"], m).copy()
        factors = tuple(_factor(arrays[name], name, m) for name in _FACTORS)
        bound = checked("bound", settings["bound"], positive=False)
        n = whole_number("n_observations", settings["n_observations"], 1)
    except (KeyError, TypeError) as error:
        raise InputError(f"The saved GP is damaged: {error!r}.") from error
    kernel = model.covariance(support, columns.names)
    model.mean.for_inputs(support.shape[1])
    predictor = CholeskyPredictor(kernel, kernel.points(support), weights, factors)
    return InducingPosterior(model, bound, 0.0, n, columns, ended or None, data.frozen(support), predictor)


def _columns(names: Any, kinds: Any, n: int) -> data.Columns:
    if names is not None and not len({name for name in names if isinstance(name, str)}) == len(names) == n:
        raise InputError(f"The saved GP is damaged: {names!r:.80} does not name {n} inputs.")
    if kinds is not None and not (set(kinds) <= set(data.KINDS) and len(kinds) == n):
        raise InputError(f"The saved GP is damaged: {kinds!r:.80} are not the kinds of {n} inputs.")
    return data.Columns(names and tuple(names), kinds and tuple(kinds))


def _optimisation(converged: Any, message: Any, evaluations: Any, at_bounds: Any) -> Optimisation:
    evaluations = whole_number("evaluations", evaluations, 0)
    return Optimisation(converged is True, str(message), evaluations, tuple(map(str, at_bounds)))


def _factor(values: Any, name: str, m: int) -> Array:
    factor, _ = data.inputs(values, name)
    if factor.shape != (m, m) or factor.diagonal().min() <= 0:
        raise InputError(f"The saved GP is damaged: {name} is no Cholesky factor for {m} points.")
    return np.array(factor, order="C")
