"""The kernel for few topics: every count is stored, and a token weighs all topics, 16 at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.categorical import ROW_STRIDE, add_compensated, choose_columns, choose_rows
from kensan.fast.compiled.jit import compiled, inlined
from kensan.fast.compiled.memory import aligned_zeros, at, load, padded, prefetch, read_only, store
from kensan.fast.compiled.vectors import WIDTH, filled, first_lane, multiply_add
from kensan.fast.jtm.gibbs.blocks import Layout, Topics
from kensan.fast.jtm.gibbs.workspace import Workspace, new_workspace
from kensan.fast.jtm.priors.histograms import Histogram, times_of

# In a plain float32 sum of more rows, rounding could move a probability by 1e-6.
_MAX_PLAIN_ROWS = 8


@compiled
def count_by_type(ids: NDArray[np.int32], topics: Topics, starts: Any, counts: Any) -> None:
    for position in range(len(ids)):
        at(counts, at(starts, 0)[ids[position]])[topics[position]] += 1


@inlined
def count_topics(counts: Any, topics: Topics, offsets: NDArray[np.int64], document: int) -> None:
    for position in range(at(offsets, 0)[document], at(offsets, 1)[document]):
        counts[at(topics, 0)[position]] += 1


@compiled
def count_by_document(offsets: NDArray[np.int64], topics: Topics, counts: Any) -> None:
    for document in range(len(offsets) - 1):
        count_topics(at(counts, document * counts.shape[1]), topics, offsets, document)


@inlined
def scales_at(work: Workspace, start: int) -> Any:
    return load(work.scales, start), load(work.scaled_alpha, start)


@inlined
def _factors(table: Any, work: Workspace, lane: int, start: int, scales: Any) -> Any:
    """The document's and the type's factors of 16 weights."""
    wave = work.wave
    prefetch(at(table.type_topic, start), wave.next_rows[lane])  # spread out: in a burst, many are dropped
    in_document = multiply_add(load(at(table.doc_topic, start), wave.document_rows[lane]), *scales)
    return in_document, load(at(table.type_topic, start), wave.type_rows[lane]) + wave.priors[lane]


class DenseTable(NamedTuple):
    """Counts by type (N_kv or M_ks) and by document (N_dk + M_dk), each row padded to whole vectors.

    The methods are the operations of :mod:`~kensan.fast.jtm.gibbs.step`, and run in compiled code only.
    """

    starts: NDArray[np.int64]
    type_topic: NDArray[np.int32]
    doc_topic: NDArray[np.int32]

    def enter(table, work: Workspace, lane: int, document: int) -> None:
        width = len(work.alpha)
        work.wave.document_rows[lane] = document * width
        for start in range(0, width, WIDTH):
            prefetch(table.doc_topic, (document + 4) * width + start)

    def expect(table, work: Workspace, lane: int, token_type: int) -> None:
        work.wave.next_rows[lane] = at(table.starts, 0)[token_type]

    def take(table, work: Workspace, lane: int, old: int) -> None:
        at(table.doc_topic, work.wave.document_rows[lane])[old] -= 1
        at(table.type_topic, work.wave.type_rows[lane])[old] -= 1

    def propose(table, work: Workspace, lanes: int, uniforms: Any) -> None:
        """Draw k with weight (N_dk + M_dk + alpha_k) scale_k (N_kw + beta_w)."""
        n_rows, zeros, totals = len(work.alpha) >> 4, filled(np.float32, 0), at(work.running_totals, 0)
        if n_rows <= _MAX_PLAIN_ROWS:
            # Row by row through all lanes, idle or not: this unrolls into straight code.
            scales = scales_at(work, 0)
            for lane in range(WIDTH):
                in_document, in_type = _factors(table, work, lane, 0, scales)
                store(totals, lane * WIDTH, in_document * in_type)
            for start in range(WIDTH, len(work.alpha), WIDTH):
                scales = scales_at(work, start)
                for lane in range(WIDTH):
                    in_document, in_type = _factors(table, work, lane, start, scales)
                    total = multiply_add(in_document, in_type, load(totals, lane * WIDTH))
                    store(totals, ROW_STRIDE + lane * WIDTH, total)
                totals = at(totals, ROW_STRIDE)
        else:
            while lanes:
                lane, total, carry = first_lane(lanes), zeros, zeros
                lanes &= lanes - 1
                for start in range(0, len(work.alpha), WIDTH):
                    in_document, in_type = _factors(table, work, lane, start, scales_at(work, start))
                    total, carry = add_compensated(total, carry, in_document * in_type)
                    store(totals, (start + lane) * WIDTH, total)
            totals = at(totals, (n_rows - 1) * ROW_STRIDE)
        columns, rests, _ = choose_columns(totals, uniforms, zeros)
        topics = choose_rows(work.running_totals, filled(np.int32, n_rows), columns, rests)
        store(work.wave.proposals, 0, topics)

    def put(table, work: Workspace, lane: int, new: int) -> None:
        at(table.doc_topic, work.wave.document_rows[lane])[new] += 1
        at(table.type_topic, work.wave.type_rows[lane])[new] += 1

    def rescale(table, work: Workspace, topic: int) -> None:
        """Nothing here depends on the scales."""

    def tally_documents(table, work: Workspace, histogram: Histogram) -> None:
        width = len(work.alpha)
        for document in range(len(table.doc_topic)):
            counts = at(table.doc_topic, document * width)
            for start in range(0, width, WIDTH):
                lanes = load(counts, start) > 0
                while lanes:
                    topic = start + first_lane(lanes)
                    times_of(histogram, topic)[counts[topic]] += 1
                    lanes &= lanes - 1

    def tally_types(table, histogram: Histogram) -> None:
        n_types, width = table.type_topic.shape
        for token_type in range(n_types):
            counts, times = at(table.type_topic, table.starts[token_type]), times_of(histogram, token_type)
            for start in range(0, width, WIDTH):
                lanes = load(counts, start) > 0
                while lanes:
                    times[counts[start + first_lane(lanes)]] += 1
                    lanes &= lanes - 1


def new_tables(n_topics: int, layouts: list[Layout], topics: list[Topics]) -> list[DenseTable]:
    """The tables for words and for tags, which share their counts by document."""
    doc_topic = aligned_zeros(len(layouts[0].offsets) - 1, padded(n_topics), np.int32)
    tables = []
    for layout, assigned in zip(layouts, topics, strict=True):
        type_topic = aligned_zeros(len(layout.frequencies), padded(n_topics), np.int32)
        starts = layout.row_starts(padded(n_topics))
        count_by_type(layout.ids, read_only(assigned), starts, type_topic)
        count_by_document(layout.offsets, read_only(assigned), doc_topic)
        tables.append(DenseTable(starts, type_topic, doc_topic))
    return tables


def workspace_for(n_topics: int) -> Workspace:
    return new_workspace(n_topics, padded(n_topics))
