"""The partition of a corpus into cells: groups of documents crossed with blocks of types."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import compiled
from kensan.fast.compiled.memory import read_only
from kensan.inputs.corpus import Corpus, Tokens

#: A topic for each token.
type Topics = NDArray[np.uint16]


@compiled
def _count_types(ids: NDArray[np.int32], frequencies: NDArray[np.int64]) -> None:
    for token_type in ids:
        frequencies[token_type] += 1


def type_frequencies(tokens: Tokens) -> NDArray[np.int64]:
    # np.bincount would first copy the ids to 64 bits.
    frequencies = np.zeros(tokens.n_types, np.int64)
    _count_types(read_only(tokens.ids), frequencies)
    return frequencies


@compiled
def _deal(by_frequency: Any, frequencies: Any, loads: Any, type_blocks: Any) -> None:
    for token_type in by_frequency:
        lightest = 0
        for block in range(len(loads)):
            if loads[block] < loads[lightest]:
                lightest = block
        type_blocks[token_type] = lightest
        loads[lightest] += frequencies[token_type]


@compiled
def _sort_by_block(ids: Any, offsets: Any, type_blocks: Any, cursors: Any, bounds: Any, order: Any) -> None:
    """A stable counting sort within each document."""
    n_blocks = len(cursors)
    for document in range(len(offsets) - 1):
        ends = bounds[document * n_blocks + 1 :]
        for position in range(offsets[document], offsets[document + 1]):
            ends[type_blocks[ids[position]]] += 1
        for block in range(n_blocks):
            cursors[block] = bounds[document * n_blocks + block]
            ends[block] += cursors[block]
        for position in range(offsets[document], offsets[document + 1]):
            block = type_blocks[ids[position]]
            order[cursors[block]] = position
            cursors[block] += 1


# NumPy's own indexing would first copy the order to 64 bits.
@compiled
def _gather(source: Any, order: NDArray[np.int32], target: Any) -> None:
    for position in range(len(order)):
        target[position] = source[np.uint32(order[position])]


@compiled
def _scatter(rows: Any, order: NDArray[np.int32], targets: Any) -> None:
    for row in range(len(rows)):
        for position in range(len(order)):
            targets[row, np.uint32(order[position])] = rows[row, position]


@dataclass(frozen=True, eq=False)
class Layout:
    """Words or tags, with each document's tokens sorted by block.

    Document d's tokens in block b of P lie from ``bounds[d P + b]`` to ``bounds[d P + b + 1]``.
    """

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    bounds: NDArray[np.int64]
    frequencies: NDArray[np.int64]
    type_blocks: NDArray[np.uint8]
    #: Each token's position in the corpus; None where nothing has moved.
    order: NDArray[np.int32] | None

    @classmethod
    def of(cls, tokens: Tokens, n_blocks: int) -> Self:
        """Deal the types out, commonest first, each to the block with the fewest tokens so far."""
        ids, offsets = read_only(tokens.ids), read_only(tokens.offsets)
        frequencies = type_frequencies(tokens)
        type_blocks = np.zeros(tokens.n_types, np.uint8)
        if n_blocks == 1:
            return cls(ids, offsets, offsets, frequencies, type_blocks, None)
        per_block = np.zeros(n_blocks, np.int64)
        _deal(np.argsort(-frequencies, kind="stable"), frequencies, per_block, type_blocks)
        bounds, order = np.zeros((len(offsets) - 1) * n_blocks + 1, np.int64), np.empty_like(ids)
        _sort_by_block(ids, offsets, type_blocks, per_block, bounds, order)
        sorted_ids = np.empty_like(ids)
        _gather(ids, order, sorted_ids)
        return cls(read_only(sorted_ids), offsets, read_only(bounds), frequencies, type_blocks, order)

    def row_starts(self, sizes: Any) -> NDArray[np.int64]:
        """Where each type's row starts in a table, given the rows' sizes.

        Rows go by block, so that threads keep to their own memory, and then commonest first, for the cache.
        """
        by_place = np.lexsort((-self.frequencies, self.type_blocks))
        placed, starts = np.broadcast_to(sizes, len(by_place))[by_place], np.empty_like(by_place)
        starts[by_place] = np.cumsum(placed) - placed
        return starts

    def from_corpus_order(self, topics: Topics) -> Topics:
        """A copy, in this layout's order."""
        moved = topics.copy()
        if self.order is not None:
            _gather(read_only(np.ascontiguousarray(topics)), self.order, moved)
        return moved

    def to_corpus_order(self, topics: Topics) -> Topics:
        """A copy, with the last axis in the corpus's order."""
        restored = topics.copy()
        if self.order is not None:
            _scatter(np.atleast_2d(topics), self.order, np.atleast_2d(restored))
        return restored


def document_groups(corpus: Corpus, n_groups: int) -> NDArray[np.int64]:
    """The bounds of runs of documents with about equal numbers of tokens."""
    ends = corpus.words.offsets + corpus.tags.offsets
    middles = (ends[:-1] + ends[1:]) / 2
    inner = np.searchsorted(middles, ends[-1] * np.arange(1, n_groups) / n_groups)
    return np.concatenate([[0], inner, [corpus.n_documents]])
