"""Tests events whose chances are known, each given all before it, by betting on them.

A bet that an event's odds are e^s times the stated ones multiplies the stake by exp(s x) / (1 + p (e^s - 1))
at each token. If the stated chances are right this is a martingale of mean 1, so it ends above 1 / level at
most that often: exactly, at any size and however rare the event. The p-values divide by the number of bets.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kensan.fast.compiled.jit import jit

_STAKES = np.outer([1, -1], [0.04, 0.1, 0.25, 0.6, 1.5, 4.0]).ravel()
_BINS = 12
_LAG_STAKES = np.array([0.1, 0.4, 1.6, 4.0])


class Bet(NamedTuple):
    """The best of several bets."""

    #: Minus the logarithm of its p-value.
    evidence: float
    quantity: str
    expected: float
    observed: float
    sd: float
    n_tokens: int
    #: Of every event that was bet on, by key, so that one event can be followed from run to run.
    surpluses: Mapping[Any, float]
    key: Hashable = None

    @property
    def surplus(self) -> float:
        """In tokens."""
        return (self.observed - self.expected) * self.n_tokens


def best_of(bets: Sequence[Bet]) -> Bet:
    place, best = max(enumerate(bets), key=lambda pair: pair[1].evidence)
    surpluses = {(i, key): surplus for i, bet in enumerate(bets) for key, surplus in bet.surpluses.items()}
    return best._replace(
        evidence=best.evidence - np.log(len(bets)), surpluses=surpluses, key=(place, best.key)
    )


def bet_on_events(
    events: Sequence[str],
    chances: NDArray[np.float32],
    happened: NDArray[np.bool_],
    strata: Mapping[str, NDArray[np.bool_]],
    slack: float,
) -> Bet:
    """`chances` and `happened` are tokens by events. A bias of up to `slack` sds wins nothing."""
    bits = 1 << np.arange(len(strata))
    cells = bits @ np.array(list(strata.values()))
    in_stratum = np.arange(2 ** len(strata)) & bits[:, None] > 0
    tallies = np.tensordot(in_stratum, _tally(chances, happened, cells, 2 ** len(strata)), 1)
    n, expected, observed = np.moveaxis(tallies, -1, 0)
    # The logarithm is concave, so pooling the tokens of a bin can only lower the winnings.
    chance = np.clip(expected / np.maximum(n, 1), 0, 1)
    spread = (n * np.sqrt(chance * (1 - chance))).sum(axis=-1)
    fair = (n[..., None] * np.log1p(chance[..., None] * np.expm1(_STAKES))).sum(axis=-2)
    winnings = observed.sum(axis=-1)[..., None] * _STAKES - fair - slack * spread[..., None] * abs(_STAKES)
    stratum, event, _ = np.unravel_index(winnings.argmax(), winnings.shape)
    size = max(n[stratum, event].sum(), 1)
    return Bet(
        winnings.max() - np.log(winnings.size),
        f"share of {list(strata)[stratum]} {events[event]}",
        expected[stratum, event].sum() / size,
        observed[stratum, event].sum() / size,
        max(spread[stratum, event] / size, 1e-6),
        int(size),
        dict(np.ndenumerate((observed - expected).sum(axis=-1))),
        (stratum, event),
    )


def bet_on_labels(expected: NDArray[np.float64], observed: NDArray[np.int64], slack: float) -> Bet:
    """That one topic is taken too often or too seldom. 1 + x <= e^x makes the sums of chances enough."""
    n = observed.sum()
    winnings = np.outer(observed, _STAKES) - np.outer(expected, np.expm1(_STAKES))
    winnings -= slack * np.outer(np.sqrt(n * expected), abs(_STAKES))
    topic = winnings.max(axis=1).argmax()
    share = expected[topic] / n
    evidence = winnings.max() - np.log(winnings.size)
    quantity, surpluses = f"share of tokens in topic {topic}", dict(enumerate(observed - expected))
    return Bet(evidence, quantity, share, observed[topic] / n, np.sqrt(share), int(n), surpluses, topic)


def bet_on_lags(tokens: str, residuals: NDArray[np.floating], slack: float) -> Bet:
    """That tokens some distance apart were drawn with the same random number.

    Given the past, a product of two residuals ranges over the earlier one's size: Hoeffding's lemma applies.
    """
    spectrum = np.fft.rfft(residuals.astype(float), 1 << (2 * len(residuals)).bit_length())
    products = np.fft.irfft(abs(spectrum) ** 2)[1 : len(residuals)]
    squares = np.cumsum(residuals.astype(float) ** 2)[-2::-1]
    winnings = np.outer(_LAG_STAKES, products - slack * squares) - np.outer(_LAG_STAKES**2 / 8, squares)
    at = winnings.max(axis=0).argmax()
    quantity = f"correlation of {tokens} that are {at + 1:,} apart, as from reused random numbers"
    correlation = products[at] / max(squares[at], 1e-9)
    return Bet(
        winnings.max() - np.log(winnings.size), quantity, 0, correlation, 1, len(residuals) - at - 1, {}
    )


@jit(cache=True, error_model="numpy")
def _tally(
    chances: NDArray[np.float32], happened: NDArray[np.bool_], cells: NDArray[np.int64], n_cells: int
) -> NDArray[np.float64]:
    """By cell, event and bin of chance: the tokens, and the expected and observed number of events."""
    tallies = np.zeros((n_cells, chances.shape[1], _BINS, 3))
    for i in range(len(cells)):
        for event in range(chances.shape[1]):
            cell, place = cells[i], min(int(chances[i, event] * _BINS), _BINS - 1)
            tallies[cell, event, place, 0] += 1
            tallies[cell, event, place, 1] += chances[i, event]
            tallies[cell, event, place, 2] += happened[i, event]
    return tallies
