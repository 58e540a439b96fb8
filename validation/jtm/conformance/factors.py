"""Which factor of the conditional is off, on which side and in which direction, with no catalogue.

Each way of bending one factor has a score: the draws' excess, over the exact conditionals, of the slope of
the log weight in that direction. The bend whose score accounts for most of all of them together is reported.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.validation.jtm.conformance.conditionals import Conditionals
from kensan.validation.jtm.problem import Problem

#: In standard errors: a smaller score may be chance.
CLEAR = 5.0
#: One bend is named if it accounts for this share of the squared scores, and a side if for the second.
ONE_BEND, ONE_SIDE = 0.6, 0.8
_MAX_CELLS = 500_000


class Sample(NamedTuple):
    """States of one problem, each with the number of independent draws that it stands for."""

    problem: Problem
    states: NDArray[np.integer]
    weights: NDArray[np.float64]


class _Bend(NamedTuple):
    #: With {} for the direction, and fields for the symbols of the words or the tags.
    claim: str
    #: The words for a positive and for a negative score.
    directions: tuple[str, str]
    slope: NDArray[np.float64]


_SIDES = {
    "the words' step": {"type": "N_kv + beta", "total": "N_k + V*beta", "other": "tags"},
    "the tags' step": {"type": "M_ks + gamma", "total": "M_k + S*gamma", "other": "words"},
    "the steps of words and tags": {"type": "N_kv + beta", "total": "N_k + V*beta", "other": "other side"},
}


def faulty_factor(samples: Iterable[Sample], rng: np.random.Generator) -> str | None:
    score: Any = 0.0
    information: Any = 0.0
    for problem, states, weights in samples:
        most = max(1, _MAX_CELLS // (len(states) * problem.n_topics))
        exact = Conditionals(problem, states, rng.permutation(len(problem.types))[: max(most, 16)])
        bends, chances = list(_bends(exact)), exact.chances()
        slopes = np.stack([np.broadcast_to(bend.slope, chances.shape) for bend in bends])
        slopes = slopes - (slopes * chances).sum(axis=-1, keepdims=True)
        by_side = np.stack([~exact.is_tag, exact.is_tag])[:, None, None, :, None] * slopes
        flat = by_side.reshape(2 * len(bends), -1)
        score = score + flat @ (exact.own * weights[:, None, None]).ravel()
        information = information + flat * (chances * weights[:, None, None]).ravel() @ flat.T
    return _describe(bends, score, information) if np.ndim(score) else None


def _bends(exact: Conditionals) -> Iterator[_Bend]:
    pull, size, often = ("strongly", "weakly"), ("large", "small"), ("often", "seldom")
    document, of_type, total = "the document factor", "the type factor ({type})", "the denominator ({total})"
    yield _Bend(f"{document} pulls too {{}} to the document's topics", pull, np.log(exact.document))
    yield _Bend(f"in {document}, alpha acts too {{}}", size, exact.alpha / exact.document)
    yield _Bend(f"in {document}, the {{other}} pull too {{}}", pull, exact.across / exact.document)
    yield _Bend(f"{of_type} pulls too {{}} to the type's topics", pull, np.log(exact.type))
    yield _Bend(f"in {of_type}, the prior acts too {{}}", size, exact.type_prior / exact.type)
    yield _Bend(f"{total} pushes too {{}} away from large topics", pull, -np.log(exact.total))
    yield _Bend(f"in {total}, the prior acts too {{}}", size, -exact.total_prior / exact.total)
    whole = np.log(exact.document * exact.type / exact.total)
    yield _Bend("all factors alike count too {}, so look at the draw or the bookkeeping", pull, whole)
    labels = np.linspace(0, 1, len(exact.alpha))
    yield _Bend("the draw from the weights takes the first topic too {}", often, 1.0 * (labels == 0))
    yield _Bend("the draw from the weights takes the last topic too {}", often, 1.0 * (labels == 1))
    yield _Bend("the draw from the weights takes high-numbered topics too {}", often, labels)


def _describe(bends: list[_Bend], score: NDArray[np.float64], information: NDArray[np.float64]) -> str | None:
    def squared(entries: slice) -> float:
        """The score test of these bends together. The ridge keeps near twins from magnifying noise."""
        part = information[entries, entries]
        ridge = 0.01 * np.diag(part.diagonal() + 1e-9)
        return float(score[entries] @ np.linalg.solve(part + ridge, score[entries]))

    n = len(bends)
    by_side = squared(slice(n)), squared(slice(n, None))
    if sum(by_side) < CLEAR**2 + 2 * n:
        return None
    scores, variances = score.reshape(2, n), information.diagonal().reshape(2, n) + 1e-9
    sizes = np.vstack([scores / np.sqrt(variances), scores.sum(axis=0) / np.sqrt(variances.sum(axis=0))])
    # Of equals the first is taken, so that a model without tags is told of its words.
    side, best = np.unravel_index(np.argmax(np.round(sizes**2, 6)), sizes.shape)
    names = list(_SIDES)
    if sizes[side, best] ** 2 < ONE_BEND * (sum(by_side) - 2 * n) or abs(sizes[side, best]) < CLEAR:
        side = np.argmax(by_side) if max(by_side) > ONE_SIDE * sum(by_side) else np.intp(2)
        return f"In {names[side]}, no one factor accounts for it."
    direction = bends[best].directions[int(sizes[side, best] < 0)]
    return f"In {names[side]}, {bends[best].claim.format(direction, **_SIDES[names[side]])}."
