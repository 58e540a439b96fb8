"""Exact inference for short new documents, with the topics phi and psi held fixed."""

from itertools import product

import numpy as np
from scipy.special import softmax

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Concentration
from kensan.reference.jtm.collapsed import log_evidence, row_means

#: The most assignments of one document, times the number of topics.
MAX_CELLS = 2**24


def expected_theta(corpus: Corpus, alpha: Concentration, phi: Array, psi: Array) -> Array:
    """E[theta_d | w_d, x_d, phi, psi], by listing every assignment of each document's tokens::

        p(z, y | w, x)  ∝  p(z, y | alpha) prod_n phi[z_n, w_n] prod_m psi[y_m, x_m]

    Given the assignments, theta_dk has mean (N_dk + M_dk + alpha_k) / (N_d + M_d + sum alpha).
    """
    n_topics, theta = len(phi), []
    for words, tags in zip(corpus.words.to_lists(), corpus.tags.to_lists(), strict=True):
        emissions, length = np.hstack([phi[:, words], psi[:, tags]]), len(words) + len(tags)
        if n_topics ** (length + 1) > MAX_CELLS:
            raise InputError(
                f"A document of {length} tokens is too long to enumerate with {n_topics} topics."
            )
        states = np.array(list(product(range(n_topics), repeat=length)), int)
        doc_topic = (states[..., None] == np.arange(n_topics)).sum(axis=1)
        joint = log_evidence(doc_topic[:, None], alpha) + np.log(emissions[states, range(length)]).sum(axis=1)
        theta.append(softmax(joint) @ row_means(doc_topic, alpha))
    return np.array(theta)


def completion_log_likelihood(held_out: Tokens, theta: Array, topics: Array) -> Array:
    """For each document, the sum over its held-out tokens of log sum_k theta_dk phi_kw (or psi, for tags)."""
    return np.array([np.log(theta[d] @ topics[:, ids]).sum() for d, ids in enumerate(held_out.to_lists())])
