"""Sizes the problems to a program's speed, so that a run takes about as long whatever it is written in."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kensan.validation.gp.conformance.plan import Posed
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT

#: The time for a run, judging included, of a quick program and of a slow one. Slow starts come on top.
QUICK_SECONDS, SLOW_SECONDS = 12.5, 45.0
#: A program is slow if it takes longer than this to start, or for a unit of work on rows.
_SLOW_START, _SLOW_WORK = 1.0, 1.5e-9
#: A kernel's entry costs as much as this many of the n³ steps of a factorisation.
_ENTRY = 200


def work(posed: Posed, ladder: str, gradient: bool) -> float:
    """A case's cost, in units that differ from one ladder of sizes to another."""
    problem, task = posed.case.problem, posed.case.task
    n, m = len(problem.x), len(problem.x_new) * (task != LIKELIHOOD)
    entry = _ENTRY * len(problem.kernel.leaves) * problem.x.shape[1] ** 0.5
    if ladder == "new points":
        return entry * m**2
    slopes = sum(map(np.size, problem.kernel.parameters.values())) if gradient and task != PREDICT else 0
    steps = n**3 * (4 if slopes else 1) + 3 * n * m * (n + m) + entry * (n**2 * (1 + slopes) + m * (n + m))
    return steps if ladder == "rows" else 3e5 + steps


class Stopwatch:
    """Processor time, the program's included, so that a busy machine gets as far as an idle one."""

    def __init__(self) -> None:
        self._wall, self._processor = time.perf_counter(), sum(os.times()[:4])

    @property
    def seconds(self) -> float:
        wall, processor = time.perf_counter() - self._wall, sum(os.times()[:4]) - self._processor
        # The work may be done on several threads, or by a process that is not ours.
        return float(np.clip(processor, wall / 5, wall))


@dataclass
class Pace:
    #: How many times the default time a run may take.
    patience: float = 1.0
    #: Whether the program gives gradients.
    gradient: bool = False
    _run: Stopwatch = field(default_factory=Stopwatch)
    #: Time that is not held against the run.
    _forgiven: float = 0.0
    _start: float = np.inf
    _seconds_a_unit: dict[str, float] = field(default_factory=dict)

    def begin(self) -> None:
        self._run = Stopwatch()

    def note(self, seconds: float, answered: Sequence[Posed], ladder: str | None) -> None:
        """The quickest round shows how long the program takes to start."""
        self._start = min(self._start, seconds)
        self._forgiven += self._start * (self._start > _SLOW_START)
        if ladder and answered:
            units = sum(work(posed, ladder, self.gradient) for posed in answered)
            self._seconds_a_unit[ladder] = max(seconds - self._start, seconds / 10) / units

    @property
    def left(self) -> float:
        slow = self._start > _SLOW_START or self._seconds_a_unit.get("rows", 0) > _SLOW_WORK
        return self.patience * (SLOW_SECONDS if slow else QUICK_SECONDS) + self._forgiven - self._run.seconds

    def allow(self, seconds: float) -> None:
        """See that at least so much time is left."""
        self._forgiven += max(0, self.patience * seconds - self.left)

    def affordable(self, waiting: Sequence[Posed], ladder: str, seconds: float) -> list[Posed]:
        """Those that fit in the time, by their order. Some of it is kept back, as estimates improve."""
        chosen, total = list[Posed](), 0.0
        for posed in waiting:
            cost = self._seconds_a_unit.get(ladder, 0) * work(posed, ladder, self.gradient)
            if total + cost <= seconds * (0.7 if chosen else 1):
                chosen.append(posed)
                total += cost
        return chosen
