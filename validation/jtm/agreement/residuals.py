"""Walks through a recorded sweep, setting each draw against the reference's conditional at that moment."""

import numpy as np

from kensan.fast.compiled.jit import jit
from kensan.inputs.parameters import Array
from kensan.reference.jtm import gibbs

type Group = tuple[Array, ...]

#: What is scored of each candidate topic, in [0, 1]. Each responds to a different part of the formula.
FEATURES = (
    "keeping the old topic",
    "taking the previous token's topic",
    "taking a probable topic",
    "the document's prior",
    "the type's prior",
    "the topic's size",
    "the document's tokens of the other kind",
    "changes to the document's counts",
    "changes to the type's counts",
    "changes to the topic's size",
    "the block's mass",
    "the topic's latest gains and losses",
    "taking an improbable topic",
)

_conditional = jit()(gibbs.conditional)


@jit(cache=True)
def walk(played: Group, tokens: Group, tables: Group, other_kind: Array, priors: Group, sums: Array) -> Group:
    """Move a round's tokens from their old topics to their new ones, updating `tables` and `sums`.

    `tokens` holds each token's document, type, old topic and new topic. The tables are D x K, V x K and
    P x K, as are the masses. A residual is a feature of the drawn topic minus its mean under the conditional.
    `sums` gathers the residuals and their squares: a column for each of `FEATURES`, then one for each topic.
    Returns the probability of each draw, and that of all the topics before it.
    """
    order, type_blocks, masses = played
    documents, types, old_topics, new_topics = tokens
    by_document, by_type, by_block = tables
    document_at_start, type_at_start, block_at_start = by_document.copy(), by_type.copy(), by_block.copy()
    alpha, beta, beta_totals = priors
    n_features, n_topics = len(FEATURES), len(alpha)
    probability, before = np.empty(len(order)), np.empty(len(order))
    features = np.empty((n_features, n_topics))
    previous, trend = 0, np.zeros(n_topics)
    for step, i in enumerate(order):
        d, w, old, new = documents[i], types[i], old_topics[i], new_topics[i]
        b = type_blocks[w]
        by_document[d, old] -= 1
        by_type[w, old] -= 1
        by_block[b, old] -= 1
        p = _conditional(by_document[d], by_type[w], by_block[b], alpha, beta[w], beta_totals[b], masses[b])
        probability[step], before[step] = p[new], p[:new].sum()

        smallest_size = by_block[b].min() + beta_totals[b]
        mean_mass = masses[b].mean()
        for k in range(n_topics):
            in_document, of_type = by_document[d, k] + alpha[k], by_type[w, k] + beta[w]
            size = by_block[b, k] + beta_totals[b]
            own = k == old
            features[0, k] = own
            features[1, k] = k == previous
            features[2, k] = p[k]
            features[3, k] = alpha[k] / in_document
            features[4, k] = beta[w] / of_type
            features[5, k] = smallest_size / size
            features[6, k] = other_kind[d, k] / in_document
            features[7, k] = _change(document_at_start[d, k] - own + alpha[k], in_document)
            features[8, k] = _change(type_at_start[w, k] - own + beta[w], of_type)
            features[9, k] = _change(block_at_start[b, k] - own + beta_totals[b], size)
            features[10, k] = _change(masses[b, k], mean_mass)
            features[11, k] = 0.5 + 0.5 * trend[k] / (2 + abs(trend[k]))
            features[12, k] = p[k] < 1e-4
            _add(sums, n_features + k, (k == new) - p[k])
        for f in range(n_features):
            mean = 0.0
            for k in range(n_topics):
                mean += p[k] * features[f, k]
            _add(sums, f, features[f, new] - mean)

        by_document[d, new] += 1
        by_type[w, new] += 1
        by_block[b, new] += 1
        previous = new
        if new != old:
            trend[old], trend[new] = 0.9 * trend[old] - 1, 0.9 * trend[new] + 1
    return probability, before


@jit(inline="always")
def _change(then: float, now: float) -> float:
    return then / (then + now)


@jit(inline="always")
def _add(sums: Array, column: int, residual: float) -> None:
    sums[0, column] += residual
    sums[1, column] += residual**2


def log_evidence_of_bias(sums: Array) -> Array:
    """For each column of `sums`, the log of an e-value: it exceeds 1 / level at most `level` of the time.

    For residuals r in [-1, 1], each of mean zero given the past, and any stake s in [0, 1)::

        exp(s |sum r| + (s + log(1 - s)) sum r²)  <=  prod (1 ± s r),  whose expectation is 1

    (Fan, Grama and Liu's inequality). The stakes and both signs are averaged over. No normal
    approximation is involved, so the rate holds for ten tokens as it does for ten million.
    """
    stakes = np.append(0.9, 2.0 ** -np.arange(0.5, 13))[:, None]
    exponents = stakes * abs(sums[0]) + (stakes + np.log1p(-stakes)) * sums[1]
    return exponents.max(axis=0) - np.log(2 * len(stakes))
