"""Fits a run to the program's speed, from the time that its rounds have taken."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kensan.validation.core.checks import Round
from kensan.validation.protocol.messages import Request

#: The seconds that a program may take in all, in a default and in a thorough run.
BUDGETS = (42.0, 900.0)
#: In units of one topic's weight for one token: drawing a token, starting a sweep, and passing a number.
_DRAW, _SWEEP, _NUMBER = 12, 30, 3
#: Until it is measured, a cell of theta, phi or psi may cost this many units. A collapsed sampler pays none.
_CELL = 10
#: Before anything is measured, a check may ask for this many units.
_FIRST_WORK = 1e7


def work(request: Request) -> NDArray[np.float64]:
    """Units spent on tokens, and the cells of the parameters that are visited."""
    n_tokens, n_topics = sum(map(len, request["words"] + request["tags"])), request["n_topics"]
    cells = n_topics * (len(request["words"]) + request["n_word_types"] + request["n_tag_types"])
    draws = request.get("draws", 1)
    sweeps = request.get("sweeps", request.get("burn_in", 0) + draws * request.get("thin", 0))
    passed = _NUMBER * (n_tokens * (2 + draws) + cells)
    return np.array([sweeps * (n_tokens * (_DRAW + n_topics) + _SWEEP) + passed, sweeps * cells], float)


@dataclass
class Pace:
    budget: float

    def __post_init__(self) -> None:
        self._work: list[NDArray[np.float64]] = []

    def seconds_left(self, rounds: Sequence[Round]) -> float:
        return self.budget - sum(each.seconds for each in rounds)

    def seconds_for(self, requests: Iterable[Request], rounds: Sequence[Round]) -> float:
        return float(sum(work(request) @ self._rates(rounds) for request in requests))

    def affordable[T](
        self, items: Iterable[T], request: Callable[[T], Request], rounds: Sequence[Round], seconds: float
    ) -> list[T]:
        """The cheapest items that fit in so many seconds."""
        measured = len(rounds) > 1
        rates = self._rates(rounds) if measured else np.array([1.0, _CELL])
        costs = sorted(((float(work(request(item)) @ rates), item) for item in items), key=lambda c: c[0])
        totals = np.cumsum([cost for cost, _ in costs])
        return [item for _, item in costs[: totals.searchsorted(seconds if measured else _FIRST_WORK)]]

    def _rates(self, rounds: Sequence[Round]) -> NDArray[np.float64]:
        """The first round has only probes, and so times the start. The second has few cells."""
        self._work += [sum(map(work, each.requests), np.zeros(2)) for each in rounds[len(self._work) :]]
        start = min(each.seconds for each in rounds if each.requests) if self._work[0].any() else 0.0
        seconds = np.maximum([each.seconds - start for each in rounds], 0)
        units, cells = np.transpose(self._work)
        # A round that was slow for another reason, such as compiling, must not set the pace.
        per_unit = min(seconds[1] / (units[1] + 1), seconds[1:].sum() / (units[1:].sum() + 1))
        per_unit = max(per_unit, seconds[1:].sum() / (units[1:].sum() + _CELL * cells[1:].sum() + 1))
        unexplained = max(seconds[2:].sum() - per_unit * units[2:].sum(), 0)
        # As if a million cells had been seen to cost the most that they may.
        return np.array([per_unit, (unexplained + 1e6 * _CELL * per_unit) / (cells[2:].sum() + 1e6)])
