"""Collapsed Gibbs sampling written to be read: one token at a time, with nothing cached."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Priors
from kensan.reference.jtm.collapsed import Counts, Parameters, counts, with_priors

type Assignments = tuple[Array, Array]


def conditional(
    in_document: Array,
    of_type: Array,
    total: Array,
    alpha: Array | float,
    beta: float,
    beta_total: float,
    mass: Array | float = 1.0,
) -> Array:
    """p(z_dn = k | rest) ∝ (N_dk + M_dk + alpha_k) (N_kw + beta_w) / (N_k + sum_v beta_v), for every k.

    No count includes the token being redrawn. For a tag, pass the tags' counts and gamma. In the block
    scheme both totals run over the token's block b alone, and `mass` is pi_kb.
    """
    weights = (in_document + alpha) * mass * (of_type + beta) / (total + beta_total)
    return weights / weights.sum()


def sweep(
    corpus: Corpus,
    n_topics: int,
    priors: Priors,
    word_topics: ArrayLike,
    tag_topics: ArrayLike,
    rng: np.random.Generator,
) -> Assignments:
    """Redraw the topic of every word, then of every tag, from its conditional."""
    z, y = np.array(word_topics, np.int64), np.array(tag_topics, np.int64)
    for tokens, topics, doc_topic, table, beta in _words_then_tags(corpus, n_topics, priors, z, y):
        for i, (d, w) in enumerate(zip(tokens.documents, tokens.ids, strict=True)):
            doc_topic[d, topics[i]] -= 1
            table[topics[i], w] -= 1
            p = conditional(doc_topic[d], table[:, w], table.sum(axis=1), priors.alpha, beta[w], beta.sum())
            topics[i] = rng.choice(n_topics, p=p)
            doc_topic[d, topics[i]] += 1
            table[topics[i], w] += 1
    return z, y


def block_sweep(
    corpus: Corpus,
    n_topics: int,
    priors: Priors,
    word_topics: ArrayLike,
    tag_topics: ArrayLike,
    rng: np.random.Generator,
    blocks: int,
) -> Assignments:
    """The exact parallel sweep, run serially, with type v in block v mod P and document d in group d mod P.

    Round r draws the masses pi_k ~ Dirichlet(N_kb + sum of beta over block b), then redraws the tokens of
    group t in block (t + r) mod P. Those P cells share no count, so they could run at once.
    """
    z, y = np.array(word_topics, np.int64), np.array(tag_topics, np.int64)
    for tokens, topics, doc_topic, table, beta in _words_then_tags(corpus, n_topics, priors, z, y):
        documents = tokens.documents
        member = np.arange(tokens.n_types)[:, None] % blocks == np.arange(blocks)  # V x P
        beta_totals = beta @ member
        for r in range(blocks if len(tokens) else 0):
            masses = np.array([rng.dirichlet(row) for row in table @ member + beta_totals])
            for i in np.flatnonzero(tokens.ids % blocks == (documents + r) % blocks):
                d, w, b = documents[i], tokens.ids[i], tokens.ids[i] % blocks
                doc_topic[d, topics[i]] -= 1
                table[topics[i], w] -= 1
                total, mass = table @ member[:, b], masses[:, b]
                p = conditional(doc_topic[d], table[:, w], total, priors.alpha, beta[w], beta_totals[b], mass)
                topics[i] = rng.choice(n_topics, p=p)
                doc_topic[d, topics[i]] += 1
                table[topics[i], w] += 1
    return z, y


def _words_then_tags(corpus: Corpus, n_topics: int, priors: Priors, z: Array, y: Array) -> Iterator[Any]:
    """Tags are redrawn just as words are, with a table and a prior of their own."""
    doc_topic, topic_word, topic_tag = counts(corpus, n_topics, z, y)
    yield corpus.words, z, doc_topic, topic_word, np.full(corpus.words.n_types, priors.beta)
    yield corpus.tags, y, doc_topic, topic_tag, np.full(corpus.tags.n_types, priors.gamma)


def draw_parameters(tables: Counts, priors: Priors, rng: np.random.Generator) -> Parameters:
    """Undo the collapsing: each row of theta, phi and psi is Dirichlet(its counts + its prior).

    Applied to posterior draws of the assignments, this gives posterior draws of the parameters.
    """
    gammas = (rng.standard_gamma(table + prior) for table, prior in with_priors(tables, priors))
    return Parameters(*(rows / rows.sum(axis=-1, keepdims=True) for rows in gammas))
