"""Topic proportions for new documents, with phi and psi held at a fit's estimates.

The documents are then independent, and each is sampled by Gibbs sweeps of its own::

    p(z_dn = k | rest)  ∝  (N_dk + M_dk + alpha_k) phi_kw        and likewise with psi for a tag

Fixed topics cannot swap labels, so theta can be averaged over the sweeps.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kensan.fast.jtm import streams
from kensan.fast.jtm.categorical import keep_total, locate, new_sums, sum_type_for
from kensan.fast.jtm.layout import type_frequencies
from kensan.fast.jtm.settings import MAX_SEED, MAX_SWEEPS, check_problem, stream_key, whole_number
from kensan.fast.jtm.simd import (
    WIDTH,
    add_product,
    aligned_zeros,
    at,
    compiled,
    cumulative_sum,
    inlined,
    last,
    load,
    padded,
    zeros_for,
)
from kensan.fast.jtm.state import State, posterior_mean, select_rows
from kensan.fast.jtm.summaries import ranked
from kensan.inputs.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

# Documents are swept side by side to hide latency, as many as keep their weights in the second-level cache.
_MAX_LANES, _CACHED_WEIGHTS_PER_TYPE = 16, 1024
_TAG_BATCH_ENTRIES = 2**22


class _Documents(NamedTuple):
    """Words and tags together, each token as its row of `weights`: phi_kw or psi_ks, by topic."""

    rows: NDArray[np.int32]
    offsets: NDArray[np.int64]
    weights: NDArray[np.float32]
    alpha: NDArray[np.float32]
    #: Hashes of the documents. They seed the streams, so no result depends on the rest of the batch.
    names: NDArray[np.int64]


class _Lanes(NamedTuple):
    counts: NDArray[np.int32]
    streams: NDArray[np.uint64]
    sums: NDArray[Any]
    #: Lane l keeps its tokens' values from ``starts[l]``.
    starts: NDArray[np.int64]
    topics: NDArray[np.int32]
    bits: NDArray[np.uint64]


@inlined
def _draw(documents: _Documents, row: int, counts: Any, sums: Any, bits: np.uint64) -> int:
    width = len(documents.alpha)
    weights, total, start = at(documents.weights, row * width), zeros_for(sums), np.int64(0)
    while True:
        factors = load(at(counts, start)) + load(at(documents.alpha, start))
        total = add_product(total, factors, load(at(weights, start)))
        if start + WIDTH == width:
            break
        keep_total(sums, start, total)
        start += WIDTH
    columns = cumulative_sum(total)
    return locate(sums, width, columns, streams.high_uniform(bits) * last(columns))


@compiled
def _sample_group(
    documents: _Documents, group: Any, lanes: _Lanes, key: np.uint64, sweeps: int, count_sums: Any
) -> None:
    """Sample a group of documents, longest first, and sum their counts over the later half of the sweeps."""
    width, n_topics, starts = len(documents.alpha), count_sums.shape[1], at(lanes.starts, 0)
    topics, bits, offsets = at(lanes.topics, 0), at(lanes.bits, 0), at(documents.offsets, 0)
    firsts = at(lanes.starts, _MAX_LANES + 1)
    for lane in range(len(group)):
        firsts[lane] = offsets[group[lane]]
        length = offsets[group[lane] + 1] - firsts[lane]
        starts[lane + 1] = starts[lane] + length
        streams.start(at(lanes.streams, lane * WIDTH), key, at(documents.names, 0)[group[lane]], length)
        for topic in range(width):
            at(lanes.counts, lane * width)[topic] = 0
    for sweep in range(sweeps + 1):
        for lane in range(len(group)):
            streams.fill(
                at(lanes.streams, lane * WIDTH), at(bits, starts[lane]), starts[lane + 1] - starts[lane]
            )
        n_active = len(group)
        for step in range(starts[1]):
            while starts[n_active - 1] + step >= starts[n_active]:
                n_active -= 1
            if sweep:  # sweep 0 places each token given those before it
                for lane in range(n_active):
                    at(lanes.counts, lane * width)[topics[starts[lane] + step]] -= 1
            for lane in range(n_active):
                row, slot = at(documents.rows, firsts[lane])[step], starts[lane] + step
                new = _draw(documents, row, at(lanes.counts, lane * width), lanes.sums, bits[slot])
                topics[slot] = min(new, n_topics - 1)  # rounding can reach the padding, once in ten million
            for lane in range(n_active):
                at(lanes.counts, lane * width)[topics[starts[lane] + step]] += 1
        if sweep > sweeps // 2:
            for lane in range(len(group)):
                counts, total = at(lanes.counts, lane * width), at(count_sums, group[lane] * n_topics)
                for topic in range(n_topics):
                    total[topic] += counts[topic]


def _merge(state: State, corpus: Corpus) -> _Documents:
    width, offsets = padded(state.n_topics), corpus.words.offsets + corpus.tags.offsets
    used = [np.flatnonzero(type_frequencies(tokens)) for tokens in (corpus.words, corpus.tags)]
    weights = aligned_zeros(len(used[0]) + len(used[1]), width, np.float32)
    weights[: len(used[0]), : state.n_topics] = state.phi[:, used[0]].T
    weights[len(used[0]) :, : state.n_topics] = state.psi[:, used[1]].T
    word_rows = np.zeros(corpus.words.n_types, np.int32)
    word_rows[used[0]] = np.arange(len(used[0]))
    tag_rows = len(used[0]) + np.searchsorted(used[1], corpus.tags.ids)
    rows = np.insert(word_rows[corpus.words.ids], corpus.words.offsets[corpus.tags.documents + 1], tag_rows)
    alpha = aligned_zeros(1, width, np.float32)[0]
    alpha[: state.n_topics] = state.priors.alpha
    names = [
        [crc32(tokens.ids[start:end].data) for start, end in pairwise(tokens.offsets.tolist())]
        for tokens in (corpus.words, corpus.tags)
    ]
    word_names, tag_names = np.array(names, np.int64)
    return _Documents(rows, offsets, weights, alpha, word_names << 31 ^ tag_names)


@dataclass(frozen=True, eq=False)
class Inference:
    """New documents' posterior mean topic proportions, and the predictions that follow."""

    #: The documents in the fit's vocabularies; ``corpus.words.unseen`` counts the words that were skipped.
    corpus: Corpus
    theta: NDArray[np.float64]
    state: State

    def next_word(self, documents: ArrayLike | None = None) -> NDArray[np.float64]:
        """theta_d phi, for the documents with these numbers or for all."""
        return select_rows(self.theta, documents) @ self.state.phi

    def next_tag(self, documents: ArrayLike | None = None) -> NDArray[np.float64]:
        """theta_d psi, for the documents with these numbers or for all."""
        return select_rows(self.theta, documents) @ self.state.psi

    def top_tags(self, n: int = 5) -> "pd.DataFrame":
        """Each document's `n` likeliest next tags, with columns document, rank, tag and probability."""
        n_batches = 1 + len(self.theta) * self.corpus.tags.n_types // _TAG_BATCH_ENTRIES
        batches = (theta @ self.state.psi for theta in np.array_split(self.theta, n_batches))
        return ranked(batches, self.corpus.tags.vocabulary, n, "document", "tag")


def infer(state: State, corpus: Corpus, sweeps: int, seed: int) -> Inference:
    corpus = state.corpus.align(corpus)
    check_problem(corpus, state.n_topics, state.priors)
    sweeps = whole_number("sweeps", sweeps, 1, MAX_SWEEPS)
    key = stream_key(whole_number("seed", seed, 0, MAX_SEED))
    documents = _merge(state, corpus)
    width, lengths = len(documents.alpha), np.diff(documents.offsets)
    n_lanes = min(_MAX_LANES, max(2, _CACHED_WEIGHTS_PER_TYPE // width))
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].copy()
    n_slots = lengths[longest_first[:n_lanes]].sum()
    lanes = _Lanes(
        counts=aligned_zeros(n_lanes, width, np.int32),
        streams=aligned_zeros(n_lanes, WIDTH, np.uint64),
        sums=new_sums(width, sum_type_for(state.n_topics)),
        starts=np.zeros(2 * _MAX_LANES + 1, np.int64),
        topics=np.empty(n_slots, np.int32),
        bits=np.empty(n_slots, np.uint64),
    )
    counts = np.zeros((corpus.n_documents, state.n_topics))
    for start in range(0, len(longest_first), n_lanes):
        _sample_group(documents, longest_first[start : start + n_lanes], lanes, key, sweeps, counts)
    counts /= sweeps - sweeps // 2
    return Inference(corpus, posterior_mean(counts, state.priors.alpha), state)
