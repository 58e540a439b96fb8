"""Tells a wrong sampler from a right one that is only slow to leave its start."""

import numpy as np

from kensan.validation.jtm.conformance.conditionals import Conditionals
from kensan.validation.jtm.conformance.forms import Draws
from kensan.validation.jtm.conformance.reach.findings import Finding
from kensan.validation.jtm.conformance.reach.movement import some_of
from kensan.validation.jtm.problem import Problem

#: A bias is fading if under this share of it is left when the chain has run three times as long.
FADING = 0.6
#: A bias of more than this multiple of the one after a single sweep is not left over from the start.
GROWN = 1.25
#: A token that keeps its topic through all draws is trapped, if a redraw would move it more often than this.
TRAPPED = 0.25


def is_fading(early: Finding, long: Finding) -> bool:
    return abs(long.bet.surplus) < FADING * abs(early.bet.surpluses.get(long.bet.key, 0))


def is_inherited(problem: Problem, start: Finding, long: Finding) -> bool:
    """Whether the long run's bias can be what remains of the start's, in tokens that have not moved on."""
    surplus, at_first = long.bet.surplus, start.bet.surpluses.get(long.bet.key, 0)
    held = _held_by_tables(problem, long.draws)
    if long.states is not None and start.states is not None:
        still = np.flatnonzero((long.states == long.states[0]).all(axis=0))
        if _is_lopsided(problem, start.states[-1]) and 2 * len(still) >= abs(surplus):
            return True
        some = some_of(still, 10**6 // problem.n_topics)
        leaving = Conditionals(problem, long.states[[0, -1]], some).leaving().min(axis=0)
        held = max(held, leaving[leaving > TRAPPED].sum() * len(still) / max(len(some), 1))
    return bool(2 * held >= abs(surplus) and surplus * at_first > 0 and abs(surplus) <= GROWN * abs(at_first))


def _is_lopsided(problem: Problem, topics: np.ndarray) -> bool:
    """Such as a start with all tokens in one topic, which biases every event."""
    return bool(np.bincount(topics).max() > len(topics) * min(0.3 + 1 / problem.n_topics, 0.75))


def _held_by_tables(problem: Problem, draws: Draws) -> float:
    """The tokens in rows that hardly vary from draw to draw."""
    if "word_topics" in draws:
        return 0
    corpus, held = problem.corpus, []
    if "doc_topic" in draws:
        for table in (
            draws["doc_topic"],
            draws["topic_word"].swapaxes(1, 2),
            draws["topic_tag"].swapaxes(1, 2),
        ):
            # A row of counts should vary about as much as a multinomial one, or more.
            sizes = table[0].sum(axis=1)
            expected = sizes - (table.mean(axis=0) ** 2).sum(axis=1) / np.maximum(sizes, 1)
            held.append(sizes[table.var(axis=0).sum(axis=1) <= expected / 10].sum())
        return max(held)
    alphas = np.broadcast_to(problem.priors.alpha, problem.n_topics).sum()
    for table, sizes, total_prior in (
        (draws["theta"], corpus.words.lengths + corpus.tags.lengths, alphas),
        (
            draws["phi"],
            np.full(problem.n_topics, len(corpus.words) / problem.n_topics),
            problem.total_priors[0],
        ),
    ):
        # A row of parameters should vary as a Dirichlet given the counts, or more.
        impurity = 1 - (table.mean(axis=0) ** 2).sum(axis=1)
        held.append(sizes[table.var(axis=0).sum(axis=1) <= impurity / (sizes + total_prior + 1) / 4].sum())
    return max(held)
