"""Minka's fixed-point updates of the priors."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.priors.histograms import LARGE_PRIOR, Histogram
from kensan.inputs.priors import Concentration

#: An unused topic or type would drive its component to 0, and a tiny corpus may have no finite maximum.
MIN_PRIOR, MAX_PRIOR = 1e-10, 1e6


class Evidence(NamedTuple):
    """All that an update of one prior needs from a count table: its distinct entries and row sums."""

    components: NDArray[np.int64]
    counts: NDArray[np.int64]
    times: NDArray[np.int32]
    totals: NDArray[np.int64]
    total_times: NDArray[np.int64]

    @classmethod
    def drain(cls, histogram: Histogram, totals: NDArray[np.integer]) -> Self:
        histogram.times[histogram.starts[:-1]] = 0
        entries = np.flatnonzero(histogram.times)
        components = np.searchsorted(histogram.starts, entries, side="right") - 1
        times, histogram.times[entries] = histogram.times[entries], 0
        distinct, total_times = np.unique(totals[totals > 0].astype(np.int64), return_counts=True)
        return cls(components, entries - histogram.starts[components], times, distinct, total_times)

    @classmethod
    def pool(cls, chains: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*chains, strict=True)))


def _digamma_rise(prior: Concentration, counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Ψ(prior + count) - Ψ(prior)."""
    from scipy.special import digamma

    end = prior + counts
    series = np.log1p(counts / prior) + counts / (2 * prior * end) + (prior**-2.0 - end**-2.0) / 12
    return np.where(prior < LARGE_PRIOR, digamma(end) - digamma(prior), series)


def update_prior(prior: Concentration, n_components: int, evidence: Evidence) -> Concentration:
    """One step, which never lowers the log joint. For a table n_rc with row sums n_r::

        a_c <- a_c sum_r [Ψ(n_rc + a_c) - Ψ(a_c)] / sum_r [Ψ(n_r + sum a) - Ψ(sum a)]

    A symmetric prior takes the mean of the numerators. An empty table leaves the prior as it is.
    """
    if not len(evidence.totals):
        return prior
    numerator: Concentration
    if isinstance(prior, float):
        numerator = np.sum(evidence.times * _digamma_rise(prior, evidence.counts)) / n_components
        prior_sum = prior * n_components
    else:
        terms = evidence.times * _digamma_rise(prior[evidence.components], evidence.counts)
        numerator = np.bincount(evidence.components, terms, n_components).astype(np.float64)
        prior_sum = float(prior.sum())
    denominator = np.sum(evidence.total_times * _digamma_rise(prior_sum, evidence.totals))
    return np.clip(prior * numerator / denominator, MIN_PRIOR, MAX_PRIOR)
