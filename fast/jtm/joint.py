"""The collapsed log joint, and the other label-free quantities that are traced."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.cell import Side, tally_documents, tally_types
from kensan.fast.jtm.compiling import compiled, inlined
from kensan.fast.jtm.simd import at
from kensan.fast.jtm.tally import Tally, drain_log_rising, log_rising
from kensan.fast.jtm.workspace import Workspace

#: log p(W, X, Z, Y); log p(W | Z); log p(X | Y); and the entropy of the topics' shares of all tokens.
TRACE_NAMES = ("log_joint", "word_log_likelihood", "tag_log_likelihood", "topic_entropy")


class Tallies(NamedTuple):
    """Of N_dk + M_dk under alpha; of N_d + M_d under its sum; and of N_kv and M_ks under beta and gamma."""

    documents: Tally
    lengths: Tally
    types: tuple[Tally, Tally]


@inlined
def _topic_size(side: Side, topic: int) -> int:
    size = 0
    for block in range(len(side.totals)):
        size += at(side.totals, block * side.totals.shape[1])[topic]
    return size


@compiled
def fill_tallies(sides: tuple[Side, Side], work: Workspace, tallies: Tallies) -> None:
    words, tags = sides
    tally_documents(words.table, work, tallies.documents)
    n_blocks = len(words.block_priors)
    for start in range(0, len(words.bounds) - 1, n_blocks):
        word_bounds, tag_bounds = at(words.bounds, start), at(tags.bounds, start)
        length = word_bounds[n_blocks] - word_bounds[0] + tag_bounds[n_blocks] - tag_bounds[0]
        at(tallies.lengths.times, 0)[length] += 1
    for index in range(2):
        tally_types(sides[index].table, tallies.types[index])


@compiled
def measure(sides: tuple[Side, Side], tallies: Tallies, out: NDArray[np.float64]) -> None:
    """Write the quantities in `TRACE_NAMES`, and empty the tallies.

    With R(a, n) = log G(a + n) - log G(a), the log joint is::

          sum_dk R(alpha_k, N_dk + M_dk) - sum_d R(sum alpha, N_d + M_d)
        + sum_kv R(beta_v, N_kv)         - sum_k R(sum beta, N_k)
        + sum_ks R(gamma_s, M_ks)        - sum_k R(sum gamma, M_k)
    """
    n_topics = sides[0].totals.shape[1]
    out[0] = drain_log_rising(tallies.documents) - drain_log_rising(tallies.lengths)
    for index in range(2):
        side, prior_sum = sides[index], 0.0
        for block in range(len(side.block_priors)):
            prior_sum += at(side.block_priors, 0)[block]
        likelihood = drain_log_rising(tallies.types[index])
        for topic in range(n_topics):
            likelihood -= log_rising(prior_sum, _topic_size(side, topic))
        out[0] += likelihood
        out[1 + index] = likelihood
    out[3] = 0.0
    for topic in range(n_topics):
        size = _topic_size(sides[0], topic) + _topic_size(sides[1], topic)
        if size:
            share = size / (len(sides[0].ids) + len(sides[1].ids))
            out[3] -= share * math.log(share)
