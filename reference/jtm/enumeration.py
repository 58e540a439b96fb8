"""The exact posterior of a tiny corpus, by listing every assignment of topics to tokens."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.inputs.priors import Priors
from kensan.reference.jtm.collapsed import log_joint

MAX_STATES = 2**21
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class ExactPosterior:
    """One row a state. State i is the number i in base K, words before tags, the first token leading."""

    word_topics: NDArray[np.int32]
    tag_topics: NDArray[np.int32]
    probabilities: NDArray[np.float64]
    #: log p(W, X)
    log_evidence: float


def enumerate_posterior(corpus: Corpus, n_topics: int, priors: Priors) -> ExactPosterior:
    """p(Z, Y | W, X): the collapsed joint of each of the K^(N + M) states, normalised."""
    n_words, n_tokens = len(corpus.words), len(corpus.words) + len(corpus.tags)
    if n_tokens * np.log2(n_topics) > np.log2(MAX_STATES):
        raise InputError(
            f"{n_tokens:,} tokens and {n_topics:,} topics have {n_topics}^{n_tokens} assignments; "
            f"at most {MAX_STATES:,} can be enumerated."
        )
    place_values = n_topics ** np.arange(n_tokens, dtype=np.int32)[::-1]
    states = np.arange(n_topics**n_tokens, dtype=np.int32)[:, None] // place_values % n_topics
    cells = len(states) * n_topics * (corpus.n_documents + corpus.words.n_types + corpus.tags.n_types)
    joint = np.concatenate(
        [
            log_joint(corpus, n_topics, priors, part[:, :n_words], part[:, n_words:])
            for part in np.array_split(states, 1 + cells // _CELLS_AT_ONCE)
        ]
    )
    log_evidence = float(logsumexp(joint))
    return ExactPosterior(
        states[:, :n_words], states[:, n_words:], np.exp(joint - log_evidence), log_evidence
    )
