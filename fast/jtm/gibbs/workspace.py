"""What one thread works in while it sweeps a cell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.memory import aligned_zeros
from kensan.fast.compiled.streams import STREAM_SIZE
from kensan.fast.compiled.vectors import WIDTH

#: A value for each lane, and so for each token of a wave. As one record they need only one register.
_FIELDS = (
    # The lane's next token, its type, and the end of the lane's document.
    {"cursors": "i4", "next_types": "i4", "ends": "i4"}
    # The token in hand.
    | {"positions": "i4", "types": "i4", "priors": "f4", "olds": "i4", "proposals": "i4", "odds": "f4"}
    # Where the table keeps the counts of the token's document and type.
    | {"document_rows": "i8", "type_rows": "i8", "next_rows": "i8"}
    # For the sparse table.
    | {"lengths": "i4", "old_slots": "i4", "new_slots": "i4", "factor_sums": "f4", "beyond": "f4"}
)
WAVE = np.dtype([(name, kind, WIDTH) for name, kind in _FIELDS.items()] + [("column_totals", "f4", WIDTH**2)])


class Workspace(NamedTuple):
    n_topics: int
    wave: Any
    stream: NDArray[np.uint64]
    #: By topic, padded with zeros. A total is its floor plus its excess, and a scale is pi / denominator.
    alpha: NDArray[np.float32]
    floors: NDArray[np.int32]
    excesses: NDArray[np.int32]
    denominators: NDArray[np.float32]
    scales: NDArray[np.float32]
    scaled_alpha: NDArray[np.float32]
    running_totals: NDArray[np.float32]
    #: By lane and topic, for the sparse table.
    lane_counts: NDArray[np.int32]
    lane_factors: NDArray[np.float32]


def new_workspace(n_topics: int, width: int) -> Workspace:
    floats = aligned_zeros(4 + 2 * WIDTH, width, np.float32)
    integers = aligned_zeros(2 + WIDTH, width, np.int32)
    return Workspace(
        n_topics=n_topics,
        wave=aligned_zeros(1, 1, WAVE)[0, 0],
        stream=aligned_zeros(1, STREAM_SIZE, np.uint64)[0],
        alpha=floats[0],
        floors=integers[0],
        excesses=integers[1],
        denominators=floats[1],
        scales=floats[2],
        scaled_alpha=floats[3],
        running_totals=floats[4 : 4 + WIDTH].ravel(),
        lane_counts=integers[2:].ravel(),
        lane_factors=floats[4 + WIDTH :].ravel(),
    )
