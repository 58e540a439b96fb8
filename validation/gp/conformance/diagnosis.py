"""Works out the faults behind a program's failures, asking it more where that narrows one down."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kensan.validation.core.relaxations import Relaxations
from kensan.validation.gp.conformance.cases import Attempt, case_at, kind_of
from kensan.validation.gp.conformance.faults import Fault, Unexplained, next_fault, take, unexplained
from kensan.validation.gp.conformance.naming import explain
from kensan.validation.gp.conformance.plan import Posed
from kensan.validation.gp.conformance.symptoms import excusing, symptom

#: It yields cases, and is sent the program's attempts at those that it did not decline.
type Exchange[T] = Generator[list[Posed], list[Attempt], T]

_FAULTS_A_CHECK = 3
#: So many faults get further requests, each of which starts the program anew.
_FAULTS_PURSUED, _BISECTIONS = 3, 4
#: Sizes past which programs tend to change their method.
_THRESHOLDS = sorted({2**k for k in range(13)} | {k * 10**j for k in (1, 2, 5) for j in range(4)})


@dataclass
class Diagnosis:
    #: Keeps those of some cases that there is time for.
    affordable: Callable[[list[Posed]], list[Posed]]
    faults: list[Fault] = field(default_factory=list)
    _excuse: tuple[Relaxations, str] | None = None
    _seen: list[Attempt] = field(default_factory=list)
    _pursued: int = 0

    def of_check(self, check: str) -> list[Fault]:
        return [fault for fault in self.faults if any(a.check == check for a in fault.failures)]

    def extend(self, attempts: list[Attempt]) -> Exchange[None]:
        """Account for these attempts too. What a relaxation would excuse hides no other fault."""
        self._seen += attempts
        self._pursued = 0
        self._excuse = self._excuse or excusing(attempts)
        if self._excuse is None:
            yield from self._account_for(attempts, unexplained(attempts), None)
            return
        relaxations, hint = self._excuse
        relaxed = {
            a: a.under(relaxations) if a.wrong else a
            for a in attempts
            if a.case.axis.bearable(a.case.level) or not relaxations.single
        }
        excused = [a for a in attempts if a not in relaxed or not relaxed[a].wrong]
        yield from self._account_for(excused, unexplained(excused), hint)
        yield from self._account_for(list(relaxed.values()), unexplained(list(relaxed.values())), None)

    def _account_for(self, attempts: list[Attempt], left: Unexplained, hint: str | None) -> Exchange[None]:
        for fault in self.faults:
            if fault.hint == hint:
                take(fault, left)
        while left:
            check = next(iter(left)).check
            if hint and (same := [fault for fault in self.faults if fault.hint]):
                same[0].failures += left
                return
            if len(self.of_check(check)) >= _FAULTS_A_CHECK:
                left = {attempt: kinds for attempt, kinds in left.items() if attempt.check != check}
                continue
            fault = next_fault(attempts, left)
            fault.hint = hint
            pursue = self._pursued < _FAULTS_PURSUED and not hint
            self._pursued += pursue
            if pursue and not fault.example.broken:
                alone = yield self.affordable([Posed(fault.example.check, fault.example.case)])
                fault.stateful = any(not attempt.wrong for attempt in alone)
            take(fault, left)
            if pursue and not fault.stateful:
                yield from self._bisect(fault)
            fault.mistakes = explain(fault, self._seen if fault.stateful else attempts)
            if earlier := [known for known in self.faults if _same(known, fault)]:
                earlier[0].failures += fault.failures
            else:
                fault.axis = None if _off_its_axis(fault) else fault.axis
                fault.symptom = symptom(fault)
                self.faults.append(fault)

    def _bisect(self, fault: Fault) -> Exchange[None]:
        """Find the mildest level of its axis that shows the fault."""
        axis, case, check = fault.axis, fault.example.case, fault.example.check
        if axis is None or axis.usual is None or case.form is None:
            return
        known = [
            a for a in self._seen if (a.case.axis, a.case.form, a.case.task) == (axis, case.form, case.task)
        ]
        for step in range(_BISECTIONS + 1):
            known.sort(key=lambda attempt: axis.remoteness(attempt.case.level))
            spoilt = [
                a
                for a in known
                if a.case.relaxations == case.relaxations and fault.kind in map(kind_of, a.wrong)
            ]
            wrong = (spoilt or [fault.example])[0]
            milder = [a for a in known if axis.remoteness(a.case.level) < axis.remoteness(wrong.case.level)]
            fault.first_wrong = wrong.case.level
            # At the very edge of a scale, an error is too slight to tell much.
            fault.example = wrong if isinstance(axis.usual, int) else fault.example
            fault.last_right = next((a.case.level for a in reversed(milder) if not a.wrong), None)
            tried = {a.case.level for a in known}
            levels = _between(
                axis.usual if fault.last_right is None else fault.last_right, wrong.case.level, step
            )
            cases = [
                case_at(case.task, case.form, axis, level, case.relaxations)
                for level in levels
                if level not in tried
            ]
            batch = self.affordable([Posed(check, each) for each in cases])
            if step == _BISECTIONS or not batch:
                return
            known += yield batch


def _same(earlier: Fault, fault: Fault) -> bool:
    """Whether one mistake explains both, or the later one's axis turns out to have nothing to do with it."""
    if fault.mistakes:
        return fault.mistakes[0] in earlier.mistakes
    return earlier.kind == fault.kind and _off_its_axis(fault)


def _off_its_axis(fault: Fault) -> bool:
    return bool(fault.axis and fault.axis.usual and fault.first_wrong == fault.axis.usual)


def _between(right: Any, wrong: Any, step: int) -> Sequence[Any]:
    """The levels to try next, from the last that is right towards the first that is wrong."""
    if isinstance(wrong, float):
        return [float(f"{level:.2g}") for level in np.geomspace(right, wrong, 7)[:-1]] if step < 2 else []
    if wrong < right:
        return range(right, wrong, -1)
    usual = [size + 1 for size in _THRESHOLDS if right < size + 1 < wrong]
    if usual or wrong - 1 in _THRESHOLDS:
        return [right, *usual] if usual else [wrong - 1, wrong - 2]
    return sorted({int(size) for size in np.linspace(right, wrong - 1, 6)})
