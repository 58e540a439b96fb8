"""Which factor of the conditional is off, on which side and in which direction, with no catalogue.

Each factor can be bent in a few ways. The bend under which the tokens' conditionals fit the draws best is
reported, if it fits clearly better than every bend of another factor.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.validation.jtm.conformance.conditionals import Conditionals
from kensan.validation.jtm.problem import Problem

#: In log likelihood: a smaller gain may be chance.
CLEAR = 12.0
#: Another factor, or both sides, must gain less than this share as much to be ruled out.
RIVAL = 0.85
#: How far each bend is tried, as the logarithm of a multiplier.
_AMOUNTS = np.outer([1, -1], [0.02, 0.06, 0.18, 0.45, 1.0, 2.5]).ravel()
_MAX_CELLS = 150_000
_SYMBOLS = {
    "the words' step": {"type": "N_kv + beta", "total": "N_k + V*beta", "other": "tags"},
    "the tags' step": {"type": "M_ks + gamma", "total": "M_k + S*gamma", "other": "words"},
    "the steps of words and tags": {"type": "N_kv + beta", "total": "N_k + V*beta", "other": "other side"},
}
_DOCUMENT, _TYPE, _TOTAL = "the document factor", "the type factor ({type})", "the denominator ({total})"
_PULL, _SIZE = ("strongly", "weakly"), ("large", "small")
#: In the order of `_bent`: the factor, a claim about it, and the words for its two directions.
_BENDS = (
    (_DOCUMENT, "pulls too {} to the document's topics", _PULL),
    (_DOCUMENT, "has too {} an alpha", _SIZE),
    (_DOCUMENT, "heeds the document's {other} too {}", _PULL),
    (_TYPE, "pulls too {} to the type's topics", _PULL),
    (_TYPE, "has too {} a prior", _SIZE),
    (_TOTAL, "pushes too {} away from large topics", _PULL),
    (_TOTAL, "has too {} a prior", _SIZE),
    ("the table of types ({type}) / ({total})", "has too {} a prior", _SIZE),
    ("the whole weight", "counts too {}, so look at the draw and the bookkeeping", _PULL),
)


class Sample(NamedTuple):
    """States of one problem, each with the number of independent draws that it stands for."""

    problem: Problem
    states: NDArray[np.integer]
    weights: NDArray[np.float64]


def faulty_factor(samples: Iterable[Sample], rng: np.random.Generator) -> str | None:
    gains = sum((_gains(sample, rng) for sample in samples), np.zeros((2, len(_AMOUNTS), len(_BENDS))))
    gains = np.concatenate([gains, gains.sum(axis=0, keepdims=True)])
    best = gains.max(axis=1)
    if best.max() < CLEAR:
        return None
    # A fault on one side shows faintly on the other too, through the documents.
    side = int(best[:2].max(axis=1).argmax()) if best[:2].max() > RIVAL * best.max() else 2
    step, symbols = list(_SYMBOLS.items())[side]
    bend = best[side].argmax()
    factor, claim, directions = _BENDS[bend]
    sentence = f"{factor} {claim}".format(
        directions[int(_AMOUNTS[gains[side, :, bend].argmax()] < 0)], **symbols
    )
    close = (
        name for (name, _, _), gain in zip(_BENDS, best[side], strict=True) if gain > RIVAL * best[side, bend]
    )
    rivals = [name.format(**symbols) for name in dict.fromkeys(close) if name != factor]
    return f"The draws look as if, in {step}, {sentence}" + (
        f"; or the fault is in {' or '.join(rivals)}." if rivals else "."
    )


def _gains(sample: Sample, rng: np.random.Generator) -> NDArray[np.float64]:
    """In log likelihood, by side, amount and bend."""
    problem, states, weights = sample
    n_tokens = min(len(problem.types), max(16, _MAX_CELLS // (len(states) * problem.n_topics)))
    exact = Conditionals(problem, states, rng.permutation(len(problem.types))[:n_tokens])
    chances, sides = exact.chances(), np.stack([~exact.is_tag, exact.is_tag], axis=1)
    gains = [
        [
            weights
            @ np.log(change[exact.own].reshape(len(states), -1) / (chances * change).sum(axis=-1))
            @ sides
            for change in _bent(exact, np.exp(amount))
        ]
        for amount in _AMOUNTS
    ]
    return np.moveaxis(np.array(gains), -1, 0)


def _bent(exact: Conditionals, multiplier: float) -> Iterator[NDArray[np.float64]]:
    """What each bend multiplies the weights by."""
    more, power = multiplier - 1, min(multiplier - 1, 2)
    document, of_type, total = exact.document**power, exact.type**power, exact.total**-power
    type_prior = 1 + more * exact.type_prior / exact.type
    total_prior = 1 / (1 + more * exact.total_prior / exact.total)
    yield from (document, 1 + more * exact.alpha / exact.document, 1 + more * exact.across / exact.document)
    yield from (of_type, type_prior, total, total_prior, type_prior * total_prior, document * of_type * total)


def unused_topics(n_topics: int, topics: NDArray[np.integer]) -> str | None:
    """The first or the last topics, if none of these draws holds one though dozens should."""
    for first, last in ((topics.max() + 1, n_topics - 1), (0, topics.min() - 1)):
        if (last - first + 1) * topics.size >= 20 * n_topics:
            return f"Of {n_topics} topics, none from {first} to {last} ever occurs."
    return None
