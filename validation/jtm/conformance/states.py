"""Every state of a fixture with its exact probability, and which of them a sampler's draws are."""

from functools import cache, cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from kensan.reference.jtm.collapsed import Counts
from kensan.reference.jtm.enumeration import enumerate_partitions, enumerate_posterior
from kensan.validation.jtm.conformance.forms import Draws, ImpossibleDrawError, counts_of, topics_of
from kensan.validation.jtm.problem import Problem


class StateSpace:
    """With a symmetric alpha, states that differ only in their labels count as one."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.labelled = np.ndim(problem.priors.alpha) > 0
        enumerate_states = enumerate_posterior if self.labelled else enumerate_partitions
        exact = enumerate_states(problem.corpus, problem.n_topics, problem.priors)
        self.topics = np.hstack([exact.word_topics, exact.tag_topics])
        self.probabilities = exact.probabilities
        self.counts = problem.counts(self.topics)
        self._by_topics = _index(self._topic_keys(self.topics))

    def locate(self, draws: Draws, rng: np.random.Generator) -> NDArray[np.intp]:
        """The state of each draw."""
        if "doc_topic" not in draws:
            keys, states = self._by_topics
            return states[keys.searchsorted(self._topic_keys(topics_of(self.problem, draws, rng)))]
        keys, states = self._by_counts
        wanted = self._count_keys(counts_of(self.problem, draws, rng))
        first, end = keys.searchsorted(wanted), keys.searchsorted(wanted, side="right")
        if (first == end).any():
            raise ImpossibleDrawError("The count tables disagree: no assignment of topics gives all three.")
        # The joint depends on the counts alone, so the states that share them are equally likely.
        return states[rng.integers(first, end)]

    @cached_property
    def _by_counts(self) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
        return _index(self._count_keys(self.counts))

    def _topic_keys(self, topics: NDArray[np.integer]) -> NDArray[np.uint64]:
        """The state as a number in base K, or one whose digits name the first token in each token's topic."""
        tokens = np.ascontiguousarray(topics.T, np.uint8)
        if self.labelled:
            return np.ravel_multi_index(tuple(tokens), (self.problem.n_topics,) * len(tokens)).view(np.uint64)
        companions = np.broadcast_to(np.arange(len(tokens), dtype=np.uint8)[:, None], tokens.shape).copy()
        for earlier, later in reversed(list(combinations(range(len(tokens)), 2))):
            companions[later] -= (tokens[earlier] == tokens[later]) * (companions[later] - np.uint8(earlier))
        return np.ravel_multi_index(tuple(companions), range(1, len(tokens) + 1)).view(np.uint64)

    def _count_keys(self, tables: Counts) -> NDArray[np.uint64]:
        """A hash of each topic's counts, summed over topics so that their order does not matter."""
        rng = np.random.default_rng(0)
        by_topic = (tables.doc_topic.swapaxes(1, 2), tables.topic_word, tables.topic_tag)
        hashes = np.sum([table @ rng.integers(2**62, size=table.shape[-1]) for table in by_topic], axis=0)
        if self.labelled:
            hashes += rng.integers(2**62, size=self.problem.n_topics)
        return ((hashes ^ (hashes >> 29)) * (hashes | 1)).sum(axis=-1).view(np.uint64)


state_space = cache(StateSpace)


def _index(keys: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    order = np.argsort(keys)
    return keys[order], order
