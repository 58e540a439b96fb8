"""The Gibbs step, for words and tags alike and for either kernel.

Each token is drawn from its exact conditional, every count taken without it::

    p(z = k | rest)  ∝  (N_dk + M_dk + alpha_k) (N_kw + beta_w) pi_kb / (N_kb + sum of beta over block b)

One such draw is a long chain of dependent instructions, so tokens go in *waves*: one from each of 16
documents, all of different types. These share no count but the topic totals N_kb, and can be weighed side by
side if the totals are kept out of the weights. Rejection sampling does that exactly. A token is proposed with
a *floor* under each total in its place, and accepted with probability::

    (floor_k + sum of beta) / (N_kb + sum of beta)

using the true total when its turn comes. That is nearly 1. The order of turns depends on the corpus alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled import streams
from kensan.fast.compiled.jit import by_table, compiled, inlined
from kensan.fast.compiled.memory import at, load, prefetch, store
from kensan.fast.compiled.vectors import WIDTH, first_lane, repeats, where
from kensan.fast.jtm.gibbs.blocks import Topics
from kensan.fast.jtm.gibbs.workspace import Workspace
from kensan.fast.jtm.priors.histograms import Histogram

_ALL_LANES = 2**WIDTH - 1


class Side(NamedTuple):
    """The words, or the tags, of a chain, in the order of a :class:`~kensan.fast.jtm.gibbs.blocks.Layout`."""

    ids: NDArray[np.int32]
    topics: Topics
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
def enter(table: Any, work: Workspace, lane: int, document: int) -> None:
    """Start a lane on a document."""


@by_table
def expect(table: Any, work: Workspace, lane: int, token_type: int) -> None:
    """Set ``wave.next_rows`` for a lane's next token, so that its counts can be fetched ahead."""


@by_table
def take(table: Any, work: Workspace, lane: int, old: int) -> None:
    """Take a lane's token out of the counts of its document and type."""


@by_table
def propose(table: Any, work: Workspace, lanes: int, uniforms: Any) -> None:
    """Draw ``wave.proposals`` for these lanes, by the floors. A padding topic will be rejected."""


@by_table
def put(table: Any, work: Workspace, lane: int, new: int) -> None:
    """Count a lane's token under the topic last proposed for it."""


@by_table
def rescale(table: Any, work: Workspace, topic: int) -> None:
    """Catch up with a topic's new floor."""


@by_table
def tally_documents(table: Any, work: Workspace, histogram: Histogram) -> None:
    """Add the counts by document and topic to a histogram."""


@by_table
def tally_types(table: Any, histogram: Histogram) -> None:
    """Add the counts by type and topic to a histogram."""


@inlined
def _set_floor(side: Side, work: Workspace, block: int, topic: int, total: int) -> None:
    """Leave a margin wide enough to last, and narrow enough that few proposals are rejected."""
    margin = np.int64(0.25 * math.sqrt(total))
    denominator = total - margin + at(side.block_priors, block)[0]
    scale = at(side.masses, block * work.n_topics)[topic] / denominator
    at(work.floors, 0)[topic], at(work.excesses, 0)[topic] = total - margin, margin
    at(work.denominators, 0)[topic], at(work.scales, 0)[topic] = denominator, scale
    at(work.scaled_alpha, 0)[topic] = scale * at(work.alpha, 0)[topic]


@inlined
def _expect(side: Side, work: Workspace, lane: int, position: int) -> None:
    token_type = work.wave.next_types[lane] = np.int64(at(side.ids, 0)[position])
    expect(side.table, work, lane, token_type)


@inlined
def _refill(side: Side, work: Workspace, block: int, busy: int, document: int, end: int) -> tuple[int, int]:
    """Give a document to each lane that has run out. Returns the lanes still busy, and the next document."""
    wave, n_blocks = work.wave, len(side.block_priors)
    spent = busy & (load(wave.cursors, 0) == load(wave.ends, 0))
    while spent and document < end:
        bounds = at(side.bounds, document * n_blocks + block)
        if bounds[0] < bounds[1]:
            lane = first_lane(spent)
            spent &= spent - 1
            wave.cursors[lane], wave.ends[lane] = bounds[0], bounds[1]
            _expect(side, work, lane, bounds[0])
            enter(side.table, work, lane, document)
            for ahead in range(256, 384, 32):
                prefetch(side.ids, bounds[0] + ahead)
                prefetch(side.ids, bounds[0] + ahead + 16)
                prefetch(side.topics, bounds[0] + ahead)
        document += 1
    return busy & ~spent, document


@inlined
def _take_wave(side: Side, work: Workspace, busy: int) -> int:
    """Take each busy lane's next token, unless a lower lane has one of the same type. Returns the lanes."""
    wave = work.wave
    types, positions = load(wave.next_types, 0), load(wave.cursors, 0)
    lanes = remaining = ~repeats(where(busy, types + 1, 0)) & _ALL_LANES
    store(wave.types, 0, types)
    store(wave.type_rows, 0, load(wave.next_rows, 0))
    store(wave.positions, 0, positions)
    store(wave.cursors, 0, where(lanes, positions + 1, positions))
    while remaining:
        lane = first_lane(remaining)
        remaining &= remaining - 1
        old = wave.olds[lane] = np.int64(at(side.topics, 0)[wave.positions[lane]])
        take(side.table, work, lane, old)
    if len(side.prior) > 1:
        for lane in range(WIDTH):
            wave.priors[lane] = at(side.prior, 0)[wave.types[lane]]
    return lanes


@inlined
def _look_ahead(side: Side, work: Workspace) -> None:
    """Note the next wave's types. A lane at the end of its document repeats its last, until refilled."""
    wave = work.wave
    cursors = load(wave.cursors, 0)
    store(wave.next_types, 0, where((cursors == load(wave.ends, 0)) & (cursors > 0), cursors - 1, cursors))
    for lane in range(WIDTH):
        _expect(side, work, lane, np.int64(wave.next_types[lane]))


@inlined
def _settle(side: Side, work: Workspace, block: int, lanes: int) -> int:
    """Accept proposals in turn until one fails; move the floor at fault; and return the lanes that are left.

    A total can also fall through its floor. That does not depend on the proposals still waiting, so dropping
    them adds no bias.
    """
    wave, excesses = work.wave, at(work.excesses, 0)
    while lanes:
        lane = first_lane(lanes)
        old, new = np.int64(wave.olds[lane]), np.int64(wave.proposals[lane])
        excesses[old] -= 1
        # u < floor / total, rearranged. A padding topic has a denominator of 0.
        if (
            excesses[old] < 0
            or not np.float32(excesses[new]) < at(work.denominators, 0)[new] * wave.odds[lane]
        ):
            topic = old if excesses[old] < 0 else new
            if topic < work.n_topics:
                _set_floor(side, work, block, topic, at(work.floors, 0)[topic] + excesses[topic])
                rescale(side.table, work, topic)
            excesses[old] += 1
            break
        excesses[new] += 1
        at(side.topics, 0)[wave.positions[lane]] = new
        put(side.table, work, lane, new)
        lanes &= lanes - 1
    return lanes


@compiled
def sweep_cell(side: Side, work: Workspace, first_document: int, end_document: int, block: int) -> None:
    """Redraw the tokens of one block in a run of documents, with random numbers from ``work.stream``."""
    wave, totals = work.wave, at(side.totals, block * work.n_topics)
    for topic in range(work.n_topics):
        _set_floor(side, work, block, topic, np.int64(totals[topic]))
    # Idle lanes are weighed along with the rest, so they must point at something.
    store(wave.cursors, 0, 0)
    store(wave.ends, 0, 0)
    store(wave.next_types, 0, 0)
    store(wave.next_rows, 0, 0)
    store(wave.priors, 0, at(side.prior, 0)[0])

    busy, document, turn = np.int64(_ALL_LANES), first_document, 0
    while True:
        busy, document = _refill(side, work, block, busy, document, end_document)
        if not busy:
            break
        lanes = _take_wave(side, work, busy)
        if len(side.turns):
            for lane in range(WIDTH):
                if lanes >> lane & 1:
                    at(side.turns, 0)[wave.positions[lane]] = turn
                    turn += 1
        _look_ahead(side, work)
        while lanes:
            bits = streams.next_bits(work.stream)
            chances = streams.low_uniforms(bits)
            store(wave.odds, 0, chances / (1.0 - chances))
            propose(side.table, work, lanes, streams.high_uniforms(bits))
            lanes = _settle(side, work, block, lanes)

    for topic in range(work.n_topics):
        totals[topic] = at(work.floors, 0)[topic] + at(work.excesses, 0)[topic]
