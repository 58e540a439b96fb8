"""One posterior three ways (NUTS, enumeration and ``fast``), as quantities that ignore the topics' labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.model import TopicFit
from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm.collapsed import counts
from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.reference.jtm.gibbs import draw_parameters
from kensan.validation.posteriors import Draws

if TYPE_CHECKING:
    from xarray import DataTree

NAMES = ("next_word", "next_tag", "topic_overlap", "word_log_likelihood", "tag_log_likelihood")


def from_nuts(corpus: Corpus, trace: "DataTree") -> Draws:
    """From the result of :func:`kensan.reference.jtm.simulation.sample_posterior`."""
    parameters = {str(name): values.to_numpy() for name, values in trace["posterior"].data_vars.items()}
    divergences = int(trace["sample_stats"]["diverging"].sum())
    return Draws("PyMC's NUTS", _quantities(corpus, parameters), divergences)


def from_fit(fit: TopicFit, rng: np.random.Generator) -> Draws:
    """From a fit with ``keep_assignments=True``."""
    tables = counts(fit.corpus, fit.model.n_topics, fit.word_topic_draws, fit.tag_topic_draws)
    return Draws("fast", _quantities(fit.corpus, draw_parameters(tables, fit.priors, rng)._asdict()))


def from_enumeration(
    corpus: Corpus, n_topics: int, priors: Priors, draws: int, rng: np.random.Generator
) -> Draws:
    """Independent draws from the exact posterior."""
    exact = enumerate_posterior(corpus, n_topics, priors)
    states = rng.choice(len(exact.probabilities), (1, draws), p=exact.probabilities)
    tables = counts(corpus, n_topics, exact.word_topics[states], exact.tag_topics[states])
    return Draws("enumeration", _quantities(corpus, draw_parameters(tables, priors, rng)._asdict()))


def _quantities(corpus: Corpus, parameters: Mapping[str, NDArray]) -> dict[str, Any]:
    """theta phi, theta psi, theta thetaᵀ for each pair of documents, and the data's log likelihood."""
    theta = parameters["theta"]
    first, second = np.triu_indices(corpus.n_documents)
    quantities = {"topic_overlap": (theta[..., first, :] * theta[..., second, :]).sum(axis=-1)}
    for kind, tokens, topics in (("word", corpus.words, "phi"), ("tag", corpus.tags, "psi")):
        if len(tokens):
            quantities[f"next_{kind}"] = predictive = theta @ parameters[topics]
            likelihoods = predictive[..., tokens.documents, tokens.ids]
            quantities[f"{kind}_log_likelihood"] = np.log(likelihoods).sum(axis=-1)
    return quantities
