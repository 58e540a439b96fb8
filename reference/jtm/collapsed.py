"""The joint topic model with theta, phi and psi integrated out, straight from its formulas.

Assignments may have any leading axes, and every result then has them too. All three count tables play the
same part: each row is a Dirichlet-multinomial sample.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, gammaln

from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Concentration, Priors

#: An empty column drives its component to 0, and a tiny corpus may have no finite maximum.
PRIOR_RANGE = (1e-10, 1e6)


class Counts(NamedTuple):
    """D x K (words and tags together), K x V and K x S."""

    doc_topic: Array
    topic_word: Array
    topic_tag: Array


class Parameters(NamedTuple):
    """D x K, K x V and K x S."""

    theta: Array
    phi: Array
    psi: Array


def counts(corpus: Corpus, n_topics: int, word_topics: ArrayLike, tag_topics: ArrayLike) -> Counts:
    z, y = np.asarray(word_topics, np.int64), np.asarray(tag_topics, np.int64)
    words, tags = corpus.words, corpus.tags
    by_document = (corpus.n_documents, n_topics)
    return Counts(
        _tabulate(words.documents, z, by_document) + _tabulate(tags.documents, y, by_document),
        _tabulate(z, words.ids, (n_topics, words.n_types)),
        _tabulate(y, tags.ids, (n_topics, tags.n_types)),
    )


def log_joint(
    corpus: Corpus, n_topics: int, priors: Priors, word_topics: ArrayLike, tag_topics: ArrayLike
) -> Array:
    """log p(W, X, Z, Y), all constants included."""
    return log_joint_of_counts(counts(corpus, n_topics, word_topics, tag_topics), priors)


def log_joint_of_counts(tables: Counts, priors: Priors) -> Array:
    return np.sum([log_evidence(*pair) for pair in with_priors(tables, priors)], axis=0)


def estimates(
    corpus: Corpus, n_topics: int, priors: Priors, word_topics: ArrayLike, tag_topics: ArrayLike
) -> Parameters:
    """The posterior means of theta, phi and psi given the assignments."""
    tables = counts(corpus, n_topics, word_topics, tag_topics)
    return Parameters(*(row_means(*pair) for pair in with_priors(tables, priors)))


def update_priors(
    corpus: Corpus, n_topics: int, priors: Priors, word_topics: ArrayLike, tag_topics: ArrayLike
) -> Priors:
    """One fixed-point step for each prior, from a single set of assignments."""
    tables = counts(corpus, n_topics, word_topics, tag_topics)
    return Priors(*(fixed_point_step(*pair) for pair in with_priors(tables, priors)))


def with_priors(tables: Counts, priors: Priors) -> list[tuple[Array, Concentration]]:
    """Each table beside the prior on its rows."""
    return list(zip(tables, (priors.alpha, priors.beta, priors.gamma), strict=True))


def log_evidence(table: Array, prior: Concentration) -> Array:
    """log prod_r G(A) / G(n_r + A) prod_c G(n_rc + a_c) / G(a_c), where A = sum_c a_c."""
    if table.shape[-1] == 0:
        return np.zeros(table.shape[:-2])
    a = np.broadcast_to(prior, table.shape[-1])
    cells = gammaln(table + a) - gammaln(a)
    rows = gammaln(a.sum()) - gammaln(table.sum(axis=-1) + a.sum())
    return cells.sum(axis=(-2, -1)) + rows.sum(axis=-1)


def row_means(table: Array, prior: Concentration) -> Array:
    """(n_rc + a_c) / (n_r + A)."""
    smoothed = table + np.asarray(prior, np.float64)
    return smoothed / smoothed.sum(axis=-1, keepdims=True)


def fixed_point_step(table: Array, prior: Concentration) -> Concentration:
    """a_c <- a_c sum_r [Ψ(n_rc + a_c) - Ψ(a_c)] / sum_r [Ψ(n_r + A) - Ψ(A)]; one shared a takes the mean."""
    if not table.any():
        return prior
    a = np.broadcast_to(prior, table.shape[-1])
    gain = (digamma(table + a) - digamma(a)).sum(axis=0)
    cost = (digamma(table.sum(axis=1) + a.sum()) - digamma(a.sum())).sum()
    updated = a * gain / cost
    return np.clip(updated if np.ndim(prior) else updated.mean(), *PRIOR_RANGE)


def _tabulate(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    cells = rows * np.int64(shape[1]) + columns
    batch, size = cells.shape[:-1], prod(shape)
    first_cell = size * np.arange(prod(batch)).reshape(*batch, 1)
    return np.bincount((cells + first_cell).ravel(), minlength=size * prod(batch)).reshape(*batch, *shape)
