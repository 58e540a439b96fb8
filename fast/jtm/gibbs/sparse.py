"""The kernel for many topics: a token weighs only the topics in which its type occurs.

With the document's factor f_k = (N_dk + M_dk + alpha_k) scale_k, a weight splits in two::

    f_k (N_kw + beta_w) = f_k N_kw + f_k beta_w

The first part is zero off the type's own short list of topics. The second sums to beta_w sum_k f_k, which is
kept up to date, and is searched only for the few draws that fall in it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.categorical import add_compensated, choose_columns, choose_rows
from kensan.fast.compiled.jit import compiled, inlined
from kensan.fast.compiled.memory import aligned_zeros, at, load, look_up, padded, prefetch, store
from kensan.fast.compiled.vectors import WIDTH, cumulative_sum, filled, first_lane, last, multiply_add, where
from kensan.fast.jtm.gibbs.blocks import Layout, Topics
from kensan.fast.jtm.gibbs.dense import count_topics, scales_at
from kensan.fast.jtm.gibbs.workspace import Workspace, new_workspace
from kensan.fast.jtm.priors.histograms import Histogram, times_of

# The sums of factors are only ever bounds. This outweighs the rounding of a few updates.
_ROUND_UP = 1.0 + 2.0**-20
_STRETCH = 4 * WIDTH


@inlined
def _refresh_factor(work: Workspace, lane: int, topic: int, change: int) -> None:
    entry = work.wave.document_rows[lane] + topic
    count, factor = at(work.lane_counts, entry), at(work.lane_factors, entry)
    count[0] += change
    new = np.float32(count[0]) * at(work.scales, 0)[topic] + at(work.scaled_alpha, 0)[topic]
    work.wave.factor_sums[lane] += new - factor[0]
    factor[0] = new


@inlined
def _search_factors(work: Workspace, lane: int, target: float) -> int:
    """The topic in whose factor `target` falls. If it is past them all, tighten the bound on their sum."""
    factors, width = at(work.lane_factors, work.wave.document_rows[lane]), len(work.alpha)
    passed, start = 0.0, np.int64(0)
    while start < width:
        stretch = at(factors, start)
        first_half = load(stretch, 0) + load(stretch, WIDTH)
        size = last(cumulative_sum(first_half + (load(stretch, 2 * WIDTH) + load(stretch, 3 * WIDTH))))
        if target < passed + size:
            break
        passed += size
        start += _STRETCH
    while start < width:
        sums = cumulative_sum(load(factors, start))
        lane_found = first_lane(sums > target - passed)
        if lane_found < WIDTH:
            return start + lane_found
        passed += last(sums)
        start += WIDTH
    work.wave.factor_sums[lane] = passed * _ROUND_UP
    return work.n_topics


@inlined
def _drain_topics(counts: Any, topics: Any, offsets: Any, document: int, histogram: Histogram) -> None:
    for position in range(at(offsets, 0)[document], at(offsets, 1)[document]):
        topic = at(topics, 0)[position]
        times_of(histogram, np.int64(topic))[counts[topic]] += 1
        counts[topic] = 0


class SparseTable(NamedTuple):
    """For each type, its topics in rising order and their counts.

    Type v has ``rows[v, 1]`` entries from ``rows[v, 0]``, followed by at least one with count 0 and topic K.
    The counts of a document are rebuilt from its assignments whenever a lane enters it.
    The methods are the operations of :mod:`~kensan.fast.jtm.gibbs.step`, and run in compiled code only.
    """

    rows: NDArray[np.int64]
    topics: Topics
    counts: NDArray[np.int32]
    word_topics: Topics
    word_offsets: NDArray[np.int64]
    tag_topics: Topics
    tag_offsets: NDArray[np.int64]

    def enter(table, work: Workspace, lane: int, document: int) -> None:
        width = len(work.alpha)
        row = work.wave.document_rows[lane]
        counts, factors = at(work.lane_counts, row), at(work.lane_factors, row)
        for start in range(0, width, WIDTH):
            store(counts, start, 0)
        count_topics(counts, table.word_topics, table.word_offsets, document)
        count_topics(counts, table.tag_topics, table.tag_offsets, document)
        total = filled(np.float32, 0)
        for start in range(0, width, WIDTH):
            vector = multiply_add(load(counts, start), *scales_at(work, start))
            store(factors, start, vector)
            total = total + vector
        work.wave.factor_sums[lane] = last(cumulative_sum(total)) * (_ROUND_UP + width * 2.0**-27)

    def expect(table, work: Workspace, lane: int, token_type: int) -> None:
        work.wave.next_rows[lane] = at(table.rows, 2 * token_type)[0]

    def take(table, work: Workspace, lane: int, old: int) -> None:
        """The type's list keeps the token until `put`; `propose` discounts it on the way past."""
        wave = work.wave
        wave.lengths[lane] = at(table.rows, 2 * wave.types[lane])[1]
        wave.factor_sums[lane] *= np.float32(_ROUND_UP)
        _refresh_factor(work, lane, old, -1)

    def propose(table, work: Workspace, lanes: int, uniforms: Any) -> None:
        """Draw k with weight f_k N_kw + f_k beta_w, and note the slots of the old and new topics."""
        wave, zeros, remaining = work.wave, filled(np.float32, 0), lanes
        while remaining:
            lane = first_lane(remaining)
            remaining &= remaining - 1
            topics, counts = at(table.topics, wave.type_rows[lane]), at(table.counts, wave.type_rows[lane])
            factors = at(work.lane_factors, wave.document_rows[lane])
            totals = at(work.running_totals, lane * WIDTH)
            total, carry, start, old_slot = zeros, zeros, np.int64(0), np.int64(0)
            old, length = wave.olds[lane], wave.lengths[lane]
            for ahead in range(0, 4 * WIDTH, 2 * WIDTH):
                prefetch(table.topics, wave.next_rows[lane] + ahead)
                prefetch(table.counts, wave.next_rows[lane] + ahead)
                prefetch(table.counts, wave.next_rows[lane] + ahead + WIDTH)
            while True:
                own, others = load(topics, start) == old, load(counts, start)
                old_slot = start + first_lane(own) if own else old_slot
                weights = look_up(factors, at(topics, start)) * where(own, others - 1, others)
                total, carry = add_compensated(total, carry, weights)
                if start + WIDTH >= length:
                    break
                store(totals, start * WIDTH, total)
                start += WIDTH
            store(wave.column_totals, lane * WIDTH, total)
            wave.old_slots[lane] = old_slot

        priors, n_rows = load(wave.priors, 0), where(lanes, (load(wave.lengths, 0) + (WIDTH - 1)) >> 4, 0)
        smoothing = priors * load(wave.factor_sums, 0)
        columns, rests, beyond = choose_columns(at(wave.column_totals, 0), uniforms, smoothing)
        store(wave.new_slots, 0, choose_rows(work.running_totals, n_rows, columns, rests))
        store(wave.beyond, 0, beyond / priors)
        for lane in range(WIDTH):
            wave.proposals[lane] = at(table.topics, wave.type_rows[lane])[wave.new_slots[lane]]
        remaining = lanes & (zeros <= beyond)
        while remaining:
            lane = first_lane(remaining)
            remaining &= remaining - 1
            wave.proposals[lane], wave.new_slots[lane] = _search_factors(work, lane, wave.beyond[lane]), -1

    def put(table, work: Workspace, lane: int, new: int) -> None:
        wave = work.wave
        _refresh_factor(work, lane, new, 1)
        row = at(table.rows, 2 * wave.types[lane])
        topics, counts = at(table.topics, wave.type_rows[lane]), at(table.counts, wave.type_rows[lane])
        old_slot, new_slot = np.int64(wave.old_slots[lane]), np.int64(wave.new_slots[lane])
        if new_slot < 0:
            new_slot = np.int64(0)
            while first_lane(load(topics, new_slot) > new) >= WIDTH:
                new_slot += WIDTH
            new_slot += first_lane(load(topics, new_slot) > new)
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
        for lane in range(WIDTH):
            work.wave.factor_sums[lane] *= np.float32(_ROUND_UP)
            _refresh_factor(work, lane, topic, 0)

    def tally_documents(table, work: Workspace, histogram: Histogram) -> None:
        counts = at(work.lane_counts, 0)
        for start in range(0, len(work.alpha), WIDTH):
            store(counts, start, 0)
        for document in range(len(table.word_offsets) - 1):
            count_topics(counts, table.word_topics, table.word_offsets, document)
            count_topics(counts, table.tag_topics, table.tag_offsets, document)
            _drain_topics(counts, table.word_topics, table.word_offsets, document, histogram)
            _drain_topics(counts, table.tag_topics, table.tag_offsets, document, histogram)

    def tally_types(table, histogram: Histogram) -> None:
        for token_type in range(len(table.rows)):
            row, times = at(table.rows, 2 * token_type), times_of(histogram, token_type)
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


def new_tables(n_topics: int, layouts: list[Layout], topics: list[Topics]) -> list[SparseTable]:
    """The tables for words and for tags."""
    tables, documents = [], (topics[0], layouts[0].offsets, topics[1], layouts[1].offsets)
    for layout, assigned in zip(layouts, topics, strict=True):
        # One slot for the end mark, and one for a new topic that is listed before the old one is dropped.
        capacities = padded(np.minimum(layout.frequencies, n_topics) + 2)
        rows = np.zeros((len(capacities), 2), np.int64)
        rows[:, 0] = layout.row_starts(capacities)
        listed, counts = (aligned_zeros(1, capacities.sum(), dtype)[0] for dtype in (np.uint16, np.int32))
        listed[:] = n_topics
        ends = np.zeros(n_topics + 1, np.int64)
        _fill_lists(layout.ids, assigned, ends, np.empty_like(layout.ids), rows, listed, counts)
        tables.append(SparseTable(rows, listed, counts, *documents))
    return tables


def workspace_for(n_topics: int) -> Workspace:
    work = new_workspace(n_topics, padded(n_topics + 1, _STRETCH))
    work.wave["document_rows"] = np.arange(WIDTH) * len(work.alpha)
    return work
