"""The Gibbs step, for words and tags alike and for either kernel.

Each token is drawn from its exact conditional, every count taken without it::

    p(z = k | rest)  ∝  (N_dk + M_dk + alpha_k) (N_kw + beta_w) pi_kb / (N_kb + sum of beta over block b)

One such draw is a long chain of dependent instructions, so tokens go in *waves*: one from each of several
documents, all of different types. These share no count but the topic totals N_kb, and the processor can weigh
them all at once if the totals are kept out of the weights. Rejection sampling does that exactly. A token is
proposed with a *floor* under each total in its place, and accepted with probability::

    (floor_k + sum of beta) / (N_kb + sum of beta)

using the true total when its turn comes. That is nearly 1, so the processor guesses the outcome and runs on.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm import streams
from kensan.fast.jtm.simd import at, by_table, compiled, inlined, prefetch
from kensan.fast.jtm.tally import Tally, component_of
from kensan.fast.jtm.workspace import MAX_LANES, N_FLAGS, Workspace


class Side(NamedTuple):
    """The words, or the tags, of a chain. See :class:`~kensan.fast.jtm.layout.Layout` for their order."""

    ids: NDArray[np.int32]
    topics: NDArray[np.uint16]
    bounds: NDArray[np.int64]
    table: Any
    #: One number, or one for each type; and its sum over each block.
    prior: NDArray[np.float64]
    block_priors: NDArray[np.float64]
    #: N_kb and pi_kb, as blocks x topics.
    totals: NDArray[np.int32]
    masses: NDArray[np.float64]
    #: Unless empty, this receives each token's turn in the sweep of its cell.
    turns: NDArray[np.int32]


@by_table
def enter(table: Any, work: Workspace, lane: int, document: int) -> Any:
    """Start `lane` on a document. Returns the `row` by which the other operations find its counts."""


@by_table
def expect(table: Any, work: Workspace, token_type: int) -> None:
    """Start fetching a type's counts into the cache."""


@by_table
def take(table: Any, work: Workspace, row: int, token_type: int, topic: int) -> None:
    """Take a token out of the counts of its document and type."""


@by_table
def propose(
    table: Any, work: Workspace, row: int, token_type: int, old: int, prior: Any, uniform: Any
) -> Any:
    """Draw a topic for a taken token, by the floors. Rounding may, very rarely, give a padding topic."""


@by_table
def put(table: Any, work: Workspace, row: int, token_type: int, old: int, new: int) -> None:
    """Count a taken token under the topic last proposed for it."""


@by_table
def rescale(table: Any, work: Workspace, topic: int) -> None:
    """Catch up with a topic's new floor."""


@inlined
def _set_floor(work: Workspace, topic: int, mass: float, block_prior: float) -> None:
    """Leave a margin wide enough to last, and narrow enough that few proposals are rejected."""
    total = at(work.totals, 0)[topic]
    floor = total - np.int64(0.25 * math.sqrt(total))
    scale = mass / (floor + block_prior)
    at(work.floors, 0)[topic] = floor
    at(work.denominators, 0)[topic] = floor + block_prior
    at(work.scales, 0)[topic] = scale
    at(work.scaled_alpha, 0)[topic] = scale * at(work.alpha, 0)[topic]


@inlined
def _accepts(work: Workspace, topic: int, block_prior: float, bits: np.uint64) -> bool:
    """A padding topic has a denominator of 0, and so is never accepted."""
    true_denominator = at(work.totals, 0)[topic] + block_prior
    return streams.low_uniform(bits) * true_denominator < at(work.denominators, 0)[topic]


@inlined
def _propose(side: Side, work: Workspace, row: int, token_type: int, old: int, bits: np.uint64) -> int:
    prior = np.float32(at(side.prior, 0)[component_of(side.prior, token_type)])
    return propose(side.table, work, row, token_type, old, prior, streams.high_uniform(bits))


@compiled
def sweep_cell(side: Side, work: Workspace, document: int, end_document: int, block: int) -> None:
    """Redraw the tokens of one block in a run of documents, with random numbers from ``work.stream``."""
    table, ids, topics, n_blocks = side.table, at(side.ids, 0), at(side.topics, 0), len(side.block_priors)
    totals, floors, flags, bits = at(work.totals, 0), at(work.floors, 0), at(work.flags, 0), at(work.bits, 0)
    # By lane: its next token, the end of its document, and that document's row.
    cursors, ends, rows = at(work.cursors, 0), at(work.cursors, MAX_LANES), at(work.cursors, 2 * MAX_LANES)
    # By token of the wave.
    wave_rows, positions = at(work.cursors, 3 * MAX_LANES), at(work.cursors, 4 * MAX_LANES)
    types, olds = at(work.cursors, 5 * MAX_LANES), at(work.cursors, 6 * MAX_LANES)
    proposals = at(work.cursors, 7 * MAX_LANES)

    block_prior, masses = at(side.block_priors, 0)[block], at(side.masses, block * work.n_topics)
    block_totals = at(side.totals, block * work.n_topics)
    for topic in range(work.n_topics):
        totals[topic] = block_totals[topic]
        _set_floor(work, topic, masses[topic], block_prior)
    n_lanes = min(work.n_lanes, end_document - document)
    for lane in range(n_lanes):
        cursors[lane] = ends[lane] = 0

    turn = 0
    while True:
        size = 0
        for lane in range(n_lanes):
            position = cursors[lane]
            if position == ends[lane]:
                while position == ends[lane] and document < end_document:
                    bounds = at(side.bounds, document * n_blocks + block)
                    position, ends[lane] = bounds[0], bounds[1]
                    document += 1
                cursors[lane] = position
                if position == ends[lane]:
                    continue
                rows[lane] = enter(table, work, lane, document - 1)
            token_type, old = np.int64(ids[position]), np.int64(topics[position])
            if flags[token_type & (N_FLAGS - 1)]:
                continue
            flags[token_type & (N_FLAGS - 1)] = 1
            cursors[lane] = position + 1
            expect(table, work, np.int64(ids[min(position + 1, len(side.ids) - 1)]))
            prefetch(at(ids, position + 32))
            prefetch(at(topics, position + 32))
            wave_rows[size], positions[size], types[size], olds[size] = rows[lane], position, token_type, old
            take(table, work, wave_rows[size], token_type, old)
            size += 1
        if size == 0:
            break

        streams.fill(work.stream, bits, size)
        for i in range(size):
            proposals[i] = _propose(side, work, wave_rows[i], types[i], olds[i], bits[i])

        floors_moved = False
        for i in range(size):
            old, new = olds[i], proposals[i]
            totals[old] -= 1
            if floors_moved or totals[old] < floors[old] or not _accepts(work, new, block_prior, bits[i]):
                # Whether a floor has given way does not depend on this token's proposal, so dropping the
                # proposal adds no bias. The rest of the wave was weighed by the old floors, and follows suit.
                moving = old if totals[old] < floors[old] else work.n_topics if floors_moved else new
                floors_moved = True
                while True:
                    if moving < work.n_topics:
                        _set_floor(work, moving, masses[moving], block_prior)
                        rescale(table, work, moving)
                    fresh = streams.next_bits(work.stream)
                    new = moving = _propose(side, work, wave_rows[i], types[i], old, fresh)
                    if _accepts(work, new, block_prior, fresh):
                        break
            totals[new] += 1
            topics[positions[i]] = new
            flags[types[i] & (N_FLAGS - 1)] = 0
            put(table, work, wave_rows[i], types[i], old, new)

        if len(side.turns):
            for i in range(size):
                at(side.turns, 0)[positions[i]] = turn + i
            turn += size

    for topic in range(work.n_topics):
        block_totals[topic] = totals[topic]


@by_table
def tally_documents(table: Any, work: Workspace, tally: Tally) -> None:
    """Add the counts by document and topic to a tally."""


@by_table
def tally_types(table: Any, tally: Tally) -> None:
    """Add the counts by type and topic to a tally."""
