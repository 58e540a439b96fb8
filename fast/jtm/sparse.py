"""The kernel for many topics: a token weighs only the topics in which its type occurs.

With the document's factor f_k = (N_dk + M_dk + alpha_k) scale_k, a weight splits in two::

    f_k (N_kw + beta_w) = f_k N_kw + f_k beta_w

The first part is zero off the type's own short list of topics. The second sums to beta_w sum_k f_k, which is
kept up to date, and is searched only for the few draws that fall in it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.categorical import keep_total, locate
from kensan.fast.jtm.layout import Layout
from kensan.fast.jtm.simd import (
    WIDTH,
    add_product,
    aligned_zeros,
    at,
    compiled,
    cumulative_sum,
    decrement,
    first_lane,
    gather,
    inlined,
    lanes_above,
    lanes_equal,
    last,
    load,
    padded,
    prefetch,
    store,
    zeros_for,
)
from kensan.fast.jtm.tally import Tally, times_of
from kensan.fast.jtm.workspace import MAX_LANES, Workspace, new_workspace

N_LANES = 4
# Each update of a sum of factors errs upward by this share, so rounding never takes it below the true sum.
_ROUND_UP = 1.0 + 2.0**-50


@inlined
def _refresh_factor(work: Workspace, lane: int, topic: int) -> None:
    entry = lane * len(work.alpha) + topic
    count, factor, total = at(work.lane_counts, entry), at(work.lane_factors, entry), at(work.lane_sums, lane)
    new = np.float32(count[0]) * at(work.scales, 0)[topic] + at(work.scaled_alpha, 0)[topic]
    total[0] = total[0] * _ROUND_UP + (np.float64(new) - np.float64(factor[0]))
    factor[0] = new


@inlined
def _count_topics(counts: Any, topics: NDArray[np.uint16], offsets: NDArray[np.int64], document: int) -> None:
    for position in range(at(offsets, 0)[document], at(offsets, 1)[document]):
        counts[at(topics, 0)[position]] += 1


@inlined
def _drain_topics(counts: Any, topics: Any, offsets: Any, document: int, tally: Tally) -> None:
    for position in range(at(offsets, 0)[document], at(offsets, 1)[document]):
        topic = at(topics, 0)[position]
        times_of(tally, np.int64(topic))[counts[topic]] += 1
        counts[topic] = 0


class SparseTable(NamedTuple):
    """For each type, its topics in rising order and their counts.

    Type v has ``rows[v, 1]`` entries from ``rows[v, 0]``, followed by at least one with count 0 and topic K.
    The counts of a document are rebuilt from its assignments whenever a lane enters it.
    The methods are the operations that :mod:`kensan.fast.jtm.cell` describes; they run in compiled code only.
    """

    rows: NDArray[np.int64]
    topics: NDArray[np.uint16]
    counts: NDArray[np.int32]
    word_topics: NDArray[np.uint16]
    word_offsets: NDArray[np.int64]
    tag_topics: NDArray[np.uint16]
    tag_offsets: NDArray[np.int64]

    def enter(table, work: Workspace, lane: int, document: int) -> int:
        width = len(work.alpha)
        counts, factors = at(work.lane_counts, lane * width), at(work.lane_factors, lane * width)
        for start in range(0, width, WIDTH):
            store(at(counts, start), 0)
        _count_topics(counts, table.word_topics, table.word_offsets, document)
        _count_topics(counts, table.tag_topics, table.tag_offsets, document)
        total = zeros_for(work.lane_sums)
        for start in range(0, width, WIDTH):
            vector = load(at(counts, start)) * load(at(work.scales, start)) + load(
                at(work.scaled_alpha, start)
            )
            store(at(factors, start), vector)
            total = add_product(total, vector, 1)
        at(work.lane_sums, 0)[lane] = last(cumulative_sum(total))
        return lane

    def expect(table, work: Workspace, token_type: int) -> None:
        start = at(table.rows, 2 * token_type)[0]
        prefetch(at(table.topics, start))
        prefetch(at(table.topics, start + 2 * WIDTH))
        prefetch(at(table.counts, start))
        prefetch(at(table.counts, start + WIDTH))
        prefetch(at(table.counts, start + 2 * WIDTH))

    def take(table, work: Workspace, lane: int, token_type: int, topic: int) -> None:
        """The type's list keeps the token until `put`; `propose` discounts it on the way past."""
        at(work.lane_counts, lane * len(work.alpha))[topic] -= 1
        _refresh_factor(work, lane, topic)

    def propose(
        table, work: Workspace, lane: int, token_type: int, old: int, prior: Any, uniform: Any
    ) -> int:
        """Draw k with weight f_k N_kw + f_k beta_w, and note the slots of the old and new topics."""
        width, row = len(work.alpha), at(table.rows, 2 * token_type)
        topics, counts, length = at(table.topics, row[0]), at(table.counts, row[0]), row[1]
        factors, slots = at(work.lane_factors, lane * width), at(work.lane_slots, lane)
        total, start, old_slot = zeros_for(work.sums), np.int64(0), np.int64(0)
        while True:
            listed = load(at(topics, start))
            own = lanes_equal(listed, old)
            old_slot = start + first_lane(own) if own else old_slot
            total = add_product(total, gather(factors, listed), decrement(load(at(counts, start)), own))
            if start + WIDTH >= length:
                break
            keep_total(work.sums, start, total)
            start += WIDTH
        slots[0] = old_slot
        columns = cumulative_sum(total)
        target = uniform * (last(columns) + prior * at(work.lane_sums, 0)[lane])
        if target < last(columns):
            slots[MAX_LANES] = locate(work.sums, length, columns, target)
            return np.int64(topics[slots[MAX_LANES]])

        target = (target - last(columns)) / prior
        total = zeros_for(work.sums)
        for start in range(0, width, WIDTH):
            total = add_product(total, load(at(factors, start)), 1)
            keep_total(work.sums, start, total)
        columns = cumulative_sum(total)
        slots[MAX_LANES] = -1
        return locate(work.sums, width, columns, target) if target < last(columns) else work.n_topics

    def put(table, work: Workspace, lane: int, token_type: int, old: int, new: int) -> None:
        at(work.lane_counts, lane * len(work.alpha))[new] += 1
        _refresh_factor(work, lane, new)
        row, slots = at(table.rows, 2 * token_type), at(work.lane_slots, lane)
        topics, counts = at(table.topics, row[0]), at(table.counts, row[0])
        old_slot, new_slot = slots[0], slots[MAX_LANES]
        if new_slot < 0:
            new_slot = np.int64(0)
            while not lanes_above(load(at(topics, new_slot)), new):
                new_slot += WIDTH
            new_slot += first_lane(lanes_above(load(at(topics, new_slot)), new))
            if new_slot and topics[new_slot - 1] == new:
                new_slot -= 1
            else:
                for slot in range(row[1], new_slot, -1):
                    topics[slot], counts[slot] = topics[slot - 1], counts[slot - 1]
                topics[new_slot], counts[new_slot] = new, 0
                row[1] += 1
                old_slot += old_slot >= new_slot
        counts[new_slot] += 1
        counts[old_slot] -= 1
        if counts[old_slot] == 0:
            for slot in range(old_slot, row[1]):
                topics[slot], counts[slot] = topics[slot + 1], counts[slot + 1]
            row[1] -= 1

    def rescale(table, work: Workspace, topic: int) -> None:
        for lane in range(N_LANES):
            _refresh_factor(work, lane, topic)

    def tally_documents(table, work: Workspace, tally: Tally) -> None:
        counts = at(work.lane_counts, 0)
        for start in range(0, len(work.alpha), WIDTH):
            store(at(counts, start), 0)
        for document in range(len(table.word_offsets) - 1):
            _count_topics(counts, table.word_topics, table.word_offsets, document)
            _count_topics(counts, table.tag_topics, table.tag_offsets, document)
            _drain_topics(counts, table.word_topics, table.word_offsets, document, tally)
            _drain_topics(counts, table.tag_topics, table.tag_offsets, document, tally)

    def tally_types(table, tally: Tally) -> None:
        for token_type in range(len(table.rows)):
            row, times = at(table.rows, 2 * token_type), times_of(tally, token_type)
            for slot in range(row[1]):
                times[at(table.counts, row[0])[slot]] += 1


@compiled
def _fill_lists(
    ids: Any, assigned: Any, ends: Any, by_topic: Any, rows: Any, topics: Any, counts: Any
) -> None:
    """Sort the tokens by topic, so that each list can be built in order by appending."""
    for topic in assigned:
        ends[topic + 1] += 1
    for topic in range(len(ends) - 1):
        ends[topic + 1] += ends[topic]
    for position in range(len(ids)):
        by_topic[ends[assigned[position]]] = ids[position]
        ends[assigned[position]] += 1
    for topic in range(len(ends) - 1):
        for position in range(ends[topic - 1] if topic else 0, ends[topic]):
            row = at(rows, 2 * by_topic[position])
            row[1] += row[1] == 0 or topics[row[0] + row[1] - 1] != topic
            topics[row[0] + row[1] - 1] = topic
            counts[row[0] + row[1] - 1] += 1


def new_tables(n_topics: int, layouts: list[Layout], topics: list[NDArray[np.uint16]]) -> list[SparseTable]:
    """The tables for words and for tags."""
    tables = []
    for layout, assigned in zip(layouts, topics, strict=True):
        # One slot for the end mark, and one for a new topic that is listed before the old one is dropped.
        capacities = padded(np.minimum(layout.frequencies, n_topics) + 2)
        rows = np.zeros((len(capacities), 2), np.int64)
        rows[:, 0] = np.cumsum(capacities) - capacities
        listed, counts = (aligned_zeros(1, capacities.sum(), dtype)[0] for dtype in (np.uint16, np.int32))
        listed[:] = n_topics
        ends = np.zeros(n_topics + 1, np.int64)
        _fill_lists(layout.ids, assigned, ends, np.empty_like(layout.ids), rows, listed, counts)
        tables.append(
            SparseTable(rows, listed, counts, topics[0], layouts[0].offsets, topics[1], layouts[1].offsets)
        )
    return tables


def workspace_for(n_topics: int) -> Workspace:
    return new_workspace(n_topics, N_LANES, padded(n_topics + 1), np.float64)
