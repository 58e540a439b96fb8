"""The checks that ``kensan check gp`` puts a program through.

They are parts of one examination, since what a program declines, how fast it is and what is wrong with it are
all best learnt from the whole.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count

from kensan.validation.core.checks import Check, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.gp.conformance import axes, verdicts
from kensan.validation.gp.conformance.cases import BROKE, Attempt, case_at, quantities
from kensan.validation.gp.conformance.diagnosis import Diagnosis, Exchange
from kensan.validation.gp.conformance.pace import SLOW_SECONDS, Pace, Stopwatch
from kensan.validation.gp.conformance.plan import (
    BASIC_TASKS,
    SUCCESSIVE,
    Plan,
    Posed,
    check_name,
    ladders,
    openers,
)
from kensan.validation.gp.problem import INDUCING, LIKELIHOOD, PREDICT, WITH_MEAN
from kensan.validation.gp.strategies import SIMPLE
from kensan.validation.protocol.messages import Broken, Declined

_TASKS = (*BASIC_TASKS, WITH_MEAN, INDUCING)
_NAMES = (
    *(check_name(task, part) for task in BASIC_TASKS for part in ("ordinary", "extreme", "large")),
    *(SUCCESSIVE, WITH_MEAN, INDUCING),
)
_THOROUGH_PATIENCE = 20
#: Even a run that is late has this long for large problems, and for each step in narrowing down a fault.
_LARGE_SECONDS, _GRACE_SECONDS = 7, 4
_ROUNDS_A_LADDER = 2
_NO_TIME = "for lack of time; --thorough allows more."


def checks(thorough: bool, patience: float = 1.0) -> list[Check]:
    """`patience` multiplies the time that large problems may take."""
    examination = _Examination(Pace(patience * (_THOROUGH_PATIENCE if thorough else 1)))
    return [
        Check(
            name,
            partial(examination.take_part, name),
            essential=name.startswith((PREDICT, WITH_MEAN, INDUCING)),
        )
        for name in _NAMES
    ]


class _Examination:
    def __init__(self, pace: Pace) -> None:
        self.pace, self.diagnosis = pace, Diagnosis(self._worth_the_time)
        #: The checks that take part: any may be skipped.
        self.contexts: dict[str, Context] = {}
        self.attempts: list[Attempt] = []
        self.declined: defaultdict[str, list[str]] = defaultdict(list)
        self.unreached: defaultdict[str, list[str]] = defaultdict(list)
        self.results: dict[str, Result] = {}
        self._steps = self._examine()
        self._round, self._batch, self._answered = -1, list[Posed](), list[Attempt]()

    def take_part(self, name: str, context: Context) -> Dialogue:
        """Send this check's share of each batch. An empty round lets every check catch up before the next."""
        self.contexts[name] = context
        for number in count():
            yield []
            if self._round < number:
                self._round, answered, self._answered = number, self._answered, []
                with suppress(StopIteration):
                    self._batch = self._steps.send(answered) if number else next(self._steps)
            if name in self.results:
                break
            cases = [case for check, case in self._batch if check == name]
            for case, reply in zip(cases, (yield [case.request for case in cases]), strict=True):
                if isinstance(reply, Broken):
                    self._answered.append(Attempt(case, {}, name, reply))
                elif isinstance(reply, Declined):
                    self.declined[name].append(reply.reason)
                else:
                    self._answered.append(Attempt(case, quantities(reply), name))
        return self.results[name]

    def _examine(self) -> Exchange[None]:
        plans = yield from self._open()
        plans = yield from self._small_problems(plans)
        small = sorted(self.attempts, key=_simplicity)
        yield from self.diagnosis.extend(small)
        self._conclude(name for name in self.contexts if name.endswith(("ordinary", "extreme", SUCCESSIVE)))
        yield from self._large_problems(plans)
        yield from self.diagnosis.extend(self.attempts[len(small) :])
        self._conclude(self.contexts.keys() - self.results.keys())

    def _open(self) -> Exchange[list[Plan]]:
        """Learn how long the program takes to start, and which forms of each task it takes."""
        first, context = next(iter(self.contexts.items()))
        self.pace.begin()

        def opening(after: list[Attempt] | None) -> list[Posed]:
            return [
                Posed(owner, case_at(task, form, axes.PLAIN, None, context.relaxations))
                for task in _TASKS
                for owner in [name for name in self.contexts if _needs(name, task)][:1]
                for form in openers(task, after)
            ]

        yield from self._ask(opening(None)[:1])
        yield from self._ask(opening(None)[1:])
        yield from self._ask(opening(self.attempts))
        self.pace.gradient = any("gradient.noise_variance" in attempt.answers for attempt in self.attempts)
        taken = {attempt.case.problem.kernel.type for attempt in self.attempts}
        if taken and (missing := [kind for kind in SIMPLE if kind not in taken]):
            self.unreached[first].append(f"The kernels {', '.join(missing)}, unless the program takes them.")
        if context.relaxations.single:
            self.unreached[first].append("Tiny noise and large offsets, which are sent without --precision.")
        by_task = ([a for a in self.attempts if a.case.task == task] for task in _TASKS)
        return [Plan.after(attempts, context.thorough) for attempts in by_task if attempts]

    def _small_problems(self, plans: list[Plan]) -> Exchange[list[Plan]]:
        waiting: list[Posed] = []
        for plan in plans:
            other = next((p.task for p in plans if {p.task, plan.task} == set(BASIC_TASKS)), None)
            waiting += [*plan.composites(), *plan.main_along_every_axis(), *plan.in_a_row(other)]
        yield from self._ask(waiting, "small")
        plans, waiting = [plan.with_composites(self.attempts) for plan in plans], []
        for plan in plans:
            waiting += self._wanted(plan.others_along_every_axis())
            if context := self.contexts.get(f"{plan.task}.ordinary"):
                waiting += plan.from_hypothesis(context.rng)
        # If there is no time for all, every axis and every kernel still gets its share.
        shuffled = [posed for start in range(7) for posed in waiting[start::7]]
        kept = set(self.pace.affordable(shuffled, "small", max(SLOW_SECONDS, self.pace.left)))
        yield from self._ask(posed for posed in waiting if posed in kept)
        for check in {posed.check for posed in waiting if posed not in kept}:
            self.unreached[check].append(f"Some kernels on some axes, {_NO_TIME}")
        return plans

    def _large_problems(self, plans: list[Plan]) -> Exchange[None]:
        self.pace.allow(_LARGE_SECONDS)
        for ladder, _, lowest in ladders(plans, None):
            yield from self._ask(lowest, ladder)
        large = [attempt for attempt in self.attempts if attempt.case.axis is axes.NEW_POINTS]
        covariances = any("covariance" in a.answers and "covariance" in a.case.request for a in large)
        if covariances:
            note = 'Over 2,063 new points, unless a reply leaves out the covariance on "covariance":false.'
            self.unreached[large[0].check].append(note)
        sent, left_out = {Posed(a.check, a.case) for a in self.attempts}, set[Posed]()
        for ladder, share, cases in ladders(plans, covariances):
            for _ in range(_ROUNDS_A_LADDER):
                waiting = self._wanted(posed for posed in dict.fromkeys(cases) if posed not in sent)
                sent.update(batch := self.pace.affordable(waiting, ladder, share * self.pace.left))
                yield from self._ask(batch, ladder)
            left_out.update(waiting)
        if late := {posed.check for posed in left_out - sent}:
            reach = "; ".join(filter(None, (self._reach(name) for name in self.contexts if name in late)))
            self.unreached[min(late)].append(f"Some large problems, {_NO_TIME} The largest tried: {reach}.")

    def _reach(self, check: str) -> str | None:
        if not (tried := [attempt.case for attempt in self.attempts if attempt.check == check]):
            return None
        n, m = (max(len(getattr(case.problem, name)) for case in tried) for name in ("x", "x_new"))
        return f"{tried[0].task}, n = {n:,}" + f" and {m:,} new points" * (tried[0].task != LIKELIHOOD)

    def _wanted(self, batch: Iterable[Posed]) -> list[Posed]:
        return [posed for posed in batch if posed.check in self.contexts]

    def _ask(self, batch: Iterable[Posed], ladder: str | None = None) -> Exchange[None]:
        if batch := self._wanted(batch):
            stopwatch = Stopwatch()
            attempts = yield batch
            self.attempts += attempts
            # They are judged before the clock is read, since that takes time too.
            answered = [Posed(a.check, a.case) for a in attempts if BROKE not in a.wrong]
            self.pace.note(stopwatch.seconds, answered, ladder)

    def _worth_the_time(self, batch: list[Posed]) -> list[Posed]:
        ladder = "new points" if any(posed.case.axis is axes.NEW_POINTS for posed in batch) else "rows"
        return self.pace.affordable(batch, ladder, max(self.pace.left, _GRACE_SECONDS))

    def _conclude(self, names: Iterable[str]) -> None:
        for name in list(names):
            attempts, declined = [a for a in self.attempts if a.check == name], self.declined[name]
            if any(attempt.wrong for attempt in attempts):
                result = verdicts.failed(attempts, self.diagnosis.of_check(name))
            elif attempts:
                result = verdicts.passed(attempts, declined)
            else:
                reasons = (
                    reason
                    for task in _TASKS
                    for other in _NAMES
                    if _needs(name, task) and _needs(other, task)
                    for reason in self.declined[other]
                )
                result = Result(
                    Verdict.DECLINED, next(chain(declined, reasons), "no problem suited the program")
                )
            self.results[name] = replace(result, unreached=tuple(self.unreached[name]))


def _needs(check: str, task: str) -> bool:
    return check.startswith(task) or (check == SUCCESSIVE and task in BASIC_TASKS)


def _simplicity(attempt: Attempt) -> tuple[bool, ...]:
    return (
        attempt.case.axis is axes.RANDOM,
        attempt.check == SUCCESSIVE,
        attempt.case.task not in BASIC_TASKS,
        attempt.check.endswith("extreme"),
    )
