"""The collapsed log joint, and the other label-free quantities that are traced."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import compiled, inlined
from kensan.fast.jtm.priors.histograms import Histogram, drain_log_rising, log_rising

#: log p(W, X, Z, Y); log p(W | Z); log p(X | Y); and the entropy of the topics' shares of all tokens.
TRACE_NAMES = ("log_joint", "word_log_likelihood", "tag_log_likelihood", "topic_entropy")


class Histograms(NamedTuple):
    """Of N_dk + M_dk under alpha; of N_d + M_d under its sum; and of N_kv and M_ks under beta and gamma."""

    documents: Histogram
    lengths: Histogram
    types: tuple[Histogram, Histogram]


@inlined
def _topic_size(totals: NDArray[np.int32], topic: int) -> int:
    size = 0
    for block in range(len(totals)):
        size += totals[block, topic]
    return size


@compiled
def measure(totals: Any, block_priors: Any, histograms: Histograms, out: NDArray[np.float64]) -> None:
    """Write the quantities in `TRACE_NAMES`, and empty the histograms.

    `totals` holds N_kb and M_kb, and `block_priors` the sums of beta and of gamma over each block.
    With R(a, n) = log G(a + n) - log G(a), the log joint is::

          sum_dk R(alpha_k, N_dk + M_dk) - sum_d R(sum alpha, N_d + M_d)
        + sum_kv R(beta_v, N_kv)         - sum_k R(sum beta, N_k)
        + sum_ks R(gamma_s, M_ks)        - sum_k R(sum gamma, M_k)
    """
    n_topics, n_tokens = totals[0].shape[1], 0
    out[0] = drain_log_rising(histograms.documents) - drain_log_rising(histograms.lengths)
    for index in range(2):
        prior_sum = 0.0
        for of_block in block_priors[index]:
            prior_sum += of_block
        likelihood = drain_log_rising(histograms.types[index])
        for topic in range(n_topics):
            size = _topic_size(totals[index], topic)
            likelihood -= log_rising(prior_sum, size)
            n_tokens += size
        out[0] += likelihood
        out[1 + index] = likelihood
    out[3] = 0.0
    for topic in range(n_topics):
        size = _topic_size(totals[0], topic) + _topic_size(totals[1], topic)
        if size:
            out[3] -= size / n_tokens * math.log(size / n_tokens)
