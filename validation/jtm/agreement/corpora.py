"""What ``fast`` is checked on: fixed small corpora, simulated large ones, and slices of a user's."""

import numpy as np

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Priors
from kensan.validation.jtm.problem import Problem

#: 243 states, few enough to put each one to PyMC. No two sizes or prior components are equal.
TINY = Problem(
    Corpus.from_ids([[0, 2], [2]], [[1], [3]], n_word_types=5, n_tag_types=4),
    3,
    Priors(np.array([0.4, 1.3, 0.7]), np.array([0.3, 0.9, 0.5, 1.7, 0.2]), np.array([0.8, 0.6, 2.1, 1.1])),
)

#: Too large to enumerate, with priors at which NUTS is clean. One document has tags alone, one words alone.
SMALL = Problem(
    Corpus.from_ids(
        [[0, 0, 1, 0, 1, 0, 4], [2, 3, 3, 2, 3, 3], [0, 3, 1], []],
        [[0, 0, 0], [1, 1], [], [1, 1, 0, 1]],
        n_word_types=5,
        n_tag_types=2,
    ),
    3,
    Priors(0.6, 0.8, 1.1),
)

_VECTORS = Priors(np.array([0.6, 1.8, 1.0]), np.array([0.7, 2.0, 0.6, 1.2, 0.9]), np.array([1.6, 0.7]))
SMALL_WITH_VECTORS = Problem(SMALL.corpus, 3, _VECTORS)

_SLICE_DOCUMENTS = 4


def simulated(rng: np.random.Generator, n_documents: int, n_word_types: int, n_tag_types: int) -> Corpus:
    """Eight topics over Zipf-like vocabularies, in documents of about 40 words and 10 tags, some empty."""
    theta = rng.dirichlet(np.full(8, 0.3), n_documents)

    def tokens(n_types: int, mean_length: int) -> Tokens:
        zipf = 1 / np.arange(5, 5 + n_types)
        phi = rng.dirichlet(0.3 * n_types * zipf / zipf.sum(), 8)
        lengths = rng.geometric(1 / (mean_length + 1), n_documents) - 1
        topics = np.repeat(np.tile(np.arange(8), n_documents), rng.multinomial(lengths, theta).ravel())
        ids = np.empty(len(topics), np.int32)
        for k, row in enumerate(phi):
            ids[topics == k] = rng.choice(n_types, np.sum(topics == k), p=row)
        return Tokens(ids, np.append(0, lengths.cumsum()), tuple(range(n_types)))

    return Corpus(tokens(n_word_types, 40), tokens(n_tag_types, 10))


def small_slice(corpus: Corpus, rng: np.random.Generator) -> Problem:
    """A few documents cut down to their commonest types, with their own vocabulary and moderate priors."""
    words, tags = corpus.words, corpus.tags
    # The fullest documents first, so that a slice has words, and tags, whenever it can.
    kinds = np.sign(words.lengths) + np.sign(tags.lengths)
    documents = np.argsort(-kinds + rng.random(len(kinds)))[:_SLICE_DOCUMENTS]
    word_lists, n_word_types = _commonest(words, documents, n_types=5, length=7)
    tag_lists, n_tag_types = _commonest(tags, documents, n_types=4, length=3)
    sliced = Corpus.from_ids(word_lists, tag_lists, n_word_types=n_word_types, n_tag_types=n_tag_types)
    return Problem(sliced, SMALL.n_topics, SMALL.priors)


def _commonest(tokens: Tokens, documents: Array, n_types: int, length: int) -> tuple[list[list[int]], int]:
    lists = [tokens.ids[tokens.offsets[d] : tokens.offsets[d + 1]] for d in documents]
    types, frequencies = np.unique(np.concatenate(lists), return_counts=True)
    new_ids = {old: new for new, old in enumerate(types[np.argsort(-frequencies, stable=True)[:n_types]])}
    kept = [[new_ids[old] for old in ids if old in new_ids][:length] for ids in lists]
    return kept, max(len(new_ids), 2) if new_ids else 0  # a simplex needs two corners
