"""Runs checks against an implementation, within one false-alarm budget."""

import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.errors import InputError
from kensan.validation.core.checks import Check, Context, Dialogue, Round
from kensan.validation.core.relaxations import Relaxations
from kensan.validation.core.results import Result, Verdict
from kensan.validation.protocol.messages import (
    Broken,
    Declined,
    Implementation,
    ProgramError,
    Reply,
    Request,
    encode_request,
)


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    thorough: bool = False
    false_alarm_rate: float = 0.001
    relaxations: Relaxations = field(default_factory=Relaxations)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed must be a whole number, 0 or more, not {self.seed!r}.")
        if not 0 < self.false_alarm_rate < 1:
            raise InputError(f"The false-alarm rate must lie between 0 and 1, not {self.false_alarm_rate!r}.")


def run_checks(
    checks: Sequence[Check],
    implementation: Implementation,
    settings: Settings,
    total_weight: float | None = None,
) -> Iterator[Result]:
    """Yield each result as it is reached.

    The checks advance in step and their requests travel together, so a program starts once a round.
    A problem on which the program breaks fails its check, and the run goes on.
    Give `total_weight` when these checks are only part of a run.

    :raises ProgramError: at the end, if all that went wrong is that some task never got a proper reply.
    """
    total_weight = total_weight or sum(check.weight for check in checks) or 1.0
    levels = {check: settings.false_alarm_rate * check.weight / total_weight for check in checks}
    rounds: list[Round] = []
    dialogues = {check: _start(check, levels[check], settings, rounds) for check in checks}
    replies: dict[Check, list[Reply] | None] = dict.fromkeys(checks)
    breakages = _Breakages()
    clock = _Clock()
    while replies:
        batches = {}
        for check, reply in replies.items():
            try:
                batches[check] = next(dialogues[check]) if reply is None else dialogues[check].send(reply)
            except StopIteration as end:
                result = breakages.added_to(end.value, check)
                yield replace(result, name=check.name, level=levels[check], essential=check.essential)
        requests = [request for batch in batches.values() for request in batch]
        answers, seconds = clock.timed(implementation, requests)
        worked_on = [
            r for r, answer in zip(requests, answers, strict=True) if not isinstance(answer, Declined)
        ]
        rounds.append(Round(worked_on, seconds))
        unread = iter(answers)
        replies = {check: list(islice(unread, len(batch))) for check, batch in batches.items()}
        for check, batch in batches.items():
            breakages.note(check, batch, replies[check] or [])
    breakages.raise_if_no_verdict()


def _start(check: Check, level: float, settings: Settings, rounds: list[Round]) -> Dialogue:
    # Seeded by name, so that a check draws the same numbers whichever others run beside it.
    rng = np.random.default_rng([settings.seed, zlib.crc32(check.name.encode())])
    outcome = check.run(Context(rng, level, settings.thorough, settings.relaxations, rounds))
    return outcome if isinstance(outcome, Result) else (yield from outcome)


class _Clock:
    """Times a program as if the machine were idle, so that a busy one does not shrink the checks.

    How busy it is shows between the rounds, in the share of the time for which Kensan itself has a core.
    """

    def __init__(self) -> None:
        self._own, self._since = np.zeros(2), self._now()

    def timed(self, implementation: Implementation, requests: list[Request]) -> tuple[list[Reply], float]:
        start = self._now()
        self._own += start - self._since
        answers = implementation(requests) if requests else []
        self._since = self._now()
        working, passing = self._own + 0.01
        return answers, (self._since - start)[1] * min(working / passing, 1)

    @staticmethod
    def _now() -> NDArray[np.float64]:
        return np.array([time.process_time(), time.perf_counter()])


class _Breakages:
    """The problems on which the program broke. They are kept here, so that no check can overlook one."""

    def __init__(self) -> None:
        self.by_check: dict[Check, list[tuple[Request, Broken]]] = {}
        #: The tasks that the program has shown it can answer, if only with NaN.
        self.known_tasks: set[str] = set()
        self.failed: list[Check] = []

    def note(self, check: Check, requests: list[Request], replies: list[Reply]) -> None:
        for request, reply in zip(requests, replies, strict=True):
            if isinstance(reply, Broken):
                self.by_check.setdefault(check, []).append((request, reply))
            if not isinstance(reply, Declined) or (isinstance(reply, Broken) and reply.not_finite):
                self.known_tasks.add(request["task"])

    def added_to(self, result: Result, check: Check) -> Result:
        if broken := self.by_check.get(check):
            request, first = min(broken, key=lambda pair: len(encode_request(pair[0])))
            story = f"The program broke on {len(broken)} of its problems. {first.reason}\n{first.log}".strip()
            if result.verdict is Verdict.FAIL:
                result = replace(
                    result, summary=f"{result.summary} {story}", request=result.request or request
                )
            else:
                result = Result(Verdict.FAIL, story, request=request, unreached=result.unreached)
        if result.verdict is Verdict.FAIL:
            self.failed.append(check)
        return result

    def raise_if_no_verdict(self) -> None:
        unanswered = [
            next(
                (pair for pair in self.by_check.get(check, []) if pair[0]["task"] not in self.known_tasks),
                None,
            )
            for check in self.failed
        ]
        if unanswered and all(unanswered) and unanswered[0]:
            request, broken = unanswered[0]
            advice = 'To decline a task, reply {"unsupported": "why"}.'
            cause = f"{broken.reason}\nNo {request['task']} request got a proper reply. {advice}"
            raise ProgramError(cause, request, broken.log)
