"""Makes a failing problem smaller, a batch at a time, since each batch starts the program anew.

One round tries every simplification on its own. The next applies those that kept the failure, together.
"""

import json
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from kensan.inputs import kernels
from kensan.validation.gp.conformance.cases import Attempt, Case
from kensan.validation.gp.problem import Problem, significant
from kensan.validation.gp.strategies import shifted

type Move = Callable[[Problem], Problem]
#: Yields cases, and is sent the program's attempts at those that it did not decline.
type Exchange[T] = Generator[list[Case], list[Attempt], T]


def clear_failures(attempts: list[Attempt], beside: float) -> list[Attempt]:
    """Those that fail by a margin that is convincing beside a failure of the given excess."""
    return [attempt for attempt in attempts if attempt.excess > min(beside**0.5, 100)]


def shrink(failure: Attempt, rounds: int) -> Exchange[Attempt]:
    """The failure with the shortest request that `rounds` batches find."""
    best, kept = failure, list[Move]()
    for _ in range(rounds):
        moves = _together(kept) if kept else list(_moves(best.case.problem))
        candidates = _candidates(best.case, moves)
        still_failing = clear_failures((yield list(candidates)), failure.excess)
        still_failing.sort(key=lambda attempt: _size(attempt.case))
        kept = [] if kept else [candidates[attempt.case] for attempt in still_failing]
        best = min([best, *still_failing], key=lambda attempt: _size(attempt.case))
    return best


def _candidates(case: Case, moves: list[Move]) -> dict[Case, Move]:
    """Each distinct, smaller case that is not much worse conditioned: that could crash a right program."""
    limit = 4 * case.problem.signal_variance / case.problem.noise_variance
    size, candidates, seen = _size(case), {}, {json.dumps(case.request)}
    for move in moves:
        problem = move(case.problem)
        candidate = Case(problem, case.task, case.theme)
        text = json.dumps(candidate.request)
        if (
            text not in seen
            and len(text) <= size
            and problem.signal_variance <= limit * problem.noise_variance
        ):
            seen.add(text)
            candidates[candidate] = move
    return candidates


def _size(case: Case) -> int:
    return len(json.dumps(case.request))


def _together(moves: list[Move]) -> list[Move]:
    """The first with each of the others, and ever more of them at once."""

    def then(first: Move, second: Move) -> Move:
        return lambda problem: second(first(problem))

    return [*accumulate(moves, then), *(then(moves[0], move) for move in moves[2:])]


def _moves(problem: Problem) -> Iterator[Move]:
    for cut, n in ((_first_points, len(problem.x)), (_first_new_points, len(problem.x_new))):
        counts = {1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, n // 2, 3 * n // 4}
        yield from (partial(cut, count) for count in sorted(counts) if 0 < count < n)
    yield lambda p: replace(p, x=p.x[-2:], y=p.y[-2:])
    yield lambda p: replace(p, x=p.x[[0, -1]], y=p.y[[0, -1]])
    yield lambda p: replace(p, x_new=p.x_new[-1:])
    yield from (partial(_one_leaf, leaf) for leaf in range(len(problem.kernel.leaves)))
    yield from (partial(_first_inputs, count) for count in (1, 2))
    yield lambda p: shifted(p, -p.x[0].round())
    yield _unit_variance
    yield lambda p: replace(p, noise_variance=max(1.0, np.ceil(p.signal_variance)))
    yield _round_parameters
    yield lambda p: replace(p, y=np.array(significant(p.y, 1)))
    yield lambda p: replace(p, x=p.x.round(1) + 0.0, x_new=p.x_new.round(1) + 0.0)  # no -0.0


def _first_points(count: int, problem: Problem) -> Problem:
    return replace(problem, x=problem.x[:count], y=problem.y[:count])


def _first_new_points(count: int, problem: Problem) -> Problem:
    return replace(problem, x_new=problem.x_new[:count])


def _one_leaf(position: int, problem: Problem) -> Problem:
    if isinstance(problem.kernel, kernels.Leaf):
        return problem
    leaf = problem.kernel.leaves[position]
    columns = slice(None) if leaf.columns is None else np.array(leaf.columns)
    x, x_new = problem.x[:, columns], problem.x_new[:, columns]
    return replace(problem, kernel=replace(leaf, columns=None), x=x, x_new=x_new)


def _first_inputs(count: int, problem: Problem) -> Problem:
    if not isinstance(problem.kernel, kernels.Stationary):
        return problem
    lists = {name: t for name, t in problem.kernel.parameters.items() if isinstance(t, tuple)}
    kernel = problem.kernel.with_parameters(
        {name: t[:count] if count > 1 else t[0] for name, t in lists.items()}
    )
    return replace(problem, kernel=kernel, x=problem.x[:, :count], x_new=problem.x_new[:, :count])


def _unit_variance(problem: Problem) -> Problem:
    if not isinstance(variance := problem.kernel.parameters.get("variance"), float):
        return problem
    noise_variance = significant(problem.noise_variance / variance, 2)
    return replace(
        problem, kernel=problem.kernel.with_parameters({"variance": 1.0}), noise_variance=noise_variance
    )


def _round_parameters(problem: Problem) -> Problem:
    kernel = problem.kernel.with_parameters(
        {k: significant(t, 1) for k, t in problem.kernel.parameters.items()}
    )
    return replace(problem, kernel=kernel, noise_variance=significant(problem.noise_variance, 1))
