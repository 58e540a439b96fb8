"""Densities and draws from the PyMC models: posterior, prior predictive and posterior predictive."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.graph.replace import vectorize_graph
from xarray import DataTree

from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Priors
from kensan.reference.jtm.models import explicit_model, marginal_model
from kensan.reference.running import INTERPRETED, interpret, sample


def log_density(model: pm.Model, slope_in: str | None = None) -> Callable[[Mapping[str, ArrayLike]], Array]:
    """PyMC's log density of the observed tokens and the given variables, on their own scale.

    With `slope_in`, the name of a variable, it gives the gradient in that variable instead.
    """
    plain = remove_value_transforms(model)
    names, logp = [variable.name for variable in plain.value_vars], plain.logp()
    output = pytensor.grad(logp, plain.value_vars[names.index(slope_in)]) if slope_in else logp
    evaluate = interpret(plain, [output])
    return lambda point: evaluate(*(point[name] for name in names))[0]


def evidence_slopes(table: Array, prior: Array) -> Array:
    """The gradient in the prior of PyMC's Dirichlet-multinomial log density of the table's rows."""
    a = pt.as_tensor(prior)
    logp = pm.logp(pm.DirichletMultinomial.dist(table.sum(axis=1), a), table).sum()
    return pytensor.function([], pytensor.grad(logp, a), mode=INTERPRETED)()


def sample_posterior(
    corpus: Corpus, n_topics: int, priors: Priors, *, draws: int = 2500, chains: int = 4, seed: int = 0
) -> DataTree:
    """NUTS draws of theta, phi and psi. Topic labels switch, so compare only their products."""
    return sample(marginal_model(corpus, n_topics, priors), draws, seed, chains)


def simulate_prior(corpus: Corpus, n_topics: int, priors: Priors, *, draws: int, seed: int = 0) -> DataTree:
    """Run the generative story for documents of the lengths in `corpus`.

    The group ``prior`` holds theta, phi, psi, z and y; ``prior_predictive`` holds the words w and tags x.
    """
    model, logger = explicit_model(corpus, n_topics, priors), logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with pytensor.config.change_flags(mode="FAST_COMPILE"):  # quicker than compiling so small a graph
            return pm.sample_prior_predictive(draws, model=model, random_seed=seed)
    finally:
        logger.setLevel(level)


def simulate_posterior_predictive(
    corpus: Corpus, n_topics: int, priors: Priors, posterior: Mapping[Any, ArrayLike], *, seed: int = 0
) -> dict[str, Array]:
    """For each draw of theta, phi and psi, new words w and tags x in place of those in `corpus`."""
    model = marginal_model(corpus, n_topics, priors)
    given = {variable: pt.as_tensor(np.asarray(posterior[variable.name])) for variable in model.free_RVs}
    tokens = pm.draw(vectorize_graph(model.observed_RVs, given), random_seed=seed, mode="FAST_COMPILE")
    return {variable.name: drawn for variable, drawn in zip(model.observed_RVs, tokens, strict=True)}
