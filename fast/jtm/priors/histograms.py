"""Histograms of a count table: how many of its entries hold each count.

The log joint and the prior updates need the counts only through sums of a function of (prior, count).
A histogram lets them evaluate that function once for each distinct pair.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import inlined
from kensan.fast.compiled.memory import at

#: Above this prior, differences of gamma functions cancel badly, and asymptotic series take over.
LARGE_PRIOR = 1e4


class Histogram(NamedTuple):
    """``times[starts[c] + n]`` entries hold the count n > 0 in component c of the prior.

    A symmetric prior has a single component here.
    """

    prior: NDArray[np.float64]
    starts: NDArray[np.int64]
    times: NDArray[np.int32]


def new_histogram(prior: NDArray[np.float64], largest_counts: NDArray[np.int64]) -> Histogram:
    if len(prior) == 1:
        largest_counts = np.array([largest_counts.max(initial=0)])
    starts = np.concatenate([[0], np.cumsum(largest_counts + 1)])
    return Histogram(prior, starts, np.zeros(starts[-1], np.int32))


@inlined
def times_of(histogram: Histogram, index: int) -> Any:
    """The histogram, by count, for the topic or type `index`."""
    return at(histogram.times, at(histogram.starts, 0)[index if len(histogram.prior) > 1 else 0])


@inlined
def log_rising(prior: float, count: int) -> float:
    """log G(prior + count) - log G(prior), where G is the gamma function."""
    if count == 0:
        return 0.0
    end = prior + count
    if prior < LARGE_PRIOR:
        return math.lgamma(end) - math.lgamma(prior)
    stirling = (prior - 0.5) * math.log1p(count / prior) + count * (math.log(end) - 1.0)
    return stirling - count / (12.0 * prior * end)


@inlined
def drain_log_rising(histogram: Histogram) -> float:
    """The sum of :func:`log_rising` over the tallied entries. Leaves the histogram empty."""
    total = 0.0
    for component in range(len(histogram.prior)):
        times, prior = times_of(histogram, component), at(histogram.prior, 0)[component]
        starts = at(histogram.starts, component)
        times[0] = 0
        previous, term = 0, 0.0
        for count in range(1, starts[1] - starts[0]):
            if times[count]:
                # One log is cheaper than two log-gammas, and the small counts are mostly consecutive.
                step = count == previous + 1
                term = term + math.log(prior + previous) if step else log_rising(prior, count)
                total += times[count] * term
                previous, times[count] = count, 0
    return total
