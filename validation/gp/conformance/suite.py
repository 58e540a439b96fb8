"""The checks that ``kensan check gp`` puts a program through."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import permutations

import numpy as np

from kensan.validation.core.checks import Asking, Check, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.gp.conformance import themes, verdicts
from kensan.validation.gp.conformance.cases import Attempt, Case, quantities
from kensan.validation.gp.conformance.diagnosis import explain
from kensan.validation.gp.conformance.shrinking import clear_failures, shrink
from kensan.validation.gp.conformance.themes import Themes
from kensan.validation.gp.problem import LIKELIHOOD, PREDICT, Problem
from kensan.validation.protocol.messages import Declined

#: How often one check starts the program, shrinking included.
MAX_ROUNDS = 4
THOROUGH_REPEATS = 3
_FIRST = "a first request"

type Stage = Callable[[], Themes]


def checks(thorough: bool) -> list[Check]:
    """Each task on ordinary and on extreme problems, if `thorough` on large ones; then requests in a row."""
    repeats = THOROUGH_REPEATS if thorough else 1
    plans = {
        "ordinary": ((themes.gentle, repeats), (themes.ordinary, repeats)),
        "extreme": ((themes.gentle_offsets, repeats), (themes.extreme, repeats)),
    } | ({"large": ((themes.gentle, 1), (themes.large, 1))} if thorough else {})
    in_stages = [
        Check(f"{task}.{name}", partial(_in_stages, task, stages), essential=task == PREDICT)
        for task in (PREDICT, LIKELIHOOD)
        for name, stages in plans.items()
    ]
    return [*in_stages, Check("gp.successive_requests", _in_a_row)]


def _in_stages(task: str, stages: tuple[tuple[Stage, int], ...], context: Context) -> Dialogue:
    attempts: list[Attempt] = []
    declined: list[str] = []
    for rounds_used, (stage, repeats) in enumerate(stages, 1):
        latest = yield from _ask(_draw_cases(task, stage, repeats, _seed(context)), declined)
        attempts += latest
        if failure := _first_failure(latest):
            smallest = yield from _shrunk(failure, MAX_ROUNDS - rounds_used)
            return verdicts.failed(smallest, attempts, explain(failure, attempts))
    return verdicts.passed(attempts, declined) if latest else Result(Verdict.DECLINED, declined[-1])


def _in_a_row(context: Context) -> Dialogue:
    """Nothing that a program keeps from one request may spoil the next."""
    declined: list[str] = []
    attempts = yield from _ask(_draw_successive_cases(_seed(context)), declined)
    failure = _first_failure(attempts)
    if failure is None:
        return verdicts.passed(attempts, declined) if attempts else Result(Verdict.DECLINED, declined[-1])
    if failure.case.theme == _FIRST:
        smallest = yield from _shrunk(failure, MAX_ROUNDS - 1)
        firsts = [attempt for attempt in attempts if attempt.case.theme == _FIRST]
        return verdicts.failed(smallest, firsts, explain(failure, attempts))
    summary = (
        f"Right at first, then wrong on {failure.case.theme}: something is kept between requests. "
        "The request may fail only after the one before it."
    )
    return replace(verdicts.failed(failure, attempts, explain(failure, attempts)), summary=summary)


def _ask(cases: list[Case], declined: list[str]) -> Asking[list[Attempt]]:
    replies = yield [case.request for case in cases]
    declined += [reply.reason for reply in replies if isinstance(reply, Declined)]
    answered = zip(cases, replies, strict=True)
    return [Attempt(case, quantities(reply)) for case, reply in answered if not isinstance(reply, Declined)]


def _shrunk(failure: Attempt, rounds: int) -> Asking[Attempt]:
    search = shrink(failure, rounds)
    try:
        cases = next(search)
        while True:
            cases = search.send((yield from _ask(cases, [])))
    except StopIteration as end:
        return end.value


def _first_failure(attempts: list[Attempt]) -> Attempt | None:
    worst = max((attempt.excess for attempt in attempts), default=0.0)
    return clear_failures(attempts, worst)[0] if worst > 1 else None


def _seed(context: Context) -> int:
    return int(context.rng.integers(2**63))


# Cases keep their right answers, so checking several programs with one seed asks the oracles once.
@lru_cache(maxsize=12)
def _draw_cases(task: str, stage: Stage, repeats: int, seed: int) -> list[Case]:
    repeated = {theme: strategies * repeats for theme, strategies in stage().items()}
    return [
        Case(problem, task, theme) for theme, problem in themes.draw(repeated, np.random.default_rng(seed))
    ]


@lru_cache(maxsize=1)
def _draw_successive_cases(seed: int) -> list[Case]:
    plans = [(name, tasks) for name in ("rbf", "matern52") for tasks in permutations([PREDICT, LIKELIHOOD])]
    starts = [themes.with_kernel([name], False, n_inputs=(1, 1), **themes.GENTLE) for name, _ in plans]
    cases = []
    for (_, (task, other)), (_, start) in zip(
        plans, themes.draw({"": starts}, np.random.default_rng(seed)), strict=True
    ):
        cases += [Case(problem, task, theme) for theme, problem in _variations(start)]
        cases += [Case(cases[-1].problem, other, "the same problem as the other task")]
    return cases


def _variations(problem: Problem) -> Iterator[tuple[str, Problem]]:
    yield _FIRST, problem
    yield "the same request again", problem
    changes: dict[str, Callable[[Problem], Problem]] = {
        "y": lambda p: replace(p, y=p.y[::-1]),
        "noise variance": lambda p: replace(p, noise_variance=2 * p.noise_variance),
        "kernel variance": lambda p: replace(p, kernel=p.kernel.with_parameters({"variance": 0.35})),
        "length scale": lambda p: replace(p, kernel=p.kernel.with_parameters({"lengthscale": 3.5})),
        "x_new": lambda p: replace(p, x_new=p.x_new + 0.25),
        "last x": lambda p: replace(p, x=np.concatenate([p.x[:-1], p.x_new[:1]])),
    }
    for name, change in changes.items():
        problem = change(problem)
        yield f"the same request with another {name}", problem
