"""Tokens' exact conditionals given all the others, factor by factor."""

import numpy as np
from numpy.typing import NDArray

from kensan.validation.jtm.problem import Problem


class Conditionals:
    """Arrays of states by chosen tokens by topics. Every count leaves the token itself out."""

    def __init__(self, problem: Problem, states: NDArray[np.integer], chosen: NDArray[np.intp]) -> None:
        n_topics, self.is_tag = problem.n_topics, problem.is_tag[chosen]
        self.own = states[:, chosen, None] == np.arange(n_topics)

        def count(groups: NDArray[np.integer], wanted: NDArray[np.integer]) -> NDArray[np.int64]:
            """The tokens of each wanted group in each topic."""
            kept, rows = np.unique(wanted, return_inverse=True)
            members = np.flatnonzero(np.isin(groups, kept))
            cells = kept.searchsorted(groups[members]) * n_topics + states[:, members]
            cells += len(kept) * n_topics * np.arange(len(states))[:, None]
            tallies = np.bincount(cells.ravel(), minlength=len(states) * len(kept) * n_topics)
            return tallies.reshape(len(states), len(kept), n_topics)[:, rows]

        halves = 2 * problem.documents + problem.is_tag
        #: The document's tags for a word, and its words for a tag.
        self.across = count(halves, halves[chosen] ^ 1)
        self.alpha = np.broadcast_to(problem.priors.alpha, n_topics)
        self.type_prior = problem.type_priors[problem.types[chosen], None]
        self.total_prior = problem.total_priors[self.is_tag.astype(int), None]
        self.document = count(halves, halves[chosen]) + self.across - self.own + self.alpha
        self.type = count(problem.types, problem.types[chosen]) - self.own + self.type_prior
        self.total = count(problem.is_tag.astype(int), self.is_tag.astype(int)) - self.own + self.total_prior

    def chances(self, left_in: bool = False) -> NDArray[np.float64]:
        """With the token `left_in` the counts, they are about those of an uncollapsed sampler."""
        own = self.own & left_in
        weights = (self.document + own) * (self.type + own) / (self.total + own)
        return weights / weights.sum(axis=-1, keepdims=True)

    def leaving(self, left_in: bool = False) -> NDArray[np.float64]:
        """The chance that a redrawn token changes its topic."""
        return (self.chances(left_in) * ~self.own).sum(axis=-1)
