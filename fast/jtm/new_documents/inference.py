"""Topic proportions for new documents, with phi and psi held at a fit's estimates.

The documents are then independent, and each is sampled by Gibbs sweeps of its own::

    p(z_dn = k | rest)  ∝  (N_dk + M_dk + alpha_k) phi_kw        and likewise with psi for a tag

Fixed topics cannot swap labels, so theta can be averaged over the sweeps.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kensan.fast.compiled.vectors import WIDTH
from kensan.fast.jtm.new_documents.sampler import Documents, TopicLists, new_lanes, sample_group
from kensan.fast.jtm.settings import check_problem, in_range, stream_key
from kensan.fast.jtm.state import State, posterior_mean, select_rows
from kensan.fast.jtm.summaries import ranked
from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array

if TYPE_CHECKING:
    import pandas as pd

MAX_DOCUMENT_TOKENS = 10**7
_TAG_BATCH_ENTRIES = 2**22
# Building a state's lists costs about one sweep of its corpus, which a caller with one document would feel.
_lists_by_state: WeakKeyDictionary[State, tuple[TopicLists, NDArray[np.int64]]] = WeakKeyDictionary()


def _list_topics(state: State) -> tuple[TopicLists, NDArray[np.int64]]:
    """The lists, and the number of the list for each word type and then each tag type."""
    n_topics, n_words, n_tags = state.n_topics, state.corpus.words.n_types, state.corpus.tags.n_types
    beta, counts = np.full(n_words, state.priors.beta), state.topic_word.T.ravel()
    places = np.flatnonzero(counts > 0)
    types, topics = np.divmod(places, n_topics)
    scales = 1 / (np.bincount(topics, counts[places], n_topics) + (beta.sum() or 1.0))
    weights = np.concatenate([counts[places] * scales[topics], state.psi.T.ravel()])
    topics = np.concatenate([topics, np.tile(np.arange(n_topics), n_tags)])
    lengths = np.concatenate([np.bincount(types, minlength=n_words), np.full(n_tags, n_topics)])

    longest_first = np.argsort(-lengths, kind="stable")
    numbers = np.argsort(longest_first)
    entries = np.argsort(np.repeat(numbers, lengths), kind="stable")
    lists = TopicLists(
        starts=np.concatenate([[0], np.cumsum(lengths[longest_first])]),
        topics=topics[entries].astype(np.uint16),
        weights=weights[entries].astype(np.float32),
        tails=np.concatenate([beta, np.zeros(n_tags)])[longest_first].astype(np.float32),
        alpha=np.full(n_topics, state.priors.alpha),
        scales=np.append(scales, 0.0),
    )
    return lists, numbers


def _encode(corpus: Corpus, numbers: NDArray[np.int64]) -> Documents:
    words, tags = corpus.words, corpus.tags
    keys = [
        words.documents << 32 | numbers[words.ids],
        tags.documents << 32 | numbers[words.n_types :][tags.ids],
    ]
    lists, offsets = np.sort(np.concatenate(keys)).astype(np.int32), words.offsets + tags.offsets
    names = [(end - start) << 32 | crc32(lists[start:end].data) for start, end in pairwise(offsets.tolist())]
    return Documents(lists, offsets, np.array(names, np.int64))


@dataclass(frozen=True, eq=False)
class Inference:
    """New documents' posterior mean topic proportions, and the predictions that follow."""

    #: The documents in the fit's vocabularies; ``corpus.words.unseen`` counts the words that were skipped.
    corpus: Corpus
    theta: Array
    state: State

    def next_word(self, documents: ArrayLike | None = None) -> Array:
        """theta_d phi, for the documents with these numbers or for all."""
        return select_rows(self.theta, documents) @ self.state.phi

    def next_tag(self, documents: ArrayLike | None = None) -> Array:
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
    sweeps = in_range("sweeps", sweeps)
    key = stream_key(in_range("seed", seed))
    lengths = corpus.words.lengths + corpus.tags.lengths
    longest = int(lengths.max(initial=0))
    if longest > MAX_DOCUMENT_TOKENS:
        raise InputError(f"A new document has {longest:,} tokens; the limit is {MAX_DOCUMENT_TOKENS:,}.")
    if state not in _lists_by_state:
        _lists_by_state[state] = _list_topics(state)
    lists, numbers = _lists_by_state[state]
    documents, lanes = _encode(corpus, numbers), new_lanes(state.n_topics, longest)
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    counts = np.zeros((corpus.n_documents, state.n_topics))
    for start in range(0, len(longest_first), WIDTH):
        sample_group(lists, documents, longest_first[start : start + WIDTH], lanes, key, sweeps, counts)
    counts /= sweeps - sweeps // 2
    return Inference(corpus, posterior_mean(counts, state.priors.alpha), state)
