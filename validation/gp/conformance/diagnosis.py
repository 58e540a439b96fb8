"""Finds the known mistakes that would have given the same wrong answers."""

from collections.abc import Iterator

import numpy as np

from kensan.validation.gp.conformance.cases import Attempt, quantities
from kensan.validation.gp.mutants.catalogue import MISTAKES
from kensan.validation.gp.mutants.plain import PlainGP

#: A mistake reproduces a wrong answer if it leaves no more than this share of the error unexplained.
_UNEXPLAINED = 1e-3
#: Rounding errors cannot be reproduced, only matched in size: within this factor.
_SIZE_FACTOR = 100
#: A failure this clear is no accident of one program's rounding.
_CLEAR = 10


def explain(failure: Attempt, attempts: list[Attempt]) -> tuple[str, ...]:
    """Descriptions of the mistakes that account for `failure`, one of `attempts`, the best first.

    A mistake must reproduce that answer, and most wrong answers with the same kernel. Those that do are
    ranked by how many of all the answers, right or wrong, they reproduce. If none does, a mistake of
    rounding may still match the errors in size.
    """
    # Large problems are slow to replay, and tell no more than the one that failed.
    attempts = [
        a for a in attempts if a is failure or len(a.case.problem.x) + len(a.case.problem.x_new) < 100
    ]
    of_rounding = [kind for kind in MISTAKES if kind.may_have_rounded(failure.answers[failure.quantity])]
    for suspects, judge in ((MISTAKES, _exact_score), (of_rounding, _rounding_score)):
        scores = {
            kind.description: max(judge(kind(form), failure, attempts) for form in kind.forms)
            for kind in suspects
        }
        if best := max(scores.values()):
            return tuple(
                name for name in sorted(scores, key=lambda n: -scores[n]) if scores[name] > 0.9 * best
            )
    return ()


def _exact_score(mistake: PlainGP, failure: Attempt, attempts: list[Attempt]) -> float:
    # Requests on the same inputs go first, in case the mistake is one of caching.
    history = attempts[: attempts.index(failure) + 1]
    *_, imitation = _imitate(
        mistake, [a for a in history if a.case.request["x"] == failure.case.request["x"]]
    )
    if not _reproduces(imitation, failure):
        return 0.0
    imitations = _imitate(type(mistake)(mistake.form), attempts)
    matches = dict(zip(attempts, map(_reproduces, imitations, attempts), strict=True))
    kind = failure.case.problem.kernel.type
    alike = [matches[a] for a in attempts if a.failed and a.case.problem.kernel.type == kind]
    return float(np.mean(list(matches.values()))) if np.mean(alike) > 0.5 else 0.0


def _reproduces(imitation: Attempt | None, attempt: Attempt) -> bool:
    if imitation is None or imitation.failed != attempt.failed:
        return False
    name = attempt.quantity
    gap = np.max(abs(imitation.answers[name] - attempt.answers[name])) / attempt.case.expected(name).tolerance
    return not attempt.failed or bool(gap <= max(_UNEXPLAINED * attempt.excess, min(1, attempt.excess / 10)))


def _rounding_score(mistake: PlainGP, failure: Attempt, attempts: list[Attempt]) -> float:
    """Of the problems that either gets clearly wrong, the share that both get about equally wrong."""
    name, matches = failure.quantity, {}
    for imitation, attempt in zip(_imitate(mistake, attempts), attempts, strict=True):
        if imitation is not None and name in attempt.answers:
            smaller, larger = sorted([imitation.excesses[name], attempt.excesses[name]])
            if larger > _CLEAR:
                matches[attempt] = larger < _SIZE_FACTOR * smaller
    share = float(np.mean(list(matches.values()))) if matches.get(failure) else 0.0
    return share if share > 0.6 else 0.0


def _imitate(mistake: PlainGP, attempts: list[Attempt]) -> Iterator[Attempt | None]:
    """The mistake's answers to the same requests, in the same order; None where it breaks down."""
    for attempt in attempts:
        try:
            with np.errstate(all="ignore"):
                answers = quantities(mistake.answer(attempt.case.request))
        except (np.linalg.LinAlgError, ValueError):
            yield None
        else:
            yield Attempt(attempt.case, {name: answers[name] for name in attempt.answers})
