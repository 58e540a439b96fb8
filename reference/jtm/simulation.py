"""Densities and draws from the PyMC models: posterior, prior predictive and posterior predictive."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pymc as pm
import pytensor
from numpy.typing import ArrayLike
from pymc.model.transform.conditioning import remove_value_transforms
from xarray import DataTree

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm.models import explicit_model, marginal_model


def log_density(model: pm.Model) -> Callable[[dict[str, ArrayLike]], float]:
    """PyMC's log density of the observed tokens and the given variables, on their own scale."""
    plain = remove_value_transforms(model)
    with _interpreted():
        logp = plain.compile_logp()
    return lambda point: float(logp({variable.name: point[variable.name] for variable in plain.value_vars}))


def sample_posterior(
    corpus: Corpus, n_topics: int, priors: Priors, *, draws: int = 2500, chains: int = 4, seed: int = 0
) -> DataTree:
    """NUTS draws of theta, phi and psi, by nutpie. Topic labels switch, so compare only their products."""
    import nutpie  # brings in all of ArviZ

    with _interpreted():  # the starting point only: nutpie compiles the density regardless
        compiled = nutpie.compile_pymc_model(marginal_model(corpus, n_topics, priors), freeze_model=True)
    return nutpie.sample(
        compiled,
        draws=draws,
        tune=500,
        chains=chains,
        seed=seed,
        target_accept=0.9,
        save_warmup=False,
        progress_bar=False,
    )


def simulate_prior(corpus: Corpus, n_topics: int, priors: Priors, *, draws: int, seed: int = 0) -> DataTree:
    """Run the generative story for documents of the lengths in `corpus`.

    The group ``prior`` holds theta, phi, psi, z and y; ``prior_predictive`` holds the words w and tags x.
    """
    with _interpreted():
        return pm.sample_prior_predictive(
            draws, model=explicit_model(corpus, n_topics, priors), random_seed=seed
        )


def simulate_posterior_predictive(
    corpus: Corpus, n_topics: int, priors: Priors, posterior: DataTree, *, seed: int = 0
) -> DataTree:
    """For each draw in `posterior`, new words w and tags x in place of those in `corpus`."""
    with _interpreted():
        return pm.sample_posterior_predictive(
            posterior, model=marginal_model(corpus, n_topics, priors), random_seed=seed, progressbar=False
        )


@contextmanager
def _interpreted() -> Iterator[None]:
    """Interpret these tiny graphs, which is quicker than compiling them, and keep PyMC quiet."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with pytensor.config.change_flags(mode="FAST_COMPILE"):
            yield
    finally:
        logger.setLevel(level)
