"""Hypothesis strategies for small topic-model problems, awkward ones included.

For example, in your own tests::

    @given(strategies.states())
    def test_log_joint(state):
        expected = kensan.reference.jtm.collapsed.log_joint(*state)
        assert my_log_joint(*state) == pytest.approx(expected)
"""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from kensan.inputs.corpus import Corpus
from kensan.inputs.parameters import Array
from kensan.inputs.priors import Concentration, Priors
from kensan.validation.jtm.problem import Problem


class AssignedCorpus(NamedTuple):
    """A corpus with a topic for every token, in the order in which the reference's functions take them."""

    corpus: Corpus
    n_topics: int
    priors: Priors
    word_topics: Array
    tag_topics: Array

    def __repr__(self) -> str:
        """In the protocol's terms, and short enough to show as a counter-example."""
        topics = {"word_topics": self.word_topics.tolist(), "tag_topics": self.tag_topics.tolist()}
        request = Problem(self.corpus, self.n_topics, self.priors).request("", **topics)
        return repr({name: value for name, value in request.items() if name not in ("protocol", "task")})


@st.composite
def corpora(
    draw: st.DrawFn, *, tags: bool = True, max_documents: int = 4, max_length: int = 5, max_types: int = 6
) -> Corpus:
    """Corpora with at least one word. Documents may be empty, types unused, and tags absent altogether."""
    n_documents = draw(st.integers(1, max_documents))
    n_word_types = draw(st.integers(1, max_types))
    n_tag_types = draw(st.integers(0, max_types)) if tags else 0

    def documents(n_types: int) -> st.SearchStrategy[list[list[int]]]:
        document = st.lists(st.integers(0, n_types - 1), max_size=max_length) if n_types else st.just([])
        return st.lists(document, min_size=n_documents, max_size=n_documents)

    words = draw(documents(n_word_types))
    if not any(words):
        words[0] = [0]
    return Corpus.from_ids(
        words, draw(documents(n_tag_types)), n_word_types=n_word_types, n_tag_types=n_tag_types
    )


def concentrations(size: int, smallest: float = 1e-6) -> st.SearchStrategy[Concentration]:
    """One number, or a vector of `size`, between `smallest` and 100, at every order of magnitude."""
    magnitudes = st.sampled_from([power for power in (1, 0.1, 10, 0.01, 1e-3, 1e-6) if power >= smallest])
    number = st.builds(lambda digits, power: digits * power / 10, st.integers(10, 99), magnitudes)
    return number | st.lists(number, min_size=size, max_size=size).map(np.array) if size else number


def priors(corpus: Corpus, n_topics: int, smallest: float = 1e-6) -> st.SearchStrategy[Priors]:
    """Priors that fit `corpus`, each a number or a vector."""
    sizes = (n_topics, corpus.words.n_types, corpus.tags.n_types)
    return st.builds(Priors, *(concentrations(size, smallest) for size in sizes))


@st.composite
def states(
    draw: st.DrawFn,
    corpus: st.SearchStrategy[Corpus] | None = None,
    *,
    max_topics: int = 5,
    smallest_prior: float = 1e-6,
) -> AssignedCorpus:
    """A corpus, by default from :func:`corpora`, with priors and any assignment of topics to its tokens."""
    drawn = draw(corpora() if corpus is None else corpus)
    n_topics = draw(st.integers(1, max_topics))
    word_topics, tag_topics = (
        np.array(draw(st.lists(st.integers(0, n_topics - 1), min_size=size, max_size=size)), np.int64)
        for size in (len(drawn.words), len(drawn.tags))
    )
    return AssignedCorpus(
        drawn, n_topics, draw(priors(drawn, n_topics, smallest_prior)), word_topics, tag_topics
    )
