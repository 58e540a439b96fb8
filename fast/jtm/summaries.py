"""What the topics are about: ranked words and tags, coherence, and pyLDAvis' input."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.blas import one_thread_if_large
from kensan.fast.jtm.gibbs.blocks import type_frequencies
from kensan.fast.jtm.settings import MAX_ENTRIES
from kensan.fast.jtm.state import State
from kensan.inputs.corpus import Token, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import Array, whole_number

if TYPE_CHECKING:
    import pandas as pd

MAX_COHERENCE_WORDS = 1000


def top_columns(rows: Array, n: int) -> NDArray[np.int64]:
    """The columns of each row's `n` largest values, largest first."""
    n = min(n, rows.shape[1])
    top = np.empty((len(rows), n), np.int64)
    step = max(1, 2**20 // max(1, rows.shape[1]))  # argpartition's result is as large as its input
    for start in range(0, len(rows) if n else 0, step):
        top[start : start + step] = np.argpartition(rows[start : start + step], -n, axis=1)[:, -n:]
    return np.take_along_axis(top, np.lexsort((top, -np.take_along_axis(rows, top, 1))), 1)


def ranked(
    batches: Iterable[Array], vocabulary: tuple[Token, ...], n: int, owner: str, kind: str
) -> "pd.DataFrame":
    """The `n` likeliest types in each row of some batches of distributions, one type a line."""
    import pandas as pd

    n = whole_number("n", n, 1, MAX_ENTRIES)
    tops = [(top := top_columns(rows, n), np.take_along_axis(rows, top, 1)) for rows in batches]
    types, probabilities = map(np.concatenate, zip(*tops, strict=True))
    owners, ranks = np.indices(types.shape)
    labels = pd.Index(vocabulary).take(types.ravel())
    return pd.DataFrame(
        {owner: owners.ravel(), "rank": ranks.ravel() + 1, kind: labels, "probability": probabilities.ravel()}
    )


def coherence(phi: Array, words: Tokens, n: int) -> Array:
    """The mean over pairs of top words of log(p_ij / (p_i p_j)) / -log p_ij, with p a share of documents.

    Words that never meet score -1, and words that are both in every document score 1.
    """
    top = top_columns(phi, whole_number("n", n, 2, MAX_COHERENCE_WORDS))
    if top.shape[1] < 2 or not len(words):
        raise InputError("Coherence needs documents with words, and at least two word types.")
    is_top = np.zeros(words.n_types, bool)
    is_top[top] = True
    present = words.keep(is_top[words.ids]).presence()
    first, second = np.triu_indices(top.shape[1], 1)
    scores = np.empty(len(top))
    for topic, columns in enumerate(top):
        chosen = present[:, columns].astype(np.float64)
        shares = (chosen.T @ chosen).toarray() / present.shape[0]
        joint, single = shares[first, second], shares.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(joint / (single[first] * single[second])) / -np.log(joint)
        scores[topic] = np.select([joint == 0, joint == 1], [-1.0, 1.0], npmi).mean()
    return scores


def map_topics(phi: Any) -> Array:
    """Each topic as a point in a plane, with their Hellinger distances kept as well as a projection can."""
    roots = np.sqrt(np.asarray(phi) / 2)
    roots -= roots.mean(axis=0)
    with one_thread_if_large(len(roots)):
        variances, axes = np.linalg.eigh(roots @ roots.T)
    return np.pad((axes * np.sqrt(variances.clip(0)))[:, ::-1], ((0, 0), (0, 1)))[:, :2]


def pyldavis_arguments(state: State) -> dict[str, Any]:
    words = state.corpus.words
    return {
        "topic_term_dists": state.phi,
        "doc_topic_dists": state.theta,
        "doc_lengths": words.lengths,
        "vocab": [str(word) for word in words.vocabulary],
        "term_frequency": type_frequencies(words),
        "sort_topics": False,  # or it would number the topics from 1, largest first
        "start_index": 0,
        "mds": map_topics,  # pyLDAvis 3.4's own gives complex numbers under NumPy 2.5, and cannot be drawn
    }
