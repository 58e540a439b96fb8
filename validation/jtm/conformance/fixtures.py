"""Corpora small enough to enumerate, each lopsided so that some kind of mistake shows plainly.

K, V, S and the priors all differ, since equal values hide swaps. No prior is below 0.5, where right samplers
start to stick or diverge. The two long runs have corpora in which a prior's effect per token is large.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.validation.jtm.problem import Problem


@dataclass(frozen=True, eq=False)
class Fixture:
    name: str
    problem: Problem
    sweeps: int
    thorough_sweeps: int


def make_problem(
    words: list[list[int]],
    tags: list[list[int]] | None,
    n_topics: int,
    priors: Sequence[ArrayLike],
    unused: tuple[int, int] = (0, 0),
) -> Problem:
    """`unused` adds word and tag types that no document holds."""
    n_word_types, n_tag_types = (
        1 + max(max(document, default=-1) for document in documents) + extra
        for documents, extra in zip((words, tags or [[]]), unused, strict=True)
    )
    corpus = Corpus.from_ids(words, tags, n_word_types=n_word_types, n_tag_types=n_tag_types if tags else 0)
    alpha, beta, gamma = (np.array(prior, np.float64)[()] for prior in priors)
    return Problem(corpus, n_topics, Priors(alpha, beta, gamma if tags else 1.0))


_GRID = [[0, 1, 2], [2, 0, 1], [0, 2, 1]]


@cache
def scalar_fixtures(tags: bool) -> tuple[Fixture, ...]:
    """Without tags there is no unused type and no empty document, which many LDA libraries cannot hold."""
    word_heavy = make_problem(_GRID, [[], [1], []] if tags else None, 4, (0.7, 0.5, 1.7))
    uneven = [[0, 0, 1, 0], [1, 2], [3], [4, 0]] if not tags else [[0, 0, 1], [1, 2], [3], [4]]
    mixed = make_problem(uneven, [[0], [1], [0], []] if tags else None, 3, (0.5, 0.9, 0.6))
    many = make_problem([[0, 1, 0], [2, 0]], [[0], [1]] if tags else None, 37, (0.5, 0.6, 0.8))
    if tags:
        second = make_problem([[0], [], [1, 0]], _GRID, 2, (1.1, 2.0, 0.5), unused=(3, 0))
    else:
        second = make_problem([[0, 0, 1], [1, 2], [0, 2, 2], [3, 0, 3]], None, 2, (0.6, 0.5, 1))
    return (
        Fixture("word-heavy", word_heavy, 128_000, 3_400_000),
        Fixture("tag-heavy", second, 128_000, 3_400_000)
        if tags
        else Fixture("two-topic", second, 40_000, 200_000),
        Fixture("uneven", mixed, 30_000, 200_000),
        Fixture("many-topic", many, 16_000, 60_000),
    )


@cache
def vector_fixtures(tags: bool) -> tuple[Fixture, ...]:
    """Many programs take a vector for alpha alone, so that has a fixture of its own."""
    alpha = make_problem([[0, 1, 0], [2, 1]], [[0], [1]] if tags else None, 3, ([0.6, 1.9, 1.1], 0.7, 1.3))
    priors = ([1.4, 0.7], [0.5, 2.1, 0.9, 1.5], [1.6, 0.5, 2.4])
    every = make_problem([[0, 1, 0], [], [2, 0]], [[1], [1, 0], [1]] if tags else None, 2, priors, (1, 1))
    spread = make_problem(
        [[0, 1], [0]], [[], [0]] if tags else None, 7, ([0.5, 2.9, 0.6, 1.4, 4.1, 0.8, 1.9], 0.6, 0.9)
    )
    problems = {"vector-alpha": alpha, "vector-prior": every, "uneven-alpha": spread}
    return tuple(Fixture(name, problem, 20_000, 200_000) for name, problem in problems.items())
