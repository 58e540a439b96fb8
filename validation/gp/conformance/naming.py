"""Finds the known mistakes that would have given the same answers, right and wrong."""

from collections.abc import Sequence

import numpy as np

from kensan.validation.gp.conformance.cases import Attempt, kind_of, quantities
from kensan.validation.gp.conformance.faults import Fault
from kensan.validation.gp.mutants.catalogue import MISTAKES
from kensan.validation.gp.mutants.plain import PlainGP

#: A mistake reproduces a wrong answer if it leaves no more than this share of the error unexplained.
_UNEXPLAINED = 1e-3
#: Rounding errors cannot be reproduced, only matched in size: within this factor.
_SIZE_FACTOR = 100
#: A failure this clear is no accident of one program's rounding.
_CLEAR = 10
#: The share of the failures, and of the right answers, that a mistake must account for.
_AGREEMENT = 0.85
_SAMPLE = 40


def explain(fault: Fault, attempts: Sequence[Attempt]) -> tuple[str, ...]:
    """Descriptions of the mistakes that account for the fault, the best first.

    If none gives the same numbers, a mistake of rounding may still be as wrong on the same problems.
    """
    example = fault.example
    if example.broken:
        return ()
    suspects = [kind(form) for kind in MISTAKES if kind.stateful == fault.stateful for form in kind.forms]
    if fault.stateful:
        row = [
            a for a in attempts if a.check == "gp.successive_requests" and a.case.task == example.case.task
        ]
        return _best({mistake: _score_in_a_row(mistake, row[: 2 * _SAMPLE]) for mistake in suspects})
    # Large problems are slow to replay, and tell no more than the one that failed.
    if len(example.case.problem.x) + len(example.case.problem.x_new) > 300:
        suspects = [mistake for mistake in suspects if mistake.at_scale]
    peers = [
        a
        for a in attempts
        if a.case.task == example.case.task and fault.scope.holds(a) and not a.broken and _is_small(a)
    ]
    spoilt = set(fault.failures)
    failed = [example, *_thinned([a for a in peers if a in spoilt and _quantity(a, fault) in a.wrong])]
    passed = _thinned([a for a in peers if (name := _quantity(a, fault)) and name not in a.wrong])
    exact = {m: _score(m, fault, failed, passed, exactly=True) for m in suspects}
    rounders = [m for m in suspects if m.may_have_rounded(example.answers[fault.quantity])]
    return _best(exact) or _best({m: _score(m, fault, failed, passed, exactly=False) for m in rounders})


def _is_small(attempt: Attempt) -> bool:
    problem = attempt.case.problem
    return max(*problem.x.shape, len(problem.x_new)) < 50


def _thinned(attempts: list[Attempt]) -> list[Attempt]:
    return attempts[:: len(attempts) // _SAMPLE + 1]


def _best(scores: dict[PlainGP, float]) -> tuple[str, ...]:
    ranked, top = sorted(scores, key=lambda mistake: -scores[mistake]), max([_AGREEMENT, *scores.values()])
    return tuple(dict.fromkeys(m.description for m in ranked if scores[m] >= max(_AGREEMENT, top - 0.02)))


def _quantity(attempt: Attempt, fault: Fault) -> str:
    return next((name for name in (*attempt.wrong, *attempt.answers) if kind_of(name) == fault.kind), "")


def _score(
    mistake: PlainGP, fault: Fault, failed: list[Attempt], passed: list[Attempt], exactly: bool
) -> float:
    """The lesser of the shares of the failures and of the right answers that the mistake accounts for."""

    def fits(attempt: Attempt) -> bool:
        name, imitation = _quantity(attempt, fault), _imitation(mistake, attempt)
        if imitation is None:
            return False
        if exactly:
            # It must not spoil what the wrong quantity builds on, if the program has that right.
            basis = {"mean", "value"}.intersection(imitation.wrong).difference(attempt.wrong)
            return _reproduces(imitation, attempt, name) and not (basis and name in attempt.wrong)
        smaller, larger = sorted([imitation.excesses[name], attempt.excesses[name]])
        return larger < max(_CLEAR, _SIZE_FACTOR * smaller)

    if not exactly:
        failed = [a for a in failed if a.excesses[_quantity(a, fault)] > _CLEAR]
    if len(failed) < (1 if exactly else 3) or not any(map(fits, failed[: 1 if exactly else 3])):
        return 0.0
    return min(float(np.mean([fits(attempt) for attempt in group])) for group in (failed, passed) if group)


def _score_in_a_row(mistake: PlainGP, row: list[Attempt]) -> float:
    imitations = [(_imitation(mistake, attempt), attempt) for attempt in row if not attempt.broken]
    fits = [
        imitation is not None and _reproduces(imitation, attempt, next(iter(attempt.answers)))
        for imitation, attempt in imitations
        if attempt.wrong or imitation is None or imitation.wrong
    ]
    return float(np.mean(fits)) if fits else 0.0


def _reproduces(imitation: Attempt, attempt: Attempt, name: str) -> bool:
    excess = attempt.excesses[name]
    if excess <= 1:
        return imitation.excesses[name] <= 2
    gap = np.max(abs(imitation.answers[name] - attempt.answers[name])) / attempt.right[name].tolerance
    return bool(gap <= max(_UNEXPLAINED * excess, min(1, excess / 10)))


def _imitation(mistake: PlainGP, attempt: Attempt) -> Attempt | None:
    """The mistake's answers to the same request; None if it breaks down."""
    request = attempt.case.request
    request = request | {"noise_variance": request["noise_variance"] + attempt.case.relaxations.jitter}
    try:
        with np.errstate(all="ignore"):
            answers = quantities(mistake.answer(request))
    except (np.linalg.LinAlgError, ValueError, OverflowError):
        return None
    # What the mistake does not compute is taken from the program.
    return Attempt(
        attempt.case, {name: answers.get(name, np.nan * own) for name, own in attempt.answers.items()}
    )
