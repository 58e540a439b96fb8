"""The exact posterior of a tiny corpus, by listing every assignment of topics to tokens."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, logsumexp

from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Priors
from kensan.reference.jtm.collapsed import log_joint

MAX_STATES = 2**21
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Enumeration:
    """One row a state, in dictionary order of the word topics followed by the tag topics."""

    word_topics: Array
    tag_topics: Array
    probabilities: Array
    #: log p(W, X)
    log_evidence: float


def enumerate_posterior(corpus: Corpus, n_topics: int, priors: Priors) -> Enumeration:
    """p(Z, Y | W, X): the collapsed joint of each of the K^(N + M) states, normalised."""
    n_tokens = len(corpus.words) + len(corpus.tags)
    if n_tokens * np.log2(n_topics) > np.log2(MAX_STATES):
        raise InputError(
            f"{n_tokens:,} tokens and {n_topics:,} topics have {n_topics}^{n_tokens} assignments; "
            f"at most {MAX_STATES:,} can be enumerated."
        )
    place_values = n_topics ** np.arange(n_tokens, dtype=np.int32)[::-1]
    states = np.arange(n_topics**n_tokens, dtype=np.int32)[:, None] // place_values % n_topics
    return _normalise(corpus, n_topics, priors, states, 0.0)


def enumerate_partitions(corpus: Corpus, n_topics: int, priors: Priors) -> Enumeration:
    """The posterior up to relabelling, which costs the same for any K but needs a symmetric alpha.

    A state numbers its topics in order of first use. One with b topics stands for K! / (K - b)! states.
    """
    if np.ndim(priors.alpha):
        raise InputError("Topics can be relabelled only when alpha is the same for all of them.")
    states = np.zeros((1, 0), np.int32)
    for _ in range(len(corpus.words) + len(corpus.tags)):
        choices = np.minimum(states.max(axis=1, initial=-1) + 2, n_topics)
        if choices.sum() > MAX_STATES:
            raise InputError(f"This corpus has more than the {MAX_STATES:,} states that can be enumerated.")
        parents, topics = np.nonzero(np.arange(choices.max()) < choices[:, None])
        states = np.column_stack([states[parents], topics.astype(np.int32)])
    unused = n_topics - 1 - states.max(axis=1, initial=-1)
    return _normalise(corpus, n_topics, priors, states, gammaln(n_topics + 1) - gammaln(unused + 1))


def _normalise(
    corpus: Corpus, n_topics: int, priors: Priors, states: Array, log_copies: Array | float
) -> Enumeration:
    n_words = len(corpus.words)
    cells = len(states) * n_topics * (corpus.n_documents + corpus.words.n_types + corpus.tags.n_types)
    parts = np.array_split(states, 1 + cells // _CELLS_AT_ONCE)
    joint = log_copies + np.concatenate(
        [log_joint(corpus, n_topics, priors, part[:, :n_words], part[:, n_words:]) for part in parts]
    )
    evidence = float(logsumexp(joint))
    return Enumeration(states[:, :n_words], states[:, n_words:], np.exp(joint - evidence), evidence)
