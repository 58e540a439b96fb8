"""Sends one task along every axis, as far as the program's speed allows, and finds where a fault begins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from kensan.validation.core.checks import Asking, Context
from kensan.validation.jtm.conformance.reach.axes import ORDINARY, Axis, Case
from kensan.validation.jtm.conformance.reach.designs import Trial
from kensan.validation.jtm.conformance.subject import Subject
from kensan.validation.protocol.messages import Broken, Declined, Reply, Request

#: Rounds of the survey, and of the search along one axis with so many values in each.
_WAVES, _SEARCHES, _STEPS = 5, 3, 5
#: What the search may take. It comes on top of the budget, but only after a failure.
SEARCH_SECONDS = 4.0
_MAX_NAMES = 4


@dataclass(eq=False)
class Attempt[Finding]:
    case: Case
    trial: Trial
    request: Request
    reply: Reply | None = None
    finding: Finding | None = None
    wrong: bool = False


@dataclass
class Survey[Finding]:
    subject: Subject
    context: Context
    pose: Callable[[Case], tuple[Trial, Request]]
    #: Sets an attempt's finding, and whether it is wrong.
    judge: Callable[[Attempt[Finding]], None]

    def __post_init__(self) -> None:
        self.answered: list[Attempt[Finding]] = []
        self.declined: list[Attempt[Finding]] = []
        self.unsent: list[Attempt[Finding]] = []

    @property
    def wrong(self) -> list[Attempt[Finding]]:
        return [attempt for attempt in self.answered if attempt.wrong]

    def run(self, cases: Sequence[Case], share: float) -> Asking[None]:
        """In each round it may take this share of the time that is left."""
        self.unsent = [Attempt(case, *self.pose(case)) for case in cases]
        for _ in range(_WAVES):
            chosen = self.affordable(self.unsent, share * self.subject.pace.seconds_left(self.context.rounds))
            self.unsent = [attempt for attempt in self.unsent if attempt not in chosen]
            self.answered += yield from self.ask(chosen)
            self.declined += [attempt for attempt in chosen if attempt not in self.answered]
            share = min(1.5 * share, 0.7)
            if not self.unsent:
                return

    def affordable(self, attempts: Sequence[Attempt[Finding]], seconds: float) -> list[Attempt[Finding]]:
        return self.subject.pace.affordable(attempts, attrgetter("request"), self.context.rounds, seconds)

    def ask(self, attempts: Sequence[Attempt[Finding]]) -> Asking[list[Attempt[Finding]]]:
        """Those that were not declined, judged."""
        replies = yield [attempt.request for attempt in attempts]
        for attempt, reply in zip(attempts, replies, strict=True):
            attempt.reply, attempt.wrong = reply, isinstance(reply, Broken)
            if not isinstance(reply, Declined):
                self.judge(attempt)
        return [attempt for attempt in attempts if attempt.wrong or not isinstance(attempt.reply, Declined)]

    def unreached(self) -> tuple[str, ...]:
        notes = []
        if self.unsent:
            notes.append(f"{listed(self.unsent)}: too slow for this run. A thorough one allows more time.")
        if self.declined and self.answered and isinstance(reply := self.declined[0].reply, Declined):
            notes.append(f"{listed(self.declined)}: declined ({reply.reason}).")
        return tuple(notes)

    def locate(self) -> Asking[str]:
        """From what size on the replies are wrong, as a sentence."""
        wrong = self.wrong
        if any(attempt.case is ORDINARY for attempt in wrong):
            tiny = " too" if self.subject.wrong_when_tiny else ", but was not on tiny ones"
            return f"It is seen on an ordinary corpus of {ORDINARY.design.n_filled} short documents{tiny}."
        axes = [attempt.case.axis for attempt in wrong if attempt.case.axis]
        axis = max(dict.fromkeys(axes), key=self._separation, default=None)
        if axis is None or self._separation(axis) <= 0:
            return f"It is seen with {listed(wrong)}."
        right, first = self._bracket(axis, self.answered)
        for _ in range(_SEARCHES):
            if 0.8 < right / first < 1.25 and int(np.log2(right - 1e-6)) == int(np.log2(first)):
                break  # Closer than this, and near no power of two, the border is that of the test's power.
            cases = [axis.case(value) for value in _between(right, first, axis)]
            attempts = self.affordable([Attempt(case, *self.pose(case)) for case in cases], SEARCH_SECONDS)
            if not attempts:
                break
            right, first = self._bracket(axis, (yield from self.ask(attempts)), (right, first))
        sign = np.sign(first - right)
        beyond = [a for a in self.answered if sign * axis.measure(a.trial) > sign * right]
        explained = sum(attempt.wrong for attempt in beyond)
        if explained < 0.75 * len(wrong) or explained < 0.4 * len(beyond) or right == axis.origin:
            return f"It is seen with {listed(wrong)}."
        problem = self.pose(axis.case(first))[0].problem
        sizes = f"{problem.corpus.n_documents:,} documents, {problem.corpus.words.n_types:,} word types"
        border = f"It is seen from {axis.case(first).name} on, but not with {axis.case(right).name}."
        return f"{border} The first has {problem.n_topics} topics, {sizes} and {len(problem.types):,} tokens."

    def _separation(self, axis: Axis) -> float:
        """How well a threshold on this axis tells the wrong replies from the right ones."""
        sign, (right, first) = np.sign(axis.values[-1] - axis.origin), self._bracket(axis, self.answered)
        right = np.sqrt(right * first) if right == axis.origin else right
        places = np.array([sign * axis.measure(attempt.trial) for attempt in self.answered])
        wrong = np.array([attempt.wrong for attempt in self.answered])
        # A fault can be too faint to see on a problem that it affects, so a right reply counts for less.
        explained, unexplained = (
            (wrong & (places > sign * right)).sum(),
            (wrong & (places <= sign * right)).sum(),
        )
        return explained - 0.3 * (~wrong & (places >= sign * first)).sum() - 0.5 * unexplained

    @staticmethod
    def _bracket(
        axis: Axis, attempts: Sequence[Attempt[Finding]], known: tuple[float, float] | None = None
    ) -> tuple[float, float]:
        """The last value of the axis that was right, and the first that was wrong."""
        right, first = known or (axis.origin, axis.values[-1])
        on_axis = [attempt for attempt in attempts if attempt.case.axis is axis]
        for attempt in sorted(on_axis, key=lambda attempt: abs(attempt.case.value - axis.origin)):
            if attempt.wrong:
                return right, attempt.case.value
            right = attempt.case.value
        return right, first


def _between(right: float, wrong: float, axis: Axis) -> list[float]:
    """Evenly spaced values, and those on either side of the round numbers at which faults tend to begin."""
    values = np.geomspace(right, wrong, _STEPS + 2)
    if isinstance(axis.origin, float):
        candidates = {float(f"{value:.1g}") for value in values}
    else:
        low, high = np.log2([right, wrong])
        powers = [2**n for n in range(int(np.ceil(low)), int(high) + 1)]
        candidates = {*map(round, values), *(p + d for p in powers if high - low < 1 for d in (-1, 0, 1))}
    return sorted(value for value in candidates if min(right, wrong) < value < max(right, wrong))


def listed[Finding](attempts: Sequence[Attempt[Finding]]) -> str:
    names = list(dict.fromkeys(attempt.case.name for attempt in attempts))
    more = f"; and {len(names) - _MAX_NAMES} more" * (len(names) > _MAX_NAMES)
    return "; ".join(names[:_MAX_NAMES]) + more


def resent[Finding](attempt: Attempt[Finding], **fields: int) -> Attempt[Finding]:
    return replace(attempt, request=attempt.request | fields, reply=None, finding=None, wrong=False)
