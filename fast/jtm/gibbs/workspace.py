"""What one thread works in while it sweeps a cell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.memory import aligned_zeros
from kensan.fast.compiled.streams import STREAM_SIZE
from kensan.fast.compiled.vectors import WIDTH

#: A value for each lane, and so for each token of a wave. As one record they need only one register.
WAVE = np.dtype(
    [
        (name, dtype, WIDTH)
        for name, dtype in (
            # The lane's next token, its type, and the end of the lane's document.
            ("cursors", np.int32),
            ("next_types", np.int32),
            ("ends", np.int32),
            # The token in hand.
            ("positions", np.int32),
            ("types", np.int32),
            ("priors", np.float32),
            ("olds", np.int32),
            ("proposals", np.int32),
            ("odds", np.float32),
            # Where the table keeps the counts of the token's document and type.
            ("document_rows", np.int64),
            ("type_rows", np.int64),
            ("next_rows", np.int64),
            # For the sparse table.
            ("lengths", np.int32),
            ("old_slots", np.int32),
            ("new_slots", np.int32),
            ("factor_sums", np.float32),
            ("beyond", np.float32),
        )
    ]
    + [("column_totals", np.float32, WIDTH * WIDTH)]
)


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
