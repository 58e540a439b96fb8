"""What one thread works in while it sweeps a cell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.categorical import new_sums
from kensan.fast.jtm.simd import WIDTH, aligned_zeros, padded

#: The most documents that a thread sweeps side by side, one in each lane.
MAX_LANES = WIDTH
#: Types in use are flagged modulo this, so that the flags stay in the first-level cache.
N_FLAGS = 4096


class Workspace(NamedTuple):
    n_topics: int
    n_lanes: int
    #: By topic, padded with zeros to whole vectors.
    alpha: NDArray[np.float32]
    totals: NDArray[np.int32]
    floors: NDArray[np.int32]
    denominators: NDArray[np.float64]
    scales: NDArray[np.float32]
    scaled_alpha: NDArray[np.float32]
    #: Rows of `MAX_LANES` integers: where each lane is, and the tokens of the wave.
    cursors: NDArray[np.int64]
    flags: NDArray[np.uint8]
    stream: NDArray[np.uint64]
    bits: NDArray[np.uint64]
    sums: NDArray[Any]
    #: By lane and topic, for a table that keeps no counts by document.
    lane_counts: NDArray[np.int32]
    lane_factors: NDArray[np.float32]
    lane_sums: NDArray[np.float64]
    lane_slots: NDArray[np.int64]


def new_workspace(n_topics: int, n_lanes: int, width: int, sum_type: type) -> Workspace:
    alpha, scales, scaled_alpha = aligned_zeros(3, width, np.float32)
    totals, floors = aligned_zeros(2, width, np.int32)
    stream, bits = aligned_zeros(2, MAX_LANES, np.uint64)
    doubles = aligned_zeros(1, width + MAX_LANES, np.float64)[0]
    integers = aligned_zeros(10, MAX_LANES, np.int64)
    return Workspace(
        n_topics=n_topics,
        n_lanes=n_lanes,
        alpha=alpha,
        totals=totals,
        floors=floors,
        denominators=doubles[:width],
        scales=scales,
        scaled_alpha=scaled_alpha,
        cursors=integers[:8],
        flags=aligned_zeros(1, N_FLAGS, np.uint8)[0],
        stream=stream,
        bits=bits,
        sums=new_sums(padded(width), sum_type),
        lane_counts=aligned_zeros(n_lanes, width, np.int32),
        lane_factors=aligned_zeros(n_lanes, width, np.float32),
        lane_sums=doubles[width:],
        lane_slots=integers[8:],
    )
