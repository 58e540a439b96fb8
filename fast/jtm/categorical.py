"""Inverse-CDF sampling from weights laid out as rows of 16.

A kernel adds its rows of weights up, and stores each running total. One cumulative sum across the last total
then picks a column, and a scan down that column picks the row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.simd import WIDTH, aligned_zeros, at, first_lane, inlined, lanes_above, store

#: Running totals over more weights than this are float64: in float32 a probability could be off by 1e-6.
MAX_SINGLE_PRECISION = 128
_TOTALS_START = 2 * WIDTH


def sum_type_for(n_weights: int) -> type:
    return np.float32 if n_weights <= MAX_SINGLE_PRECISION else np.float64


def new_sums(n_weights: int, dtype: type) -> NDArray[Any]:
    """Room for a vector of zeros, the cumulative sum over columns, and then the running totals."""
    return aligned_zeros(1, _TOTALS_START + n_weights, dtype)[0]


@inlined
def keep_total(sums: NDArray[Any], start: int, total: Any) -> None:
    """Note the running total that includes the row of weights at `start`."""
    store(at(sums, _TOTALS_START + start), total)


@inlined
def locate(sums: NDArray[Any], n_weights: int, columns: Any, target: Any) -> int:
    """The index of the weight in which `target` falls. `columns` is the cumulative sum of the last total."""
    column = first_lane(lanes_above(columns, target)) & (WIDTH - 1)
    store(at(sums, WIDTH), columns)
    rest = target - at(sums, WIDTH - 1)[column]
    totals = at(sums, _TOTALS_START + column)
    row, start = np.int64(0), np.int64(0)
    while start < n_weights - WIDTH:
        row += totals[start] <= rest
        start += WIDTH
    return column + WIDTH * row
