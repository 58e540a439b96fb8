"""The kernel for few topics: every count is stored, and a token weighs all topics, 16 at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.jtm.categorical import keep_total, locate, sum_type_for
from kensan.fast.jtm.layout import Layout, read_only
from kensan.fast.jtm.simd import (
    WIDTH,
    add_product,
    aligned_zeros,
    at,
    compiled,
    cumulative_sum,
    first_lane,
    lanes_above,
    last,
    load,
    padded,
    prefetch,
    zeros_for,
)
from kensan.fast.jtm.tally import Tally, times_of
from kensan.fast.jtm.workspace import MAX_LANES, Workspace, new_workspace


@compiled
def count_by_type(ids: NDArray[np.int32], topics: NDArray[np.uint16], counts: NDArray[np.int32]) -> None:
    for position in range(len(ids)):
        at(counts, ids[position] * counts.shape[1])[topics[position]] += 1


@compiled
def count_by_document(offsets: NDArray[np.int64], topics: NDArray[np.uint16], counts: Any) -> None:
    for document in range(len(offsets) - 1):
        row = at(counts, document * counts.shape[1])
        for position in range(offsets[document], offsets[document + 1]):
            row[at(topics, 0)[position]] += 1


class DenseTable(NamedTuple):
    """Counts by type (N_kv or M_ks) and by document (N_dk + M_dk), each row padded to whole vectors.

    The methods are the operations that :mod:`kensan.fast.jtm.cell` describes; they run in compiled code only.
    """

    type_topic: NDArray[np.int32]
    doc_topic: NDArray[np.int32]

    def enter(table, work: Workspace, lane: int, document: int) -> int:
        width = len(work.alpha)
        for start in range(0, width, WIDTH):
            prefetch(at(table.doc_topic, (document + 2) * width + start))
        return document * width

    def expect(table, work: Workspace, token_type: int) -> None:
        width, start = len(work.alpha), np.int64(0)
        while start < width:
            prefetch(at(table.type_topic, token_type * width + start))
            start += WIDTH

    def take(table, work: Workspace, row: int, token_type: int, topic: int) -> None:
        at(table.doc_topic, row)[topic] -= 1
        at(table.type_topic, token_type * len(work.alpha))[topic] -= 1

    def propose(table, work: Workspace, row: int, token_type: int, old: int, prior: Any, uniform: Any) -> int:
        """Draw k with weight (N_dk + M_dk + alpha_k) scale_k (N_kw + beta_w)."""
        width = len(work.alpha)
        in_document, in_type = at(table.doc_topic, row), at(table.type_topic, token_type * width)
        total, start = zeros_for(work.sums), np.int64(0)
        while True:
            scales, scaled_alpha = load(at(work.scales, start)), load(at(work.scaled_alpha, start))
            factors = add_product(scaled_alpha, load(at(in_document, start)), scales)
            total = add_product(total, factors, load(at(in_type, start)) + prior)
            if start + WIDTH == width:
                break
            keep_total(work.sums, start, total)
            start += WIDTH
        columns = cumulative_sum(total)
        return locate(work.sums, width, columns, uniform * last(columns))

    def put(table, work: Workspace, row: int, token_type: int, old: int, new: int) -> None:
        at(table.doc_topic, row)[new] += 1
        at(table.type_topic, token_type * len(work.alpha))[new] += 1

    def rescale(table, work: Workspace, topic: int) -> None:
        """Nothing here depends on the scales."""

    def tally_documents(table, work: Workspace, tally: Tally) -> None:
        width = len(work.alpha)
        for document in range(len(table.doc_topic)):
            counts = at(table.doc_topic, document * width)
            for start in range(0, width, WIDTH):
                lanes = lanes_above(load(at(counts, start)), 0)
                while lanes:
                    topic = start + first_lane(lanes)
                    times_of(tally, topic)[counts[topic]] += 1
                    lanes &= lanes - 1

    def tally_types(table, tally: Tally) -> None:
        n_types, width = table.type_topic.shape
        for token_type in range(n_types):
            counts, times = at(table.type_topic, token_type * width), times_of(tally, token_type)
            for start in range(0, width, WIDTH):
                lanes = lanes_above(load(at(counts, start)), 0)
                while lanes:
                    times[counts[start + first_lane(lanes)]] += 1
                    lanes &= lanes - 1


def new_tables(n_topics: int, layouts: list[Layout], topics: list[NDArray[np.uint16]]) -> list[DenseTable]:
    """The tables for words and for tags, which share their counts by document."""
    doc_topic = aligned_zeros(len(layouts[0].offsets) - 1, padded(n_topics), np.int32)
    tables = []
    for layout, assigned in zip(layouts, topics, strict=True):
        type_topic = aligned_zeros(len(layout.frequencies), padded(n_topics), np.int32)
        count_by_type(layout.ids, read_only(assigned), type_topic)
        count_by_document(layout.offsets, read_only(assigned), doc_topic)
        tables.append(DenseTable(type_topic, doc_topic))
    return tables


def workspace_for(n_topics: int) -> Workspace:
    return new_workspace(n_topics, MAX_LANES, padded(n_topics), sum_type_for(n_topics))
