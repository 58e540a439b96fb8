"""The Gibbs sampler for new documents, with phi and psi fixed: 16 documents at once, one in each lane.

A weight is (N_dk + M_dk + alpha_k) phi_kw, and with c_k = 1 / (N_k + sum beta)::

    phi_kw = c_k N_kw + c_k beta_w

So each word has a short list of topics with c_k N_kw, and a *tail* that it shares with every other word.
A tag simply lists all of psi_ks. The lists never change, so a group's are interleaved once, lane by lane,
and every sweep reads them as whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled import streams
from kensan.fast.compiled.categorical import add_compensated
from kensan.fast.compiled.jit import compiled, inlined
from kensan.fast.compiled.memory import aligned_zeros, at, load, look_up, prefetch, store
from kensan.fast.compiled.vectors import WIDTH, filled, first_lane, lane_numbers, multiply_add, where
from kensan.fast.jtm.gibbs.blocks import Topics

#: The most interleaved entries kept, in each lane. Longer groups interleave each token anew in every sweep.
MAX_KEPT_ENTRIES = 2**17
# How far ahead the interleaved entries are fetched.
_AHEAD = 16 * WIDTH


class TopicLists(NamedTuple):
    """List i has the entries from ``starts[i]`` to ``starts[i + 1]``. The longest lists come first."""

    starts: NDArray[np.int64]
    topics: Topics
    weights: NDArray[np.float32]
    #: By list, beta_w, or 0 for a tag.
    tails: NDArray[np.float32]
    #: By topic: alpha_k, and c_k followed by a 0 for tokens that are not there.
    alpha: NDArray[np.float64]
    scales: NDArray[np.float64]


class Documents(NamedTuple):
    """Each document's words and tags as numbers of lists, in rising order so that lanes stay about level."""

    lists: NDArray[np.int32]
    offsets: NDArray[np.int64]
    #: Hashes, which seed the streams, so that no document's result depends on the rest of the batch.
    names: NDArray[np.int64]


class Lanes(NamedTuple):
    """Working memory. Every array has the lane as its last axis. A *slot* is 16 topic + lane."""

    lengths: NDArray[np.int32]
    names: NDArray[np.int64]
    #: sum_k (N_dk + M_dk + alpha_k) c_k.
    tail_sums: NDArray[np.float64]
    counts: NDArray[np.int32]
    #: By token.
    slots: NDArray[np.uint32]
    tails: NDArray[np.float32]
    #: By entry.
    entry_slots: NDArray[np.uint32]
    entry_weights: NDArray[np.float32]
    entry_alpha: NDArray[np.float32]
    running_totals: NDArray[np.float32]
    #: One for each token: the length of the longest of the lanes' lists.
    n_entries: NDArray[np.int64]
    targets: NDArray[np.float32]
    stream: NDArray[np.uint64]


def new_lanes(n_topics: int, longest_document: int) -> Lanes:
    def by_lane(rows: int, dtype: type) -> NDArray[Any]:
        return aligned_zeros(1, rows * WIDTH, dtype)[0]

    n_entries = min(MAX_KEPT_ENTRIES, longest_document * n_topics) + 1
    return Lanes(
        lengths=by_lane(1, np.int32),
        names=by_lane(1, np.int64),
        tail_sums=by_lane(1, np.float64),
        counts=by_lane(n_topics + 1, np.int32),
        slots=by_lane(longest_document, np.uint32),
        tails=by_lane(longest_document, np.float32),
        entry_slots=by_lane(n_entries, np.uint32),
        entry_weights=by_lane(n_entries, np.float32),
        entry_alpha=by_lane(n_entries, np.float32),
        running_totals=by_lane(n_topics, np.float32),
        n_entries=np.zeros(longest_document, np.int64),
        targets=by_lane(1, np.float32),
        stream=by_lane(streams.STREAM_SIZE // WIDTH, np.uint64),
    )


@inlined
def _interleave(
    lists: TopicLists, documents: Documents, group: Any, lanes: Lanes, step: int, first: int
) -> None:
    """Lay out the lists of each lane's token number `step`, from entry `first`."""
    for entry in range(first, first + lanes.n_entries[step]):
        store(lanes.entry_slots, entry * WIDTH, lane_numbers())
        store(lanes.entry_weights, entry * WIDTH, 0)
    for lane in range(len(group)):
        if step < lanes.lengths[lane]:
            number = documents.lists[documents.offsets[group[lane]] + step]
            lanes.tails[step * WIDTH + lane], place = lists.tails[number], first * WIDTH + lane
            for entry in range(lists.starts[number], lists.starts[number + 1]):
                topic = np.int64(at(lists.topics, entry)[0])
                at(lanes.entry_slots, place)[0] = topic * WIDTH + lane
                at(lanes.entry_weights, place)[0] = at(lists.weights, entry)[0]
                at(lanes.entry_alpha, place)[0] = at(lists.alpha, topic)[0]
                place += WIDTH


@inlined
def _count(lists: TopicLists, lanes: Lanes, slots: Any, change: int) -> None:
    for lane in range(WIDTH):
        slot = np.int64(slots[lane])
        at(lanes.counts, slot)[0] += change
        at(lanes.tail_sums, lane)[0] += change * at(lists.scales, slot >> 4)[0]


@inlined
def _search_tail(lists: TopicLists, lanes: Lanes, lane: int, target: float) -> int:
    topic: Any = np.int64(0)
    rest = np.float64(target)
    while topic < len(lists.alpha) - 1:
        factor = at(lanes.counts, lane)[topic * WIDTH] + at(lists.alpha, topic)[0]
        rest -= factor * at(lists.scales, topic)[0]
        if rest < 0:
            break
        topic += 1
    return topic * WIDTH + lane


@inlined
def _redraw(lists: TopicLists, lanes: Lanes, step: int, first: int, uneven: int) -> None:
    """Redraw each lane's token number `step`, whose lists lie from entry `first`."""
    slots, size = at(lanes.slots, step * WIDTH), at(lanes.n_entries, step)[0] * WIDTH
    _count(lists, lanes, slots, -1)
    total = carry = filled(np.float32, 0)
    for place in range(first * WIDTH, first * WIDTH + size, WIDTH):
        prefetch(lanes.entry_weights, place + _AHEAD)
        prefetch(lanes.entry_slots, place + _AHEAD)
        weights = load(lanes.entry_weights, place)
        alpha = load(lanes.entry_alpha, place * uneven)
        factors = look_up(lanes.counts, at(lanes.entry_slots, place)) + alpha
        new_total, carry = add_compensated(total, carry, factors * weights)
        total = where(weights > 0, new_total, total)  # the other lanes' lengths must not touch a single bit
        store(lanes.running_totals, place - first * WIDTH, total)

    tails, present = load(lanes.tails, step * WIDTH), load(lanes.lengths, 0) > step
    uniforms = streams.high_uniforms(streams.next_bits(lanes.stream))
    targets = uniforms * multiply_add(tails, load(lanes.tail_sums, 0), total)
    chosen = lane_numbers() + first * WIDTH
    for place in range(0, size, WIDTH):
        chosen = where(load(lanes.running_totals, place) <= targets, chosen + WIDTH, chosen)
    store(slots, 0, chosen)
    nowhere = lane_numbers() + len(lists.alpha) * WIDTH
    store(slots, 0, where(present, look_up(lanes.entry_slots, slots), nowhere))
    in_tail = present & (total <= targets)
    if in_tail:
        store(lanes.targets, 0, (targets - total) / tails)
    while in_tail:
        lane = first_lane(in_tail)
        in_tail &= in_tail - 1
        slots[lane] = _search_tail(lists, lanes, lane, lanes.targets[lane])
    _count(lists, lanes, slots, 1)


@compiled
def sample_group(
    lists: TopicLists, documents: Documents, group: Any, lanes: Lanes, key: np.uint64, sweeps: int, out: Any
) -> None:
    """Sample up to 16 documents, longest first, and add the later half of the sweeps' counts to `out`."""
    n_topics, offsets, empty_sum = len(lists.alpha), documents.offsets, 0.0
    n_steps = offsets[group[0] + 1] - offsets[group[0]]
    uneven = 0  # an even alpha is read from the first entry alone, which spares the cache a third
    store(lanes.entry_alpha, 0, lists.alpha[0])
    for topic in range(n_topics):
        uneven |= lists.alpha[topic] != lists.alpha[0]
        store(lanes.counts, topic * WIDTH, 0)
        empty_sum += lists.alpha[topic] * lists.scales[topic]
    store(lanes.tail_sums, 0, empty_sum)
    store(lanes.lengths, 0, 0)
    for lane in range(len(group)):
        lanes.lengths[lane] = offsets[group[lane] + 1] - offsets[group[lane]]
        lanes.names[lane] = documents.names[group[lane]]
    all_entries = 0
    for step in range(n_steps):
        store(lanes.slots, step * WIDTH, lane_numbers() + n_topics * WIDTH)
        longest = len(lists.tails)
        for lane in range(len(group)):
            if step < lanes.lengths[lane]:
                longest = min(longest, documents.lists[offsets[group[lane]] + step])
        lanes.n_entries[step] = lists.starts[longest + 1] - lists.starts[longest]
        all_entries += lanes.n_entries[step]
    kept = all_entries * WIDTH < len(lanes.entry_slots)

    for sweep in range(sweeps + 1):  # sweep 0 places each token given those before it
        streams.start_lanes(lanes.stream, key, load(lanes.names, 0), sweep)
        first = np.int64(0)
        for step in range(n_steps):
            if sweep == 0 or not kept:
                _interleave(lists, documents, group, lanes, step, first)
            _redraw(lists, lanes, step, first, uneven)
            first += lanes.n_entries[step] * kept
        if sweep > sweeps // 2:
            for lane in range(len(group)):
                counts, sums = at(lanes.counts, lane), at(out, group[lane] * n_topics)
                for topic in range(n_topics):
                    sums[topic] += counts[topic * WIDTH]
