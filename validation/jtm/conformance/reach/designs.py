"""Corpora simulated from the model together with their topics, which are then an exact posterior draw."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.priors import Concentration, Priors
from kensan.validation.jtm.conformance.subject import Abilities
from kensan.validation.jtm.problem import Problem

_TRIES_TO_USE_EVERY_TYPE = 20


@dataclass(frozen=True)
class Design:
    """By default, documents and types are small and their pull moderate, so any chain soon settles."""

    n_topics: int = 5
    #: The documents that are not left empty.
    n_filled: int = 601
    #: Words and tags in a document: on average if `ragged`, and otherwise exactly.
    lengths: tuple[int, int] = (4, 2)
    ragged: bool = True
    priors: tuple[float, float, float] = (0.4, 0.5, 0.35)
    #: V and S; by default, one type for every `repeats` tokens.
    n_types: tuple[int, int] | None = None
    repeats: float = 2.5
    #: With the empty ones.
    n_documents: int = 0
    #: The chance that a document has no words.
    wordless: float = 0.0
    #: How many of alpha, beta and gamma are vectors, whose components spread around the prior's value.
    n_vectors: int = 0
    #: False where a chain from an arbitrary start may take any time to find the posterior.
    settles: bool = True

    def suited_to(self, abilities: Abilities) -> "Design":
        """Without the features that the program declines, as far as that leaves something to test."""
        alpha, beta, gamma = self.priors
        design = self
        if not abilities.unused_types and not self.n_types:
            beta, gamma = (max(prior, 10 / self.n_topics) for prior in (beta, gamma))
            design = replace(design, repeats=max(self.repeats, 25 + np.log2(self.n_filled) ** 1.3))
        if not abilities.empty_documents:
            design = replace(design, n_documents=0, wordless=0)
        if not self.n_vectors:
            alpha, beta, gamma = map(float, abilities.tied(alpha, beta, gamma))
        return replace(design, priors=(alpha, beta, gamma), settles=self.settles and abilities.own_alpha)


@dataclass(frozen=True, eq=False)
class Trial:
    problem: Problem
    #: The true topics of the words, then of the tags.
    topics: NDArray[np.int64]
    #: Where each token lies in the request, in the order of their making. Sorting for bags moves them.
    made: NDArray[np.intp]

    @cached_property
    def flat_topics(self) -> dict[str, Any]:
        words, tags = np.split(self.topics, [len(self.problem.corpus.words)])
        return {"word_topics": words.tolist(), "tag_topics": tags.tolist()}

    @cached_property
    def reading(self) -> NDArray[np.intp]:
        """The tokens document by document, in an order that does not depend on their types."""
        return self.made[np.argsort(self.problem.documents[self.made], kind="stable")]


def simulate(design: Design, tags: bool, abilities: Abilities, rng: np.random.Generator) -> Trial:
    """Choosing among corpora or renumbering types, by the data alone, leaves each posterior as it is."""
    for _ in range(_TRIES_TO_USE_EVERY_TYPE):
        trial = _simulate(design, tags, abilities, rng)
        if (
            abilities.unused_types
            or np.bincount(trial.problem.types, None, len(trial.problem.type_priors)).all()
        ):
            break
    return trial


def _simulate(design: Design, tags: bool, abilities: Abilities, rng: np.random.Generator) -> Trial:
    n_topics, n_filled = design.n_topics, design.n_filled
    n_documents = max(design.n_documents, n_filled)
    places = np.sort(_colliding(n_filled, n_documents))
    alpha = _prior(design, 0, n_topics, rng)
    theta = _dirichlet(alpha, (n_filled, n_topics), rng)
    priors, sides, topics, made, start = [alpha], [], [], [], 0
    for side, mean in enumerate((design.lengths[0], design.lengths[1] * tags)):
        least = int(mean > 0 and not (side and abilities.empty_documents))
        lengths = least + rng.poisson(mean - least, n_filled) if design.ragged else np.full(n_filled, mean)
        if side == 0:
            lengths *= rng.random(n_filled) >= design.wordless
        n_types = design.n_types[side] if design.n_types else max(1, round(mean * n_filled / design.repeats))
        n_types *= tags or side == 0
        priors.append(_prior(design, 1 + side, n_types, rng) if n_types else 1.0)
        documents = np.repeat(np.arange(n_filled), lengths)
        z = _categorical(theta, documents, rng)
        types = _categorical(_dirichlet(priors[-1], (n_topics, n_types), rng), z, rng) if len(z) else z
        if not np.ndim(priors[-1]):
            used, types = np.unique(types, return_inverse=True)
            types = rng.permutation(_colliding(len(used), n_types))[types]
        order = np.lexsort((types, documents)) if abilities.bags else np.arange(len(z))
        offsets = np.concatenate([[0], np.bincount(places, lengths, n_documents).cumsum()]).astype(np.int64)
        sides.append(Tokens(types[order].astype(np.int32), offsets, tuple(range(n_types))))
        made.append(start + np.argsort(order))
        start += len(z)
        topics.append(z[order])
    problem = Problem(Corpus(*sides), n_topics, Priors(*priors))
    return Trial(problem, np.concatenate(topics), np.concatenate(made))


def wrapping_point(size: int) -> int:
    """The largest power of two that ids below `size` reach."""
    return 1 << max(size - 1, 1).bit_length() - 1


def _colliding(count: int, size: int) -> NDArray[np.int64]:
    """`count` of the ids below `size`: first those that a narrower integer would confuse in pairs."""
    wrap = wrapping_point(size)
    high = np.arange(size - 1, wrap - 1, -1)
    return np.concatenate([np.column_stack([high, high - wrap]).ravel(), np.arange(len(high), wrap)])[:count]


def _prior(design: Design, which: int, size: int, rng: np.random.Generator) -> Concentration:
    if which >= design.n_vectors:
        return design.priors[which]
    return np.round(design.priors[which] * np.exp(rng.uniform(-1.5, 1.5, size)), 4)


def _dirichlet(prior: Concentration, shape: tuple[int, int], rng: np.random.Generator) -> NDArray[np.float64]:
    """In logarithms, since a gamma variable of shape 0.001 is below the smallest float half the time."""
    logs = np.log(rng.standard_gamma(np.add(prior, 1), shape)) - rng.standard_exponential(shape) / prior
    rows = np.exp(logs - logs.max(axis=1, keepdims=True))
    return rows / rows.sum(axis=1, keepdims=True)


def _categorical(
    table: NDArray[np.float64], rows: NDArray[np.int64], rng: np.random.Generator
) -> NDArray[np.int64]:
    """A column for each of these rows of the table."""
    cumulative = table.cumsum(axis=1)
    steps = (cumulative / cumulative[:, -1:] + np.arange(len(table))[:, None]).ravel()
    found = steps.searchsorted(rows + rng.random(len(rows)), side="right")
    return np.minimum(found - rows * table.shape[1], table.shape[1] - 1)
