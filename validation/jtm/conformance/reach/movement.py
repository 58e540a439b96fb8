"""A part that is never redrawn leaves the posterior as it is, so that needs a test of its own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.validation.jtm.conformance.conditionals import Conditionals
from kensan.validation.jtm.problem import Problem

#: Minus the logarithm of the chance that a group stands still under an uncollapsed Gibbs sampler.
SURPRISING = 20.0


class Still(NamedTuple):
    """Tokens that never changed their topic."""

    description: str
    tokens: NDArray[np.intp]
    #: How many of them a sweep should move.
    moves: float
    surprise: float


def find_still(problem: Problem, states: NDArray[np.int64]) -> Still | None:
    """The group of tokens whose stillness over these states is most surprising, if any is."""
    moved = (states != states[0]).any(axis=0)
    # No token stays with a chance under that of a uniform draw.
    most_for_a_token = (len(states) - 1) * np.log(problem.n_topics + 1e-9) + 1
    groups = [g for g in _groups(problem, moved) if len(g[1]) * most_for_a_token >= SURPRISING]
    found = [weigh(problem, states, *group) for group in groups]
    largest = max(
        (each for each in found if each.surprise >= SURPRISING), key=lambda s: len(s.tokens), default=None
    )
    return largest


def weigh(problem: Problem, states: NDArray[np.int64], description: str, tokens: NDArray[np.intp]) -> Still:
    some = some_of(tokens)
    leaving = Conditionals(problem, states[[0, -1]], some).leaving(left_in=True).min(axis=0)
    scale = len(tokens) / len(some)
    surprise = -np.log1p(-leaving.clip(max=0.95)).sum() * scale * (len(states) - 1)
    return Still(description, tokens, leaving.sum() * scale, surprise)


def stays_still(problem: Problem, still: Still, states: NDArray[np.int64]) -> bool:
    """Whether the same tokens, in another and longer run, stand still again where they should not."""
    moved = (states[:, still.tokens] != states[0, still.tokens]).any()
    return not moved and weigh(problem, states, "", still.tokens).surprise >= SURPRISING


def is_lively(problem: Problem, states: NDArray[np.int64], but: NDArray[np.intp] | None = None) -> bool:
    """Whether the other tokens changed at least half as often as one uncollapsed sweep would make them."""
    some = some_of(np.delete(np.arange(states.shape[1]), [] if but is None else but))
    expected = Conditionals(problem, states[:1], some).leaving(left_in=True).sum()
    return bool((states[0, some] != states[1, some]).sum() > expected / 2)


def some_of(tokens: NDArray[np.intp], most: int = 200) -> NDArray[np.intp]:
    """Enough of them to tell how much they all ought to move."""
    return tokens[:: len(tokens) // most + 1]


def _groups(problem: Problem, moved: NDArray[np.bool_]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """The tokens that lie beyond every moved one in some respect, and the longest still stretch."""
    if not moved.any():
        yield "the tokens", np.arange(len(moved))
        return
    corpus = problem.corpus
    for kind, side, start in (("words", corpus.words, 0), ("tags", corpus.tags, len(corpus.words))):
        own, places = moved[start : start + len(side)], np.arange(len(side))
        if not own.any():
            yield f"the {kind}", start + places
            continue
        documents = problem.documents[start : start + len(side)]
        respects = {
            "position in their document": places - side.offsets[documents],
            "distance from their document's end": side.offsets[documents + 1] - places,
            "document's number": documents,
            "document's length": side.lengths[documents],
            "document's count of words": corpus.words.lengths[documents],
            "document's count of tags": corpus.tags.lengths[documents],
            "type": side.ids,
            "type's frequency": np.bincount(side.ids)[side.ids],
            "place in the corpus": places,
        }
        for respect, values in respects.items():
            low, high = values[own].min(), values[own].max()
            yield f"the {kind} whose {respect} is over {high:,}", start + np.flatnonzero(values > high)
            yield f"the {kind} whose {respect} is under {low:,}", start + np.flatnonzero(values < low)
        edges = np.flatnonzero(np.concatenate([[True], own, [True]]))
        first, end = edges[np.diff(edges).argmax() :][:2] - [0, 1]
        yield f"{kind} {first:,} to {end - 1:,}", start + np.arange(first, end)
